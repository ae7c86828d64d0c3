"""Placing changes by their rows, where upstream has left those and their neighbours alone."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from patchkit.syntax.document import Splice
from patchkit.syntax.runs import equal_pairs, gaps_between, rows_of

_EDGE = "\0"  # a row at either end, so that a change there has a neighbour too


class Placed(NamedTuple):
    splice: Splice  # into their text
    is_made: bool  # they have the change, and the splice changes nothing
    origin: int  # its offset in ours if so, and else in the base


def place_untouched(base: str, ours: str, theirs: str) -> list[Placed] | None:
    """Our changes in their order, if they have the rows of each as we found or as we left them.

    That includes the nearest row on either side. The rows must occur as often as on the side that
    they are from, or they may be a copy.
    """
    old, mine, new = ([_EDGE, *rows_of(text), _EDGE] for text in (base, ours, theirs))
    in_old, in_mine, in_new = (list(accumulate(map(len, x), initial=-1)) for x in (old, mine, new))
    found = []
    for was, now in gaps_between(equal_pairs(old, mine), range(len(old)), range(len(mine))):
        text, is_made = "".join(mine[now.start : now.stop]), not _starts(old, was, new)
        # Rows alone cannot show that code is gone, and has not just moved.
        if is_made and (
            not text.strip() or any(_count(new, old[i]) > _count(mine, old[i]) for i in was)
        ):
            return None
        if not (place := _place(mine, now, new) if is_made else _place(old, was, new)):
            return None
        splice = Splice(in_new[place[0]], in_new[place[1]], text)
        found.append(Placed(splice, is_made, in_mine[now.start] if is_made else in_old[was.start]))
    found.sort()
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
