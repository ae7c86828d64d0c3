"""What must be handled together: edits that share a file, or files that share an edit."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

Bundle = tuple[int, ...]
"""Indexes, in their order."""


def bundles(sets: Sequence[set[T]]) -> list[Bundle]:
    """The sets, by their indexes, grouped so that no two bundles share an element."""
    found: list[tuple[set[T], list[int]]] = []
    for index, own in enumerate(sets):
        elements, indexes = set(own), [index]
        for other, run in (each for each in found if not each[0].isdisjoint(own)):
            elements |= other
            indexes += run
        found = [*(each for each in found if each[0].isdisjoint(own)), (elements, indexes)]
    return sorted(tuple(sorted(indexes)) for _, indexes in found)
