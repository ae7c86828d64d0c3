"""Upstream's changes to the rows of a file, for a finding that no lost name or header explains."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from patchkit.checks.meaning.reading.code import Patched
from patchkit.syntax.runs import equal_pairs

_MOST_CHARACTERS = 80  # of a row that is quoted


class Change(NamedTuple):
    path: str
    lines: range  # in the release without the patches; empty where rows are only gone
    old: list[str]
    new: list[str]

    def meets(self, lines: range) -> bool:
        """Rows that are gone may have been the last of these."""
        end = lines.stop + (not self.lines)
        return self.lines.start < end and lines.start < self.lines.stop

    def has_any(self, words: Collection[str]) -> bool:
        return any(_has_any(row, words) for row in (*self.old, *self.new))

    def described(self, words: Collection[str], release: Patched, pin: Patched) -> str:
        """Of each side, it quotes the first row that has one of the words, or else the first."""
        old, new = (
            quoted(max(rows, key=lambda row: _has_any(row, words))) if rows else ""
            for rows in (self.old, self.new)
        )
        if old == new:
            head = next((quoted(row) for row in self.new if row.endswith(":")), "another block")
            return f"{old} in {self.path} has moved under {head} in {release.version}"
        if old and new:
            return f"{self.path} had {old} in {pin.version} and has {new} in {release.version}"
        if old:
            return f"{old} was in {self.path} in {pin.version} and is gone from there"
        if self.path not in pin.before.files.paths:
            return f"{self.path} is new in {release.version}"
        return new_in(new, self.path, release)


def changes_in(path: str, release: Patched, pin: Patched) -> Iterator[Change]:
    """Indentation counts: it may be all that puts a row under a condition."""
    old, new = (
        [row.decode(errors="replace").rstrip() for row in each.before.lines(path)]
        for each in (pin, release)
    )
    pairs = [(-1, -1), *equal_pairs(old, new), (len(old), len(new))]
    for (a, b), (a_stop, b_stop) in pairwise(pairs):
        gone, added = _code(old[a + 1 : a_stop]), _code(new[b + 1 : b_stop])
        if gone or added:
            yield Change(path, range(b + 2, b_stop + 1), gone, added)


def new_in(what: str, path: str, release: Patched) -> str:
    return f"{what} in {path} is new in {release.version}"


def quoted(row: str) -> str:
    row = row.strip()
    return f"`{row if len(row) <= _MOST_CHARACTERS else row[:_MOST_CHARACTERS] + '...'}`"


def _code(rows: list[str]) -> list[str]:
    return [row for row in rows if row and not row.lstrip().startswith("#")]


def _has_any(row: str, words: Collection[str]) -> bool:
    return any(word in words for word in re.findall(r"\w+", row))
