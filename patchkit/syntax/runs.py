"""What two sequences share."""

from collections.abc import Sequence
from difflib import SequenceMatcher

Opcode = tuple[str, int, int, int, int]

_EXACT_UP_TO = 300  # Past this, items that repeat often are ignored, as they cost cubic time.


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unlike, min(len(old), len(new)))


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are equal at the start, and how many of the rest at the end."""
    head = common_start(old, new)
    return head, common_start(old[head:][::-1], new[head:][::-1])


def alignment(old: Sequence[str], new: Sequence[str]) -> Sequence[Opcode]:
    return SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO).get_opcodes()
