"""Placing changes by their rows, where upstream has left those and their neighbours alone."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from patchkit.syntax.document import Splice
from patchkit.syntax.runs import equal_pairs, gaps_between, rows_of

_EDGE = "\0"  # a row at either end, so that a change there has a neighbour too


class Placed(NamedTuple):
    origin: int  # the offset in the base
    splice: Splice  # into their text; it changes nothing if they have made the change


def place_untouched(base: str, ours: str, theirs: str) -> list[Placed] | None:
    """Our changes in their order, if they have the rows of each as we found or as we left them.

    That includes the nearest row on either side. The rows must occur as often as on the side that
    they are from, or they may be a copy.
    """
    old, mine, new = ([_EDGE, *rows_of(text), _EDGE] for text in (base, ours, theirs))
    origins, offsets = (list(accumulate(map(len, rows), initial=-1)) for rows in (old, new))
    found = []
    for was, now in gaps_between(equal_pairs(old, mine), range(len(old)), range(len(mine))):
        text = "".join(mine[now.start : now.stop])
        place = _place(old, was, new)
        if not place and text.strip() and not _starts(old, was, new):
            has_moved = any(_count(new, old[i]) > _count(mine, old[i]) for i in was)
            place = None if has_moved else _place(mine, now, new)
        if not place:
            return None
        found.append(Placed(origins[was.start], Splice(offsets[place[0]], offsets[place[1]], text)))
    found.sort(key=lambda placed: placed.splice)
    return None if any(a.splice.end >= b.splice.start for a, b in pairwise(found)) else found


def _place(old: list[str], run: range, new: list[str]) -> tuple[int, int] | None:
    """Where the run starts and stops now. One that repeats must have kept its order."""
    starts = _starts(old, run, new)
    if len(starts) != len(_starts(old, run, old)):
        return None
    start = starts[0]
    if len(starts) > 1:
        pairs, above = dict(equal_pairs(old, new)), _with_neighbours(old, run).start
        start = pairs.get(above, -len(old)) + run.start - above
    return (start, start + len(run)) if start in starts else None


def _starts(rows: list[str], run: range, other: list[str]) -> list[int]:
    """Where `other` has that run of `rows`, between the same neighbours."""
    window = _with_neighbours(rows, run)
    wanted = rows[window.start : window.stop]
    firsts = (i for i, row in enumerate(other) if row == wanted[0])
    return [i + run.start - window.start for i in firsts if other[i : i + len(window)] == wanted]


def _with_neighbours(rows: Sequence[str], run: range) -> range:
    above = next(i for i in reversed(range(run.start)) if rows[i].strip())
    return range(above, next(i + 1 for i in range(run.stop, len(rows)) if rows[i].strip()))


def _count(rows: Sequence[str], row: str) -> int:
    """At any indentation. A row of brackets alone says nothing."""
    return sum(other.strip() == row.strip() for other in rows) if re.search(r"\w", row) else 0
