"""The search for the pieces that make a probe pass."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from patchkit.backporting.growing import Grower, Growth
from patchkit.backporting.releases import Files, Piece
from patchkit.backporting.shrinking import Trial, first_passing, shrunk
from patchkit.backporting.suspects import suspects
from patchkit.checks.probes.judge import judge_change
from patchkit.checks.probes.model import CaseOutcome, ProbeRun, Verdict
from patchkit.checks.probes.runner import Bench, Request, run_probe
from patchkit.checks.probes.workspace import claim_workspace, copy_tree
from patchkit.errors import InputError, RefusalError, SurroundingsError
from patchkit.limits import MAX_TEXT_BYTES
from patchkit.plan.model import PatchResult, PatchState
from patchkit.progress import Progress
from patchkit.spec.model import Patch
from patchkit.wheels.cache import cache_root

_ONLY_UPSTREAMS_FIX = b'''\
"""This patch is upstream's fix, so it cannot pass the tests that go beyond that."""


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not item.get_closest_marker("beyond_upstream")]
'''


class Search(Struct, frozen=True, kw_only=True):
    suspects: int  # the changed pieces that the probe runs
    runs: int
    seconds: float
    is_finished: bool  # or else time ran out, and a smaller set may pass too
    before: ProbeRun
    after: ProbeRun


class _OutOfTimeError(Exception):
    pass


def probe_folder_files(probe: Path) -> dict[str, bytes]:
    """What the patch's folder gets beside its spec."""
    with probe.open("rb") as stream:
        if len(data := stream.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
            raise InputError(f"{probe} is larger than {MAX_TEXT_BYTES >> 20} MiB")
    is_named_well = probe.match("test_*.py")
    files = {probe.name if is_named_well else "test_probe.py": data}
    return files | ({"conftest.py": _ONLY_UPSTREAMS_FIX} if b".beyond_upstream" in data else {})


@contextmanager
def staged(patch: Patch, files: Mapping[str, bytes]) -> Iterator[Patch]:
    """The patch in a copy of its target's folder, so that its probe finds what it will there."""
    shared = patch.folder.parent
    found = {file.relative_to(shared).as_posix(): file for file in shared.rglob("*")}
    copied = {path: f for path, f in found.items() if f.is_file() and "__pycache__" not in f.parts}
    with claim_workspace(cache_root() / "probes" / "work" / "backport") as workspace:
        folder = workspace / shared.name
        copy_tree(copied, {f"{patch.name}/{name}": data for name, data in files.items()}, folder)
        yield replace(patch, folder=folder / patch.name)


class Searcher:
    """`bench_for` gives the base's bench for a patch with these files, whose needs may differ."""

    def __init__(
        self,
        patch: Patch,
        grower: Grower,
        bench_for: Callable[[Files], Bench],
        budget: float,
        progress: Progress,
    ) -> None:
        self._patch, self._grower, self._bench_for = patch, grower, bench_for
        self._budget, self._progress = budget, progress
        self._started = time.monotonic()
        self._runs: dict[frozenset[Piece], ProbeRun] = {}
        self._before = ProbeRun()
        self._best: Growth | None = None

    def search(self, later: Bench, probe: str) -> tuple[Growth, Search]:
        """The smallest backport that was seen to pass. It is never one that did not run."""
        ranked, is_finished = list[Piece](), False
        with suppress(_OutOfTimeError):
            ranked = self._suspects(later, probe)
            if found := first_passing(ranked, self._try):
                shrunk(found, self._try)
            is_finished = True
        if self._best is None:
            raise self._nothing_passes(len(ranked), is_finished)
        return self._best, Search(
            suspects=len(ranked),
            runs=len(self._runs) + 2,
            seconds=time.monotonic() - self._started,
            is_finished=is_finished,
            before=self._before,
            after=self._runs[self._best.pieces],
        )

    def _suspects(self, later: Bench, probe: str) -> list[Piece]:
        self._before = before = self._traced(self._bench_for({}))
        if not (failed := before.having(CaseOutcome.FAILED)):
            message = "the probe passes on the base, so it asks for nothing"
            raise RefusalError(message, "Give it a test that fails there.")
        after = self._traced(later)
        if self._verdict(after) is not Verdict.PROVEN:
            passed = {test.name for test in after.having(CaseOutcome.PASSED)}
            test = next(
                t for t in (*after.having(CaseOutcome.FAILED), *failed) if t.name not in passed
            )
            raise RefusalError(
                f"{test.name} does not pass on the later release either; see {after.log}",
                "Take the fix --from a release that has it, or mark the test `beyond_upstream`.",
            )
        clues = "\n".join([probe, *(test.message for test in failed)])
        with self._progress("Reading the code that the probe ran"):
            return suspects(self._grower.releases, before.executed, after.executed, clues)

    def _traced(self, bench: Bench) -> ProbeRun:
        release = f"{bench.target.name} {bench.version}".strip()
        run = self._run(bench, {}, f"Tracing the probe on {release}", traced=True)
        errors = run.having(CaseOutcome.ERROR)
        if cause := run.trouble or "".join(test.message.partition("\n")[0] for test in errors[:1]):
            raise SurroundingsError(
                f"the probe could not run on {release}: {cause}; see {run.log}",
                "It must fail on the base by an assertion, and pass on the later release. Code "
                f"that it imports, such as a harness, belongs in patches/{bench.target.name}.",
            )
        return run

    def _try(self, pieces: Sequence[Piece]) -> Trial:
        self._time_left()
        growth = self._grower.grow(dict.fromkeys(pieces, "the probe needs it"), self._progress)
        if not growth.ok:
            return Trial.BREAKS
        if growth.pieces not in self._runs:
            best = f", best {self._best.size}" if self._best else ""
            label = f"Run {len(self._runs) + 1}: {len(pieces)} chosen, {growth.size} lines{best}"
            bench = self._bench_for(growth.files)
            self._runs[growth.pieces] = self._run(bench, growth.files, label)
        run = self._runs[growth.pieces]
        if self._verdict(run) is not Verdict.PROVEN:
            return Trial.BREAKS if run.trouble or run.having(CaseOutcome.ERROR) else Trial.FAILS
        if self._best is None or growth.size <= self._best.size:
            self._best = growth
        return Trial.PASSES

    def _run(self, bench: Bench, files: Files, label: str, *, traced: bool = False) -> ProbeRun:
        limited = replace(bench, timeout=min(bench.timeout, self._time_left()))
        request = Request(self._patch.folder, frozenset(files.items()), traced=traced)
        with self._progress(label):
            run = run_probe(limited, request, Event())
        if run.trouble:
            self._time_left()
        return run

    def _verdict(self, after: ProbeRun) -> Verdict:
        result = PatchResult(patch=self._patch, state=PatchState.PENDING)
        return judge_change(result, self._before, after, pinned=True).verdict

    def _time_left(self) -> float:
        if (left := self._started + self._budget - time.monotonic()) <= 0:
            raise _OutOfTimeError
        return left

    def _nothing_passes(self, count: int, is_finished: bool) -> RefusalError:
        if not is_finished:
            message = f"no backport that passes the probe was found in {self._budget:g} seconds"
            return RefusalError(message, "Raise --budget, or name the definitions.")
        return RefusalError(
            f"the probe runs {count} changed pieces, and no set of them that was tried passes both "
            "the checks and the probe",
            "Raise --max-lines, or name the files or definitions. A fix in a compiled file, a data "
            "file or another package cannot be found by a probe.",
        )
