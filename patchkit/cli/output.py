"""Where reports go: the terminal, a log or a pipe."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import click

from patchkit.progress import Advance
from patchkit.report.json import encode
from patchkit.report.text import safe, warning_lines, wrapped

_WIDEST = 100  # longer lines of prose are hard to read
# What comes before the mark of a command to a CI runner, which passes over any indentation.
_RUNNER_COMMAND = re.compile(r"^(?:[^\S\n]|\x1b\[[\d;]*m)*(?=::)|##(?=\[)", re.MULTILINE)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Print a report. Prose is wrapped only for a terminal, so that logs stay searchable."""
    if on_terminal := _is_terminal(err):
        columns = os.get_terminal_size((sys.stderr if err else sys.stdout).fileno()).columns
        lines = wrapped(lines, min(columns or 80, _WIDEST))
    wanted = on_terminal and os.environ.get("TERM") != "dumb"
    colour = not os.environ.get("NO_COLOR") and (wanted or bool(os.environ.get("FORCE_COLOR")))
    _echo(_RUNNER_COMMAND.sub(r"\g<0>| ", "\n".join(lines)), err=err, colour=colour)


def show_verbatim(text: str, *, err: bool = False) -> None:
    """Print a document, or a command that the CI runner is meant to obey."""
    _echo(text, err=err, colour=False)


def show_json(document: Mapping[str, object]) -> None:
    _echo(encode(document).replace(b"##[", b"##\\u005b"), err=False, colour=False)


def finish(exit_code: int) -> NoReturn:
    """End the command with this code, after its report has been shown."""
    raise click.exceptions.Exit(exit_code)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """A `Progress` on standard error: a bar on a terminal, and one line in a log."""
    if _is_terminal(err=True):
        from patchkit.cli.bars import bar

        with bar(safe(label), total) as advance:
            yield advance
    else:
        show([f"{safe(label)} ..."], err=True)
        yield lambda amount: None


def _is_terminal(err: bool) -> bool:
    stream = sys.stderr if err else sys.stdout
    return stream is not None and stream.isatty()  # It is None if it was closed at the start.


def _echo(text: str | bytes, *, err: bool, colour: bool) -> None:
    """Whatever becomes of the report, the exit code must say what became of the tree."""
    try:
        click.echo(text, err=err, color=colour)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
        if not err and not isinstance(error, BrokenPipeError):  # as after `| head`
            show(warning_lines(f"the report could not be printed: {error.strerror}"), err=True)
