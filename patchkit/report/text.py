"""The pieces of every terminal report. A report is a list of lines with ANSI styles.

Text that patchkit did not write itself goes through `safe`, or a function here that calls it.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Prose(str):
    """A line that may be wrapped. Other lines, such as code and commands, never are."""

    hang: int  # the indentation of its continuation lines


def safe(text: object) -> str:
    """One line of harmless text: whatever would steer a terminal is shown as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def good(text: object) -> str:
    return click.style(safe(text), fg="green")


def bad(text: object) -> str:
    return click.style(safe(text), fg="red", bold=True)


def notable(text: object) -> str:
    return click.style(safe(text), fg="yellow")


def strong(text: object) -> str:
    return click.style(safe(text), bold=True)


def faint(text: object) -> str:
    return click.style(safe(text), dim=True)


def prose(text: str, lead: str = "") -> list[str]:
    """Sentences after `lead`, which is indentation or a styled label, and aligned with it."""
    hang = len(click.unstyle(lead))
    lines: list[str] = []
    for number, sentence in enumerate(text.splitlines()):
        # The bar keeps a CI runner from taking a line that starts with `::` as a command.
        start = lead if number == 0 else "| ".rjust(hang)
        line = Prose(start + safe(sentence))
        line.hang = hang
        lines.append(line)
    return lines


def heading(title: str, **rows: str | None) -> list[str]:
    """A title above a labelled row for each of `rows` that has a text."""
    shown = [f"  {faint(label.ljust(7))}  {safe(text)}" for label, text in rows.items() if text]
    return [strong(title), *shown]


def field(label: str, text: str = "") -> str:
    """A labelled line of detail. Without `text`, it serves as the lead of `prose`."""
    return f"  {faint(label.ljust(8))}  {safe(text)}"


def spaced(*blocks: list[str]) -> list[str]:
    """Join the blocks that are not empty, with a blank line between each two."""
    return [line for block in blocks if block for line in ("", *block)][1:]


def wrapped(lines: Iterable[str], width: int) -> Iterator[str]:
    for line in lines:
        if isinstance(line, Prose):
            yield from _wrap(line, width)
        else:
            yield line


def _wrap(line: Prose, width: int) -> Iterator[str]:
    current = ""
    for word in re.findall(r" *(?:`[^`]*`|[^ ])+", line):  # a `quoted command` stays whole
        if len(click.unstyle(current + word)) > width and len(click.unstyle(current)) > line.hang:
            yield current
            current, word = " " * line.hang, word.lstrip(" ")
        current += word
    yield current


def listed(items: Sequence[str], most: int = 20) -> list[str]:
    more = [faint(f"  ... and {len(items) - most} more")] if len(items) > most else []
    return [f"  {safe(item)}" for item in items[:most]] + more


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def short_path(path: Path) -> str:
    """The path, relative if it lies below the working folder, so that editors can follow it."""
    absolute, here = path.absolute(), Path.cwd()
    return os.fspath(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)


def command_line(*words: object) -> str:
    """A patchkit command that can be pasted into a shell."""
    return shlex.join(["patchkit", *map(str, words)])


def next_lines(commands: Iterable[str]) -> list[str]:
    lines = [f"  $ {strong(command)}" for command in commands]
    return ["Next:", *lines] if lines else []


def warning_lines(*messages: str) -> list[str]:
    return [line for message in messages for line in prose(message, notable("warning: "))]


def error_lines(message: str, hint: str = "") -> list[str]:
    return [*prose(message, bad("error: ")), *prose(hint, strong(" hint: "))]
