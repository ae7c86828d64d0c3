"""Merging two changed versions of one sequence, whatever it is a sequence of."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import Generic, TypeVar

from msgspec import Struct

from patchkit.syntax.runs import Pairs, gaps_between

T = TypeVar("T")
_Gap = tuple[range, range]  # a run of the base, and what one side has in its place


class Decision(Enum):
    PUT = auto()  # our items take the place of theirs, which are still the base's
    DESCEND = auto()  # one item that both sides have, and that we changed
    CLASH = auto()
    DOUBLE = auto()  # a clash, because they have what we add, elsewhere or in another form


class Move(Struct, frozen=True):
    decision: Decision
    base: range
    ours: range
    theirs: range


class Rules(Struct, Generic[T], frozen=True):
    pair: Callable[[Sequence[T], Sequence[T]], Pairs]
    same: Callable[[T, T], bool]
    name: Callable[[T], Hashable | None]  # named items can stand in any order, but only once
    doubles_clash: bool = False  # whether adding what they have added elsewhere is a clash


def reconcile(
    base: Sequence[T], ours: Sequence[T], theirs: Sequence[T], rules: Rules[T]
) -> list[Move]:
    """What to do to theirs, in order."""
    return sorted(
        _Reconciler(base, ours, theirs, rules).moves(),
        key=lambda move: (move.theirs.start, move.theirs.stop),
    )


class _Reconciler(Generic[T]):
    def __init__(
        self, base: Sequence[T], ours: Sequence[T], theirs: Sequence[T], rules: Rules[T]
    ) -> None:
        self._base, self._ours, self._theirs, self._rules = base, ours, theirs, rules
        self._to_ours = dict(rules.pair(base, ours))
        self._to_theirs = dict(rules.pair(base, theirs))

    def moves(self) -> Iterator[Move]:
        base, same = self._base, self._rules.same
        # An item that one side changed and the other replaced cannot be merged from within.
        for own, other, side in (
            (self._to_ours, self._to_theirs, self._ours),
            (self._to_theirs, self._to_ours, self._theirs),
        ):
            for i in [i for i, j in own.items() if i not in other and not same(base[i], side[j])]:
                del own[i]
        our_gaps = self._gaps(self._to_ours, self._ours)
        their_gaps = self._gaps(self._to_theirs, self._theirs)
        settled: set[int] = set()
        for mine, yours in self._clusters(our_gaps, their_gaps):
            move = self._overlap(mine, yours) if yours else self._alone(mine[0], their_gaps)
            settled.update(_extent([*mine, *yours]))
            yield from [move] if move else []
        for i, j in self._to_ours.items():
            if i in self._to_theirs and i not in settled and base[i] != self._ours[j]:
                k, name = self._to_theirs[i], self._rules.name
                others = (item for index, item in enumerate(self._theirs) if index != k)
                new_name = name(self._ours[j])
                is_taken = new_name not in (None, name(base[i])) and new_name in map(name, others)
                yield Move(
                    Decision.DOUBLE if is_taken else Decision.DESCEND,
                    range(i, i + 1),
                    range(j, j + 1),
                    range(k, k + 1),
                )

    def _gaps(self, pairs: dict[int, int], side: Sequence[T]) -> list[_Gap]:
        return list(gaps_between(list(pairs.items()), range(len(self._base)), range(len(side))))

    def _clusters(
        self, ours: Sequence[_Gap], theirs: Sequence[_Gap]
    ) -> list[tuple[list[_Gap], list[_Gap]]]:
        """Our gaps, each with theirs that it meets. Two that meet the same one go together."""
        clusters: list[tuple[list[_Gap], list[_Gap]]] = []
        for gap in ours:
            met = [other for other in theirs if self._meet(gap[0], other[0])]
            if met and clusters and met[0] in clusters[-1][1]:
                clusters[-1][0].append(gap)
                clusters[-1][1].extend(met[1:])
            else:
                clusters.append(([gap], met))
        return clusters

    def _meet(self, a: range, b: range) -> bool:
        if not (a or b):
            return a.start <= b.stop and b.start <= a.stop
        return a.start < b.stop and b.start < a.stop

    def _overlap(self, mine: Sequence[_Gap], yours: Sequence[_Gap]) -> Move | None:
        base = _extent([*mine, *yours])
        ours, theirs = _version(base, mine), _version(base, yours)
        if len(ours) == len(theirs) and self._holds(theirs, ours):
            return None
        if not base and self._holds(theirs, ours):
            return None
        names = [self._rules.name(self._ours[j]) for j in ours]
        names += [self._rules.name(self._theirs[k]) for k in theirs]
        if not base and None not in names:
            return self._put(base, ours, range(theirs.stop, theirs.stop))
        return Move(Decision.CLASH, base, ours, theirs)

    def _alone(self, gap: _Gap, their_gaps: Sequence[_Gap]) -> Move | None:
        base, ours = gap
        beside = (k for b, k in their_gaps if base.start in (b.start, b.stop))
        if not base and any(self._holds(theirs, ours) for theirs in beside):
            return None
        growth = sum(len(k) - len(b) for b, k in their_gaps if b.stop <= base.start)
        theirs = range(base.start + growth, base.stop + growth)
        is_adrift = (
            not base and self._base and not self._to_theirs.keys() & {base.start - 1, base.start}
        )
        if (
            is_adrift
            and self._rules.doubles_clash
            and None in (self._rules.name(self._ours[j]) for j in ours)
        ):
            return Move(Decision.CLASH, base, ours, theirs)  # Nothing that it stood by is left.
        return self._put(base, ours, theirs)

    def _put(self, base: range, ours: range, theirs: range) -> Move | None:
        name, same = self._rules.name, self._rules.same
        kept = {
            k for i, k in self._to_theirs.items() if name(self._base[i]) == name(self._theirs[k])
        }
        added = [item for k, item in enumerate(self._theirs) if k not in kept]
        items = [self._ours[j] for j in ours]
        names = {name(item) for item in items} - {None}
        has_ours = bool(items) and all(any(same(a, b) for b in added) for a in items)
        if has_ours and not base and None not in map(name, items):
            return None
        if has_ours and self._rules.doubles_clash:
            return Move(Decision.DOUBLE, base, ours, theirs)
        is_taken = any(name(item) in names for item in added)
        return Move(Decision.DOUBLE if is_taken else Decision.PUT, base, ours, theirs)

    def _holds(self, theirs: range, ours: range) -> bool:
        """Whether our items stand together somewhere among those."""
        return any(
            all(self._rules.same(self._ours[j], self._theirs[k]) for k, j in enumerate(ours, start))
            for start in range(theirs.start, theirs.stop - len(ours) + 1)
        )


def _extent(gaps: Sequence[_Gap]) -> range:
    return range(min(base.start for base, _ in gaps), max(base.stop for base, _ in gaps))


def _version(base: range, gaps: Sequence[_Gap]) -> range:
    """One side's version of a run of the base that holds these gaps of that side."""
    (first_base, first), (last_base, last) = gaps[0], gaps[-1]
    return range(
        first.start - first_base.start + base.start, last.stop + base.stop - last_base.stop
    )
