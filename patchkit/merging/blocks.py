"""Merging statements, and the blocks within them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from patchkit.merging.align import likeness
from patchkit.merging.code import ClashError, merge_code
from patchkit.merging.rows import Clash, Piece, is_clean, merge_rows, merged
from patchkit.merging.runs import Action, Move, Rules, reconcile
from patchkit.merging.units import Unit, pair_units, units, variables, variables_on_changed_rows
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.grammar import parse_statement, tree_of
from patchkit.syntax.layout import moved, placed, rendered, unit_near
from patchkit.syntax.lexer import comments, words
from patchkit.syntax.members import import_statements, imports_of, member_at
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.scopes import enclosing_scopes, scope_span

_RENAMED = 0.9  # A change must not land in a function that is merely like the one it was for.


def merge_modules(base: Document, ours: Document, theirs: Document) -> list[Piece]:
    pieces = list(_block(units(base), units(ours), units(theirs), theirs, 0))
    gaps = [document.gap_above(len(document.statements)) for document in (base, ours, theirs)]
    return [*pieces, *_comments(gaps[0], gaps[1], gaps[2], theirs.starts[-1])]


def merge_units(base: Unit, ours: Unit, theirs: Unit) -> Iterator[Piece]:
    if base.text != ours.text:
        document = theirs.document
        yield from _block(
            base.decorators, ours.decorators, theirs.decorators, document, theirs.first
        )
        yield from _line(base.statement, ours.statement, theirs)
        yield from _block(base.body, ours.body, theirs.body, document, theirs.head + 1)


def _name(unit: Unit) -> object:
    """Only definitions and imports can go in either order."""
    member = member_at(unit.document.statements, unit.first)
    if member and member.keyword:
        return member.identity(unit.document.statements)
    return tuple(imports_of(unit.statement)) or None


def _resembles(a: Unit, b: Unit) -> bool:
    """Only of statements: a definition or an import is known by its name."""
    return _name(a) is None and likeness(a.terms, b.terms) >= _RENAMED


_RULES = Rules[Unit](
    partial(pair_units, renames=_RENAMED), Unit.means, _name, twins_clash=True, resembles=_resembles
)


def _block(
    base: Sequence[Unit], ours: Sequence[Unit], theirs: Sequence[Unit], document: Document, at: int
) -> Iterator[Piece]:
    """`at` is the statement of their document at which their units start."""
    edges = [at, *(unit.stop for unit in theirs)]
    for move in reconcile(base, ours, theirs, _RULES):
        if move.action is Action.DESCEND:
            yield from merge_units(
                base[move.base.start], ours[move.ours.start], theirs[move.theirs.start]
            )
            continue
        first, stop = edges[move.theirs.start], edges[move.theirs.stop]
        start, end = document.starts[first], document.starts[stop]
        statements = [statement for index in move.ours for statement in ours[index].statements]
        indent = document.statements[at].block.indent if at < len(document.statements) else ""
        statements = placed(statements, indent, unit_near(document, at)) if statements else []
        text = rendered(statements)
        if start == len(document.text) and document.text[-1:] not in ("", "\n"):
            text = "\n" + text.removesuffix("\n")
        if move.action is not Action.PUT or _splits_statement(move, ours, theirs):
            yield Clash(start, end, text, move.action is Action.TWIN)
        elif statements and move.base:  # The comments above may have changed on both sides.
            was, now = moved(document.statements[first], indent), statements[0]
            old = moved(base[move.base.start].statements[0], indent)
            yield from _comments(old.lead, now.lead, was.lead, start)
            yield Splice(start + len(was.lead), end, text[len(now.lead) :])
        else:
            yield Splice(start, end, text)


def _splits_statement(move: Move, ours: Sequence[Unit], theirs: Sequence[Unit]) -> bool:
    """Whether a clause such as `else` would come to follow other code than it was written for."""
    we_continue, they_continue = (
        any(unit.statement.keyword in CLAUSES for unit in side[stop : stop + 1])
        for side, stop in ((ours, move.ours.stop), (theirs, move.theirs.stop))
    )
    return they_continue and not we_continue


def _line(base: Statement, ours: Statement, unit: Unit) -> Iterator[Piece]:
    if base.text == ours.text:
        return
    theirs, offset = unit.statement, unit.document.starts[unit.head]
    base, ours = (moved(statement, theirs.block.indent) for statement in (base, ours))
    yield from _comments(base.lead, ours.lead, theirs.lead, offset)
    offset += len(theirs.lead)
    rows = [theirs.indent + statement.code + statement.tail for statement in (base, ours, theirs)]
    end = offset + len(rows[2])
    if _doubles_an_import(base, ours, unit):
        yield Clash(offset, end, rows[1], True)
        return
    pieces = merge_rows(rows[0], rows[1], rows[2], offset)
    by_rows = _code_after(merge_rows(base.code, ours.code, theirs.code), theirs)
    try:
        code = _merged_code(base, ours, theirs)
    except ClashError as error:
        # Different rows of one string or one condition are different code too.
        if is_clean(pieces) and (error.is_twin or by_rows is None):
            pieces = [Clash(offset, end, rows[1], error.is_twin)]
        yield from pieces
        return
    if is_clean(pieces) and by_rows == _key(code, theirs.keyword):
        yield from pieces  # the same code, and the comments within it too
        return
    tails = [statement.tail.strip() for statement in (base, ours, theirs)]
    # Rows that merge into other code than the syntax does leave two answers.
    is_doubtful = by_rows is not None if is_clean(pieces) else _swaps_our_variable(base, ours, unit)
    if len(set(tails)) == 3 or is_doubtful:
        yield Clash(offset, end, rows[1])
    else:
        tail = ours.tail if tails[0] != tails[1] else theirs.tail
        yield Splice(offset, end, theirs.indent + code + tail)


def _doubles_an_import(base: Statement, ours: Statement, unit: Unit) -> bool:
    """Whether they have, in another statement of the scope, an import that we bring to this one."""
    if not (
        gained := set(imports_of(ours)).difference(imports_of(base), imports_of(unit.statement))
    ):
        return False
    scope = enclosing_scopes(unit.document, unit.head)[0][1]
    return any(
        gained.intersection(names) for names in import_statements(unit.document, scope).values()
    )


def _swaps_our_variable(base: Statement, ours: Statement, unit: Unit) -> bool:
    """Whether they use another variable on a row that we changed, and did not just rename it.

    Our change was then written for another value, even if it is to the argument beside it.
    """
    was, mine, now = (
        Counter(node.label for node in variables(tree_of(statement)))
        for statement in (base, ours, unit.statement)
    )
    on_our_rows = {node.label for node in variables_on_changed_rows(base, ours)}
    lost, gained = on_our_rows.intersection(was - now), now - was
    if not lost or not gained or tree_of(ours).key == tree_of(unit.statement).key:
        return False
    document = unit.document
    start, end = scope_span(document, enclosing_scopes(document, unit.head)[0][1])
    uses = Counter(words(document.text[start:end])) + (mine - was)
    return any(uses[name] for name in lost) or any(uses[name] < 2 for name in gained)


def _merged_code(base: Statement, ours: Statement, theirs: Statement) -> str:
    if base.code != ours.code and tree_of(base).key == tree_of(theirs).key:
        return ours.code
    return merge_code(base, ours, theirs)


def _key(code: str, keyword: str) -> str | None:
    tree = parse_statement(code, keyword) or parse_statement(code, keyword, True)
    return tree.key if tree else None


def _code_after(pieces: Sequence[Piece], theirs: Statement) -> str | None:
    """The key of the code that merging by rows gives, if that is clean and is Python."""
    if not is_clean(pieces):
        return None
    return _key(merged(Document(theirs.code), pieces, None).text, theirs.keyword)


def _comments(base: str, ours: str, theirs: str, offset: int) -> list[Piece]:
    """Blank lines are never worth a conflict."""
    if ours in (base, theirs):
        return []
    if comments(base) == comments(theirs):
        return [Splice(offset, offset + len(theirs), ours)]
    if comments(ours) in (comments(base), comments(theirs)):
        return []
    return merge_rows(base, ours, theirs, offset)
