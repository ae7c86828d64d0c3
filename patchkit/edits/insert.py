"""`prepend` and `append`."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.edits.copies import copies_of, duplicate
from patchkit.edits.placing import below, only_scope, read_whole_statements
from patchkit.edits.replace import reversal
from patchkit.edits.result import BadStepError, Cause, Conflict, Pending, Present, Result
from patchkit.edits.sites import place_of_scope, place_of_statement, where
from patchkit.edits.within import blocks_of, missing_block, read_header
from patchkit.spec.model import Insert
from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Reading
from patchkit.syntax.matching import find
from patchkit.syntax.members import body_depth, body_start
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.scopes import Scope, find_scopes


def validate(step: Insert) -> None:
    if not read_whole_statements(step.code).statements:
        raise BadStepError("there is no code to insert")
    if step.within:
        read_header(step.within)


def evaluate(step: Insert, document: Document, scopes: Sequence[Scope]) -> Result:
    if not (blocks := blocks_of(step, document, scopes)):
        return missing_block(step, document, scopes)
    if step.within and len(blocks) > 1:
        message = f"the header that `within` quotes matches {len(blocks)} times"
        places = tuple(place_of_scope(step, document, block) for block in blocks)
        hint = "Quote a statement of the block in `before` and `after`."
        return Conflict(Cause.AMBIGUOUS, message, hint, places)
    if isinstance(scope := only_scope(step, document, blocks), Conflict):
        return scope
    fragment, depth = read_whole_statements(step.code), body_depth(document, scope)
    index = body_start(document, scope) if step.at == "start" else scope.stop
    for copy in find(document, _bodies(scopes), fragment, [Reading.STATEMENTS]):
        edge = (copy.first in (scope.body, index)) if step.at == "start" else copy.stop == index
        if edge and document.statements[copy.first].depth == depth:
            return Present()
    if len(copies := _copies(step, document, scopes)) > step.copies:
        return duplicate(step, document, copies)
    if (
        index > scope.body
        and step.at == "end"
        and _always_leaves(document.statements, index, depth)
    ):
        last = document.statements[index - 1].code.split()[0]
        message = f"{where(step)} ends in `{last}`, so appended code would never run"
        hint = "Quote that statement in `before`, and put the new code above it in `after`."
        return Conflict(
            Cause.MISFIT, message, hint, (place_of_statement(step, document, index - 1),)
        )
    splice = below(document, scope, index, fragment.statements, fragment.end_gap)
    result = document.spliced(splice)
    return Pending(result, (splice,), (reversal(step, document, result, index, index),))


def _always_leaves(statements: Sequence[Statement], stop: int, depth: int) -> bool:
    """Whether the block of this depth that ends above `stop` cannot run to its end."""
    clauses: list[tuple[str, bool]] = []  # of its last statement, from the back
    for index in range(stop - 1, -1, -1):
        statement = statements[index]
        if statement.depth == depth and not statement.keyword:
            return re.match(r"(return|raise|break|continue)\b", statement.code) is not None
        if statement.depth == depth:
            clauses.append((statement.keyword, _always_leaves(statements, stop, depth + 1)))
            stop = index
            if statement.keyword not in CLAUSES:
                break
    kind, ends = clauses[-1][0], [leaves for keyword, leaves in clauses if keyword != "finally"]
    return all(ends) and (kind in ("with", "try") or (kind, clauses[0][0]) == ("if", "else"))


def fitted(step: Insert, document: Document) -> Insert:
    """The step with the `copies` that the scope calls for."""
    scopes = find_scopes(document, step.scope)
    return replace(step, copies=len(_copies(step, document, scopes)))


def _copies(step: Insert, document: Document, scopes: Sequence[Scope]) -> list[int]:
    return copies_of(read_whole_statements(step.code), document, _bodies(scopes))


def _bodies(scopes: Sequence[Scope]) -> list[Scope]:
    return [replace(scope, first=scope.body) for scope in scopes]
