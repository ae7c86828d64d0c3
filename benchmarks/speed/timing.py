"""Timing whole commands, in turns, so that a busy machine slows all of them alike."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Contender:
    command: Sequence[str | Path]
    prepare: Callable[[], object] = lambda: None
    check: Callable[[], object] = lambda: None  # raises unless the command did its job


def race(contenders: Mapping[str, Contender], tree: Path, rounds: int) -> dict[str, float]:
    """The median seconds of each. One more round comes first, to fill the caches."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, contender in contenders.items():
            with _running(contender, tree) as (process, started):
                process.wait()
                seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken[1:]) for name, taken in seconds.items()}


def peak_megabytes(contender: Contender, tree: Path) -> float:
    """Resident memory of the command and its workers together, sampled in a run of its own."""
    peak = 0
    with _running(contender, tree) as (process, _):
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.005)
    return peak / 1e6


@contextmanager
def _running(contender: Contender, tree: Path) -> Iterator[tuple[subprocess.Popen, float]]:
    # The tree stands in for site-packages, and every tool keeps its bytecode, as when installed.
    hidden = ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    env["PYTHONPATH"] = str(tree)
    contender.prepare()
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        with subprocess.Popen(
            contender.command, cwd=tree, env=env, stdout=log, stderr=log
        ) as process:
            yield process, started
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{process.args} exited with {process.returncode}:\n{log.read()}")
    contender.check()
