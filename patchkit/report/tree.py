"""The reports of `apply`, `status` and `revert`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.tree_result import Outcome, TreeResult
from patchkit.plan.layers import layer_title
from patchkit.plan.model import EditState, PatchResult, PatchState, Plan
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, plan_fields
from patchkit.report.plan_text import patch_lines, refusal_lines, waived_lines
from patchkit.report.text import (
    bad,
    count,
    faint,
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
    verdict = _verdict(command, [result])
    return spaced(*_blocks(command, result, diff), [*verdict, *next_lines(next_commands)])


def trees_lines(
    command: str, results: Sequence[TreeResult], next_commands: Sequence[str], *, diff: bool
) -> list[str]:
    """Each target's report, and one verdict for them all."""
    blocks = (block for result in results for block in _blocks(command, result, diff))
    return spaced(*blocks, [*_verdict(command, results), *next_lines(next_commands)])


def trees_fields(
    command: str, results: Sequence[TreeResult], next_commands: Sequence[str], exit_code: int
) -> Fields:
    return {
        **verdict_fields(command, exit_code),
        "outcome": _outcome(results).value,
        "targets": [_target_fields(result) for result in results],
        "next": next_commands,
    }


def tree_fields(
    command: str, result: TreeResult, next_commands: Sequence[str], exit_code: int
) -> Fields:
    return {**verdict_fields(command, exit_code), **_target_fields(result), "next": next_commands}


def _target_fields(result: TreeResult) -> Fields:
    layers = [
        {"name": name or None, "patches": [p.patch.name for p in patches]}
        for name, patches in _layers(result.plan).items()
    ]
    return {
        "outcome": result.outcome.value,
        "target": result.plan.target,
        "version": result.plan.version,
        "tree": result.location,
        "patch_folders": [folder.absolute() for folder in result.patch_folders],
        "digest": result.digest,
        **plan_fields(_as_left(result), result.findings, result.waived),
        **({"layers": layers} if any(layer["name"] for layer in layers) else {}),
        "warnings": result.warnings,
    }


def _blocks(command: str, result: TreeResult, diff: bool) -> list[list[str]]:
    plan, words = _as_left(result), {str(PatchState.PRUNED): _removal(command, result.outcome)}
    title = f"{plan.target} {plan.version or '(unknown version)'}"
    folders, layers = folder_names(result.patch_folders), _layers(plan)
    return [
        heading(title, tree=str(result.location), patches=folders, digest=result.digest),
        *(
            [faint(f"  {layer_title(name)}")] * any(layers)
            + patch_lines(replace(plan, patches=tuple(patches)), words)
            for name, patches in layers.items()
        ),
        _diff(plan) if diff and plan.ok else [],
        refusal_lines(plan, result.findings)[1:],
        waived_lines(result.waived) + warning_lines(*result.warnings),
    ]


def _layers(plan: Plan) -> dict[str, list[PatchResult]]:
    layers: dict[str, list[PatchResult]] = {}
    for patch in plan.patches:
        layers.setdefault(patch.layer, []).append(patch)
    return layers


def _outcome(results: Sequence[TreeResult]) -> Outcome:
    worst_first = (Outcome.INTERRUPTED, Outcome.REFUSED, Outcome.PENDING, Outcome.WRITTEN)
    found = {result.outcome for result in results}
    return next((outcome for outcome in worst_first if outcome in found), Outcome.UNCHANGED)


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


def _verdict(command: str, results: Sequence[TreeResult]) -> list[str]:
    changes = [len(result.plan.changes) for result in results if result.plan.changes]
    files = count(sum(changes), "file")
    reasons = _reasons(results[0])
    if len(results) > 1:
        files += f" of {count(len(changes), 'target')}"
        refused = (result for result in results if not result.is_writable)
        reasons = "; ".join(f"{_reasons(result)} in {result.plan.target}" for result in refused)
    match command, _outcome(results):
        case "apply", Outcome.WRITTEN:
            return prose(f"Changed {files}.", good("Patched. "))
        case "revert", Outcome.WRITTEN if not changes:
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
            return prose(f"{reasons}.", bad("Not fully patched: "))
        case _, Outcome.PENDING:
            return prose(f"Would change {files}. Nothing was written.", notable("Dry run. "))
        case _:
            return prose(f"{reasons}. Nothing was written.", bad("Refused: "))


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
