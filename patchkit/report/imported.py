"""The report of `import`."""

import shlex
from collections.abc import Sequence

from patchkit.actions.import_result import DiffState, ImportedDiff, ImportResult
from patchkit.diffs.notes import Misfit, Note, Remedy
from patchkit.report.diff_text import comparison_lines
from patchkit.report.drafts import draft_fields, draft_lines
from patchkit.report.findings import check_lines
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, check_fields
from patchkit.report.text import (
    bad,
    command_line,
    count,
    faint,
    field,
    good,
    heading,
    next_lines,
    notable,
    prose,
    safe,
    short_path,
    spaced,
    strong,
    warning_lines,
)

_MOST_LISTED = 20  # --json has all of them
_STATES = {
    DiffState.FITS: good("fits"),
    DiffState.PRESENT: good("already there:"),
    DiffState.LEFT_OUT: faint("left out"),
    DiffState.REFUSED: bad("refused"),
    DiffState.WAITING: faint("waiting"),
}
_HIDES_SHIPPED = (
    "./patches now holds this target, so it is used in place of the shipped patches and pins. "
    "To use both, pass `--patches patches --patches shipped`."
)


def import_lines(result: ImportResult, flags: Sequence[str], verbose: bool) -> list[str]:
    title = f"{result.target} {result.version or '(version unknown)'}"
    return spaced(
        heading(title, patches=short_path(result.root)),
        *map(_diff_lines, result.diffs),
        *(_merged_lines(diff, misfit) for diff in result.diffs for misfit in diff.merged),
        *(_misfit_lines(diff, misfit) for diff in _refused(result) for misfit in diff.misfits),
        _marker_lines(result),
        check_lines(result.checks, verbose=verbose),
        warning_lines(*result.warnings),
        warning_lines(_HIDES_SHIPPED) if result.hides_shipped else [],
        [*_verdict(result), *next_lines(_next(result, flags))],
    )


def import_fields(result: ImportResult, flags: Sequence[str]) -> Fields:
    return {
        **verdict_fields("import", 0 if result.ok else 1),
        "target": result.target,
        "version": result.version,
        "patch_folder": result.root.absolute(),
        "hides_shipped": result.hides_shipped,
        "diffs": list(map(_diff_fields, result.diffs)),
        **check_fields(result.checks),
        "warnings": result.warnings,
        "work_tree": result.work_tree and result.work_tree.absolute(),
        "markers": [{"path": path.absolute(), "line": line} for path, line in result.markers],
        "next": _next(result, flags),
    }


def _diff_lines(diff: ImportedDiff) -> list[str]:
    if diff.draft:
        title, *details = draft_lines(diff.draft)
    else:
        title, details = f"{_STATES[diff.state]} {strong(diff.name)} {faint(diff.origin)}", []
    present = () if diff.state is DiffState.PRESENT else diff.present
    return [
        title,
        *prose(diff.summary, faint("  summary: ")),
        *details,
        *_note_lines("already there", present),
        *_note_lines("left out", diff.left_out),
        *warning_lines(*(safe(f"{note.path}: {note.message}") for note in diff.warnings)),
    ]


def _note_lines(title: str, notes: Sequence[Note]) -> list[str]:
    lines = [f"    {safe(note.path)}: {safe(note.message)}" for note in notes[:_MOST_LISTED]]
    if more := len(notes) - len(lines):
        lines.append(faint(f"    ... and {more} more"))
    return [faint(f"  {title}:"), *lines] if notes else []


def _refused(result: ImportResult) -> Sequence[ImportedDiff]:
    """In a work tree, the markers show the conflicts."""
    return () if result.work_tree else result.diffs


def _marker_lines(result: ImportResult) -> list[str]:
    rows = [f"  {safe(short_path(path))}:{line}" for path, line in result.markers]
    return [bad("conflicts:"), *rows] if rows else []


def _merged_lines(diff: ImportedDiff, misfit: Misfit) -> list[str]:
    if misfit.remedy is Remedy.RESOLVE:
        return []
    title = notable("merged: ") + strong(f"{misfit.path}:{misfit.merged_at}")
    return [title, *_difference_lines(diff, misfit)]


def _misfit_lines(diff: ImportedDiff, misfit: Misfit) -> list[str]:
    lines = [bad("conflict: ") + strong(misfit.path), *_difference_lines(diff, misfit)]
    if misfit.merged_at:
        sure = f"The lines that it changes are intact: --merge puts it at line {misfit.merged_at}."
        lines.append(field("hint", sure))
    if misfit.excludable:
        flag = shlex.join(["--exclude", misfit.path])
        lines.append(field("hint", f"If the rest works without this file, add {flag}"))
    return lines


def _difference_lines(diff: ImportedDiff, misfit: Misfit) -> list[str]:
    lines = [*prose(safe(misfit.message), "  "), field("diff", f"{diff.origin}:{misfit.row}")]
    if nearest := misfit.nearest:
        lines.append(field("nearest", f"{misfit.path}:{nearest.line}"))
        legend, *marked = comparison_lines(nearest.expected, nearest.found, "    ")
        lines += ["", legend.replace("the spec", "the diff"), *marked]
    return lines


def _verdict(result: ImportResult) -> list[str]:
    misfits = [misfit for diff in result.diffs for misfit in diff.misfits]
    if result.patches:
        return prose(f"Wrote {count(len(result.patches), 'patch', 'patches')}.", good("Imported. "))
    if result.ok:
        return prose(
            "Every change is there already. If the diff is backwards, add --reverse.",
            good("Nothing to do. "),
        )
    if result.work_tree:
        message = (
            f"{count(len(result.markers), 'conflict')} to resolve in {short_path(result.work_tree)}"
            ", which has all the rest. No patch was written. `patchkit import --abort` discards it."
        )
        return prose(message, bad("Stopped: "))
    if not misfits:
        return prose("Nothing is left that a patch can hold.", bad("Refused: "))
    message = f"{count(len(misfits), 'conflict')}. Nothing was written."
    if not all(misfit.excludable for misfit in misfits):
        message += (
            " If the diff is for another release, give --base that one, then move the patch "
            "with `patchkit rebase`."
        )
    if remedies := [misfit.remedy for misfit in misfits if misfit.remedy]:
        message += (
            f"\nIf it is for none, --merge merges {remedies.count(Remedy.MERGE)} of them, and "
            f"leaves {remedies.count(Remedy.RESOLVE)} in a work tree for you to resolve."
        )
    return prose(message, bad("Refused: "))


def _next(result: ImportResult, flags: Sequence[str]) -> list[str]:
    if result.work_tree:
        return [command_line("import", "--continue", "--target", result.target, *flags)]
    words = ["apply", "--target", result.target, *flags, "--dry-run"]
    return [command_line(*words)] if result.patches else []


def _diff_fields(diff: ImportedDiff) -> Fields:
    notes = {"present": diff.present, "left_out": diff.left_out, "warnings": diff.warnings}
    return {
        "file": diff.origin,
        "name": diff.name,
        "summary": diff.summary,
        "state": diff.state.value,
        "patch": diff.draft and draft_fields(diff.draft),
        "misfits": list(map(_misfit_fields, diff.misfits)),
        "merged": list(map(_misfit_fields, diff.merged)),
        **{key: [{"file": n.path, "message": n.message} for n in notes[key]] for key in notes},
    }


def _misfit_fields(misfit: Misfit) -> Fields:
    nearest = misfit.nearest
    return {
        "file": misfit.path,
        "diff_line": misfit.row,
        "message": misfit.message,
        "remedy": misfit.remedy and misfit.remedy.value,
        "merged_at": misfit.merged_at,
        "nearest": nearest
        and {"line": nearest.line, "expected": nearest.expected, "found": nearest.found},
    }
