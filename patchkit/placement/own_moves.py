"""What speaks against a change that takes code elsewhere. Each raises `MisplacedError`."""

import re
from collections.abc import Iterator

from patchkit.placement.comparison import Comparison, MisplacedError, scope_of
from patchkit.placement.difference import Change
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Sort, word_mark, word_marks

_ATTRIBUTE = re.compile(r"[\w.]+\.(\w+)\s*[:=]")


def refuse_stranded_block(seen: Comparison, change: Change, place: range) -> None:
    """Raise if we move a header away from statements or a clause that upstream has given it."""
    new = seen.theirs.hashes
    for j in (j for j in place if new[j].sort is Sort.HEADER):
        if not any(True for _ in _ways(seen, change, place, j)):
            continue
        under, end = list(new.own(j)), new.end(j)
        if end < len(new) and new[end].sort is Sort.CLAUSE and new[end].depth == new[j].depth:
            under.append(end)
        if [*seen.added(under)]:
            raise MisplacedError("upstream has added code under a header that it moves")


def refuse_passing(seen: Comparison, change: Change, place: range) -> None:
    """Raise if we move a statement past a new one, and either uses a name that the other sets."""
    theirs, new = seen.theirs, seen.theirs.hashes
    if change.new or not theirs.is_code:
        return
    known = seen.difference.written.union(item.key for item in seen.difference.base)
    for j in place:
        passed = (k for way in _ways(seen, change, place, j) for k in way)
        for k in (k for k in passed if new[k].key not in known):
            if scope_of(new, new.parent(k)) != scope_of(new, new.parent(j)):
                continue
            if _feeds(theirs, j, k):
                raise MisplacedError("upstream has a new use of a name whose assignment it moves")
            if _feeds(theirs, k, j):
                raise MisplacedError("upstream now sets a name that is used by code that it moves")


def _feeds(side: Excerpt, setter: int, user: int) -> bool:
    attribute = _ATTRIBUTE.match(side.text(setter))
    name = attribute[1] if attribute else side.statement(setter).name
    names = [word_mark(name)] if name else side.binds(setter, with_plain=True)
    return not word_marks(side.text(user), True).keys().isdisjoint(names)


def _ways(seen: Comparison, change: Change, place: range, index: int) -> Iterator[range]:
    """If the patch writes that statement of theirs again, those that it may take it past."""
    difference, new = seen.difference, seen.theirs.hashes
    key = difference.base[change.old[index - place.start]].key
    again = [c for c in difference.changes if any(difference.ours[j].key == key for j in c.new)]
    if key in difference.written or any(c.old.start >= change.old.start for c in again):
        yield range(place.stop, len(new))
    if any(c.old.start < change.old.start for c in again):
        yield range(place.start)
    elif change.removed.get(key):  # An earlier edit may have written it.
        yield from [range(j, place.start) for j in range(place.start) if new[j].key == key][-1:]
