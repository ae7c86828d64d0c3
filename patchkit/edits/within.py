"""`within`: narrowing a scope to the bodies of the blocks that have one header."""

from collections.abc import Sequence

from patchkit.edits.result import BadStepError, Cause, Conflict
from patchkit.edits.sites import place_of_scope
from patchkit.spec.model import Insert, Replace
from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading, read_statements
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.matching import find
from patchkit.syntax.outline import CLAUSES
from patchkit.syntax.scopes import Scope, block_end

_KEYWORDS = CLAUSES | {"if", "for", "while", "with", "try", "case"}


def read_header(text: str) -> Fragment:
    try:
        fragment = read_statements(text)
    except UnreadableError as error:
        raise BadStepError(f"`within` cannot be read: {error}") from error
    if len(fragment.statements) != 1 or fragment.statements[0].keyword not in _KEYWORDS:
        raise BadStepError("`within` must be the header of one block, such as `if self.ready:`")
    return fragment


def blocks_of(step: Replace | Insert, document: Document, scopes: Sequence[Scope]) -> list[Scope]:
    """The bodies that the step looks in, in source order. Without `within`, the scopes."""
    if not step.within:
        return list(scopes)
    headers = find(document, scopes, read_header(step.within), [Reading.STATEMENTS])
    return [Scope(h.stop, h.stop, block_end(document.statements, h.first)) for h in headers]


def outermost(blocks: Sequence[Scope]) -> list[Scope]:
    """A block inside another would be searched twice."""
    kept: list[Scope] = []
    for block in blocks:
        if not kept or block.first >= kept[-1].stop:
            kept.append(block)
    return kept


def missing_block(step: Replace | Insert, document: Document, scopes: Sequence[Scope]) -> Conflict:
    message = f"the header that `within` quotes is not in {step.scope or 'the module'}"
    places = tuple(place_of_scope(step, document, scope) for scope in scopes)
    return Conflict(Cause.MISSING_ANCHOR, message, "", places)
