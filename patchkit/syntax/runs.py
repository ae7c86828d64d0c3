"""What two sequences share at their ends."""

from collections.abc import Sequence


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unlike, min(len(old), len(new)))


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are equal at the start, and how many of the rest at the end."""
    head = common_start(old, new)
    return head, common_start(old[head:][::-1], new[head:][::-1])
