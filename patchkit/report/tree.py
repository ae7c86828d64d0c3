"""The reports of `apply`, `status` and `revert`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.tree_result import Outcome, TreeResult
from patchkit.plan.model import EditState, PatchResult, PatchState, Plan
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, plan_fields
from patchkit.report.plan_text import patch_lines, refusal_lines, waived_lines
from patchkit.report.text import (
    bad,
    count,
    good,
    heading,
    next_lines,
    notable,
    prose,
    short_path,
    spaced,
    warning_lines,
)
from patchkit.spec.load import SHIPPED


def tree_lines(
    command: str, result: TreeResult, next_commands: Sequence[str], *, diff: bool = False
) -> list[str]:
    plan = result.plan
    title = f"{plan.target} {plan.version or '(unknown version)'}"
    folders = folder_names(result.patch_folders)
    return spaced(
        heading(title, tree=str(result.location), patches=folders, digest=result.digest),
        patch_lines(_as_left(result), {PatchState.PRUNED: _removal(command, result.outcome)}),
        _diff(plan) if diff and plan.ok else [],
        refusal_lines(plan, result.findings)[1:],
        waived_lines(result.waived) + warning_lines(*result.warnings),
        [*_verdict(command, result), *next_lines(next_commands)],
    )


def tree_fields(
    command: str, result: TreeResult, next_commands: Sequence[str], exit_code: int
) -> Fields:
    return {
        **verdict_fields(command, exit_code),
        "outcome": result.outcome.value,
        "target": result.plan.target,
        "version": result.plan.version,
        "tree": result.location,
        "patch_folders": [folder.absolute() for folder in result.patch_folders],
        "digest": result.digest,
        **plan_fields(_as_left(result), result.findings, result.waived),
        "warnings": result.warnings,
        "next": next_commands,
    }


def folder_names(folders: Iterable[Path]) -> str:
    return ", ".join("shipped" if folder == SHIPPED else short_path(folder) for folder in folders)


def _as_left(result: TreeResult) -> Plan:
    """The plan with the states that the run left: after a write, what was pending is applied."""
    if result.outcome != Outcome.WRITTEN:
        return result.plan
    return replace(result.plan, patches=tuple(map(_as_applied, result.plan.patches)))


def _as_applied(patch: PatchResult) -> PatchResult:
    if patch.state != PatchState.PENDING:
        return patch
    edits = tuple(
        replace(edit, state=EditState.APPLIED) if edit.state == EditState.PENDING else edit
        for edit in patch.edits
    )
    return replace(patch, state=PatchState.APPLIED, edits=edits)


def _removal(command: str, outcome: Outcome) -> str:
    if outcome != Outcome.WRITTEN:
        return "to remove"
    return "reverted" if command == "revert" else "pruned"


def _diff(plan: Plan) -> list[str]:
    from patchkit.report.diff_text import diff_lines

    return [line for f in plan.changes for line in diff_lines(f.path, f.current, f.patched)]


def _verdict(command: str, result: TreeResult) -> list[str]:
    files = count(len(result.plan.changes), "file")
    match command, result.outcome:
        case "apply", Outcome.WRITTEN:
            return prose(f"Changed {files}.", good("Patched. "))
        case "revert", Outcome.WRITTEN if not result.plan.changes:
            return prose("Removed the receipt of an earlier install.", good("Nothing to restore. "))
        case "revert", Outcome.WRITTEN:
            return prose(f"Restored {files}.", good("Reverted. "))
        case "apply", Outcome.UNCHANGED:
            return prose("Every change is in the tree.", good("Nothing to do. "))
        case "revert", Outcome.UNCHANGED:
            return prose("The tree has no receipt of any patch.", good("Nothing to do. "))
        case "status", Outcome.UNCHANGED:
            return prose("Every change is in the tree.", good("Fully patched. "))
        case "status", Outcome.PENDING:
            return prose(f"`apply` would change {files}.", notable("Not fully patched. "))
        case "status", _:
            return prose(f"{_reasons(result)}.", bad("Not fully patched: "))
        case _, Outcome.PENDING:
            return prose(f"Would change {files}. Nothing was written.", notable("Dry run. "))
        case _:
            return prose(f"{_reasons(result)}. Nothing was written.", bad("Refused: "))


def _reasons(result: TreeResult) -> str:
    conflicts = sum(
        sum(edit.state == EditState.CONFLICT for edit in patch.edits) or 1
        for patch in result.plan.patches
        if patch.state == PatchState.CONFLICT
    )
    numbers = {
        "conflict": conflicts,
        "problem": len(result.plan.problems),
        "failed check": len(result.findings),
    }
    return ", ".join(count(number, noun) for noun, number in numbers.items() if number)
