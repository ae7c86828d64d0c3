"""What `upgrade` has done, and what it leaves to a person: as text, JSON and Markdown."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from patchkit.actions.rebase_result import RebaseState
from patchkit.actions.upgrade_result import UpgradeConflict, UpgradeResult
from patchkit.rebasing.renames import Rename
from patchkit.report.assessment.json import release_fields
from patchkit.report.assessment.markdown import escaped, fenced, markdown_blocks, table
from patchkit.report.assessment.terminal import assessment_lines
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, problem_fields
from patchkit.report.plan_text import problem_lines
from patchkit.report.rebased import (
    carried_fields,
    carried_lines,
    entry_label,
    entry_place,
    notable_entries,
    reason_of,
    spec_changes,
)
from patchkit.report.text import (
    command_line,
    count,
    faint,
    next_lines,
    prose,
    safe,
    short_path,
    spaced,
    strong,
    warning_lines,
)

_FOLLOWED = "Carried into your code, as upstream has renamed or moved it:"


def upgrade_lines(
    result: UpgradeResult, flags: Sequence[str], dry_run: bool, verbose: bool
) -> list[str]:
    shows_specs = result.ok and (verbose or dry_run)
    places = [line for each in result.conflicts for line in _conflict_lines(result, each)]
    return spaced(
        [strong(_title(result)), *carried_lines(result.patches)],
        _rename_lines(result.renames),
        *(list(spec_changes(patch)) for patch in result.patches if shows_specs),
        assessment_lines(result.gate, verbose=verbose, advises=False) if result.gate else [],
        problem_lines(result.problem) if result.problem else [],
        warning_lines(*result.warnings),
        [*prose(_summary(result, dry_run)), *places, *next_lines(_next(result, flags))],
    )


def _conflict_lines(result: UpgradeResult, each: UpgradeConflict) -> list[str]:
    advice = each.advice
    return [
        f"  {safe(_shown_path(result, each))}:{each.rows.start}  {faint(each.dispute.label)}",
        *prose(advice.upstream, "    "),
        *prose(f"likely: --{advice.likely} {advice.label}" if advice.likely else "", "    "),
    ]


def _rename_lines(renames: Sequence[Rename]) -> list[str]:
    lines = [line for each in renames for line in prose(_described(each), "  ")]
    return [_FOLLOWED, *lines] if lines else []


def _described(rename: Rename) -> str:
    now = [f"`{rename.renamed_to}`"] * bool(rename.renamed_to)
    now += [f"in `{rename.moved_to}`"] * bool(rename.moved_to)
    return f"{rename.patch}: `{rename.name}` is now {' '.join(now)} ({rename.file})"


def upgrade_fields(result: UpgradeResult, flags: Sequence[str]) -> Fields:
    files = (_file(result, each) for each in result.conflicts)
    return {
        **verdict_fields("upgrade", result.exit_code),
        "target": result.target,
        "base_version": result.base_version,
        "version": result.version,
        "written": result.written,
        "added_pin": result.added_pin if result.ok else None,
        "dropped_pin": result.dropped_pin if result.ok else None,
        "work_tree": result.work_tree and result.work_tree.absolute(),
        "patches": list(map(carried_fields, result.patches)),
        "conflicts": [_conflict_fields(result, each, flags) for each in result.conflicts],
        "renames": list(map(_rename_fields, result.renames)),
        "unresolved": list(dict.fromkeys(filter(None, files))),
        "problem": result.problem and problem_fields(result.problem),
        "gate": result.gate and release_fields(result.gate.releases[0]),
        "warnings": [*result.warnings, *(result.gate.warnings if result.gate else ())],
    }


def upgrade_markdown(result: UpgradeResult, flags: Sequence[str], dry_run: bool) -> str:
    return "\n".join(_markdown_blocks(result, flags, dry_run))


def _markdown_blocks(result: UpgradeResult, flags: Sequence[str], dry_run: bool) -> Iterator[str]:
    """The most important come first, since a pull request has only so much room."""
    sign = "✅" if result.ok else "❌"
    yield f"## {escaped(_title(result))}\n\n{sign} **{escaped(_outcome(result, dry_run))}**\n"
    if not result.ok:
        index = ["--index-url", result.index] if result.index else []
        start = ["--target", result.target, "--to", result.address, *index, *flags]
        yield "To take it from here:\n\n" + fenced(command_line("upgrade", *start))
    if likely := _likely_options(result.conflicts):
        command = command_line("upgrade", *_resume(result, flags), *likely)
        yield f"Then, if you agree with each likely resolution below:\n\n{fenced(command)}"
    yield from (f"⚠️ **Warning:** {escaped(warning)}\n" for warning in result.warnings)
    rows = []
    for patch in result.patches:
        edits = (f"{entry_label(e)}: {e.fate}, {entry_place(e)}" for e in notable_entries(patch))
        details = "<br>".join(map(escaped, filter(None, [reason_of(patch), *edits])))
        rows.append([escaped(patch.old.name), patch.verdict.value, details])
    yield table(["patch", "result", "details"], rows)
    if result.renames:
        listed = "".join(f"- {escaped(_described(each))}\n" for each in result.renames)
        yield f"{_FOLLOWED}\n\n{listed}"
    if result.problem:
        yield fenced(f"{result.problem.message}\n{result.problem.hint}")
    for each in result.conflicts:
        dispute = each.dispute
        yield f"### {escaped(f'{dispute.label} in {dispute.path}:{each.rows.start}')}\n"
        notes = {"Why": each.reason, "Upstream": each.advice.upstream}
        notes["Likely"] = " ".join(_likely_options([each]))
        listed = "".join(f"- **{key}:** {escaped(text)}\n" for key, text in notes.items() if text)
        yield f"{listed}\n{fenced(dispute.marked(result.version).rstrip())}"
    yield from markdown_blocks(result.gate) if result.gate else ()


def _conflict_fields(result: UpgradeResult, each: UpgradeConflict, flags: Sequence[str]) -> Fields:
    dispute, resume = each.dispute, ["patchkit", "upgrade", *_resume(result, flags)]
    commands = {
        "continue": resume,
        "theirs": [*resume, f"--theirs={dispute.label}"],
        "theirs_for_patch": [*resume, f"--theirs={dispute.patch}"],
        "park": [*resume, f"--park={dispute.patch}", f"--reason=conflicts with {result.version}"],
        "both": [*resume, f"--both={dispute.label}"] if dispute.is_between_additions else None,
        "likely": [*resume, *_likely_options([each])] if each.advice.likely else None,
    }
    return {
        "patch": dispute.patch,
        "edits": [index + 1 for index in dispute.indexes],
        "reason": each.reason,
        "upstream": each.advice.upstream,
        "now_in": [{"file": p.file, "scope": p.scope or None} for p in each.advice.places],
        "likely": each.advice.likely,
        "file": dispute.path,
        "scope": dispute.scope or None,
        "path": _file(result, each),
        "line": each.rows.start,
        "end_line": each.rows[-1],
        "base": dispute.base,
        "ours": dispute.ours,
        "theirs": dispute.theirs,
        "commands": commands if result.work_tree else None,
    }


def _rename_fields(rename: Rename) -> Fields:
    return {
        "patch": rename.patch,
        "file": rename.file,
        "name": rename.name,
        "renamed_to": rename.renamed_to or None,
        "moved_to": rename.moved_to or None,
    }


def _likely_options(conflicts: Sequence[UpgradeConflict]) -> list[str]:
    advised = (each.advice for each in conflicts if each.advice.likely)
    return list(dict.fromkeys(f"--{advice.likely}={advice.label}" for advice in advised))


def _title(result: UpgradeResult) -> str:
    return f"{result.target}: from {result.base_version} to {result.version}"


def _file(result: UpgradeResult, conflict: UpgradeConflict) -> Path | None:
    return result.work_tree and (result.work_tree / conflict.dispute.path).absolute()


def _shown_path(result: UpgradeResult, conflict: UpgradeConflict) -> str:
    return short_path(file) if (file := _file(result, conflict)) else conflict.dispute.path


def _outcome(result: UpgradeResult, dry_run: bool) -> str:
    if result.conflicts:
        return f"Stopped at {count(len(result.conflicts), 'conflict')}. Nothing has changed yet."
    if not result.ok:
        return "Everything is merged, but the result does not pass. Nothing has changed yet."
    specs = sum(bool(patch.spec_texts) for patch in result.patches)
    done = [f"{count(specs, 'spec')} rewritten"] * bool(specs)
    done += [f"{result.added_pin} pinned"] * bool(result.added_pin)
    done += [f"the pin {result.dropped_pin} dropped"] * bool(result.dropped_pin)
    parked = [p.old.name for p in result.patches if p.verdict is RebaseState.PARKED]
    left = f" Parked: {', '.join(parked)}." * bool(parked)
    if not done:
        return f"{result.target} is at {result.version} already.{left}"
    return f"{'Would upgrade' if dry_run else 'Upgraded'}: {', '.join(done)}.{left}"


def _summary(result: UpgradeResult, dry_run: bool) -> str:
    outcome = _outcome(result, dry_run)
    if not result.work_tree or result.problem:
        return outcome
    if result.conflicts:
        return f"{outcome} Resolve the markers, or take upstream's side with --theirs:"
    if result.exit_code != 1:
        return f"{outcome} Mend what could not run, or continue with --no-probes."
    folder = short_path(result.work_tree)
    return f"{outcome} Correct the code in {folder}, waive a finding, or park the patch."


def _resume(result: UpgradeResult, flags: Sequence[str]) -> list[str]:
    return ["--target", result.target, *flags, "--continue"]


def _next(result: UpgradeResult, flags: Sequence[str]) -> list[str]:
    *common, _ = _resume(result, flags)
    endings = ("--continue", "--abort") if result.work_tree else ()
    commands = [command_line("upgrade", *common, ending) for ending in endings]
    if commands and (likely := _likely_options(result.conflicts)):
        commands.insert(1, command_line("upgrade", *_resume(result, flags), *likely))
    return commands
