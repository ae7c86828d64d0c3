"""Which runs a release's probes and contracts need, run once each and judged."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

from patchkit.checks.probes import judge
from patchkit.checks.probes.model import ProbeRun, Proof
from patchkit.checks.probes.runner import Bench, Request, probe_files, run_probe
from patchkit.checks.probes.stacks import Stacks
from patchkit.plan.model import PatchResult, PatchState
from patchkit.progress import Progress
from patchkit.spec.layout import CONTRACTS
from patchkit.spec.load import target_folder
from patchkit.spec.model import PatchSet


def contract_files(patch_set: PatchSet) -> tuple[Path, ...]:
    folders = [target_folder(root, patch_set.target.name) for root in patch_set.roots]
    return tuple(file for folder in folders if folder for file in probe_files(folder / CONTRACTS))


def prove(
    patches: Sequence[PatchResult],
    contracts: Sequence[Path],
    stacks: Stacks,
    prepare: Callable[[], Bench],
    *,
    pinned: bool,
    progress: Progress,
) -> tuple[tuple[Proof, ...], tuple[Proof, ...]]:
    """Proofs of the patches and of the contracts. `prepare` is called only if anything runs.

    Each patch gets processes of its own, since a harness may set stand-ins and shims that would
    hide another patch's fault. The contracts of one folder share a process.
    """
    for_patches = [(result, _requests(result, stacks)) for result in patches]
    for_contracts = [(file, Request(file.parent, stacks.everything())) for file in contracts]
    wanted = [r for _, asked in for_patches for r in asked] + [r for _, r in for_contracts]
    runs = _run_all(prepare(), wanted, progress) if wanted else {}
    return (
        tuple(_judge(result, [runs[r] for r in asked], pinned) for result, asked in for_patches),
        tuple(judge.judge_contract(file, runs[request]) for file, request in for_contracts),
    )


def _requests(result: PatchResult, stacks: Stacks) -> tuple[Request, ...]:
    name, folder = result.patch.name, result.patch.folder
    if not probe_files(folder):
        return ()
    if result.state == PatchState.PENDING and name in stacks.fitting:
        return Request(folder, stacks.before(name)), Request(folder, stacks.after(name))
    return (Request(folder, stacks.before(name), beyond_upstream=False),)


def _judge(result: PatchResult, runs: Sequence[ProbeRun], pinned: bool) -> Proof:
    match runs:
        case [before, after]:
            return judge.judge_change(result, before, after, pinned=pinned)
        case [untouched]:
            return judge.judge_untouched(result, untouched)
    return judge.no_probe(result)


def _run_all(
    bench: Bench, requests: Iterable[Request], progress: Progress
) -> dict[Request, ProbeRun]:
    distinct = dict.fromkeys(requests)
    cancelled = Event()
    label = f"Probing {bench.target.name} {bench.version}"
    with progress(label, len(distinct)) as advance, ThreadPoolExecutor(bench.jobs) as pool:
        try:
            futures = {pool.submit(run_probe, bench, each, cancelled): each for each in distinct}
            runs = {}
            for future in as_completed(futures):
                runs[futures[future]] = future.result()
                advance(1)
            return runs
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
