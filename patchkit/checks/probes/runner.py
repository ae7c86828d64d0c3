"""One pytest process on one tree, and whether its results can be believed."""

import os
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchkit.checks.probes.model import CaseOutcome, CaseResult, ProbeRun
from patchkit.checks.probes.stacks import FrozenOverlay
from patchkit.checks.probes.workspace import claim_workspace, copy_tree
from patchkit.errors import SurroundingsError
from patchkit.plan.selection import known_version
from patchkit.source import sha256
from patchkit.spec.layout import PROBES
from patchkit.spec.model import Target

HELPERS = Path(__file__).parent.parent / "probe_helpers"

# Each of these would change which code runs, which tests run, or whether `assert` does anything.
_UNWANTED_VARIABLES = (
    "PYTEST_ADDOPTS",
    "PYTEST_CURRENT_TEST",
    "PYTEST_PLUGINS",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONHOME",
    "PYTHONOPTIMIZE",
)


class Request(Struct, frozen=True):
    """One run that is wanted. Equal requests have equal results, so each runs once."""

    folder: Path  # a patch's folder, or `contracts`
    overlay: FrozenOverlay  # laid over the release
    beyond_upstream: bool = True
    traced: bool = False  # to learn which lines of the release run


class Bench(Struct, frozen=True, kw_only=True):
    """What all the runs on one release have in common."""

    target: Target
    version: str
    files: Mapping[str, Path]  # the release with its metadata, and where to copy each file from
    originals: Mapping[str, bytes | None]  # of the files that are patched where they lie
    python: Path
    cache: Path
    timeout: float  # seconds for one run
    jobs: int


class _Results(Struct):
    """What the plugin writes."""

    tests: tuple[CaseResult, ...]
    complete: bool
    imported: bool
    stray: str | None


def probe_files(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(folder.glob(PROBES)))


def run_probe(bench: Bench, request: Request, cancelled: Event) -> ProbeRun:
    release = f"{bench.target.name}-{known_version(bench.version) or 'unknown'}"
    try:
        with claim_workspace(bench.cache / "work" / release) as workspace:
            overlay = {**bench.originals, **dict(request.overlay)}
            copy_tree(bench.files, overlay, workspace / "tree")
            status = _run_pytest(bench, request, workspace, cancelled)
            log = bench.cache / "logs" / release / _log_name(request)
            log.parent.mkdir(parents=True, exist_ok=True)
            (workspace / "output.log").replace(log)
            run = _read_results(bench, workspace / "results.json", status, log)
            return replace(run, executed=_executed(workspace / "trace")) if request.traced else run
    except OSError as error:
        hint = f"Check that {bench.python} runs, and that {bench.cache} is writable and has room."
        raise SurroundingsError(f"cannot start a probe: {error}", hint) from error


def _log_name(request: Request) -> str:
    files = sorted((path, sha256(data or b"")) for path, data in request.overlay)
    digest = sha256(repr((request.folder, files, request.beyond_upstream)).encode())
    return f"{request.folder.name}-{digest[:8]}.log"


def _run_pytest(bench: Bench, request: Request, workspace: Path, cancelled: Event) -> int | None:
    """Return pytest's exit status, or None if it had to be stopped."""
    folder = request.folder.resolve()
    scratch = workspace / "scratch"
    scratch.mkdir()
    # With a file of its own, pytest does not look for the settings of a surrounding project.
    (workspace / "pytest.ini").write_text("[pytest]\n")
    command = [
        str(bench.python.absolute()),
        *("-m", "pytest", "-p", "patchkit_probe_plugin", "-p", "no:cacheprovider"),
        *("--import-mode=importlib", "--continue-on-collection-errors", "--tb=short"),
        *("--color=no", "-c", str(workspace / "pytest.ini")),
        "--rootdir=.",
        f"--confcutdir={folder.parent}",
        f"--basetemp={workspace / 'tmp'}",
        f"--patchkit-tree={workspace / 'tree'}",
        f"--patchkit-scratch={scratch}",
        f"--patchkit-package={bench.target.import_name}",
        f"--patchkit-results={workspace / 'results.json'}",
        *(() if request.beyond_upstream else ("-m", "not beyond_upstream")),
        # pytest reads `[` and `::` in an argument as syntax, so the folder's path stays out.
        *(file.name for file in probe_files(folder)),
    ]
    with (workspace / "output.log").open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=_variables(bench, request, workspace),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    deadline = time.monotonic() + bench.timeout
    try:
        while time.monotonic() < deadline and not cancelled.is_set():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
        return None
    finally:
        # Servers and workers that the probe started go with it.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _variables(bench: Bench, request: Request, workspace: Path) -> Mapping[str, str]:
    tree, shared_code = workspace.absolute() / "tree", request.folder.absolute().parent
    tracer = [HELPERS / "tracing"] if request.traced else []
    tracing = {"PATCHKIT_TRACE_TREE": str(tree), "PATCHKIT_TRACE_FILE": str(tree.parent / "trace")}
    return {
        **{name: value for name, value in os.environ.items() if name not in _UNWANTED_VARIABLES},
        "PYTHONPATH": os.pathsep.join(map(str, (*tracer, tree, shared_code, HELPERS))),
        **(tracing if request.traced else {}),
        "PYTHONPYCACHEPREFIX": str(bench.cache / "bytecode"),
        "PATCHKIT_PROBE_CACHE": str(bench.cache / "data"),
        "PATCHKIT_PROBE_VERSION": bench.version,
    }


def _read_results(bench: Bench, file: Path, status: int | None, log: Path) -> ProbeRun:
    if status is None:
        trouble = f"it was stopped after {bench.timeout:g} seconds (--probe-timeout)"
        return ProbeRun(trouble=trouble, log=log)
    if not file.exists():
        last_line = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        trouble = f"pytest ended with status {status}: {last_line[-500:]}"
        return ProbeRun(trouble=trouble.removesuffix(": "), log=log)
    results = msgspec.json.decode(file.read_bytes(), type=_Results)
    return ProbeRun(tests=results.tests, trouble=_trouble(results, bench.target), log=log)


def _executed(trace: Path) -> dict[str, frozenset[int]]:
    lines = defaultdict(set)
    for row in trace.read_bytes().splitlines() if trace.exists() else ():
        line, _, path = os.fsdecode(row).partition(" ")
        if line.isdigit():  # Code that Python generates has no line.
            lines[path].add(int(line))
    return {path: frozenset(numbers) for path, numbers in lines.items()}


def _trouble(results: _Results, target: Target) -> str:
    outcomes = {test.outcome for test in results.tests}
    if results.stray:
        return f"it imported {results.stray}, which is not in the tree under test"
    if not results.complete:
        return "pytest was interrupted"
    if not outcomes:
        return "it has no test to run"
    if outcomes == {CaseOutcome.SKIPPED}:
        return f"every test was skipped ({results.tests[0].message})"
    if not results.imported and CaseOutcome.ERROR not in outcomes:
        return f"it never imported {target.import_name}"
    return ""
