"""Working out every edit's state from the code, and the files and receipt that follow."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import astuple, replace

from patchkit.edits.result import Cause, Conflict, Place
from patchkit.edits.workspace import Attempt
from patchkit.errors import InputError
from patchkit.plan.model import EditResult, EditState, PatchResult, PatchState, PlannedFile, Problem
from patchkit.plan.receipt import DAMAGED_HINT, Receipt, RecordedEdit, RecordedFile, RecordedPatch
from patchkit.plan.selection import all_required
from patchkit.plan.stack import Stack, flaw_of, validate_patch
from patchkit.plan.unwind import Unwound
from patchkit.source import MemorySource, Source, is_python, sha256
from patchkit.spec.model import Edit, Patch, PatchSet, steps_of
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError, comments

_Writer = tuple[str, Edit, int]  # a patch, its edit, and how many changes that made in one file


def replan(
    patch_set: PatchSet,
    patches: Sequence[Patch],
    source: Source,
    version: str | None,
    old: Receipt | None,
    unwound: Unwound,
) -> tuple[dict[str, PatchResult], list[PlannedFile], list[Problem], Receipt | None]:
    known = {patch.name: patch for patch in (*patch_set.patches, *patches)}
    for patch in patch_set.patches:
        validate_patch(patch)
    for patch in patches:
        if flaw := next(filter(None, map(flaw_of, patch.edits)), None):
            raise InputError(
                f"the receipt's record of {patch.name} is damaged: {flaw}", DAMAGED_HINT
            )
    originals = MemorySource(unwound.original, source, version)
    stack, results, records = Stack(originals), {}, []
    was = {(p.name, e.edit): e for p in (old.patches if old else ()) for e in p.edits if e.undo}
    required = {patch.name: all_required(patch.name, known) for patch in patches}
    requiring = [patch for patch in patches if patch.requires]
    held: dict[str, set[Edit]] = {}
    for name, edit in unwound.in_tree:
        held.setdefault(name, set()).add(edit)
    for patch in patches:
        dependants = [other for other in requiring if patch.name in required[other.name]]
        attempts = stack.push(patch, required[patch.name], dependants, unwound.in_tree)
        is_stale = bool(held.get(patch.name, set()).difference(patch.edits))
        results[patch.name] = _result(patch, attempts, was, unwound, is_stale)
        edits = (
            RecordedEdit(e, a.form, a.undo) for e, a in zip(patch.edits, attempts, strict=True)
        )
        records.append(RecordedPatch(patch.name, patch.requires, tuple(edits)))

    files, entries, problems = [], {}, list[Problem]()
    looked_at = {step.file for patch in patches for edit in patch.edits for step in steps_of(edit)}
    for path in sorted(looked_at.union(unwound.current)):
        original, patched = originals.read(path), stack.workspace.file(path).data
        current = unwound.current.get(path, original)
        entry = RecordedFile(
            _hash(original), _hash(patched), original if original != patched else None
        )
        if old and path in unwound.drifted:
            writers = _writers(records, path)
            if writers and writers == _writers(old.patches, path) and _all_in(writers, unwound):
                # Someone formatted or edited a file that has every change. It stays theirs.
                patched, entry = current, old.files[path]
            problems += lost_comments(PlannedFile(path, original, current, patched), old)
        files.append(PlannedFile(path, original, current, patched))
        if path in looked_at:
            entries[path] = entry

    receipt = Receipt(
        target=patch_set.target.name, version=source.version, patches=tuple(records), files=entries
    )
    if old and unwound.drifted and _without_undo(old) == _without_undo(receipt):
        receipt = old if all(file.current == file.patched for file in files) else receipt
    is_needed = any(edit.undo for record in records for edit in record.edits)
    return results, files, problems, receipt if is_needed else None


def _hash(data: bytes | None) -> str | None:
    return None if data is None else sha256(data)


def _writers(patches: Sequence[RecordedPatch], path: str) -> list[_Writer]:
    return [
        (patch.name, record.edit, count)
        for patch in patches
        for record in patch.edits
        if (count := sum(step.file == path for step in record.undo))
    ]


def _all_in(writers: Sequence[_Writer], unwound: Unwound) -> bool:
    return all((name, edit) in unwound.in_tree for name, edit, _ in writers)


def _without_undo(receipt: Receipt) -> list[object]:
    return [
        (p.name, p.requires, [(e.edit, bool(e.undo)) for e in p.edits]) for p in receipt.patches
    ]


def _result(
    patch: Patch,
    attempts: Sequence[Attempt],
    was: dict[tuple[str, Edit], RecordedEdit],
    unwound: Unwound,
    is_stale: bool,
) -> PatchResult:
    edits = []
    for index, (edit, attempt) in enumerate(zip(patch.edits, attempts, strict=True)):
        conflict, record = attempt.conflict, was.get((patch.name, edit))
        in_tree = (patch.name, edit) in unwound.in_tree
        drifted = [s.file for s in record.undo if s.file in unwound.drifted] if record else []
        if drifted and not in_tree and not attempt.is_pending:
            # Calling it upstream's would record patched bytes as original.
            conflict = _edited(conflict, drifted[0])
        if conflict:
            state = EditState.CONFLICT
        elif attempt.is_pending:
            # The part of an edit that was upstream's may have gone since.
            is_whole = in_tree and record and len(record.undo) >= len(attempt.undo)
            state = EditState.APPLIED if is_whole else EditState.PENDING
        else:
            state = EditState.LEFT_OUT if attempt.is_left_out else EditState.PRESENT
        edits.append(EditResult(index=index, state=state, steps=attempt.steps, conflict=conflict))
    states = {edit.state for edit in edits}
    if is_stale:
        states.add(EditState.PENDING)
    ranked = (EditState.CONFLICT, EditState.PENDING, EditState.APPLIED)
    overall = PatchState(next((state for state in ranked if state in states), EditState.PRESENT))
    reason = "the spec has changed since it was applied" if is_stale else ""
    return PatchResult(patch=patch, state=overall, reason=reason, edits=tuple(edits))


def _edited(conflict: Conflict | None, path: str) -> Conflict:
    message = "the patched code has been changed since it was applied"
    hint = "Undo that change, or keep it with `patchkit capture`, or reinstall the package."
    if conflict is None:
        return Conflict(Cause.EDITED, message, hint, (Place(path),))
    return replace(
        conflict, cause=Cause.EDITED, message=f"{message}: {conflict.message}", hint=hint
    )


def lost_comments(file: PlannedFile, receipt: Receipt) -> Iterator[Problem]:
    """Undoing by syntax does not see a comment that someone wrote inside patched code."""
    if not is_python(file.path) or file.current == file.patched:
        return
    steps = [step for _, edit, _ in _writers(receipt.patches, file.path) for step in steps_of(edit)]
    values = [value for step in steps for value in astuple(step)]
    ours = "\n".join(v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values)
    versions = file.current, file.patched, file.original, receipt.files[file.path].original
    with suppress(UnreadableError):
        now, *others = (set(comments(Document.decode(data or b"").text)) for data in versions)
        for comment in sorted(now.difference(*others)):
            if comment not in ours:
                message = (
                    f"changing {file.path} would lose a comment that was added by hand: {comment}"
                )
                yield Problem(message, "Move the comment into the spec, or delete it.")
