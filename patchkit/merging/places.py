"""Where each change belongs in their code, with the base's text at hand.

It starts from the rules of `apply`, so the two agree wherever `apply` succeeds. Past those, it
pairs statements that are merely alike, and follows code into another block or a new helper.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from keyword import iskeyword
from typing import NamedTuple, TypeVar

from patchkit.merging.order import goes_first
from patchkit.placement.alignment import Score, align
from patchkit.placement.branches import refuse_other_branch
from patchkit.placement.comparison import GoneError, MisplacedError
from patchkit.placement.difference import Change, Difference, whole_units
from patchkit.placement.doubts import refuse_doubles, refuse_moved_neighbour
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT, Sort
from patchkit.placement.rules import Placement, Presence
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import without_comments, words
from patchkit.syntax.members import bound_names, imports_of
from patchkit.syntax.nodes import variables
from patchkit.syntax.runs import ALIKE, likeness, terms

P = TypeVar("P", bound=Placement)


class Spot(NamedTuple):
    placement: Placement
    place: range


@dataclass(frozen=True)
class Finder:
    difference: Difference
    base: Excerpt
    ours: Excerpt
    theirs: Excerpt
    helpers: Sequence[Excerpt]  # the functions that upstream has added, and calls from this scope

    @cached_property
    def _strict(self) -> Placement:
        return _aligned(Placement, self.difference, self.theirs)

    @cached_property
    def lenient(self) -> Placement:
        similarity = similarity_of(self.base, self.theirs)
        return _aligned(Placement, self.difference, self.theirs, similarity)

    def find(self, change: Change) -> Spot | None:
        """Where the change goes, or None if they have made it. Raises `MisplacedError`."""
        if (spot := self._find(change)) and self.base.is_code:
            placement, neighbour = spot.placement, self.difference.neighbours(change)[0]
            if change.parts is None and not _is_same(self.base, change.old, placement):
                raise MisplacedError("upstream has changed the same code")
            is_clause = any(self.ours.hashes[j].sort is Sort.CLAUSE for j in change.new[:1])
            for i in [neighbour] if is_clause and neighbour is not None else ():
                j = placement.pairs.get(i)
                if j is not None and _family(self.base, i) != _family(placement.theirs, j):
                    raise MisplacedError("upstream has made another kind of statement of it")
        return spot

    def _find(self, change: Change) -> Spot | None:
        # Beside a copy of itself, an insertion still has its gap once it has been made.
        if not change.old and self._has_all(change) and self._is_made(change, self.presences[0]):
            return None
        with suppress(MisplacedError):
            return Spot(self._strict, self._strict.of(change))
        if any(self._is_made(change, presence) for presence in self.presences):
            return None
        try:
            return Spot(self.lenient, self._loosely(self.lenient, change))
        except MisplacedError as error:
            moved = self._moved(change) if isinstance(error, GoneError) or change.parts else None
            if moved is None:
                raise
            return moved

    def _has_all(self, change: Change) -> bool:
        """Whether they have each of its new statements as often as we do."""
        ours = self.ours.hashes
        mine, now = (Counter(item.key for item in side) for side in (ours, self.theirs.hashes))
        return all(now[ours[j].key] >= mine[ours[j].key] for j in change.new)

    def _is_made(self, change: Change, presence: Presence) -> bool:
        return presence.holds(change) and (
            not self.base.is_code or _is_same(self.ours, change.new, presence)
        )

    @cached_property
    def presences(self) -> list[Presence]:
        back, similarity = self.difference.reversed(), similarity_of(self.ours, self.theirs)
        return [_aligned(Presence, back, self.theirs, score) for score in (None, similarity)]

    def _loosely(self, placement: Placement, change: Change) -> range:
        if not change.old:
            return self._gap(placement, change)
        # Within these scopes, the text tells the change's code from code that only starts like it.
        scopes = {side.scope: side.hashes for side in (self.theirs, placement.theirs)}.values()
        place = placement.loosely(change, Counter(m for each in scopes for m in each.all_marks()))
        if placement.theirs is self.theirs and not any(placement.touches(change, place)):
            placement.loosely(change)
        if self._has_passed_a_neighbour(placement, change, place) or not all(
            self._may_cross(placement, change, place, i) for i in placement.crossing(change)
        ):
            raise MisplacedError("upstream has moved other code across it")
        if placement.is_changed(change, place) and self._has_copied_row(placement, change):
            raise MisplacedError("upstream has changed the statement, and has copied a row of it")
        if self._has_second_candidate(placement, change, place):
            raise MisplacedError(
                "upstream has two statements that could be the one that it changes"
            )
        return place

    def _gap(self, placement: Placement, change: Change) -> range:
        """Where new statements go. They may lose one neighbour, if upstream adds nothing there."""
        (above, below), new = placement.edges(change), placement.theirs.hashes
        position = above if below is None else below
        if position is None:
            raise GoneError
        if above is None or below is None:
            if not any(index in placement.pairs for index in self.difference.neighbours(change)):
                raise GoneError
            if not self._prepares_for_next(placement, change):
                refuse_moved_neighbour(placement, change)
            if position < len(new) and new[position].sort is Sort.CLAUSE:
                raise MisplacedError("upstream has added a branch at the same place")
        elif above != below and not self._goes_in_any_order(change):
            added = range(above, below)
            is_new = self.base.is_code and added and [*placement.added(added)] == [*added]
            is_first = None
            if is_new and new[above].depth == placement.depth_there(change):
                is_first = goes_first(self.ours, change.new, placement.theirs, added)
            if is_first is None:
                raise MisplacedError("upstream has put other code at the same place")
            position = above if is_first else below
        refuse_other_branch(placement, change)
        refuse_doubles(placement, change, range(position, position))
        return range(position, position)

    def _prepares_for_next(self, placement: Placement, change: Change) -> bool:
        """Whether it sets a variable for the statement below, and has no name of the one above.

        That one must be an assignment, of which upstream has made an `if` with one in each branch.
        """
        (above, below), theirs = self.difference.neighbours(change), placement.theirs
        if not self.base.is_code or above is None or below is None or below not in placement.pairs:
            return False
        was, stop = self.base.hashes[above], placement.pairs[below]
        run = range(max(j for j in placement.pairs.values() if j < stop) + 1, stop)
        shape = " ".join(
            theirs.statement(j).keyword or "=" * (theirs.hashes[j].head == was.head) for j in run
        )
        mine = [self.ours.statement(j) for j in change.new]
        sets = {name for statement in mine for name in bound_names(statement)}
        uses = {word for s in mine for word in words(s.code) if not iskeyword(word)} - {"self"}
        return (
            was.sort is Sort.ASSIGNMENT
            and re.fullmatch("if = (elif = )*else =", shape) is not None
            and not sets.isdisjoint(words(theirs.text(stop)))
            and all(uses.isdisjoint(words(theirs.text(j))) for j in run)
        )

    def _goes_in_any_order(self, change: Change) -> bool:
        ours = self.difference.ours
        sorts = {ours[j].sort for j in whole_units(ours, change.new)}
        is_among_decorators = self.base.hashes.start(change.old.start) < change.old.start
        return bool(sorts) and not is_among_decorators and sorts <= {Sort.DEFINITION, Sort.IMPORT}

    def _may_cross(self, placement: Placement, change: Change, place: range, index: int) -> bool:
        """Whether that statement may pass ours: it is no neighbour, and sets no name that we use.

        One that does more than set a name may only pass if both neighbours stay.
        """
        touches, text = placement.touches(change, place), self.base.text(index)
        if index in self.difference.neighbours(change):
            return False
        if self.base.hashes[index].sort is not Sort.ASSIGNMENT:
            return all(touches)
        names = set(words(re.split("[:=]", text)[0])) - {"self"}
        used = (word for j in change.new for word in words(self.ours.text(j)))
        return any(touches) and names.isdisjoint(used)

    def _has_passed_a_neighbour(self, placement: Placement, change: Change, place: range) -> bool:
        """Whether it has lost both neighbours, and a version of one is on its other side."""
        if any(placement.touches(change, place)):
            return False
        new, score = placement.theirs.hashes, similarity_of(self.base, placement.theirs)
        lost = set(self.difference.neighbours(change)).difference(placement.pairs)
        return any(
            i is not None and score(i, j) and (i < change.old.start) != (j < place.start)
            for i, j in product(lost, placement.added(new.units(new.parent(place.start))))
        )

    def _has_copied_row(self, placement: Placement, change: Change) -> bool:
        """Whether a new statement has the rows that we change, and so may need the change too."""
        theirs = placement.theirs
        was, now = (
            {row.strip() for index in run for row in side.text(index).splitlines()}
            for side, run in ((self.base, change.old), (self.ours, change.new))
        )
        changed = was - now
        return any(map(words, changed)) and any(
            changed <= set(map(str.strip, theirs.text(j).splitlines()))
            for j in placement.all_added()
        )

    def _has_second_candidate(self, placement: Placement, change: Change, place: range) -> bool:
        """Whether a new statement is at least as like the base's as the one that is taken for it.

        Beside an old neighbour it need only be alike, unless the other has itself been reworked.
        Anywhere at all it need only be alike, if the other is under a new header and all alone.
        """
        is_adrift = not (
            placement.is_anchored(change, place) or self._keeps_header(placement, change)
        )
        if all(placement.touches(change, place)) and not is_adrift:
            return False
        theirs, (above, below) = placement.theirs, placement.edges(change)
        score = similarity_of(self.base, theirs)
        beside = {above, None if below is None else below - 1}
        for i, j in product(change.old, placement.all_added()):
            was, taken = self.base.hashes[i], placement.pairs[i]
            is_suspect = was.key == theirs.hashes[taken].key or was.head == theirs.hashes[j].head
            is_suspect = is_adrift or (is_suspect and j in beside)
            if score(i, j) and (is_suspect or score(i, j) >= score(i, taken)):
                return True
        return False

    def _keeps_header(self, placement: Placement, change: Change) -> bool:
        """Whether the header of its block is still alike, leaving aside what is under it."""
        i = self.difference.block(change)
        if (j := placement.pairs.get(i)) is None:
            return False
        return likeness(terms(self.base.text(i)), terms(placement.theirs.text(j))) > ALIKE

    def _moved(self, change: Change) -> Spot | None:
        """The one other block that has the code, if something shows that it is the same code."""
        if self.base.scope and self.lenient.pairs.keys().isdisjoint(self.base.hashes.units(ROOT)):
            raise MisplacedError("upstream has other definitions of that name now")
        found, is_doubtful = [], False
        for theirs in (self.theirs, *self.helpers):
            for block in self._blocks_with(change, theirs):
                blocks = self.difference.block(change), block
                pairs = align(
                    self.difference.base, theirs.hashes, blocks, similarity_of(self.base, theirs)
                )
                placement = Placement(self.difference, theirs, pairs)
                try:
                    found.append(Spot(placement, self._loosely(placement, change)))
                except GoneError:
                    continue
                except MisplacedError:
                    is_doubtful = True
        if intact := [f for f in found if all(f.placement.touches(change, f.place))]:
            found, is_doubtful = intact, is_doubtful and None in self.difference.neighbours(change)
        if len(found) != 1 or is_doubtful or self._remains(change):
            return None
        is_shown = (
            self._moved_along(change, *found[0])
            or self._stands_in_its_place(change, found[0])
            or self._has_the_body(found[0].placement.theirs)
        )
        return found[0] if is_shown else None

    def _has_the_body(self, helper: Excerpt) -> bool:
        """Whether it is a version of the function, and more so than what has kept its name."""
        was, kept, other = (_terms_in(side) for side in (self.base, self.theirs, helper))
        return likeness(was, other) > max(ALIKE, likeness(was, kept))

    def _blocks_with(self, change: Change, theirs: Excerpt) -> set[int]:
        """The blocks in which a new statement equals its own, a neighbour or its header."""
        base, new = self.difference.base, theirs.hashes
        near = (
            *whole_units(base, change.old),
            *change.old[:1],
            *self.difference.neighbours(change),
        )
        keys = {base[i].key for i in near if i is not None and self._is_telling(i)}
        claimed = set(self.lenient.pairs.values()) if theirs is self.theirs else set()
        blocks = {
            new.parent(j) for j, item in enumerate(new) if item.key in keys and j not in claimed
        }
        if (block := self.difference.block(change)) != ROOT and self._is_telling(block):
            blocks |= {j for j, item in enumerate(new) if item.key == base[block].key} - claimed
        home = (
            self.lenient.pairs.get(self.difference.block(change)) if theirs is self.theirs else ROOT
        )
        return blocks - {home, ROOT}

    def _is_telling(self, index: int) -> bool:
        item = self.difference.base[index]
        return item.sort not in (Sort.TRIVIAL, Sort.CLAUSE) and self.base.text(index) != "try:"

    def _remains(self, change: Change) -> bool:
        """Whether what is at its old place still has one of its names, other than a variable."""
        for i in (i for i in change.old if i in self.lenient.pairs):
            was = self.base.statement(i)
            own = set(words(was.code)) - {node.label for node in variables(tree_of(was))}
            if not own or own.intersection(words(self.theirs.text(self.lenient.pairs[i]))):
                return True
        return False

    def _moved_along(self, change: Change, placement: Placement, place: range) -> bool:
        """Whether its header, or a statement of its block, has gone to the new place with it."""
        base, new = self.difference.base, placement.theirs.hashes
        sides = zip(
            self.difference.neighbours(change), placement.touches(change, place), strict=True
        )
        beside = [index for index, touches in sides if touches]
        block = self.difference.block(change)
        if beside and self.lenient.pairs.keys().isdisjoint(self.difference.neighbours(change)):
            beside += set(base.units(block)).difference(change.old)
        beside.append(block)
        return any(
            self._is_telling(i)
            and i not in self.lenient.pairs
            and base[i].key == new[placement.pairs[i]].key
            for i in beside
            if i is not None and i != ROOT and i in placement.pairs
        )

    def _stands_in_its_place(self, change: Change, found: Spot) -> bool:
        """Whether its old place holds only a block around it, or a call to its helper."""
        if change.parts is None:
            return False
        unit = range(change.old.start, self.base.hashes.end(change.old.start))
        above, below = self.lenient.edges(Change(unit, change.new))
        new, there = self.theirs.hashes, found.placement.theirs
        if above is None or below is None or above >= below:
            return False
        end = stop = new.end(above)
        while self.theirs.text(above) == "try:" and stop < below and new[stop].sort is Sort.CLAUSE:
            stop = new.end(stop)  # Handlers are no second way to do the same.
        if stop != below or found.placement.is_changed(change, found.place):
            return False
        if there is self.theirs:
            return above < found.place.start < end and not self._branches(range(above, end))
        return there.scope.rpartition(".")[2] in words(self.theirs.text(above))

    def _branches(self, run: range) -> bool:
        return any(self.theirs.hashes[j].sort is Sort.CLAUSE for j in run)


def _is_same(side: Excerpt, run: range, placement: Placement) -> bool:
    """Whether the statements that hash alike have the same syntax too."""
    theirs, pairs = placement.theirs, placement.pairs
    alike = (i for i in run if side.hashes[i].key == theirs.hashes[pairs[i]].key)
    both = ((side.statement(i), theirs.statement(pairs[i])) for i in alike)
    return all(a.code == b.code or tree_of(a).key == tree_of(b).key for a, b in both)


def _aligned(
    kind: type[P], difference: Difference, theirs: Excerpt, similarity: Score | None = None
) -> P:
    """Line two scopes up. Their headers pair even if upstream has renamed the scope."""
    old, new = difference.base, theirs.hashes
    pairs = align(old, new, similarity=similarity)
    heads = old.units(ROOT), new.units(ROOT)
    if (
        theirs.scope
        and theirs.is_code
        and len(heads[0]) == len(heads[1]) == 1
        and heads[0][0] not in pairs
    ):
        pairs |= align(old, new, (heads[0][0], heads[1][0]), similarity)
    return kind(difference, theirs, pairs)


def similarity_of(base: Excerpt, theirs: Excerpt) -> Score:
    def score(i: int, j: int) -> float:
        family = _family(base, i)
        if family != _family(theirs, j) or base.hashes[i].sort is Sort.DEFINITION:
            return 0
        alike = likeness(_terms(base, i), _terms(theirs, j))
        if alike <= ALIKE and family and _keeps_block(base, i, theirs, j):
            alike = likeness(terms(base.text(i)), terms(theirs.text(j)))
        return alike * (alike > ALIKE)

    return score


def _keeps_block(base: Excerpt, i: int, theirs: Excerpt, j: int) -> bool:
    """Whether their header has all that the base's had under it, however much more it has."""
    was, now = base.hashes, theirs.hashes
    body = {was[k].key for k in was.units(i) if was[k].sort is not Sort.TRIVIAL}
    return bool(body) and body <= {now[k].key for k in now.units(j)}


def _family(excerpt: Excerpt, index: int) -> str:
    """Only statements of one family can be versions of one another."""
    if not excerpt.is_code:
        return ""
    keyword = excerpt.statement(index).keyword
    return "import" if excerpt.hashes[index].sort is Sort.IMPORT else keyword.removeprefix("el")


def _terms(excerpt: Excerpt, index: int) -> Counter[str]:
    """Of a statement with its block. An import is known by its names, wherever they are from."""
    if excerpt.hashes[index].sort is Sort.IMPORT:
        return Counter(name.binds for name in imports_of(excerpt.statement(index)))
    return _terms_in(excerpt, range(index, excerpt.hashes.end(index)))


def _terms_in(excerpt: Excerpt, run: range | None = None) -> Counter[str]:
    texts = map(excerpt.text, run or range(len(excerpt.hashes)))
    return _terms_of("\n".join(texts), excerpt.is_code)


@lru_cache(maxsize=4096)
def _terms_of(text: str, is_code: bool) -> Counter[str]:
    return terms(without_comments(text) if is_code else text)
