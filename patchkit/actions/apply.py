"""`apply` is plan, check, write. `status` is the plan alone."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.held_tree import HeldTree, PathArgument, as_path, hold_trees, write
from patchkit.actions.needs import unmet_needs
from patchkit.actions.targets import Job, Versions, check_layer, idle_folders, jobs_for
from patchkit.actions.tree_result import Outcome, TreeResult, digest_of, refuse_unless_writable
from patchkit.errors import SurroundingsError, os_errors
from patchkit.plan.layers import plan_layer
from patchkit.plan.model import Selection
from patchkit.progress import Advance, Progress, silent
from patchkit.spec.model import PatchSet
from patchkit.tree.locate import find_tree, patched_trees

_MANY_EDITS = 200  # fewer take too little time to be worth a sign of progress


def apply(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    prune: bool = False,
    assume_version: str | None = None,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> TreeResult:
    """Put every selected patch into the tree, or raise `TreeRefusalError` and write nothing."""
    [result] = apply_all(
        [target],
        tree=tree,
        python=python,
        patches=patches,
        layer=layer,
        only=only,
        skip=skip,
        prune=prune,
        assume_version=assume_version,
        checks=checks,
        dry_run=dry_run,
        progress=progress,
    )
    return result


def apply_all(
    targets: Sequence[str] | None = None,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    prune: bool = False,
    assume_version: Versions = None,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> tuple[TreeResult, ...]:
    """`apply` for all of these targets or none. The default is every one that has patches."""
    check_layer(layer)
    selection = Selection(only=tuple(only), skip=tuple(skip), prune=prune)
    jobs = jobs_for(targets, patches, selection, assume_version)
    with _holding(jobs, targets is None, tree, python, not dry_run, progress) as all_held:
        pairs, outdated = [], []
        for job, held in zip(jobs, all_held, strict=True):
            with _planning(job.patch_set, progress):
                result, receipt_is_current = _survey(held, job, layer)
                if result.outcome == Outcome.PENDING:
                    result = _checked(held, result, checks=checks)
                elif not receipt_is_current:
                    outdated.append((held, result))
            pairs.append((held, result))
        refuse_unless_writable([result for _, result in pairs])
        if dry_run:
            return tuple(result for _, result in pairs)
        write([(held, r.plan) for held, r in pairs if r.outcome == Outcome.PENDING])
        for held, result in outdated:
            _refresh_receipt(held, result)
        return tuple(
            replace(
                result.as_written(),
                digest=digest_of(held.tree, result.plan, written=True),
                warnings=tuple(held.warnings),
            )
            for held, result in pairs
        )


def status(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    assume_version: str | None = None,
    progress: Progress = silent,
) -> TreeResult:
    """The state of every patch. `complete` on the result says whether all are in the tree."""
    [result] = status_all(
        [target],
        tree=tree,
        python=python,
        patches=patches,
        layer=layer,
        only=only,
        skip=skip,
        assume_version=assume_version,
        progress=progress,
    )
    return result


def status_all(
    targets: Sequence[str] | None = None,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    assume_version: Versions = None,
    progress: Progress = silent,
) -> tuple[TreeResult, ...]:
    """`status` for each of these targets. The default is every one that has patches."""
    check_layer(layer)
    jobs = jobs_for(targets, patches, Selection(only=tuple(only), skip=tuple(skip)), assume_version)
    results = []
    with _holding(jobs, targets is None, tree, python, False, progress) as all_held:
        for job, held in zip(jobs, all_held, strict=True):
            with _planning(job.patch_set, progress):
                results.append(_survey(held, job, layer)[0])
    return tuple(results)


@contextmanager
def _holding(
    jobs: Sequence[Job],
    is_all: bool,
    tree: PathArgument | None,
    python: PathArgument | None,
    writing: bool,
    progress: Progress,
) -> Iterator[list[HeldTree]]:
    with os_errors():
        trees = [find_tree(job.patch_set.target, as_path(tree), as_path(python)) for job in jobs]
        with hold_trees(trees, writing=writing, progress=progress) as all_held:
            all_held[0].warnings += idle_folders(jobs)
            if is_all and not any(job.selection.only for job in jobs):
                found = {each.target.name for each in patched_trees(as_path(tree), as_path(python))}
                all_held[0].warnings += (
                    f"{name} is patched too, but was not looked at: no folder has its patches"
                    for name in sorted(found - {each.target.name for each in trees})
                )
            yield all_held


def _planning(patch_set: PatchSet, progress: Progress) -> AbstractContextManager[Advance]:
    edits = sum(len(patch.edits) for patch in patch_set.patches)
    return (progress if edits > _MANY_EDITS else silent)(f"Checking {edits} edits")


def _survey(held: HeldTree, job: Job, layer: str | None) -> tuple[TreeResult, bool]:
    """The tree as it stands, and whether it holds the receipt that it should."""
    if interrupted := held.interruption():
        return interrupted, False
    tree = held.tree
    receipt = tree.read_receipt()
    plan = plan_layer(job.patch_set, tree, receipt, job.selection, layer)
    held.warnings += [*unmet_needs(plan, tree), *plan.context_warnings]
    outcome = Outcome.PENDING if plan.changes else Outcome.UNCHANGED
    result = TreeResult(
        outcome=outcome if plan.ok else Outcome.REFUSED,
        location=tree.location,
        plan=plan,
        patch_folders=job.patch_set.roots,
        warnings=tuple(held.warnings),
        digest=digest_of(tree, plan),
    )
    return result, plan.receipt == receipt


def _checked(held: HeldTree, result: TreeResult, *, checks: bool) -> TreeResult:
    from patchkit.checks.result import waiver_warnings
    from patchkit.checks.waivers import check_statically

    found = check_statically(result.plan, held.tree, held.tree.target, checks=checks)
    held.warnings += waiver_warnings(found)
    return replace(
        result,
        outcome=Outcome.REFUSED if found.failures else result.outcome,
        findings=found.failures,
        waived=found.waived,
        warnings=tuple(held.warnings),
    )


def _refresh_receipt(held: HeldTree, result: TreeResult) -> None:
    """Every change is in the tree already, so a read-only tree is no reason to fail."""
    try:
        write([(held, result.plan)])
    except SurroundingsError as error:
        held.warnings.append(f"the receipt is out of date: {error.message}")
