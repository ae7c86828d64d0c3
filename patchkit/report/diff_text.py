"""Differences, marked so that they can be read with or without colour."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff
from itertools import zip_longest

import click

from patchkit.report.text import faint, safe, strong

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_TOKEN = re.compile(r"\w+|\s+|.")
_CONTEXT_LINES = 2
_MOST_LINES = 40  # of one comparison; --json has all of it
_LONGEST_MARKED = 1000  # characters in a line; marking takes quadratic time


def diff_lines(path: str, old: bytes | None, new: bytes | None) -> list[str]:
    """A coloured unified diff of one file. None stands for a file that does not exist."""
    header = [
        strong("--- /dev/null" if old is None else f"--- a/{path}"),
        strong("+++ /dev/null" if new is None else f"+++ b/{path}"),
    ]
    if b"\0" in (old or b"") + (new or b""):
        return [*header, faint("Binary files differ")]
    hunks = list(unified_diff(_text_lines(old), _text_lines(new)))[2:]
    lines = []
    for line in hunks:
        text = safe(line.removesuffix("\n").removesuffix("\r"))
        lines.append(click.style(text, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else text)
        if not line.endswith("\n"):
            lines.append(faint("\\ No newline at end of file"))
    return header + lines


def comparison_lines(expected: str, found: str, indent: str = "") -> list[str]:
    """`-` for what was expected, `+` for what is there, and `^` under the words that differ."""
    old, new = _fragment_lines(expected), _fragment_lines(found)
    lines: list[str] = []
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for group in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        lines += [faint("  ...")] if lines else []
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                lines += (f"  {line}" for line in old[old_start:old_end])
            else:
                lines += _changed(old[old_start:old_end], new[new_start:new_end])
    lines = lines or [f"  {line}" for line in new]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [faint(f"  ... and {len(lines) - _MOST_LINES} more lines")]
    return [(indent + line).rstrip() for line in lines]


def _text_lines(data: bytes | None) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode(errors="replace"))


def _fragment_lines(fragment: str) -> list[str]:
    text = textwrap.dedent(fragment.replace("\r\n", "\n").expandtabs(4)).strip("\n")
    return [safe(line) for line in text.split("\n")]


def _changed(old: list[str], new: list[str]) -> list[str]:
    removed: list[str] = []
    added: list[str] = []
    for ours, theirs in zip_longest(old, new):
        if ours is not None:
            removed += _marked("-", ours, theirs)
        if theirs is not None:
            added += _marked("+", theirs, ours)
    return removed + added


def _marked(sign: str, line: str, other: str | None) -> Iterator[str]:
    yield click.style(f"{sign} {line}", fg=_COLOURS[sign])
    if other is None or len(line) + len(other) > _LONGEST_MARKED:
        return
    words = _TOKEN.findall(line)
    matcher = SequenceMatcher(None, words, _TOKEN.findall(other), autojunk=False)
    marks = "".join(
        (" " if tag == "equal" else "^") * _width("".join(words[start:end]))
        for tag, start, end, _, _ in matcher.get_opcodes()
    )
    if "^" in marks and matcher.ratio() >= 0.4:  # on unlike lines, marks are only noise
        yield click.style(f"  {marks.rstrip()}", fg=_COLOURS[sign], bold=True)


def _width(text: str) -> int:
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
