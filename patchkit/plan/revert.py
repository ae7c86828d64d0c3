"""The plan that takes every recorded patch out of a tree."""

from collections.abc import Sequence

from patchkit.plan.model import PatchResult, PatchState, Plan, PlannedFile, Problem
from patchkit.plan.receipt import Receipt
from patchkit.plan.unwind import live_receipt, rewritten, unwind
from patchkit.source import Source
from patchkit.spec.model import Patch


def plan_revert(receipt: Receipt, source: Source, keep_edits: bool = False) -> Plan:
    """What upstream had already is left alone, and so is everything if the receipt is void."""
    unwound = unwind(live_receipt(receipt, source), source)
    files = [
        PlannedFile(path, unwound.original[path], current, unwound.original[path])
        for path, current in sorted(unwound.current.items())
    ]
    patches = [
        PatchResult(patch=Patch(name=patch.name), state=PatchState.PRUNED)
        for patch in receipt.patches
        if unwound.holds(patch.name)
    ]
    problems, tangled = [], rewritten(receipt, unwound)
    for file in files:
        record = receipt.files[file.path]
        if file.path in unwound.drifted and record.original_sha256 != record.patched_sha256:
            problems += _obstacles(file, receipt, tangled.get(file.path, ()), keep_edits)
    return Plan(
        target=receipt.target,
        version=source.version,
        patches=tuple(patches),
        problems=tuple(problems),
        files=tuple(files),
    )


def _obstacles(
    file: PlannedFile, receipt: Receipt, tangled: Sequence[str], keep_edits: bool
) -> list[Problem]:
    from patchkit.plan.replan import lost_comments

    if tangled:
        code = f"the code that {tangled[0]} wrote in {file.path}"
        message = f"{code} was edited, and reverting would lose that"
        return [Problem(message, "Undo that edit, or reinstall the package.")]
    if file.current != file.patched and not keep_edits:
        message = f"{file.path} was edited after it was patched, and restoring it would lose that"
        return [Problem(message, "Add --keep-edits to take out only the patches.")]
    return list(lost_comments(file, receipt))
