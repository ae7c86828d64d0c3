"""Code that an insertion would double."""

from collections.abc import Sequence

from patchkit.edits.result import Cause, Conflict
from patchkit.edits.sites import contains, place_at
from patchkit.spec.model import FileEdit
from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.matching import Match, find
from patchkit.syntax.scopes import Scope


def copies_of(
    inserted: Fragment, document: Document, scopes: Sequence[Scope], anchors: Sequence[Match] = ()
) -> list[int]:
    """Where each starts. What the edit quotes as its anchor is known to its author."""
    exact = find(document, scopes, inserted, [Reading.STATEMENTS])
    return [copy.start for copy in exact if not any(contains(a, copy) for a in anchors)]


def duplicate(step: FileEdit, document: Document, copies: Sequence[int]) -> Conflict:
    scope = step.scope or "the module"
    return Conflict(
        Cause.DUPLICATE,
        f"the inserted code already stands in {scope}, and would run twice",
        f"If both are meant to be there, set copies = {len(copies)}.",
        tuple(place_at(step, document, start) for start in copies),
    )
