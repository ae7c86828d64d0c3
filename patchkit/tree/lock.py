"""Keeping concurrent runs apart.

The lock is on the package's folder itself. So it needs no file and no right to write, and the
kernel releases it when its holder dies.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from patchkit.progress import Progress, silent
from patchkit.tree.folder import Tree

_held: set[int] = set()


@contextmanager
def locked(tree: Tree, *, exclusive: bool, progress: Progress = silent) -> Iterator[None]:
    """Hold the tree still: alone in order to write, or with other readers."""
    mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
    descriptor = os.open(tree.on_disk(tree.receipt_path).parent, os.O_RDONLY)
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
