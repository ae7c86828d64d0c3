"""Delta debugging: a small set of items with which a test passes."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TypeVar

T = TypeVar("T")


class Trial(Enum):
    PASSES = auto()
    FAILS = auto()  # as it does with no item
    BREAKS = auto()  # The items do not go together, so the test says nothing of them.


def first_passing(items: Sequence[T], test: Callable[[Sequence[T]], Trial]) -> list[T] | None:
    """Take the first item, then twice as many each time. Leave out those that break the test."""
    kept, rest, step = list[T](), list(items), 1
    while rest:
        trial = test([*kept, *rest[:step]])
        if trial is Trial.PASSES:
            return [*kept, *rest[:step]]
        if trial is Trial.FAILS:
            kept, rest = [*kept, *rest[:step]], rest[step:]
            step = len(kept)
        elif step > 1 and len(rest) > 1:
            step = min(step, len(rest)) // 2
        else:
            rest, step = rest[1:], max(len(kept), 1)
    # Items that break the test one by one may still work together.
    return list(items) if len(kept) < len(items) and test(items) is Trial.PASSES else None


def shrunk(items: Sequence[T], test: Callable[[Sequence[T]], Trial]) -> list[T]:
    """Leave out ever shorter runs of items that pass, the last first, until none can go."""
    kept, step = list(items), len(items)
    while len(kept) > 1:
        step, before = (min(step, len(kept)) + 1) // 2, len(kept)
        for start in reversed(range(0, len(kept), step)):
            without = kept[:start] + kept[start + step :]
            if without and test(without) is Trial.PASSES:
                kept = without
        if step == 1 and len(kept) == before:
            break
    return kept
