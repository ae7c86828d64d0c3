"""Conflict markers, as git and patchkit write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.field.rows import Rows, located, rows_of

_HUNK = re.compile(
    r"^<{7} [^\n]*\n(?P<ours>.*?)"
    r"(?:^\|{7} [^\n]*\n(?P<base>.*?))?"
    r"^={7}\r?\n(?P<theirs>.*?)"
    r"^>{7} [^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Hunk:
    path: str
    span: range  # in the new release's file, the one version that both tools share
    ours: Rows
    base: Rows  # only in the diff3 style
    theirs: Rows
    is_marked: bool = True

    @property
    def size(self) -> int:
        """Both sides, and the marker that ends each."""
        return len(self.ours) + len(self.theirs) + 2 if self.is_marked else 0

    @property
    def place(self) -> str:
        return f"{self.path}:{self.span.start + 1}"


def with_theirs(marked: str) -> str:
    """The file with upstream's side of every conflict."""
    return _HUNK.sub(lambda found: found["theirs"], marked)


def hunks(path: str, marked: str, released: str) -> Iterator[Hunk]:
    """Clean merges shift the rows of a marked file, so each hunk is traced back to `released`."""
    resolved, new = rows_of(with_theirs(marked)), rows_of(released)
    for found in _HUNK.finditer(marked):
        ours, base, theirs = (rows_of(found[side] or "") for side in ("ours", "base", "theirs"))
        start = with_theirs(marked[: found.start()]).count("\n")
        span = located(range(start, start + len(theirs)), resolved, new)
        yield Hunk(path, span, ours, base, theirs)
