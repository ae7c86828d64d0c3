"""The work tree of an upgrade: the whole new release, in `ROOT/_upgrade/TARGET`.

Its state lies beside it. The two change in one commit of the journal, so whatever differs from
what the state gives is a person's doing.
"""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from operator import attrgetter
from pathlib import Path
from subprocess import CalledProcessError

import msgspec
from msgspec import Struct

from patchkit.capturing.revise import Files
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.progress import Progress
from patchkit.rebasing.layers import Layer, stacked
from patchkit.rebasing.markers import Dispute, with_bases, with_sides
from patchkit.rebasing.renames import Rename
from patchkit.rebasing.repository import Repository
from patchkit.rebasing.resolving import marked_files
from patchkit.rebasing.work import Job
from patchkit.spec.journal import Changes, commit, recover
from patchkit.spec.layout import UPGRADE_TREE
from patchkit.tree.folder import read_file
from patchkit.tree.layout import is_target_file
from patchkit.wheels.folder import Folder, digests
from patchkit.wheels.wheel import Wheel

# What editors, merge tools and test runs leave behind.
_LITTER = (
    *(".*", "*/.*", "*~", "*/#*#", "*.orig", "*.rej", "*.bak", "*.pyc"),
    *(f"*_{side}_[0-9]*" for side in ("BACKUP", "BASE", "LOCAL", "REMOTE")),
)


class UpgradeState(Struct, frozen=True, kw_only=True):
    """All that `--continue` goes on from."""

    job: Job
    keep_pin: bool = False
    wheel_sha256: str = ""
    layers: tuple[Layer, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    parked: dict[str, str] = {}  # the reason for each patch
    in_trouble: frozenset[str] = frozenset()  # the patches with a conflict or a failure
    renames: tuple[Rename, ...] = ()  # those that are in the layers
    has_work: bool = False  # a person's, which starting afresh would lose
    importing: str = ""  # the job of `import --merge`, if the work tree is that command's


class ReleaseTree:
    def __init__(self, root: Path, target: str) -> None:
        self.root, self.folder = root, root / UPGRADE_TREE / target
        self._note = root / UPGRADE_TREE / f".{target}.json"
        self._stamps = root / UPGRADE_TREE / f".{target}.stamps"
        self.repository = Repository(self.folder)

    @property
    def is_under_way(self) -> bool:
        recover(self.root)
        return self._note.is_file()

    def state(self) -> UpgradeState:
        try:
            raw = json.loads(self._note.read_bytes())
            return msgspec.convert(raw, UpgradeState, dec_hook=lambda kind, text: kind(text))
        except (msgspec.ValidationError, ValueError) as error:
            hint = f"Copy what you want to keep out of {self.folder}, then use --abort."
            raise InputError(f"{self._note} is damaged: {error}", hint) from error

    def changed_files(self, wheel: Wheel, state: UpgradeState) -> Files:
        """What a person has changed, added or removed since the state was saved."""
        if not self.folder.exists():
            return {}
        folder, expected = Folder(self.folder, self._stamps), digests(wheel, _files(wheel, state))
        added = folder.files_under(".") - expected.keys()
        paths = [path for path in added if not any(fnmatchcase(path, p) for p in _LITTER)]
        paths += (path for path, digest in expected.items() if folder.digest(path) != digest)
        changed = {path: read_file(self.folder / path) for path in sorted(paths)}
        tops = {path.partition("/")[0] for path in expected}
        for path, data in changed.items():
            is_binary = b"\0" in (data or wheel.read(path) or b"")
            is_foreign = path.partition("/")[0] not in tops and not wheel.is_checkout
            if is_binary or is_foreign or not is_target_file(path):
                raise RefusalError(
                    f"{self.folder / path} has changed, and no patch can hold that",
                    "A patch holds only text files of the package. Undo the change.",
                )
        return changed

    def save(
        self, wheel: Wheel, old: UpgradeState, new: UpgradeState, changed: Files, progress: Progress
    ) -> list[str]:
        """Turn the tree of the `old` state, as `changed`, into the new. Returns warnings."""
        warnings, was = list[str](), _files(wheel, old)
        folder = self.folder
        if not (self.is_under_way and folder.exists()):
            self._unpack(wheel, progress)
            was, folder = {}, self._partial
        files = _files(wheel, new)
        changes: dict[Path, bytes | None] = {}
        for path in {*was, *files, *changed}:
            data = files[path] if path in files else wheel.read(path)
            if data != read_file(folder / path):
                changes[self.folder / path] = data
        encoded = json.dumps(msgspec.to_builtins(new, enc_hook=str), default=list).encode()
        if self.folder.exists():
            commit(self.root, {**changes, self._note: encoded})
        else:  # The tree appears only once it is whole, or its gaps would pass for deletions.
            for file, data in changes.items():
                _put(self._partial / file.relative_to(self.folder), data)
            commit(self.root, {self._note: encoded})
            self._partial.rename(self.folder)
        try:
            self._show_in_git(stacked(wheel, new.layers)[-1], new.disputes)
        except CalledProcessError as error:
            reason = error.stderr.decode(errors="replace").strip()
            warnings.append(f"git does not know of the conflicts, so go by the markers: {reason}")
        return warnings

    def ending(self) -> Changes:
        """What to commit with the specs, so that the upgrade is over just when they are written."""
        return {self._note: None} if self._note.exists() else {}

    def remove(self) -> None:
        commit(self.root, self.ending())
        self._clear()
        with suppress(OSError):
            if [entry.name for entry in self.folder.parent.iterdir()] in ([], [".gitignore"]):
                shutil.rmtree(self.folder.parent)

    @property
    def _partial(self) -> Path:
        return self.folder.with_name(f".{self.folder.name}.partial")

    def _clear(self) -> None:
        for folder in (self.folder, self._partial):
            if folder.exists():
                shutil.rmtree(folder)
        self._stamps.unlink(missing_ok=True)

    def _unpack(self, wheel: Wheel, progress: Progress) -> None:
        self._clear()
        self._partial.mkdir(parents=True)
        (self.folder.parent / ".gitignore").write_text("*\n")
        Folder(self._partial, self._stamps).unpack(wheel, {}, progress)
        with suppress(CalledProcessError):  # which the next step meets again, and reports
            Repository(self._partial).start(wheel.names, f"{wheel.name} {wheel.version}")

    def _show_in_git(self, merged: Workspace, disputes: Sequence[Dispute]) -> None:
        if not self.repository.exists:
            return
        stages = {}
        for path in {dispute.path for dispute in disputes}:
            may_vanish = any(d.may_vanish for d in disputes if d.path == path)
            file = merged.file(path)
            sides = [with_bases(file, disputes)]
            sides += (with_sides(file, disputes, attrgetter(side)) for side in ("ours", "theirs"))
            stages[path] = [None if may_vanish and not data.strip() else data for data in sides]
        self.repository.show(marked_files(merged, (), ""), stages)


def _files(wheel: Wheel, state: UpgradeState) -> Files:
    return marked_files(stacked(wheel, state.layers)[-1], state.disputes, wheel.version or "")


def _put(file: Path, data: bytes | None) -> None:
    if data is None:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
