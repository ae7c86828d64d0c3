"""The plan that takes every recorded patch out of a tree."""

from patchkit.plan.model import PatchResult, PatchState, Plan, PlannedFile, Problem
from patchkit.plan.receipt import Receipt
from patchkit.plan.unwind import Unwound, live_receipt, unwind
from patchkit.source import MemorySource, Source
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
    problems = []
    for file in files:
        record = receipt.files[file.path]
        if file.path in unwound.drifted and record.original_sha256 != record.patched_sha256:
            problems += _obstacles(file, receipt, unwound, keep_edits)
    return Plan(
        target=receipt.target,
        version=source.version,
        patches=tuple(patches),
        problems=tuple(problems),
        files=tuple(files),
    )


def _obstacles(
    file: PlannedFile, receipt: Receipt, unwound: Unwound, keep_edits: bool
) -> list[Problem]:
    from patchkit.edits.workspace import Workspace
    from patchkit.plan.replan import lost_comments
    from patchkit.plan.stack import flaw_of

    # An edit that is gone without being undone was changed, unless it could be applied afresh.
    workspace, tangled = Workspace(MemorySource(unwound.original)), []
    for patch in receipt.patches:
        for record in patch.edits:
            if any(step.file == file.path for step in record.undo):
                attempt = None if flaw_of(record.edit) else workspace.attempt(record.edit)
                if attempt and attempt.is_pending:
                    workspace.keep(attempt)
                elif (patch.name, record.edit) not in unwound.in_tree:
                    tangled.append(patch.name)
    if tangled:
        code = f"the code that {tangled[0]} wrote in {file.path}"
        message = f"{code} was edited, and reverting would lose that"
        return [Problem(message, "Undo that edit, or reinstall the package.")]
    if file.current != file.patched and not keep_edits:
        message = f"{file.path} was edited after it was patched, and restoring it would lose that"
        return [Problem(message, "Add --keep-edits to take out only the patches.")]
    return list(lost_comments(file, receipt))
