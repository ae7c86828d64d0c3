"""The edits that lead from some files to others, keeping what still serves of existing edits."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from patchkit import parallel
from patchkit.capturing.file import Captured, Fallback, capture_file
from patchkit.edits.workspace import Workspace
from patchkit.progress import Progress, silent
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Edit, Step, WholeFile, steps_of

Files = Mapping[str, bytes | None]
"""Contents by path. None stands for a file that does not exist."""

_WORTH_A_POOL = 500_000  # bytes of changed files


class Revision(Struct, frozen=True):
    kept: tuple[int, ...]  # indexes of the existing edits that stay
    steps: tuple[Step, ...]  # to follow them
    fallbacks: tuple[Fallback, ...]


def revise(
    edits: Sequence[Edit], start: Source, wanted: Files, progress: Progress = silent
) -> Revision:
    """Edits to files that `wanted` does not name stay, whatever their state."""
    workspace, goal = Workspace(start), Workspace(MemorySource(wanted, start))
    kept = []
    for index, edit in enumerate(edits):
        attempt = workspace.attempt(edit)
        if any(step.file in wanted for step in attempt.steps):
            seen = goal.attempt(edit)
            is_outgrown = any(
                isinstance(step, WholeFile) and step.content != goal.file(step.file).data
                for step in attempt.steps
            )
            if attempt.conflict or seen.conflict or seen.is_pending or is_outgrown:
                continue
        if not attempt.conflict:
            workspace.keep(attempt)
        kept.append(index)
    jobs = [(path, workspace.file(path).data, wanted[path]) for path in sorted(wanted)]
    captures = list(_capture_all([job for job in jobs if job[1] != job[2]], progress))
    steps = tuple(step for captured in captures for step in captured.steps)
    return Revision(tuple(kept), steps, tuple(c.fallback for c in captures if c.fallback))


def with_linked_files(wanted: Files, groups: Sequence[Sequence[Edit]], start: Workspace) -> Files:
    """A group of edits stays or goes as one, so its other files are wanted as it leaves them."""
    spans, paths = list(map(files_of, groups)), set(wanted)
    while more := {path for span in spans if span & paths for path in span} - paths:
        paths |= more
    if len(paths) == len(wanted):
        return wanted
    done = start.copy()
    done.make([edit for group in groups for edit in group])
    return {path: wanted[path] if path in wanted else done.file(path).data for path in paths}


def files_of(edits: Sequence[Edit]) -> set[str]:
    return {step.file for edit in edits for step in steps_of(edit)}


def _capture_all(
    jobs: Sequence[tuple[str, bytes | None, bytes | None]], progress: Progress
) -> Iterator[Captured]:
    sizes = [len(old) if old and new else 0 for _, old, new in jobs]
    if sum(sizes) < _WORTH_A_POOL or parallel.is_worker:
        yield from (capture_file(*job) for job in jobs)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(parallel.cores()) as pool:
        results = pool.map(capture_file, *zip(*jobs, strict=True))
        with progress(f"Capturing {len(jobs)} files", sum(sizes)) as advance:
            for size, captured in zip(sizes, results, strict=True):
                advance(size)
                yield captured
