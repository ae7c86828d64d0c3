"""Which rows of one version of a file are which rows of another. Rows count from 0."""

from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from benchmarks.drift.lines import lines_of

Rows = tuple[str, ...]


def rows_of(text: str) -> Rows:
    return tuple(lines_of(text))


def part(rows: Sequence[str], span: range) -> Rows:
    return tuple(rows[span.start : span.stop])


@lru_cache(maxsize=256)
def changes(a: Rows, b: Rows) -> list[tuple[range, range]]:
    """Each run of `a` that differs, with the run of `b` in its place."""
    opcodes = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    return [(range(i, j), range(k, m)) for tag, i, j, k, m in opcodes if tag != "equal"]


def located(span: range, a: Rows, b: Rows) -> range:
    """The rows of `b` between the nearest unchanged rows above and below `span` of `a`."""
    found = changes(a, b)
    gone_a, gone_b = ({row for change in found for row in change[side]} for side in (0, 1))
    kept_a = [row for row in range(len(a)) if row not in gone_a]
    kept_b = [-1, *(row for row in range(len(b)) if row not in gone_b), len(b)]
    above, below = bisect_left(kept_a, span.start), bisect_left(kept_a, span.stop)
    return range(kept_b[above] + 1, kept_b[below + 1])


def overlap(a: range, b: range) -> bool:
    """An empty span is a gap between two rows, and meets whatever it touches."""
    shared = min(a.stop, b.stop) - max(a.start, b.start)
    return shared > 0 if a and b else shared >= 0
