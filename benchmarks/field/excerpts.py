"""Hunks and results, cut down to what a person needs to judge them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from benchmarks.field.markers import Hunk
from benchmarks.field.rows import Rows, changes, located

CONTEXT = 3
SHORT = 12  # a side with no more rows is shown whole
ENDS = 12  # of a long run that only upstream wrote, so many rows are shown at either end


def diff3(hunk: Hunk) -> Iterator[str]:
    """Git's hunk, around the rows that the patch changes."""
    patch = changes(hunk.base, hunk.ours)
    upstream = (located(old, hunk.base, hunk.theirs) for old, _ in patch)
    yield "<<<<<<< ours"
    yield from _trimmed(hunk.ours, _around(own for _, own in patch))
    yield "||||||| base"
    yield from _trimmed(hunk.base, _around(old for old, _ in patch))
    yield "======="
    yield from _trimmed(hunk.theirs, _around(end for span in upstream for end in _ends(span)))
    yield ">>>>>>> theirs"


def difference(a: Rows, b: Rows, spans: Sequence[range]) -> Iterator[str]:
    """`b` as a diff against `a`, at these spans of `a`, and with its line numbers."""
    lines: list[tuple[int, str]] = []  # each with the row of `a` that it stands at
    row, wanted = 0, _around(end for span in spans for end in _ends(span))
    for old, own in [*changes(a, b), (range(len(a), len(a)), range(0))]:
        lines += [(k, f" {k + 1:5} {a[k]}") for k in range(row, old.start)]
        lines += [(old.start, f"-{k + 1:5} {a[k]}") for k in old]
        lines += [(old.start, f"+{'':5} {b[k]}") for k in own]
        if any(old.start <= s.stop + CONTEXT and s.start - CONTEXT <= old.stop for s in spans):
            wanted |= _around([old])
        row = old.stop
    shown = {index for index, (row, _) in enumerate(lines) if row in wanted}
    first, last = min(shown, default=0), max(shown, default=-1)
    yield from _trimmed([text for _, text in lines[first : last + 1]], {k - first for k in shown})


def _ends(span: range) -> list[range]:
    return [span] if len(span) <= 2 * ENDS else [span[:ENDS], span[-ENDS:]]


def _around(spans: Iterable[range]) -> set[int]:
    return {row for span in spans for row in range(span.start - CONTEXT, span.stop + CONTEXT)}


def _trimmed(rows: Sequence[str], wanted: Collection[int]) -> Iterator[str]:
    for is_wanted, group in groupby(range(len(rows)), lambda row: row in wanted):
        run = [rows[row].rstrip() for row in group]
        is_shown = is_wanted or len(rows) <= SHORT or len(run) <= 2
        yield from run if is_shown else [f"[... {len(run)} lines]"]
