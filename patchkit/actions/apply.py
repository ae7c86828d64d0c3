"""`apply` is plan, check, write. `status` is the plan alone."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.held_tree import HeldTree, PathArgument, hold_tree
from patchkit.actions.needs import unmet_needs
from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult, digest_of
from patchkit.errors import SurroundingsError
from patchkit.plan import planner
from patchkit.plan.model import Selection
from patchkit.progress import Advance, Progress, silent
from patchkit.spec.load import load_patch_set
from patchkit.spec.model import PatchSet

_MANY_EDITS = 200  # fewer take too little time to be worth a sign of progress


def apply(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    prune: bool = False,
    assume_version: str | None = None,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> TreeResult:
    """Put every selected patch into the tree, or raise `TreeRefusalError` and write nothing."""
    patch_set = load_patch_set(target, patches)
    selection = Selection(
        only=tuple(only), skip=tuple(skip), prune=prune, assume_version=assume_version
    )
    with hold_tree(patch_set.target, tree, python, writing=not dry_run, progress=progress) as held:
        with _planning(patch_set, progress):
            result, receipt_is_current = _survey(held, patch_set, selection)
            if result.outcome == Outcome.PENDING:
                result = _checked(held, result, checks=checks)
        if result.outcome in (Outcome.REFUSED, Outcome.INTERRUPTED):
            raise TreeRefusalError(result)
        if result.outcome == Outcome.PENDING and not dry_run:
            held.write(result.plan)
            digest = digest_of(held.tree, result.plan, written=True)
            result = replace(result, outcome=Outcome.WRITTEN, digest=digest)
        elif not (receipt_is_current or dry_run):
            _refresh_receipt(held, result)
        return replace(result, warnings=tuple(held.warnings))


def status(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    assume_version: str | None = None,
    progress: Progress = silent,
) -> TreeResult:
    """The state of every patch. `complete` on the result says whether all are in the tree."""
    patch_set = load_patch_set(target, patches)
    selection = Selection(only=tuple(only), skip=tuple(skip), assume_version=assume_version)
    with (
        hold_tree(patch_set.target, tree, python, writing=False, progress=progress) as held,
        _planning(patch_set, progress),
    ):
        return _survey(held, patch_set, selection)[0]


def _planning(patch_set: PatchSet, progress: Progress) -> AbstractContextManager[Advance]:
    edits = sum(len(patch.edits) for patch in patch_set.patches)
    return (progress if edits > _MANY_EDITS else silent)(f"Checking {edits} edits")


def _survey(held: HeldTree, patch_set: PatchSet, selection: Selection) -> tuple[TreeResult, bool]:
    """The tree as it stands, and whether it holds the receipt that it should."""
    if interrupted := held.interruption():
        return interrupted, False
    tree = held.tree
    receipt = tree.read_receipt()
    plan = planner.plan(patch_set, tree, receipt, selection)
    held.warnings += [*unmet_needs(plan, tree), *plan.context_warnings]
    outcome = Outcome.PENDING if plan.changes else Outcome.UNCHANGED
    result = TreeResult(
        outcome=outcome if plan.ok else Outcome.REFUSED,
        location=tree.location,
        plan=plan,
        patch_folders=patch_set.roots,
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
        held.write(result.plan)
    except SurroundingsError as error:
        held.warnings.append(f"the receipt is out of date: {error.message}")
