"""Where reports go: the terminal, a log or a pipe."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import click

from patchkit.progress import Advance
from patchkit.report.json import encode
from patchkit.report.text import safe, wrapped

_WIDEST = 100  # longer lines of prose are hard to read


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Print a report. Prose is wrapped only for a terminal, so that logs stay searchable."""
    stream = sys.stderr if err else sys.stdout
    on_terminal = stream.isatty()
    if on_terminal:
        width = min(os.get_terminal_size(stream.fileno()).columns or 80, _WIDEST)
        lines = wrapped(lines, width)
    wanted = on_terminal and os.environ.get("TERM") != "dumb"
    colour = not os.environ.get("NO_COLOR") and (wanted or bool(os.environ.get("FORCE_COLOR")))
    _echo("\n".join(lines), err=err, colour=colour)


def show_json(document: Mapping[str, object]) -> None:
    _echo(encode(document), err=False, colour=False)


def finish(exit_code: int) -> NoReturn:
    """End the command with this code, after its report has been shown."""
    raise click.exceptions.Exit(exit_code)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """A `Progress` on standard error: a bar on a terminal, and one line in a log."""
    if sys.stderr.isatty():
        from patchkit.cli.bars import bar

        with bar(safe(label), total) as advance:
            yield advance
    else:
        show([f"{safe(label)} ..."], err=True)
        yield lambda amount: None


def _echo(text: str | bytes, *, err: bool, colour: bool) -> None:
    try:
        click.echo(text, err=err, color=colour)
    except BrokenPipeError:
        # The reader has left (`| head`), but the exit code must still say what became of the tree.
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
