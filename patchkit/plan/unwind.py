"""Getting back the files that a tree had before its recorded patches."""

from msgspec import Struct

from patchkit.plan.receipt import Receipt, RecordedEdit
from patchkit.source import MemorySource, Source, sha256
from patchkit.spec.model import Edit, Either, WholeFile, steps_of


class Unwound(Struct, frozen=True):
    current: dict[str, bytes | None]  # every recorded file
    original: dict[str, bytes | None]
    drifted: frozenset[str]  # files that are neither as patchkit found them nor as it left them
    in_tree: frozenset[tuple[str, Edit]]  # the recorded edits that are still there, by patch
    untouched: bool  # whether every recorded file is as patchkit left it

    def holds(self, patch: str) -> bool:
        return any(name == patch for name, _ in self.in_tree)


def live_receipt(receipt: Receipt | None, source: Source) -> Receipt | None:
    """A receipt is void once the target's version differs."""
    return receipt if receipt and receipt.version == source.version else None


def unwind(receipt: Receipt | None, source: Source) -> Unwound:
    if receipt is None:
        return Unwound({}, {}, frozenset(), frozenset(), False)
    current = {path: source.read(path) for path in receipt.files}
    original, patched, drifted = dict(current), set(), set()
    for path, record in receipt.files.items():
        found = None if (data := current[path]) is None else sha256(data)
        if found == record.patched_sha256:
            patched.add(path)
            if record.original_sha256 != found:
                original[path] = record.original
        elif found != record.original_sha256:
            drifted.add(path)
    in_tree = set()
    for patch in reversed(receipt.patches):
        for edit in reversed(patch.edits):
            files = {step.file for step in edit.undo}
            undone = _undo(edit, files & drifted, original) if files & drifted else set()
            if files and files <= patched | undone:
                in_tree.add((patch.name, edit.edit))
    untouched = len(patched) == len(receipt.files)
    return Unwound(current, original, frozenset(drifted), frozenset(in_tree), untouched)


def _undo(record: RecordedEdit, paths: set[str], files: dict[str, bytes | None]) -> set[str]:
    """Take the edit out of those of these files that still have it, and name them."""
    from patchkit.edits.whole_file import is_present
    from patchkit.edits.workspace import Workspace

    workspace, undone = Workspace(MemorySource(files)), set()
    written = {s.file: s for s in steps_of(record.edit) if isinstance(s, WholeFile)}
    for path in paths:
        steps = tuple(step for step in record.undo if step.file == path)
        if isinstance(last := steps[-1], WholeFile):  # A formatter changes the hash, not the code.
            if path in written and is_present(written[path], workspace.file(path)):
                files[path] = last.content
                undone.add(path)
        elif (attempt := workspace.attempt(Either((steps,)))).is_pending:
            files[path] = attempt.files[path].data
            undone.add(path)
    return undone
