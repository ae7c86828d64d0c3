"""`revert` takes out what the receipt records. It needs no specs."""

from collections.abc import Sequence
from pathlib import Path

from patchkit.actions.held_tree import PathArgument, hold_tree
from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult
from patchkit.plan.model import Plan
from patchkit.plan.revert import plan_revert
from patchkit.progress import Progress, silent
from patchkit.spec.load import load_patch_set


def revert(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    keep_edits: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> TreeResult:
    """Restore the original files, or raise `TreeRefusalError` and write nothing.

    `keep_edits` takes the patches out of files that were edited since, and leaves those edits in.
    """
    settings = load_patch_set(target, patches, missing_ok=True).target
    with hold_tree(settings, tree, python, writing=not dry_run, progress=progress) as held:
        if interrupted := held.interruption():
            raise TreeRefusalError(interrupted)
        found = held.tree
        if (receipt := found.read_receipt()) is None:
            plan = Plan(target=settings.name, version=found.version, patches=())
            outcome = Outcome.UNCHANGED
        elif not (plan := plan_revert(receipt, found, keep_edits)).ok:
            outcome = Outcome.REFUSED
        elif dry_run:
            outcome = Outcome.PENDING
        else:
            held.write(plan)
            outcome = Outcome.WRITTEN
    result = TreeResult(
        outcome=outcome, location=found.location, plan=plan, warnings=tuple(held.warnings)
    )
    if outcome == Outcome.REFUSED:
        raise TreeRefusalError(result)
    return result
