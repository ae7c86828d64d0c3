"""Which edits of a patch a tree has been given, so that `capture` never undoes a newer spec.

The receipt has those that were applied. A note in the cache has those that were captured from the
tree since. Without that note there are only more refusals.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from patchkit.capturing.revise import files_of
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError, SurroundingsError
from patchkit.plan.unwind import live_receipt
from patchkit.source import Source, sha256
from patchkit.spec.model import Edit, Patch, Target
from patchkit.tree.folder import Tree
from patchkit.wheels.cache import cache_root, read_note, write_note


class _Captured(Struct, frozen=True):
    receipt: str  # its hash at the time; any other receipt is newer than the note
    edits: dict[str, tuple[Edit, ...]] = {}


def forget_captures(root: Path, target: Target) -> None:
    """For a tree whose files are all written anew."""
    _note_for(root, target).unlink(missing_ok=True)


def _note_for(root: Path, target: Target) -> Path:
    return cache_root() / "captured" / target.name / sha256(bytes(root.resolve()))


class SeenEdits:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._workspace = tree, Workspace(tree)
        self._note = _note_for(tree.root, tree.target)
        self._captured = _Captured(sha256(tree.receipt_bytes() or b""))
        with suppress(msgspec.DecodeError, SurroundingsError):
            saved = msgspec.json.decode(read_note(self._note) or b"", type=_Captured)
            self._captured = saved if saved.receipt == self._captured.receipt else self._captured

    def of(self, name: str) -> Sequence[Edit] | None:
        """None if nothing is on record for the patch."""
        receipt = live_receipt(self._tree.read_receipt(), self._tree)
        applied = {p.name: p.as_patch().edits for p in (receipt.patches if receipt else ())}
        return (applied | self._captured.edits).get(name)

    def refuse_newer_spec(self, patch: Patch, expected: Source, changed: Collection[str]) -> None:
        """`expected` is what the specs give, and the tree differs from it in `changed`."""
        seen, specified = self.of(patch.name) or (), Workspace(expected)
        gained = [e for e in patch.edits if e not in seen and not self._has(e)]
        lost = [
            edit
            for edit in seen
            if edit not in patch.edits
            and specified.attempt(edit).is_pending
            and not self._workspace.attempt(edit).is_pending
        ]
        if paths := files_of([*gained, *lost]).intersection(changed):
            raise RefusalError(
                f"the spec of {patch.name} has a change to {min(paths)} that the tree was never "
                "given, which would be lost",
                "Run `patchkit apply` on the tree first, which keeps your edits. Or take that "
                f"change out of {patch.folder}.",
            )

    def record(self, patch: Patch, captured: Collection[str]) -> None:
        """The tree has the patch as it is now, in the files that were `captured`."""
        older = (e for e in self.of(patch.name) or () if files_of([e]).isdisjoint(captured))
        newer = (e for e in patch.edits if files_of([e]).intersection(captured) or self._has(e))
        edits = {**self._captured.edits, patch.name: tuple(dict.fromkeys((*older, *newer)))}
        with suppress(SurroundingsError):
            write_note(self._note, msgspec.json.encode(_Captured(self._captured.receipt, edits)))

    def _has(self, edit: Edit) -> bool:
        attempt = self._workspace.attempt(edit)
        return not (attempt.conflict or attempt.is_pending)
