"""Reading the hunks of a context diff, `diff -c`, as those of a unified one."""

import re
from itertools import takewhile

from patchkit.diffs.hunks import take_line
from patchkit.diffs.lines import Lines
from patchkit.diffs.model import Hunk

START = b"*" * 15
_OLD = re.compile(rb"\*\*\* (\d{1,9})(?:,(\d{1,9}))? \*\*\*\*\s")
_NEW = re.compile(rb"--- (\d{1,9})(?:,(\d{1,9}))? ----\s")
_LINE = re.compile(rb"[ !+-][ \n]")


def read_context_hunks(lines: Lines) -> tuple[Hunk, ...]:
    hunks = []
    while lines.peek().startswith(START):
        hunks.append(_read_hunk(lines))
    return tuple(hunks)


def _read_hunk(lines: Lines) -> Hunk:
    row, heading = lines.row, lines.take().removeprefix(START).strip()
    (old_rows, old), (new_rows, new) = _read_side(lines, _OLD), _read_side(lines, _NEW)
    # A side that has no change of its own is left out.
    old = old or [line for line in new if line.startswith(b" ")]
    new = new or [line for line in old if line.startswith(b" ")]
    body = _woven(old, new)
    # One number stands for that line, or for no line below it.
    is_counted = all(
        len(side) == len(rows) or (not side and len(rows) == 1)
        for side, rows in ((old, old_rows), (new, new_rows))
    )
    if not body or not is_counted or all(line.startswith(b" ") for line in body):
        raise lines.broken("the two sides of this hunk do not agree with their headers", row=row)
    starts = old_rows.start - bool(old), new_rows.start - bool(new)
    return Hunk(row, *starts, tuple(body), heading)


def _read_side(lines: Lines, header: re.Pattern[bytes]) -> tuple[range, list[bytes]]:
    """The line numbers, and the lines with a sign of one character."""
    if not (found := header.match(lines.peek())):
        raise lines.broken("this is not a header such as `*** 10,16 ****` or `--- 10,17 ----`")
    lines.take()
    rows, side = range(int(found[1]), int(found[2] or found[1]) + 1), list[bytes]()
    while _is_inside(lines, side, rows) if lines.peek().isspace() else _LINE.match(lines.peek()):
        line = take_line(lines)
        side.append(b" \n" if line == b"\n" else line[:1] + line[1:].removeprefix(b" "))
    return rows, side


def _is_inside(lines: Lines, side: list[bytes], rows: range) -> bool:
    """Whether a blank line is context, and not the end of the diff."""
    ahead = 0
    while not side and lines.peek(ahead).isspace():
        ahead += 1
    return len(side) < len(rows) and bool(side or _LINE.match(lines.peek(ahead)))


def _woven(old: list[bytes], new: list[bytes]) -> list[bytes] | None:
    """Both sides as one, or None if their context or their `!` lines do not pair up."""
    body: list[bytes] = []
    i = j = 0
    while True:
        removed, added = (
            list(takewhile(lambda line: line[:1] != b" ", rest)) for rest in (old[i:], new[j:])
        )
        signs = [{line[:1] for line in run} for run in (removed, added)]
        if b"+" in signs[0] or b"-" in signs[1] or (b"!" in signs[0]) != (b"!" in signs[1]):
            return None
        body += [*(b"-" + line[1:] for line in removed), *(b"+" + line[1:] for line in added)]
        i, j = i + len(removed), j + len(added)
        if old[i : i + 1] != new[j : j + 1]:
            return None
        if i == len(old):
            return body
        body.append(old[i])
        i, j = i + 1, j + 1
