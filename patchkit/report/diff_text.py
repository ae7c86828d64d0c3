"""Differences, marked so that they can be read with or without colour."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff
from itertools import count

import click

from patchkit.report.text import faint, safe, strong
from patchkit.syntax.runs import rows_of

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_WORD = re.compile(r"\w+|\S")
_CONTEXT_LINES = 2
_MOST_LINES = 40  # of one comparison; --json has all of it
_MOST_WORDS = 2000  # that are marked; it takes quadratic time


def diff_lines(path: str, old: bytes | None, new: bytes | None) -> list[str]:
    """A coloured unified diff of one file. None stands for a file that does not exist."""
    header = [
        strong("--- /dev/null" if old is None else f"--- a/{path}"),
        strong("+++ /dev/null" if new is None else f"+++ b/{path}"),
    ]
    if b"\0" in (old or b"") + (new or b""):
        return [*header, faint("Binary files differ")]
    was, now = (rows_of((data or b"").decode(errors="replace")) for data in (old, new))
    hunks = list(unified_diff(was, now))[2:]
    lines = []
    for line in hunks:
        lines.append(coloured(line.removesuffix("\n").removesuffix("\r")))
        if not line.endswith("\n"):
            lines.append(faint("\\ No newline at end of file"))
    return header + lines


def coloured(line: str) -> str:
    """A line of a unified diff, made safe and in the colour of its sign."""
    return click.style(safe(line), fg=_COLOURS[line[0]]) if line[0] in _COLOURS else safe(line)


def comparison_lines(expected: str, found: str, indent: str = "") -> list[str]:
    """Show what was expected as `-`, what is there as `+`, and `^` under words that differ."""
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
    legend = "- the spec expects   + the code has" if lines else "the same code stands there:"
    lines = [faint(legend), *(lines or (f"  {line}" for line in new))]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [faint(f"  ... and {len(lines) - _MOST_LINES} more lines")]
    return [(indent + line).rstrip() for line in lines]


def _fragment_lines(fragment: str) -> list[str]:
    text = textwrap.dedent(fragment.replace("\r\n", "\n").expandtabs(4)).strip("\n")
    return [safe(line) for line in text.split("\n")]


def _changed(old: list[str], new: list[str]) -> list[str]:
    """Mark the words that differ, across lines, so that wrapping a call anew marks nothing."""
    words = [[word for line in side for word in _WORD.findall(line)] for side in (old, new)]
    differing: tuple[set[int], set[int]] = (set(), set())
    if old and new and len(words[0]) + len(words[1]) <= _MOST_WORDS:
        matcher = SequenceMatcher(None, words[0], words[1], autojunk=False)
        # On unlike code, marks are only noise.
        for tag, *bounds in matcher.get_opcodes() if matcher.ratio() >= 0.4 else ():
            if tag != "equal":
                differing[0].update(range(*bounds[:2]))
                differing[1].update(range(*bounds[2:]))
    return [*_marked("-", old, differing[0]), *_marked("+", new, differing[1])]


def _marked(sign: str, lines: list[str], differing: set[int]) -> Iterator[str]:
    numbers = count()
    for line in lines:
        yield click.style(f"{sign} {line}", fg=_COLOURS[sign])
        marks = ""
        for word in _WORD.finditer(line):
            if next(numbers) in differing:
                marks = marks.ljust(_width(line[: word.start()])) + "^" * _width(word[0])
        if marks:
            yield click.style(f"  {marks}", fg=_COLOURS[sign], bold=True)


def _width(text: str) -> int:
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
