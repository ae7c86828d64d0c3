"""Changing many files all or not at all, even if the process is killed half way.

1. The journal lists the files, under a name that means "undo".
2. Each new content is staged beside its file, and each old file gets a second name.
3. The staged files are renamed into place. A link is thereby replaced, never written through.
4. Renaming the journal to "done" commits the change.
5. The old files and the journal are removed.

`recover` reads the journal's name, and either undoes steps 3 to 1 or repeats step 5.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from patchkit.errors import InputError, SurroundingsError, from_os_error
from patchkit.source import is_safe_path, sha256
from patchkit.tree import files
from patchkit.tree.files import Content, scratch
from patchkit.tree.folder import Tree, read_file

_DRAFT, _UNDO, _DONE = "draft", "undo", "done"


class _FileChange(Struct, frozen=True):
    path: str  # from the tree's root
    existed: bool
    new_sha256: str | None


class _Journal(Struct, frozen=True):
    dist_info: str | None  # changes when another release is installed over the tree
    entries: tuple[_FileChange, ...]
    new_folders: tuple[str, ...]  # parents first
    kept_folders: tuple[str, ...]


def is_interrupted(tree: Tree) -> bool:
    """Whether an earlier write has not ended. Ask only while holding the tree's lock."""
    return any(_file(tree, stage).exists() for stage in (_DRAFT, _UNDO, _DONE))


def commit(
    tree: Tree, changes: Mapping[Path, Content | None], kept_folders: Collection[str] = ()
) -> None:
    """Write these files, or delete them where None. Emptied folders go, but for those kept."""
    journal = _describe(tree, changes, kept_folders)
    current, committed = tree.location, False
    try:
        _open(tree, journal)
        for folder in journal.new_folders:
            files.make_folder(current := tree.root / folder)
        for current, content in changes.items():
            _prepare(current, content)
        for current, content in changes.items():
            _swap(current, content)
        for current in {file.parent for file in changes}:
            files.sync_folder(current)
        _file(tree, _UNDO).replace(_file(tree, _DONE))
        committed = True
        _finish(tree, journal)
    except BaseException as error:
        committed = committed or _file(tree, _DONE).exists()
        with suppress(OSError):  # or else the next run does it
            recover(tree)
        if committed:
            return  # the change stands, so not even Ctrl-C may make this run look like a failure
        if isinstance(error, OSError):
            raise _failure(tree, error, current) from error
        raise


def recover(tree: Tree) -> bool:
    """End an interrupted write, if there is one. This may itself be interrupted and repeated."""
    if not is_interrupted(tree):
        return False
    files.remove(_file(tree, _DRAFT))
    if journal := _read(tree, _UNDO):
        _undo(tree, journal)
    if journal := _read(tree, _DONE):
        _finish(tree, journal)
    return True


def _describe(
    tree: Tree, changes: Mapping[Path, Content | None], kept_folders: Collection[str]
) -> _Journal:
    entries = []
    new_folders: set[str] = set()
    for file, content in changes.items():
        _require_inside(tree, file)
        path = file.relative_to(tree.root)
        digest = None if content is None else sha256(content.data)
        entries.append(_FileChange(path.as_posix(), os.path.lexists(file), digest))
        new_folders.update(str(p) for p in path.parents if not (tree.root / p).exists())
    return _Journal(
        _dist_info(tree), tuple(entries), tuple(sorted(new_folders)), tuple(kept_folders)
    )


def _require_inside(tree: Tree, file: Path) -> None:
    if not (real := file.parent.resolve()).is_relative_to(tree.root.resolve()):
        raise SurroundingsError(
            f"{file.parent} is a link to {real}, outside the tree; nothing was written",
            "Others may share that folder. Put a copy in the link's place, "
            "or name the real package with --tree.",
        )


def _open(tree: Tree, journal: _Journal) -> None:
    draft = _file(tree, _DRAFT)
    files.stage(draft, Content(msgspec.json.encode(journal)), draft)
    draft.replace(_file(tree, _UNDO))
    files.sync_folder(draft.parent)


def _prepare(file: Path, content: Content | None) -> None:
    if content is not None:
        files.stage(scratch(file, "new"), content, file)
        if os.path.lexists(file):
            files.back_up(file, scratch(file, "old"))


def _swap(file: Path, content: Content | None) -> None:
    if content is None:
        file.replace(scratch(file, "old"))
    else:
        scratch(file, "new").replace(file)


def _undo(tree: Tree, journal: _Journal) -> None:
    # Someone may have reinstalled or edited the tree since: only our own bytes are taken back.
    same_release = journal.dist_info == _dist_info(tree)
    for entry in reversed(journal.entries):
        file = tree.root / entry.path
        staged, backup = scratch(file, "new"), scratch(file, "old")
        if same_release and not os.path.lexists(staged) and _holds(file, entry.new_sha256):
            if os.path.lexists(backup):
                backup.replace(file)
            elif not entry.existed:
                files.remove(file)
        # The backup goes first: while the staged file exists, a partial backup is never trusted.
        files.remove(backup)
        files.remove(staged)
    for folder in map(tree.root.joinpath, reversed(journal.new_folders)):
        files.remove_empty_folders(folder, folder.parent)
    _file(tree, _UNDO).unlink()


def _finish(tree: Tree, journal: _Journal) -> None:
    kept = {tree.root / folder for folder in journal.kept_folders}
    for entry in journal.entries:
        files.remove(scratch(tree.root / entry.path, "old"))
    for entry in journal.entries:
        if entry.new_sha256 is None:
            files.remove_empty_folders((tree.root / entry.path).parent, tree.root, kept)
    _file(tree, _DONE).unlink()


def _read(tree: Tree, stage: str) -> _Journal | None:
    file = _file(tree, stage)
    if (data := read_file(file)) is None:
        return None
    hint = "Delete it, and reinstall the package."
    try:
        journal = msgspec.json.decode(data, type=_Journal)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"the journal {file} is damaged: {error}", hint) from error
    for path in (*(entry.path for entry in journal.entries), *journal.new_folders):
        if not is_safe_path(path):
            raise InputError(f"the journal {file} names {path!r}, outside the tree", hint)
        _require_inside(tree, tree.root / path)
    return journal


def _holds(file: Path, digest: str | None) -> bool:
    if not file.is_file():
        return digest is None
    return sha256(file.read_bytes()) == digest


def _failure(tree: Tree, error: OSError, file: Path) -> SurroundingsError:
    failure = from_os_error(error, f"cannot write {file}")
    state = "the next run will restore the tree" if is_interrupted(tree) else "nothing was changed"
    return SurroundingsError(f"{failure.message}; {state}", failure.hint)


def _file(tree: Tree, stage: str) -> Path:
    return scratch(tree.on_disk(tree.receipt_path), stage)


def _dist_info(tree: Tree) -> str | None:
    return tree.dist_info.name if tree.dist_info else None
