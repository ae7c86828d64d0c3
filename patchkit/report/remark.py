"""A passage of a report, and how much it matters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path

import click
from msgspec import Struct

from patchkit.report.text import bad, count, faint, good, notable

_MOST_LINES = 60


class Level(IntEnum):
    LEFT_OUT = 0
    GOOD = 1
    NOTICE = 2  # worth a look, but no reason to fail
    UNKNOWN = 3  # exit 3
    BAD = 4  # exit 1

    def style(self, text: str) -> str:
        return (faint, good, notable, bad, bad)[self](text)


class Remark(Struct, frozen=True):
    """One thing that a person should read, and the place in the patches that it is about."""

    level: Level
    lines: Sequence[str]  # styled for a terminal; the first is a title
    file: Path | None = None
    line: int = 1
    kind: str = "problem"  # a noun to count it by
    brief: Sequence[str] = ()  # its lines where room is short, if they differ
    about: object = None  # tells it from others that have the same title and place
    is_minor: bool = False  # shown only where all the others have room

    @property
    def identity(self) -> object:
        """The same where it recurs on another release, whatever its details there."""
        return (self.file, self.line, self.lines[0], self.about) if self.file else self.text

    @property
    def text(self) -> str:
        return click.unstyle("\n".join(self.lines))


def tally(remarks: Iterable[Remark]) -> str:
    """Count them by kind, the worst first."""
    kinds = Counter(remark.kind for remark in sorted(remarks, key=lambda remark: -remark.level))
    return ", ".join(count(number, kind) for kind, number in kinds.items())


def listing(lines: Sequence[str]) -> list[str]:
    """Quote lines of code behind a bar, which keeps a CI runner from taking one as a command."""
    more = len(lines) - _MOST_LINES
    rest = [faint(f"... and {count(more, 'more line')}, which --json has")] * (more > 0)
    return [f"  {faint('|')} {line}" for line in (*lines[:_MOST_LINES], *rest)]
