"""Getting back the files that a tree had before its recorded patches."""

from msgspec import Struct
from msgspec.structs import replace

from patchkit.plan.receipt import Receipt, RecordedEdit
from patchkit.source import MemorySource, Source, sha256
from patchkit.spec.model import Add, Edit, WholeFile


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
            undone = {path for path in files & drifted if _undo(edit, path, original)}
            if files and files <= patched | undone:
                in_tree.add((patch.name, edit.edit))
    untouched = len(patched) == len(receipt.files)
    return Unwound(current, original, frozenset(drifted), frozenset(in_tree), untouched)


def rewritten(receipt: Receipt, unwound: Unwound) -> dict[str, list[str]]:
    """By file, the patches whose code is neither as it was written nor back as it was before."""
    if not unwound.drifted:
        return {}
    from patchkit.edits.workspace import Workspace
    from patchkit.plan.stack import flaw_of

    workspace, found = Workspace(MemorySource(unwound.original)), dict[str, list[str]]()
    for name, record in ((p.name, e) for p in receipt.patches for e in p.edits if e.undo):
        attempt = None if flaw_of(record.edit) else workspace.attempt(record.edit)
        if attempt and attempt.is_pending:
            workspace.keep(attempt)
        elif (name, record.edit) not in unwound.in_tree:
            for path in unwound.drifted.intersection(step.file for step in record.undo):
                found.setdefault(path, []).append(name)
    return found


def _undo(record: RecordedEdit, path: str, files: dict[str, bytes | None]) -> bool:
    """Take out of the file what it still has of the edit, and say whether that was all of it."""
    from patchkit.edits.whole_file import is_present
    from patchkit.edits.workspace import Workspace
    from patchkit.plan.stack import flaw_of

    workspace = Workspace(MemorySource(files))
    steps = [step for step in record.undo if step.file == path]
    if isinstance(last := steps[-1], WholeFile):  # A formatter changes the hash, not the code.
        written = (s for s in record.steps if isinstance(s, WholeFile) and s.file == path)
        if is_there := any(is_present(step, workspace.file(path)) for step in written):
            files[path] = last.content
        return is_there
    is_whole = True
    for step in steps:
        if flaw_of(step):
            return False
        if (attempt := workspace.attempt(step)).conflict and isinstance(step, Add):
            attempt = workspace.attempt(replace(step, below=None))  # Its neighbour may be gone.
        if attempt.conflict:
            return False
        workspace.keep(attempt)
        is_whole &= attempt.is_pending
    files[path] = workspace.file(path).data
    return is_whole
