"""Putting whole statements into a scope, and taking them out, where no anchor says how."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.edits.result import BadStepError, Cause, Conflict
from patchkit.edits.sites import place_of_scope, place_of_statement
from patchkit.spec.model import FileEdit
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.fragment import Fragment, read_statements
from patchkit.syntax.layout import attached_comments, placed, rendered, shifted_rows, unit_near
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.members import body_depth
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.read_back import reads_back
from patchkit.syntax.scopes import Scope, trailing_comments
from patchkit.syntax.splice_statements import empties_block, own_indent, unfolded, whole_rows


def read_whole_statements(code: str) -> Fragment:
    try:
        fragment = read_statements(code)
    except UnreadableError as error:
        raise BadStepError(f"the code cannot be read: {error}") from error
    if fragment.is_open or any(
        statement.keyword in CLAUSES for statement in fragment.statements[:1]
    ):
        raise BadStepError("the code must be whole statements")
    return fragment


def only_scope(step: FileEdit, document: Document, scopes: Sequence[Scope]) -> Scope | Conflict:
    if len(scopes) == 1:
        return scopes[0]
    return Conflict(
        Cause.AMBIGUOUS,
        f"{step.scope} is defined {len(scopes)} times",
        f'Choose one by its decorator or its position: "{step.scope}@setter", "{step.scope}#1".',
        tuple(place_of_scope(step, document, scope) for scope in scopes),
    )


def repeated(step: FileEdit, name: str, document: Document, statements: Sequence[int]) -> Conflict:
    """One of the copies may be upstream's own, so none is removed."""
    return Conflict(
        Cause.AMBIGUOUS,
        f"`{name}` is there {len(statements)} times",
        "Quote the one to remove, with a neighbour, in `before` and `after`.",
        tuple(place_of_statement(step, document, index) for index in statements),
    )


def below(
    document: Document, scope: Scope, index: int, statements: Sequence[Statement], end_gap: str = ""
) -> Splice:
    """Put statements into the scope's own block, right below statement `index - 1`."""
    splice = _insertion(document, scope, index, statements, end_gap)
    return _read_back(
        document, splice, range(index, index), statements, body_depth(document, scope)
    )


def removal(document: Document, first: int, stop: int) -> Splice:
    """Take out whole statements with the comments that describe them."""
    statements = document.statements
    left = read_statements("pass").statements if empties_block(statements, first, stop) else ()
    splice = _deletion(document, first, stop)
    return _read_back(document, splice, range(first, stop), left, statements[first].depth)


def _read_back(
    document: Document, splice: Splice, replaced: range, wanted: Sequence[Statement], depth: int
) -> Splice:
    if not reads_back(document, document.spliced(splice), replaced, wanted, depth):
        raise UnreadableError("the edit would run into the code beside it", splice.start)
    return splice


def _insertion(
    document: Document, scope: Scope, index: int, statements: Sequence[Statement], end_gap: str
) -> Splice:
    unit, depth = unit_near(document, scope.body), body_depth(document, scope)
    indent = "" if scope.is_module else own_indent(document.statements[scope.body], unit)
    new = placed(statements, indent, unit)
    neighbours = document.statements[max(index - 1, 0) : index + 1]
    if any(statement.inline and statement.depth == depth for statement in neighbours):
        return unfolded(document, index, index, new, unit)
    gap = document.gap_above(index)
    text = rendered(new) + shifted_rows(end_gap, statements[0].indent, indent)
    # Comments at the top of a file are its licence. Those indented deeper end the block above.
    start = document.starts[index] + len(trailing_comments(gap, indent) if index else gap)
    return whole_rows(document, Splice(start, start, text))


def _deletion(document: Document, first: int, stop: int) -> Splice:
    statements, statement = document.statements, document.statements[first]
    if any(neighbour.inline for neighbour in (statement, *statements[stop : stop + 1])):
        return unfolded(document, first, stop, [], unit_near(document, first))
    above = (
        statement.lead.removesuffix(attached_comments(statement.lead)) if first else statement.lead
    )
    gap = document.gap_above(stop)
    inside = trailing_comments(gap, statement.indent) if stop - first > 1 else ""
    start, end = document.starts[first] + len(above), document.starts[stop] + len(inside)
    if empties_block(statements, first, stop):
        return whole_rows(
            document, Splice(start, end, replace(statement, lead="", code="pass", tail="\n").text)
        )
    # Of the two runs of blank lines that now meet, one stays.
    blank_above = len(above) - len(above.rstrip("\n")) - bool(above.strip())
    blank_below = len(gap) - len(inside) - len(gap[len(inside) :].lstrip("\n"))
    ends_block = stop == len(statements) or statements[stop].depth < statement.depth
    opens_block = not first or statements[first - 1].is_header
    if ends_block or (blank_below >= blank_above and not opens_block):
        return whole_rows(document, Splice(start - blank_above, end, ""))
    return whole_rows(document, Splice(start, end + blank_below, ""))
