"""Whether another release still has the place of a change, or has the change already."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from patchkit.placement.alignment import align
from patchkit.placement.difference import Change, Copies, Difference, whole_units
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT, Hashes, Sort
from patchkit.placement.parts import parts_of
from patchkit.syntax.runs import common_start

_NAMED = (Sort.ASSIGNMENT, Sort.DEFINITION)


class MisplacedError(Exception):
    """Says what upstream has done to the place of a change."""


class ChangedError(MisplacedError):
    """Upstream has changed the place, and nothing else speaks against the change."""


class GoneError(ChangedError):
    """The code is not in its block any more, in any form."""

    def __init__(self) -> None:
        super().__init__("the code that it was written for is not where the base had it")


@dataclass(frozen=True)
class Placement:
    """`pairs` lines up the base of `difference` with `theirs`."""

    difference: Difference
    theirs: Excerpt
    pairs: Mapping[int, int]

    @classmethod
    def aligned(cls, difference: Difference, theirs: Excerpt) -> Self:
        return cls(difference, theirs, align(difference.base, theirs.hashes))

    def require_result(self, result: Hashes) -> None:
        """Raise unless `result` is theirs with each change in its place, and with no other."""
        ours = self.difference.ours
        wanted = [(item.depth, item.key) for item in self.theirs.hashes]
        found = [(item.depth, item.key) for item in result]
        places = [(self.of(change), change) for change in self.difference.changes]
        for place, change in sorted(places, key=lambda p: (p[0].start, p[0].stop))[::-1]:
            # What a statement comes to that they have changed too, its hash cannot tell.
            is_merged = self.is_changed(change, place)
            new = [(ours[j].depth, "" if is_merged else ours[j].key) for j in change.new]
            wanted[place.start : place.stop] = new
        pairs = zip(wanted, found, strict=True) if len(wanted) == len(found) else [((), None)]
        if not all(a == b or (b and a == (b[0], "")) for a, b in pairs):
            raise MisplacedError("that match is other code than the base's")

    def require_block(self, result: Hashes) -> None:
        """Raise unless `result` has new statements in the block that they were written for."""
        position = common_start(self.theirs.hashes, result)
        for change in (change for change in self.difference.changes if not change.old):
            block = self.pairs.get(self.difference.block(change))
            if block is None or not block < position <= self.theirs.hashes.end(block):
                raise GoneError
            self.refuse_doubles(change, range(block + 1, block + 1))
            self._refuse_same_feature(change, position)
            if self.difference.neighbours(change)[1] is None:  # The start stays the start.
                self.refuse_moved_neighbour(change)

    def require_unchanged(self, change: Change) -> None:
        """Raise unless the file still has what the change deletes, as the base had it."""
        if not change.new and not all(map(self.theirs.count, change.removed)):
            raise ChangedError("upstream has changed the code that it removes")

    def of(self, change: Change) -> range:
        """The statements of theirs that the change replaces. Raises `MisplacedError`."""
        place = self.loosely(change)
        self._require_neighbour(change, place)
        if not self.is_anchored(change, place):
            heads = {self.difference.base[i].head for i in change.old}
            if any(
                self.theirs.hashes[j].head in heads
                for j in self.added(range(len(self.theirs.hashes)))
            ):
                raise MisplacedError(
                    "upstream has two statements that could be the one that it changes"
                )
        if self.is_changed(change, place):
            self._require_parts(change, place.start, 0)
        return place

    def loosely(self, change: Change, explained: Mapping[str, int] = {}) -> range:
        """As `of`, but it needs no neighbour, and upstream may have changed a single statement.

        `explained` counts the marks of code that the caller can tell from the change's own.
        """
        above, below = self.edges(change)
        if not change.old:
            if above is None and below is None:
                raise GoneError
            if above is None or above != below:
                raise MisplacedError("the statements that it goes between no longer touch")
            place = range(above, above)
        else:
            place = self._image(change)
            touches = self.touches(change, place)
            lost = (m for m, t in zip((change.above, change.below), touches, strict=True) if not t)
            if any(self._is_elsewhere(marks, explained) for marks in lost):
                raise MisplacedError("code like it now stands elsewhere, beside its old neighbour")
            if self.is_changed(change, place) and self._is_elsewhere(change.removed):
                raise MisplacedError("upstream has changed the statement, and has a copy of it too")
            self._refuse_wrapper(change)
            self._refuse_stranded_block(change, place)
        self.refuse_doubles(change, place)
        return place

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

    def refuse_doubles(self, change: Change, place: range) -> None:
        """Raise if upstream has added one of our new statements, or set one of our new names."""
        base, ours, new = self.difference.base, self.difference.ours, self.theirs.hashes
        is_plain = change.parts is None or (change.old and self.is_changed(change, place))
        units = whole_units(ours, change.new) if is_plain and not self._is_repeated(change) else []
        had = {base[i].head for i in base.own(_scope_of(base, self.difference.block(change)))}
        shift = self._depth_there(change) - self.difference.depth(change)
        for unit in (j for j in units if ours[j].sort not in (Sort.TRIVIAL, Sort.CLAUSE)):
            block = new.block_above(place.start, ours[unit].depth + shift)
            is_fresh = ours[unit].head not in had
            copy = ours.digest(unit) if self.theirs.is_code or is_fresh else None
            name = ours[unit].head if ours[unit].sort in _NAMED and is_fresh else None
            for j in self.added(new.own(_scope_of(new, block))):
                # Code in another branch does not run together with ours.
                is_near = block in new.ancestors(j) or new.parent(j) in new.ancestors(block)
                is_namesake = new.parent(j) == block and new[j].head == name
                if is_namesake or (is_near and new.digest(j) == copy):
                    raise MisplacedError("upstream has added code like ours, and both would run")

    def refuse_moved_neighbour(self, change: Change) -> None:
        """Raise if an insertion's neighbour has left the scope, as when that was cut in two."""
        for index, marks in zip(
            self.difference.neighbours(change), (change.above, change.below), strict=True
        ):
            if index is not None and index not in self.pairs and self._is_elsewhere(marks):
                raise MisplacedError("upstream has moved the code that it stood beside")

    def refuse_survivors(self, change: Change) -> None:
        if not change.new and self._is_elsewhere(change.removed):
            raise MisplacedError("the code that it deletes has only moved")

    def refuse_successors(self, change: Change, sees_renames: bool) -> None:
        """Raise if a field or a definition that it deletes may live on, under another name."""
        base, new, (above, below) = self.difference.base, self.theirs.hashes, self.edges(change)
        added = list(self.added(new.units(self.pairs.get(self.difference.block(change), ROOT))))
        sorts = {base[i].sort for i in change.old if base[i].sort in _NAMED}
        for j in (j for j in added if new[j].sort in sorts):
            is_in_its_place = new.start(j) == above or new.end(j) == below
            if not sees_renames if new[j].sort is Sort.DEFINITION else is_in_its_place:
                raise MisplacedError("upstream may only have renamed what it removes")

    def _image(self, change: Change) -> range:
        base, new, old = self.difference.base, self.theirs.hashes, change.old
        if not (found := [self.pairs[i] for i in old if i in self.pairs]):
            raise GoneError
        place = range(found[0], found[0] + len(old))
        is_whole = found == list(place)
        if is_whole and change.parts is None:
            depth, shift = (
                self.difference.depth(change),
                new[place.start].depth - base[old.start].depth,
            )
            follows = [
                h[i].depth if i < len(h) else -1 for h, i in ((base, old.stop), (new, place.stop))
            ]
            clauses = [
                i < len(h) and h[i].sort is Sort.CLAUSE
                for h, i in ((base, old.stop), (new, place.stop))
            ]
            goes_on = follows[1] - shift > max(follows[0], depth)
            goes_on |= follows[1] - shift == depth and clauses == [False, True]
            is_whole = not goes_on and not self.is_changed(change, place)
        if not is_whole:
            raise ChangedError("upstream has changed the same code")
        return place

    def _require_parts(self, change: Change, index: int, side: int) -> None:
        """Raise unless their statement has the parts of ours, from before the change or after."""
        found = parts_of(self.theirs.statement(index)) if change.parts else {}
        # What follows an item that we add is theirs to change. So is all that stands beside one
        # that we take out, but then only the rest of the list can show that it is gone.
        wanted = {
            address: both[side]
            for address, both in (change.parts or {}).items()
            if (both[0] or not address.endswith(">")) and (side or not address.endswith("#"))
        }
        if not wanted or any(found.get(address, "") != part for address, part in wanted.items()):
            raise MisplacedError("upstream has changed the same statement")

    def _require_neighbour(self, change: Change, place: range) -> None:
        if change.old and not any(self.touches(change, place)):
            raise MisplacedError("upstream has changed the code on both sides of it")
        if any(True for _ in self.crossing(change)):
            raise MisplacedError("upstream has moved other code across it")

    def _is_repeated(self, change: Change) -> bool:
        """Whether upstream has replaced another copy of our old code, perhaps as we do this one."""
        base, new = self.difference.base, self.theirs.hashes
        keys = (base[i].key for i in whole_units(base, change.old))
        counts = [[sum(item.key == key for item in side) for side in (base, new)] for key in keys]
        return bool(counts) and all(was > now > 0 for was, now in counts)

    def _refuse_same_feature(self, change: Change, position: int) -> None:
        """Raise if code that upstream has added at this very place sets one of our new names."""
        base, ours, new = self.difference.base, self.difference.ours, self.theirs.hashes
        names = {ours[j].head for j in change.new if ours[j].sort is Sort.ASSIGNMENT}
        names -= {item.head for item in base}
        added = set(self.added(range(len(new))))
        for side in (range(position - 1, -1, -1), range(position, len(new))):
            if any(new[j].head in names for j in takewhile(added.__contains__, side)):
                raise MisplacedError("upstream has added code like ours, and both would run")

    def _refuse_wrapper(self, change: Change) -> None:
        """Raise for a function's header if most of its body is now in another function."""
        base, index = self.difference.base, change.old.start
        if base[index].sort is Sort.DEFINITION:
            body = [i for i in base.own(index) if base[i].sort is not Sort.TRIVIAL]
            here = {item.key for item in self.theirs.hashes}
            left = [base[i].key for i in body if i not in self.pairs and base[i].key not in here]
            if len(left) > len(body) / 2 < sum(self.theirs.count(key) > 0 for key in left):
                raise MisplacedError("upstream has moved its body to another function")

    def _refuse_stranded_block(self, change: Change, place: range) -> None:
        """Raise if we move a header away from statements that upstream has added under it."""
        base, ours, new = self.difference.base, self.difference.ours, self.theirs.hashes
        moved = self.difference.written.union(
            ours[j].key for c in self.difference.changes for j in c.new
        )
        for i, j in zip(change.old, place, strict=True):
            if base[i].sort is Sort.HEADER and base[i].key in moved and [*self.added(new.own(j))]:
                raise MisplacedError("upstream has added code under a header that it moves")

    def _is_elsewhere(self, copies: Copies, explained: Mapping[str, int] = {}) -> bool:
        return any(self.theirs.count(m) - explained.get(m, 0) > n for m, n in copies.items())

    def _decorated(self, change: Change) -> int | None:
        """The definition whose decorators the change ends in, or starts among."""
        base, ours = self.difference.base, self.difference.ours
        lasts = (*(base[i] for i in change.old[-1:]), *(ours[j] for j in change.new[-1:]))
        if any(item.sort is Sort.DECORATOR for item in lasts):
            return _past_decorators(base, change.old.stop)
        return None

    def _depth_there(self, change: Change) -> int:
        there = self.pairs.get(self.difference.block(change), ROOT)
        return 0 if there == ROOT else self.theirs.hashes[there].depth + 1


class Presence(Placement):
    """A placement of the way back: its base is the code with our change."""

    def require(self, change: Change) -> None:
        """Raise `MisplacedError` unless they have made the change. It is given forward."""
        back = Change(change.new, change.old, change.parts)
        new, old = self.theirs.hashes, self.difference.ours
        above, below = self.edges(back)
        if change.new:
            place = self._image(back)
            later = self.difference.written.difference(item.key for item in old)
            if self.is_changed(back, place) and new[place.start].key not in later:
                self._require_parts(change, place.start, 1)
            if not all(self.touches(back, place)):
                self._require_neighbour(back, place)
        elif above is None or below is None or above > below or [*self.added(range(above, below))]:
            raise MisplacedError("other code stands where the base had the code that it deletes")
        else:
            place = range(above, below)
        self.refuse_survivors(change)
        block = new.block_above(place.start, self._depth_there(back))
        added = set(self.added(new.own(_scope_of(new, block))))
        beside = added & {place.start - 1, place.stop}
        # What is taken for a changed neighbour may as well be the old code, changed.
        neighbours = (
            i for i in self.difference.neighbours(back) if i is not None and i in self.pairs
        )
        added |= {
            self.pairs[i]
            for i in neighbours
            if self.difference.base[i].key != new[self.pairs[i]].key
        }
        is_deletion = len(whole_units(old, change.old)) > len(
            whole_units(self.difference.base, change.new)
        )
        gone = [old[i] for i in whole_units(old, change.old) if old[i].sort is not Sort.TRIVIAL]
        remains = {new[j].head for j in added if is_deletion}
        remains -= {self.difference.base[j].head for j in change.new}
        remains |= {new[j].head for j in beside}
        if any(item.head in remains for item in gone) or (is_deletion and change.new and beside):
            raise MisplacedError("the code that it takes out is still there, in another form")


def _past_decorators(hashes: Hashes, index: int) -> int:
    while index < len(hashes) and hashes[index].sort is Sort.DECORATOR:
        index += 1
    return index


def _scope_of(hashes: Hashes, index: int) -> int:
    return next(
        i for i in hashes.ancestors(index) if i == ROOT or hashes[i].sort is Sort.DEFINITION
    )
