"""Sharing work out among forked processes, which start with all that this one has found out."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 4  # Each reads the rest of a release anew, if it needs that.
_TASKS_FOR_A_FORK = 8  # Fewer are done before it has paid for itself.
_MOST_TICKETS = 256  # Each is one byte.

is_worker = False
"""Whether this is such a process."""


class ParentOnlyError(Exception):
    """Hands a task back from a worker, which must not use the connections of its parent."""


def require_parent() -> None:
    if is_worker:
        raise ParentOnlyError


def cores() -> int:
    """Those that this process may use. Past eight, starting workers costs more than it saves."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(count or 1, 8)


def parallel_map(function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """As `map`, for a function without effects. Long tasks should come first.

    A task that fails, or whose worker dies, is done again here, so errors are as they would be.
    """
    count = min(cores(), _MOST_PROCESSES, len(tasks) // _TASKS_FOR_A_FORK)
    # A lock that another thread holds would stay locked in the worker.
    if count < 2 or threading.active_count() > 1:
        return list(map(function, tasks))
    import pickle

    parent, (tickets, end) = os.getpid(), os.pipe()
    os.write(end, bytes(range(_MOST_TICKETS)))
    os.close(end)

    def share() -> dict[int, R]:
        done = {}
        while parent in (os.getpid(), os.getppid()) and (ticket := os.read(tickets, 1)):
            for index in range(ticket[0], len(tasks), _MOST_TICKETS):
                with suppress(Exception):
                    done[index] = function(tasks[index])
        return done

    with ExitStack() as stack:
        stack.callback(os.close, tickets)
        workers = list[BinaryIO]()
        with suppress(OSError):  # There may be a limit on processes.
            while len(workers) < count - 1:
                workers.append(stack.enter_context(_worker(share)))
        done = share()
        for worker in workers:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(worker)
    return [done[i] if i in done else function(task) for i, task in enumerate(tasks)]


@contextmanager
def _worker(job: Callable[[], object]) -> Iterator[BinaryIO]:
    """A process that writes the job's result to this pipe, as a pickle."""
    import pickle
    import signal

    global is_worker
    ends = os.pipe()
    with os.fdopen(ends[0], "rb") as reader, os.fdopen(ends[1], "wb") as writer:
        if not (pid := os.fork()):
            try:
                is_worker = True
                gc.freeze()  # A collection would copy every page that it shares with its parent.
                reader.close()  # Else it would wait for itself if its parent were killed.
                writer.write(pickle.dumps(job()))
                writer.flush()
            finally:
                os._exit(0)
        writer.close()
        try:
            yield reader
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
