"""The table of states, for any edit that has a `before` and an `after`."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from patchkit.edits.result import Cause, Conflict, Place, Present
from patchkit.spec.model import FileEdit, Insert, Occurrence, Replace
from patchkit.syntax.document import Document
from patchkit.syntax.scopes import Scope


class Spanned(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


M = TypeVar("M", bound=Spanned)


class Site(Struct, Generic[M], frozen=True):
    """A place that holds `before`, and is pending, or holds `after`."""

    match: M
    pending: bool


def contains(outer: Spanned, inner: Spanned) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def sites_of(befores: Sequence[M], afters: Sequence[M]) -> list[Site[M]]:
    """In source order. A match inside a match of the other fragment does not count."""
    sites = [Site(match, True) for match in _outside(befores, afters)]
    sites += [Site(match, False) for match in _outside(afters, befores)]
    return sorted(sites, key=lambda site: site.match.start)


def _outside(matches: Sequence[M], others: Sequence[M]) -> list[M]:
    spans = sorted((other.start, other.end) for other in others)
    starts = [start for start, _ in spans]
    reach = list(accumulate((end for _, end in spans), max, initial=-1))
    return [match for match in matches if reach[bisect_right(starts, match.start)] < match.end]


def place_at(step: FileEdit, document: Document, offset: int) -> Place:
    return Place(step.file, step.scope, document.row_at(offset))


def place_of_statement(step: FileEdit, document: Document, index: int) -> Place:
    return place_at(step, document, document.code_span(index)[0])


def place_of_scope(step: FileEdit, document: Document, scope: Scope) -> Place:
    return (
        Place(step.file) if scope.is_module else place_of_statement(step, document, scope.body - 1)
    )


def where(step: FileEdit) -> str:
    scope = step.scope or "the module's own code"
    is_narrowed = isinstance(step, Replace | Insert) and step.within
    return f"the `within` block of {scope}" if is_narrowed else scope


def choose(
    step: FileEdit, wanted: Occurrence | None, sites: Sequence[Site[M]], document: Document
) -> list[M] | Present | Conflict:
    """The matches to change, given at least one site."""
    pending = [site.match for site in sites if site.pending]
    places = tuple(place_at(step, document, site.match.start) for site in sites)
    if wanted is None:
        if not pending:
            return Present()
        if len(sites) == 1:
            return pending
        both = len(pending) < len(sites)
        message = (
            "both `before` and `after` are there"
            if both
            else f"`before` matches {len(sites)} times"
        )
        hint = f'Quote more of the code around it, or choose with match = "1 of {len(sites)}".'
        return Conflict(Cause.AMBIGUOUS, message, hint, places)
    if wanted.total != len(sites):
        message = (
            f"the spec expects {wanted.total} places with `before` or `after`, not {len(sites)}"
        )
        return Conflict(Cause.AMBIGUOUS, message, "Check each place, and correct `match`.", places)
    chosen = sites if wanted.index is None else sites[wanted.index - 1 : wanted.index]
    return [site.match for site in chosen if site.pending] or Present()


def recounted(
    wanted: Occurrence | None, sites: Sequence[Site[M]], in_any_role: Callable[[], list[Site[M]]]
) -> Occurrence | None:
    """`wanted` as a position among `sites`, if its count includes matches in other roles.

    Released specs count those. The place that they choose must still be in its own role.
    """
    if wanted and wanted.index and wanted.total != len(sites):
        every = in_any_role()
        if len(every) == wanted.total and (chosen := every[wanted.index - 1]) in sites:
            return Occurrence(sites.index(chosen) + 1, len(sites))
    return wanted


def occurrence_at(sites: Sequence[Site[M]], offset: int) -> Occurrence | None:
    """What a spec must say to choose the site that is nearest to `offset`."""
    if len(sites) < 2:
        return None
    nearest = min(range(len(sites)), key=lambda index: abs(sites[index].match.start - offset))
    return Occurrence(nearest + 1, len(sites))
