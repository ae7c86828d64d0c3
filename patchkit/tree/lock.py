"""Keeping concurrent runs apart.

The lock is on the package's folder itself. So it needs no file and no right to write, and the
kernel releases it when its holder dies.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from patchkit.progress import Progress, silent
from patchkit.tree.folder import Tree

_held: set[int] = set()


@contextmanager
def locked(
    trees: Iterable[Tree], *, exclusive: bool, progress: Progress = silent
) -> Iterator[None]:
    """Hold the trees still: alone in order to write, or with other readers."""
    folders = {(s.st_dev, s.st_ino): t.home for t in trees for s in [t.home.stat()]}
    with ExitStack() as stack:
        for key in sorted(folders):  # Each once, and in one order, so that no two runs deadlock.
            stack.enter_context(_locked(folders[key], exclusive, progress))
        yield


@contextmanager
def _locked(folder: Path, exclusive: bool, progress: Progress) -> Iterator[None]:
    mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
    descriptor = os.open(folder, os.O_RDONLY)
    _held.add(descriptor)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            with progress("Waiting for another run on this tree"):
                fcntl.flock(descriptor, mode)
        yield
    finally:
        _held.discard(descriptor)
        os.close(descriptor)


def _let_go() -> None:
    """Close the locks in a forked worker, which would keep them if its parent were killed."""
    while _held:
        os.close(_held.pop())


os.register_at_fork(after_in_child=_let_go)
