"""Which rows go between markers: regions cut down to what is in dispute, and joined as git does."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from patchkit.edits.workspace import Workspace
from patchkit.rebasing.markers import Dispute, whole_rows
from patchkit.rebasing.regions import Region
from patchkit.syntax.runs import common_start, equal_pairs, rows_of

_MOST_ROWS_BETWEEN = 3  # git's number: so few take no more room than the markers that they save
_GOES_ON = re.compile(r"[\s)\]}]|(?:elif|else|except|finally)\b")


class _Hunk(NamedTuple):
    regions: tuple[Region, ...]
    start: int  # in upstream's file
    old: range  # the rows of the base's file
    base: list[str]
    ours: list[str]
    theirs: list[str]

    @property
    def rows(self) -> range:
        return range(self.start, self.start + len(self.theirs))

    def part(self, base: range, ours: range, theirs: range) -> "_Hunk":
        return _Hunk(
            self.regions,
            self.start + theirs.start,
            range(self.old.start + base.start, self.old.start + base.stop),
            self.base[base.start : base.stop],
            self.ours[ours.start : ours.stop],
            self.theirs[theirs.start : theirs.stop],
        )


def disputes_in(
    patch: str, regions: Sequence[Region], merged: Workspace
) -> dict[Dispute, tuple[Region, ...]]:
    """In order, each with the regions that it shows."""
    found: dict[Dispute, tuple[Region, ...]] = {}
    for path in sorted({region.home.file for region in regions}):
        rows = rows_of(merged.file(path).document.text)
        hunks = [hunk for r in regions if r.home.file == path for hunk in _narrowed(r, rows)]
        found |= {_dispute(patch, hunk): hunk.regions for hunk in _joined(hunks, rows)}
    return found


def _narrowed(region: Region, rows: Sequence[str]) -> list[_Hunk]:
    """The parts that we have changed, if each of them can be taken alone."""
    sides = [rows_of(text) for text in (region.base, region.ours, region.theirs)]
    whole = _Hunk((region,), region.rows.start, region.old.rows(region.run), *sides)
    parts = _joined([p for p in _parts(whole) if p.ours not in (p.base, p.theirs)], rows)
    taken = [(part.rows, "".join(part.ours)) for part in parts]
    choices = [taken, *([each] for each in taken if len(taken) > 1)]
    if parts and all(map(region.comparison.compiles, choices)):
        return parts
    return [_trimmed(whole)]


def _trimmed(hunk: _Hunk) -> _Hunk:
    """Without the rows at its ends that all three versions have."""
    sides = hunk.base, hunk.ours, hunk.theirs
    head = min(common_start(side, hunk.base) for side in sides)
    tail = min(common_start(side[head:][::-1], hunk.base[head:][::-1]) for side in sides)
    return hunk.part(*(range(head, len(side) - tail) for side in sides))


def _parts(hunk: _Hunk) -> Iterator[_Hunk]:
    """What lies between the rows that all three versions have."""
    ours, theirs = (dict(equal_pairs(hunk.base, side)) for side in (hunk.ours, hunk.theirs))
    shared = [(i, ours[i], theirs[i]) for i in ours if i in theirs and hunk.base[i].strip()]
    end = len(hunk.base), len(hunk.ours), len(hunk.theirs)
    for above, below in pairwise([(-1, -1, -1), *shared, end]):
        yield _trimmed(hunk.part(*(range(a + 1, b) for a, b in zip(above, below, strict=True))))


def _joined(hunks: Sequence[_Hunk], rows: Sequence[str]) -> list[_Hunk]:
    result: list[_Hunk] = []
    for hunk in sorted(hunks, key=lambda each: (each.start, each.rows.stop)):
        if result and _are_close(last := result[-1], hunk, rows):
            between = list(rows[last.rows.stop : hunk.start])
            result[-1] = _Hunk(
                (*last.regions, *(r for r in hunk.regions if r is not last.regions[-1])),
                last.start,
                range(last.old.start, hunk.old.stop),
                _ended(last.base, between + hunk.base),
                _ended(last.ours, between + hunk.ours),
                list(rows[last.start : max(last.rows.stop, hunk.rows.stop)]),
            )
        else:
            result.append(hunk)
    return result


def _ended(first: list[str], rest: list[str]) -> list[str]:
    return [*map(whole_rows, first), *rest] if rest else first


def _are_close(first: _Hunk, second: _Hunk, rows: Sequence[str]) -> bool:
    """Whether they touch, or have only a few rows between them, which upstream has not changed."""
    if not (between := rows[first.rows.stop : second.start]):
        return True
    old = first.regions[-1].old
    if old is not second.regions[0].old or first.old.stop > second.old.start:
        return False
    was = rows_of(old.file.document.text)[first.old.stop : second.old.start]
    is_few = _agreed(first)[1] + len(between) + _agreed(second)[0] <= _MOST_ROWS_BETWEEN
    return is_few and [*map(str.strip, was)] == [*map(str.strip, between)]


def _agreed(hunk: _Hunk) -> tuple[int, int]:
    """The rows at each end that both sides have. Only whole statements, so that both can stay."""
    ours, theirs = hunk.ours, hunk.theirs
    if ours == theirs:
        return 0, 0
    indents = (row[: len(row) - len(row.lstrip())] for row in (*ours, *theirs) if row.strip())
    indent = min(indents, key=len, default="")

    def is_edge(side: list[str], index: int) -> bool:
        above = next((row for row in reversed(side[:index]) if row.strip()), "")
        below = next((row for row in side[index:] if row.strip()), "")
        return not (_GOES_ON.match(below.removeprefix(indent)) or above.lstrip().startswith("@"))

    # Blank rows stay with the statement below them.
    heads = (n for n in range(common_start(ours, theirs), 0, -1) if ours[n - 1].strip())
    head = next((n for n in heads if is_edge(ours, n) and is_edge(theirs, n)), 0)
    tails = range(common_start(ours[head:][::-1], theirs[head:][::-1]), 0, -1)
    edges = (n for n in tails if all(is_edge(side, len(side) - n) for side in (ours, theirs)))
    return head, next(edges, 0)


def _dispute(patch: str, hunk: _Hunk) -> Dispute:
    (head, tail), home = _agreed(hunk), hunk.regions[0].home
    return Dispute(
        patch=patch,
        indexes=tuple(sorted({index for region in hunk.regions for index in region.indexes})),
        path=home.file,
        scope=home.scope,
        start=hunk.start + head,
        end=hunk.rows.stop - tail,
        base="".join(hunk.base),
        ours="".join(hunk.ours[head : len(hunk.ours) - tail]),
        theirs="".join(hunk.theirs[head : len(hunk.theirs) - tail]),
        may_vanish=any(region.may_vanish for region in hunk.regions),
        agreed=(head, tail),
    )
