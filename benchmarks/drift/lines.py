"""The line changes between two versions of a file."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

NAME = re.compile(r"[A-Za-z_]\w+")


@dataclass(frozen=True)
class Change:
    """Lines [start, stop) of the old file become `lines`."""

    start: int
    stop: int
    lines: tuple[str, ...]


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def changes(old: str, new: str) -> list[Change]:
    """Line changes, joined where no line of code stands between them."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a").write_text(old)
        Path(folder, "b").write_text(new)
        command = ["git", "diff", "--no-index", "--patience", "-U0", "a", "b"]
        diff = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    a, b = lines_of(old), lines_of(new)
    found: list[Change] = []
    for header in re.finditer(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff, re.M):
        i, n, j, m = (int(group or 1) for group in header.groups())
        i, j = i - bool(n), j - bool(m)
        change = Change(i, i + n, tuple(b[j : j + m]))
        if found:
            last = found[-1]
            between = a[last.stop : i]
            if not any(NAME.search(line.split("#")[0]) for line in between):
                change = Change(last.start, i + n, (*last.lines, *between, *change.lines))
                found.pop()
        found.append(change)
    return found


def spliced(old: list[str], edits: list[Change]) -> str:
    lines = list(old)
    for edit in sorted(edits, key=lambda c: c.start, reverse=True):
        lines[edit.start : edit.stop] = edit.lines
    return "".join(lines)
