"""Whether another release still has the place of a change, or has the change already."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from patchkit.placement import doubts, own_moves
from patchkit.placement.branches import refuse_other_branch
from patchkit.placement.comparison import (
    Comparison,
    GoneError,
    MisplacedError,
    scope_of,
)
from patchkit.placement.difference import Change, whole_units
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Sort
from patchkit.placement.parts import parts_of
from patchkit.syntax.runs import common_start


class Placement(Comparison):
    """Each method raises `MisplacedError` if the change does not belong there."""

    def require_result(self, result: Excerpt) -> None:
        """Raise unless `result` is theirs with each change in its place, and with no other."""
        ours = self.difference.ours
        wanted: list[tuple[int, str | Change]] = [(s.depth, s.key) for s in self.theirs.hashes]
        places = [(self.of(change), change) for change in self.difference.changes]
        for place, change in sorted(places, key=lambda p: (p[0].start, p[0].stop))[::-1]:
            # What a statement comes to that they have changed too, only its parts can tell.
            is_merged = self.is_changed(change, place)
            new = [(ours[j].depth, change if is_merged else ours[j].key) for j in change.new]
            wanted[place.start : place.stop] = new
        if len(wanted) != len(result.hashes) or not all(
            item.depth == depth
            and (
                _has_parts(result, index, code, 1, False)
                if isinstance(code, Change)
                else item.key == code
            )
            for index, (item, (depth, code)) in enumerate(zip(result.hashes, wanted, strict=True))
        ):
            raise MisplacedError("that match is other code than the base's")

    def require_block(self, result: Excerpt) -> None:
        """Raise unless `result` has new statements in the block that they were written for."""
        position = common_start(self.theirs.hashes, result.hashes)
        for change in (change for change in self.difference.changes if not change.old):
            block = self.pairs.get(self.difference.block(change))
            if block is None or not block < position <= self.theirs.hashes.end(block):
                raise GoneError
            refuse_other_branch(self, change)
            doubts.refuse_doubles(self, change, range(position, position))
            if self.difference.neighbours(change)[1] is None:  # The start stays the start.
                doubts.refuse_moved_neighbour(self, change)

    def require_unchanged(self, change: Change) -> None:
        """Raise unless the file still has what the change deletes, as the base had it."""
        if not change.new and not all(map(self.theirs.count, change.removed)):
            raise MisplacedError("upstream has changed the code that it removes")

    def of(self, change: Change) -> range:
        """The statements of theirs that the change replaces."""
        place = self.loosely(change)
        self._require_neighbour(change, place)
        doubts.refuse_other_opener(self, change)
        heads = {self.difference.base[i].head for i in change.old}
        if not self.is_anchored(change, place) and any(
            self.theirs.hashes[j].head in heads for j in self.all_added()
        ):
            raise MisplacedError(
                "upstream has two statements that could be the one that it changes"
            )
        if self.is_changed(change, place) and not _has_parts(
            self.theirs, place.start, change, 0, False
        ):
            raise MisplacedError("upstream has changed the same statement")
        if change.new and not all(self.touches(change, place)) and self._way_back.holds(change):
            raise MisplacedError("upstream seems to have made the change, and added code like it")
        return place

    @cached_property
    def _way_back(self) -> "Presence":
        return Presence.aligned(self.difference.reversed(), self.theirs)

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
            place = self.image(change)
            touches = self.touches(change, place)
            lost = (m for m, t in zip((change.above, change.below), touches, strict=True) if not t)
            if any(self.is_elsewhere(marks, explained) for marks in lost):
                raise MisplacedError("code like it now stands elsewhere, beside its old neighbour")
            if self.is_changed(change, place) and self.is_elsewhere(change.removed):
                raise MisplacedError("upstream has changed the statement, and has a copy of it too")
            doubts.refuse_copy_under_other_header(self, change, place)
            doubts.refuse_changed_repeat(self, change)
            doubts.refuse_wrapper(self, change)
            doubts.refuse_split(self, change)
            doubts.refuse_taken_name(self, change, place)
            own_moves.refuse_stranded_block(self, change, place)
            own_moves.refuse_passing(self, change, place)
        refuse_other_branch(self, change)
        doubts.refuse_fork(self, change, place)
        doubts.refuse_doubles(self, change, place)
        doubts.refuse_other_parent(self, change, place)
        return place

    def _require_neighbour(self, change: Change, place: range) -> None:
        if change.old and not any(self.touches(change, place)):
            raise MisplacedError("upstream has changed the code on both sides of it")
        if any(True for _ in self.crossing(change)):
            raise MisplacedError("upstream has moved other code across it")


class Presence(Placement):
    """A placement of the way back: its base is the code with our change."""

    def holds(self, change: Change) -> bool:
        with suppress(MisplacedError):
            self.require(change)
            return True
        return False

    def require(self, change: Change) -> None:
        """Raise `MisplacedError` unless they have made the change. It is given forward."""
        back = Change(change.new, change.old, change.parts)
        new, old = self.theirs.hashes, self.difference.ours  # the way back ends in the base
        above, below = self.edges(back)
        if change.new:
            place = self.image(back)
            later = self.difference.written.difference(item.key for item in old)
            is_other = self.is_changed(back, place) and new[place.start].key not in later
            if is_other and not _has_parts(self.theirs, place.start, change, 1, not change.words):
                raise MisplacedError("upstream has changed the same statement")
            if not all(self.touches(back, place)):
                self._require_neighbour(back, place)
        elif above is None or below is None or above > below or [*self.added(range(above, below))]:
            raise MisplacedError("other code stands where the base had the code that it deletes")
        else:
            place = range(above, below)
            # A later edit may write it again, which makes it look like ours.
            depth, keys = self.depth_there(back), {old[i].key for i in change.old}
            if any(new[j].depth == depth and new[j].key in keys for j in place):
                raise MisplacedError("the code that it deletes is still there")
        refuse_other_branch(self, back)
        doubts.refuse_survivors(self, change)
        doubts.refuse_other_parent(self, change, place)
        block = new.block_above(place.start, self.depth_there(back))
        added = set(self.added(new.own(scope_of(new, block))))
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
        keys = {new[j].key for j in added if not change.new}
        has_moved = any(old[i].key in keys for i in whole_units(old, change.old))
        if (
            has_moved
            or any(item.head in remains for item in gone)
            or (is_deletion and change.new and beside)
        ):
            raise MisplacedError("the code that it takes out is still there, in another form")


def _has_parts(excerpt: Excerpt, index: int, change: Change, side: int, whole_lists: bool) -> bool:
    """Whether that statement has the parts of ours, from before the change (0) or after it (1).

    What follows an item that we add is theirs to change. So is all that stands beside one that we
    take out, but unless that has a name to count, only the whole list shows that it is gone.
    """
    wanted = {
        address: both[side]
        for address, both in (change.parts or {}).items()
        if (both[0] or not address.endswith(">")) and (whole_lists or not address.endswith("#"))
    }
    found = parts_of(excerpt.statement(index)) if wanted else {}
    return bool(wanted) and all(found.get(address, "") == part for address, part in wanted.items())
