"""Cases with a known right answer, cut from two real releases.

The changes to one file between releases A and B are split in two. One change plays
the user's patch (`base` -> `edited`); all the others play upstream's drift (`base` ->
`target`). Putting the patch on the target must give B's own file (`truth`).
"""

import difflib
import random
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.drift.lines import Change, changes, lines_of, spliced


@dataclass(frozen=True)
class Case:
    kind: str
    origin: str
    path: str
    target_path: str
    base: str
    edited: str
    target: str
    truth: str | None  # None: the only right answer is to refuse


@dataclass(frozen=True)
class Split:
    """One change taken as the patch, the others as drift."""

    old: list[str]
    patch: Change
    drift: list[Change]
    case: Case

    @property
    def target_start(self) -> int:
        above = (c for c in self.drift if c.stop <= self.patch.start)
        return self.patch.start + sum(len(c.lines) - c.stop + c.start for c in above)

    @property
    def gap(self) -> int:
        p = self.patch
        return min(max(c.start - p.stop, p.start - c.stop) for c in self.drift)


def splits(
    origin: str, paths: tuple[str, str], a: str, b: str, fine: bool, rng: random.Random
) -> Iterator[Split]:
    """Each change in turn as the patch; with `fine`, only one line of it."""
    old, whole = lines_of(a), changes(a, b)
    for change in rng.sample(whole, len(whole)):
        parts = _line_by_line(old, change) if fine else [change]
        if parts:
            patch = rng.choice(parts)
            drift = [c for c in whole if c is not change] + [p for p in parts if p is not patch]
            if drift:
                edited, target = spliced(old, [patch]), spliced(old, drift)
                case = Case("", f"{origin}:{patch.start + 1}", *paths, a, edited, target, b)
                yield Split(old, patch, drift, case)


def _line_by_line(old: list[str], change: Change) -> list[Change]:
    """The change as one change a line, if each line was only touched up."""
    pairs = list(zip(old[change.start : change.stop], change.lines, strict=False))
    if len(pairs) < 2 or change.stop - change.start != len(change.lines):
        return []
    for before, after in pairs:
        reindented = len(before) - len(before.lstrip()) != len(after) - len(after.lstrip())
        if (
            reindented
            or before == after
            or difflib.SequenceMatcher(None, before, after).ratio() < 0.7
        ):
            return []
    return [
        Change(change.start + k, change.start + k + 1, (line,))
        for k, line in enumerate(change.lines)
    ]
