"""What `rebase` has carried, and what it leaves to a person."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from patchkit.actions.rebase_result import RebasedPatch, RebaseResult, RebaseState
from patchkit.rebasing.entries import Entry, Fate
from patchkit.report.diff_text import diff_lines
from patchkit.report.findings import check_lines
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, check_fields, plan_fields
from patchkit.report.plan_text import refusal_lines
from patchkit.report.text import (
    bad,
    command_line,
    count,
    faint,
    good,
    next_lines,
    notable,
    prose,
    safe,
    short_path,
    spaced,
    strong,
    warning_lines,
)
from patchkit.spec.write import whole_files

_STYLES: dict[str, Callable[[object], str]] = {
    RebaseState.UNCHANGED: good,
    RebaseState.REBASED: notable,
    RebaseState.ABSORBED: good,
    RebaseState.CONFLICT: bad,
    RebaseState.PARKED: notable,
    Fate.MOVED: notable,
    Fate.MERGED: notable,
    Fate.RESOLVED: notable,
    Fate.DROPPED: notable,
}


def rebase_lines(
    result: RebaseResult, flags: Sequence[str], dry_run: bool, verbose: bool
) -> list[str]:
    base, new = result.base_version or "the base", result.version or "the new tree"
    lines = [strong(f"{result.target}: from {base} to {new}")]
    lines += carried_lines(result.patches)
    for patch in (patch for patch in result.patches if patch.spec_texts):
        lines += ["", *spec_changes(patch)]
    if result.plan:
        lines = spaced(
            lines + refusal_lines(result.plan), check_lines(result.checks, verbose=verbose)
        )
    lines += [*warning_lines(*result.warnings), "", *prose(_summary(result, dry_run))]
    if not dry_run:
        lines += (f"  {safe(short_path(path))}:{row}" for path, row in _unresolved(result))
    return lines + next_lines([] if dry_run else _next(result, flags))


def carried_lines(patches: Sequence[RebasedPatch]) -> list[str]:
    lines = []
    for patch in patches:
        lines.append(f"  {_state(patch.verdict)}  {strong(patch.old.name)}")
        lines += prose(reason_of(patch), " " * 13)
        for entry in notable_entries(patch):
            lines += [_entry_line(entry), *prose(entry.reason, " " * 15)]
    return lines


def notable_entries(patch: RebasedPatch) -> list[Entry]:
    plain = Fate.UPSTREAM if patch.verdict is RebaseState.ABSORBED else Fate.FITS
    return [entry for entry in patch.entries if entry.fate is not plain]


def abort_lines(folder: Path) -> list[str]:
    return prose(f"Removed {short_path(folder)}. The specs are as they were.")


def abort_fields(folder: Path, command: str = "rebase") -> Fields:
    return {**verdict_fields(command, 0), "aborted": folder.absolute()}


def rebase_fields(result: RebaseResult) -> Fields:
    return {
        **verdict_fields("rebase", 0 if result.ok else 1),
        "target": result.target,
        "base_version": result.base_version,
        "version": result.version,
        "written": result.written,
        "patches": [carried_fields(patch) for patch in result.patches],
        "unresolved": [path.absolute() for path, _ in _unresolved(result)],
        "refusal": plan_fields(result.plan) if result.plan and not result.ok else None,
        **check_fields(result.checks),
        "warnings": result.warnings,
    }


def carried_fields(patch: RebasedPatch) -> Fields:
    return {
        "name": patch.old.name,
        "state": patch.verdict.value,
        "reason": reason_of(patch) or None,
        "spec": patch.old.spec_path.absolute(),
        "fixed_in": patch.new.fixed_in,
        "context_changed": patch.context_changed,
        "edits": list(map(_entry_fields, patch.entries)),
    }


def _entry_fields(entry: Entry) -> Fields:
    return {
        "numbers": [index + 1 for index in entry.indexes],
        "state": entry.fate.value,
        "file": entry.origin.file,
        "scope": entry.origin.scope,
        "place": entry_place(entry),
        "reason": entry.reason or None,
    }


def _state(state: str) -> str:
    return _STYLES.get(state, faint)(state) + " " * (9 - len(state))


def reason_of(patch: RebasedPatch) -> str:
    if patch.verdict is not RebaseState.ABSORBED:
        return patch.reason
    if patch.new.fixed_in != patch.old.fixed_in:
        if any(entry.fate is Fate.DROPPED for entry in patch.entries):
            return f"you took upstream's side, so `fixed-in` ends it at {patch.new.fixed_in}"
        return f"nothing of it is left to apply, so it is fixed in {patch.new.fixed_in}"
    return "nothing of it is left to apply; give it a `fixed-in` once that release is known"


def entry_label(entry: Entry) -> str:
    numbers = ", ".join(str(index + 1) for index in entry.indexes)
    return f"edit{'s' * (len(entry.indexes) > 1)} {numbers}" if numbers else "new"


def _entry_line(entry: Entry) -> str:
    label = entry_label(entry)
    return f"{' ' * 13}{faint(label.ljust(7))} {_state(entry.fate)} {safe(entry_place(entry))}"


def entry_place(entry: Entry) -> str:
    old = entry.origin
    here = old.scope or old.file
    if not entry.steps or entry.fate is Fate.RESOLVED:
        return here
    new = entry.steps[0]
    if (new.file, new.scope) == (old.file, old.scope):
        return here
    parts = [new.file] * (new.file != old.file) + [new.scope] * (new.scope != old.scope)
    return f"{here}, now {' '.join(filter(None, parts)) or 'the module'}"


def spec_changes(patch: RebasedPatch) -> Iterator[str]:
    """The differences in its folder."""
    if patch.spec_texts is None:
        return
    before, after = (
        {"patch.toml": text.encode(), **whole_files(side)}
        for text, side in zip(patch.spec_texts, (patch.old, patch.new), strict=True)
    )
    for name in before | after:
        if before.get(name) != after.get(name):
            path = short_path(patch.old.folder / name).lstrip("/")
            yield from diff_lines(path, before.get(name), after.get(name))


def _unresolved(result: RebaseResult) -> Iterator[tuple[Path, int]]:
    for patch in result.patches:
        folder = result.work_tree / patch.old.name
        yield from ((folder / offer.path, offer.row) for offer in patch.unresolved)


def _summary(result: RebaseResult, dry_run: bool) -> str:
    if files := len(list(_unresolved(result))):
        start = f"Both sides changed the same code in {count(files, 'file')}."
        return start if dry_run else f"{start} No spec has changed yet. Resolve the markers in:"
    if not result.ok:
        return "Each patch was carried, but together they are refused. No spec has changed."
    correct = "Correct the spec where the failed checks above say."
    if not (changed := sum(bool(patch.spec_texts) for patch in result.patches)):
        fits = "No edit has to move." if result.findings else "Every patch fits as it is."
        if contexts := sum(patch.context_changed for patch in result.patches):
            verb, new = "Would record" if dry_run else "Recorded", result.version or "the new tree"
            fits += f" {verb} {new} in the context.json of {count(contexts, 'patch', 'patches')}."
        return f"{fits} {correct}" if result.findings else fits
    if dry_run:
        return f"Would rewrite {count(changed, 'spec')}."
    review = "A merge can be clean and still wrong: review and probe it."
    return f"Rewrote {count(changed, 'spec')}. {correct if result.findings else review}"


def _next(result: RebaseResult, flags: Sequence[str]) -> list[str]:
    common = ["--target", result.target, *flags]
    if result.plan is None:
        return [command_line("rebase", *common, flag) for flag in ("--continue", "--abort")]
    if not result.ok or not result.to:
        return []
    pin = [] if result.is_pinned else [command_line("pin", f"{result.target}=={result.to}", *flags)]
    return [command_line("gate", *common, "--to", result.to), *pin]
