"""How long work tells its caller that it is moving, without printing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

Advance = Callable[[int], None]


class Progress(Protocol):
    """Opens one task. `total` counts bytes or items, and is None where it is not known."""

    def __call__(self, label: str, total: int | None = None) -> AbstractContextManager[Advance]: ...


@contextmanager
def silent(label: str, total: int | None = None) -> Iterator[Advance]:
    yield lambda amount: None
