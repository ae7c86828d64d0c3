"""A Python interpreter: ours or another, and how to run one of our functions in it."""

import marshal
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from patchkit.errors import InputError, SurroundingsError
from patchkit.parallel import cores
from patchkit.tree import portable

T = TypeVar("T")

_TIMEOUT_SECONDS = 600
_MUCH_CODE = 1_000_000  # bytes; compiling or parsing more repays starting a worker for each core
_MARKER = b"\0patchkit\0"  # start-up hooks may print before the answer

# The packages above the function's module are empty stand-ins, so only that module has to suit
# the other interpreter, and none of our compiled dependencies is loaded there.
_BOOTSTRAP = f"""
import sys, marshal
sys.path[:] = [entry for entry in sys.path if entry]
home, libraries, module, function, jobs = marshal.loads(sys.stdin.buffer.read())
sys.path += libraries
parts = module.split(".")
for depth in range(1, len(parts)):
    package = sys.modules[".".join(parts[:depth])] = type(sys)(".".join(parts[:depth]))
    package.__path__ = ["/".join([home] + parts[:depth])]
if sys.flags.isolated:
    import gc
    gc.set_threshold(100000)
call = getattr(__import__(module, fromlist=[function]), function)
sys.stdout.buffer.write({_MARKER!r} + marshal.dumps([call(*job) for job in jobs], 4))
"""


class Interpreter(Struct, frozen=True):
    executable: str
    version: tuple[int, int]
    cache_tag: str  # `cpython-311`: equal where grammar and bytecode are

    @property
    def name(self) -> str:
        return "Python {}.{}".format(*self.version)

    def map(
        self,
        function: Callable[..., T],
        jobs: Sequence[tuple[Any, ...]],
        libraries: Iterable[Path] = (),
    ) -> list[T]:
        """Call `function(*job)` for each job, with this interpreter's grammar.

        Arguments and results must be built-in types. The function may import the standard library,
        its sibling modules and pure Python from `libraries`. Much code is spread over every core.
        """
        size = sum(len(part) for job in jobs for part in job if isinstance(part, bytes))
        workers = min(len(jobs), cores() if size > _MUCH_CODE else 1)
        if not jobs or (workers == 1 and self.cache_tag == OWN.cache_tag):
            return [function(*job) for job in jobs]
        from concurrent.futures import ThreadPoolExecutor

        command, folders = [self.executable, "-I", "-S"], [str(path) for path in libraries]
        with ThreadPoolExecutor(workers) as pool:
            shares = [
                pool.submit(_call, command, function, jobs[start::workers], folders)
                for start in range(workers)
            ]
        return [shares[index % workers].result()[index // workers] for index in range(len(jobs))]


class Environment(Struct, frozen=True):
    """What an interpreter sees when it starts as usual."""

    interpreter: Interpreter
    import_path: tuple[Path, ...]
    locations: tuple[Path, ...]  # the folders or the file of the module that was asked for
    pycache_prefix: Path | None = None


OWN = Interpreter(sys.executable, sys.version_info[:2], sys.implementation.cache_tag)


def inspect_environment(python: Path, module: str = "") -> Environment:
    """Ask `python` about itself and where it would find `module`, which is not imported."""
    executable = _executable(python)
    if is_own(executable):
        answer = portable.describe(module)
    else:
        [answer] = _call([str(executable)], portable.describe, [(module,)], [])
    version, cache_tag, import_path, locations, prefix = answer
    return Environment(
        Interpreter(str(executable), version, cache_tag),
        tuple(map(Path, import_path)),
        tuple(map(Path, locations)),
        Path(prefix) if prefix else None,
    )


def find_interpreter(version: tuple[int, int]) -> Interpreter | None:
    """That Python, if it is patchkit's own or on PATH."""
    if version == OWN.version:
        return OWN
    with suppress(InputError, SurroundingsError):
        return inspect_environment(Path("python{}.{}".format(*version))).interpreter
    return None


def is_own(executable: Path) -> bool:
    # Environments link to one base interpreter, so the folder tells them apart.
    own = Path(sys.executable)
    return executable.parent == own.parent and executable.resolve() == own.resolve()


def _executable(python: Path) -> Path:
    """Find the interpreter, given as a file, an environment's folder, or a name on PATH."""
    places = [python / "bin" / "python", python]
    if len(python.parts) == 1:
        places += [Path(folder, python) for folder in os.get_exec_path()]
    for place in places:
        if place.is_file() and os.access(place, os.X_OK):
            return place.absolute()
    raise InputError(
        f"there is no interpreter at {python}",
        "Give --python the path of an environment's python, such as .venv/bin/python.",
    )


def _call(
    command: list[str],
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    libraries: list[str],
) -> list[T]:
    import subprocess

    home = str(Path(__file__).parents[2])
    request = marshal.dumps((home, libraries, function.__module__, function.__name__, [*jobs]), 4)
    hint = "Check that it is a working Python, 3.8 or later."
    try:
        done = subprocess.run(
            [*command, "-B", "-c", _BOOTSTRAP],
            input=request,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = error.strerror if isinstance(error, OSError) else "it did not answer in time"
        raise SurroundingsError(f"cannot run {command[0]}: {reason}", hint) from error
    _, marker, answer = done.stdout.partition(_MARKER)
    if done.returncode or not marker:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = last_line or f"it gave no answer and exited with {done.returncode}"
        raise SurroundingsError(f"cannot run {command[0]}: {reason}", hint)
    results: list[T] = marshal.loads(answer)
    return results
