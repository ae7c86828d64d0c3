"""The base lined up with another release: what has become of the code around each change."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from patchkit.placement.alignment import align
from patchkit.placement.difference import Change, Copies, Difference
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT, Hashes, Sort

if TYPE_CHECKING:
    from typing_extensions import Self


class MisplacedError(Exception):
    """Says what upstream has done to the place of a change."""


class ChangedError(MisplacedError):
    """The syntax shows no way to make the change, and nothing that speaks against it.

    Only then may the file be merged by its rows.
    """

    def __init__(self, reason: str = "upstream has changed the same code") -> None:
        super().__init__(reason)


class GoneError(ChangedError):
    """The code is not in its block any more, in any form."""

    def __init__(
        self, reason: str = "the code that it was written for is not where the base had it"
    ) -> None:
        super().__init__(reason)


@dataclass(frozen=True)
class Comparison:
    """`pairs` lines up the base of `difference` with `theirs`."""

    difference: Difference
    theirs: Excerpt
    pairs: Mapping[int, int]

    @classmethod
    def aligned(cls, difference: Difference, theirs: Excerpt) -> "Self":
        return cls(difference, theirs, align(difference.base, theirs.hashes))

    def edges(self, change: Change) -> tuple[int | None, int | None]:
        """Where the change would start by the statement above it, and stop by the one below."""
        base, new, pairs = self.difference.base, self.theirs.hashes, self.pairs
        above, below = self.difference.neighbours(change)
        start = stop = None
        decorated = self._decorated(change)
        is_first = above is None or base[above].sort is not Sort.DECORATOR
        if decorated is not None and decorated in pairs and is_first:
            start = new.start(pairs[decorated])
        elif above is None:
            start = pairs[change.old.start - 1] + 1 if change.old.start - 1 in pairs else None
        elif above in pairs:
            start = new.end(pairs[above])
        if below is None:
            block = base.block_above(change.old.stop, self.difference.depth(change))
            stop = new.end(pairs[block]) if block in pairs else None
        elif decorated is not None or base.start(below) < below:
            stop = pairs.get(below)
        elif (head := _past_decorators(base, below)) in pairs:
            stop = new.start(pairs[head])
        return start, stop

    def touches(self, change: Change, place: range) -> tuple[bool, bool]:
        """Whether each neighbour, or edge of the block, is still next to the change."""
        base, (above, below) = self.difference.base, self.edges(change)
        is_header = change.parts is not None and base[change.old.start].sort is Sort.DEFINITION
        return is_header or above == place.start, is_header or below == place.stop

    def is_anchored(self, change: Change, place: range) -> bool:
        """Whether more than the edges of a block say where it is: its header, or a neighbour."""
        base, block = self.difference.base, self.difference.block(change)
        sides = zip(self.difference.neighbours(change), self.touches(change, place), strict=True)
        if (
            block == ROOT
            or base[block].sort is Sort.DEFINITION
            or any(i is not None and t for i, t in sides)
        ):
            return True
        return block in self.pairs and base[block].key == self.theirs.hashes[self.pairs[block]].key

    def is_changed(self, change: Change, place: range) -> bool:
        old = self.difference.base[change.old.start : change.old.stop]
        return any(a.key != self.theirs.hashes[j].key for a, j in zip(old, place, strict=True))

    def crossing(self, change: Change) -> Iterator[int]:
        """The base's statements that are on its other side now, or on that of a block around it."""
        base, new, pairs = self.difference.base, self.theirs.hashes, self.pairs
        for index in base.ancestors(change.old.start) if change.old else ():
            if index == ROOT or index not in pairs or base[index].sort is Sort.DEFINITION:
                break
            if (block := base.parent(index)) not in pairs:
                break
            now = {new[j].key: j for j in self.added(new.units(pairs[block]))}
            lost = (i for i in base.units(block) if i not in pairs and base[i].key in now)
            yield from (i for i in lost if (i < index) != (now[base[i].key] < pairs[index]))

    def added(self, indexes: Iterable[int]) -> Iterator[int]:
        """Those of their statements that are neither the base's nor written by our patch."""
        known, new = set(self.pairs.values()), self.theirs.hashes
        return (j for j in indexes if j not in known and new[j].key not in self.difference.written)

    def image(self, change: Change) -> range:
        """Their version of the change's old statements, if that is whole and in one piece."""
        base, new, old = self.difference.base, self.theirs.hashes, change.old
        if not (found := [self.pairs[i] for i in old if i in self.pairs]):
            raise GoneError
        place = range(found[0], found[0] + len(old))
        is_whole = found == list(place)
        if is_whole and change.parts is None:
            depth = self.difference.depth(change)
            shift = new[place.start].depth - base[old.start].depth
            (was, had_clause), (now, has_clause) = _next(base, old.stop), _next(new, place.stop)
            goes_on = now - shift > max(was, depth) or (
                now - shift == depth and has_clause > had_clause
            )
            is_decorated = place.start - new.start(place.start) > old.start - base.start(old.start)
            is_whole = not (goes_on or is_decorated or self.is_changed(change, place))
        if not is_whole:
            raise ChangedError
        return place

    def all_added(self) -> list[int]:
        return list(self.added(range(len(self.theirs.hashes))))

    def is_elsewhere(self, copies: Copies, explained: Mapping[str, int] = {}) -> bool:
        """Whether their file has more of some code than the copies known to be other code."""
        return any(self.theirs.count(m) - explained.get(m, 0) > n for m, n in copies.items())

    def depth_there(self, change: Change) -> int:
        there = self.pairs.get(self.difference.block(change), ROOT)
        return 0 if there == ROOT else self.theirs.hashes[there].depth + 1

    def _decorated(self, change: Change) -> int | None:
        """The definition whose decorators the change ends in, or starts among."""
        base, ours = self.difference.base, self.difference.ours
        lasts = (*(base[i] for i in change.old[-1:]), *(ours[j] for j in change.new[-1:]))
        if any(item.sort is Sort.DECORATOR for item in lasts):
            return _past_decorators(base, change.old.stop)
        return None


def _next(hashes: Hashes, index: int) -> tuple[int, bool]:
    """The depth of that statement, and whether it is a clause."""
    return (
        (hashes[index].depth, hashes[index].sort is Sort.CLAUSE)
        if index < len(hashes)
        else (-1, False)
    )


def _past_decorators(hashes: Hashes, index: int) -> int:
    while index < len(hashes) and hashes[index].sort is Sort.DECORATOR:
        index += 1
    return index


def scope_of(hashes: Hashes, index: int) -> int:
    return next(
        i for i in hashes.ancestors(index) if i == ROOT or hashes[i].sort is Sort.DEFINITION
    )
