"""Which edits must be carried together, because they share a file."""

from collections.abc import Sequence

Bundle = tuple[int, ...]
"""Indexes of edits, in their order."""


def bundles(paths: Sequence[set[str]]) -> list[Bundle]:
    """`paths` has the files of each edit. No two bundles share one."""
    found: list[tuple[set[str], list[int]]] = []
    for index, own in enumerate(paths):
        met = [each for each in found if not each[0].isdisjoint(own)]
        found = [each for each in found if each[0].isdisjoint(own)]
        found.append(
            (own.union(*(p for p, _ in met)), [index, *(i for _, run in met for i in run)])
        )
    return sorted(tuple(sorted(indexes)) for _, indexes in found)
