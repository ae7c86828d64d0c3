"""Progress bars. rich is slow to import, so only long work on a terminal loads this module."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from patchkit.progress import Advance


@cache
def _display() -> Progress:
    """The one display of all open tasks, in which nested and concurrent ones stack up."""
    return Progress(
        # Together these fit 80 columns.
        TextColumn(
            "{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=45)
        ),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


@contextmanager
def bar(label: str, total: int | None) -> Iterator[Advance]:
    display = _display()
    task = display.add_task(label, total=total)
    display.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
