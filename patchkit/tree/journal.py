"""Changing many files all or not at all, even if the process is killed half way.

1. The journal lists the files, under a name that means "undo".
2. Each new content is staged beside its file, and each old file gets a second name.
3. The staged files are renamed into place. A link is thereby replaced, never written through.
4. Renaming the journal to "done" commits the change.
5. The old files and the journal are removed.

`recover` reads the journal's name, and either undoes steps 3 to 1 or repeats step 5.

Several trees change as one. Each has a journal, and all go through steps 1 to 3. Renaming the first
journal commits them all: it is not removed until the others are renamed too.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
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


class _Journal(Struct, frozen=True, omit_defaults=True):
    dist_info: str | None  # changes when another release is installed over the tree
    entries: tuple[_FileChange, ...]
    new_folders: tuple[str, ...]  # parents first
    kept_folders: tuple[str, ...]
    target: str = ""
    run: str = ""  # the same in the journals of one change
    group: tuple[str, ...] = ()  # their receipts, from this journal's folder; the first decides


class Write(Struct, frozen=True):
    tree: Tree
    changes: Mapping[Path, Content | None]  # None deletes the file
    kept_folders: tuple[str, ...] = ()  # Other folders go when they are emptied.


def is_interrupted(tree: Tree) -> bool:
    """Whether an earlier write has not ended. Ask only while holding the tree's lock."""
    stages = (_DRAFT, _UNDO, _DONE)
    return any(scratch(file, stage).exists() for file in tree.receipt_files for stage in stages)


def commit(writes: Sequence[Write]) -> None:
    """Make every write, or none."""
    receipts = [write.tree.on_disk(write.tree.receipt_path) for write in writes]
    run = os.urandom(8).hex()
    journals = [_describe(write, run, receipts) for write in writes]
    parts = list(zip(writes, receipts, journals, strict=True))
    changes = {file: content for write in writes for file, content in write.changes.items()}
    current, committed = writes[0].tree.location, False
    try:
        for write, receipt, journal in parts:
            current = write.tree.location
            _open(receipt, journal)
        for current in sorted({w.tree.on_disk(f) for w, _, j in parts for f in j.new_folders}):
            files.make_folder(current)
        for current, content in changes.items():
            _prepare(current, content)
        for current, content in changes.items():
            _swap(current, content)
        for current in {file.parent for file in changes}:
            files.sync_folder(current)
        scratch(receipts[0], _UNDO).replace(scratch(receipts[0], _DONE))
        committed = True
        for write, receipt, journal in parts:
            _finish(write.tree, receipt, journal)
    except BaseException as error:
        committed = committed or scratch(receipts[0], _DONE).exists()
        for write in reversed(writes):
            with suppress(OSError):  # or else the next run does it
                recover(write.tree)
        if committed:
            return  # the change stands, so not even Ctrl-C may make this run look like a failure
        if isinstance(error, OSError):
            raise _failure(writes, error, current) from error
        raise


def recover(tree: Tree) -> bool:
    """End an interrupted write, if there is one. This may itself be interrupted and repeated."""
    if not is_interrupted(tree):
        return False
    for receipt in tree.receipt_files:
        files.remove(scratch(receipt, _DRAFT))
        journal = _read(tree, scratch(receipt, _UNDO))
        if journal and _is_of_run(next(_group(receipt, journal, _DONE), None), journal):
            _mark_done(scratch(receipt, _UNDO))
        if journal and scratch(receipt, _UNDO).exists():  # The first tree's run may have marked it.
            _undo(tree, receipt, journal)
        if journal := _read(tree, scratch(receipt, _DONE)):
            _finish(tree, receipt, journal)
    tree.forget()
    return True


def _describe(write: Write, run: str, receipts: Sequence[Path]) -> _Journal:
    tree, entries = write.tree, []
    new_folders: set[str] = set()
    for file, content in write.changes.items():
        _require_inside(tree, file)
        digest = None if content is None else sha256(content.data)
        entries.append(_FileChange(tree.path_of(file), os.path.lexists(file), digest))
        new_folders.update(tree.path_of(p) for p in file.parents if not p.exists())
    group = [
        os.path.relpath(file.parent.resolve() / file.name, tree.home.resolve()) for file in receipts
    ]
    return _Journal(
        _installs(tree),
        tuple(entries),
        tuple(sorted(new_folders)),
        write.kept_folders,
        tree.target.name,
        run,
        tuple(group) if len(group) > 1 else (),
    )


def _group(receipt: Path, journal: _Journal, stage: str) -> Iterator[Path]:
    """What the journals of this change are named at that stage."""
    return (scratch(receipt.parent / path, stage) for path in journal.group)


def _is_of_run(file: Path | None, journal: _Journal) -> bool:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        data = file and read_file(file)
        return msgspec.json.decode(data or b"", type=_Journal).run == journal.run
    return False


def _mark_done(file: Path) -> None:
    with suppress(FileNotFoundError):  # A run on another tree of the change was quicker.
        file.replace(file.with_suffix(f".{_DONE}"))


def _require_inside(tree: Tree, file: Path) -> None:
    if not (real := file.parent.resolve()).is_relative_to(tree.top_for(file).resolve()):
        raise SurroundingsError(
            f"{file.parent} is a link to {real}, outside the tree; nothing was written",
            "Others may share that folder. Put a copy in the link's place, "
            "or name the real package with --tree.",
        )


def _open(receipt: Path, journal: _Journal) -> None:
    draft = scratch(receipt, _DRAFT)
    files.stage(draft, Content(msgspec.json.encode(journal)), draft)
    draft.replace(scratch(receipt, _UNDO))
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


def _undo(tree: Tree, receipt: Path, journal: _Journal) -> None:
    # Someone may have reinstalled or edited the tree since: only our own bytes are taken back.
    same_release = _is_same_release(tree, journal)
    for entry in reversed(journal.entries):
        file = tree.on_disk(entry.path)
        staged, backup = scratch(file, "new"), scratch(file, "old")
        if same_release and not os.path.lexists(staged) and _holds(file, entry.new_sha256):
            if os.path.lexists(backup):
                backup.replace(file)
            elif not entry.existed:
                files.remove(file)
        # The backup goes first: while the staged file exists, a partial backup is never trusted.
        files.remove(backup)
        files.remove(staged)
    for folder in map(tree.on_disk, reversed(journal.new_folders)):
        files.remove_empty_folders(folder, folder.parent)
    scratch(receipt, _UNDO).unlink()


def _finish(tree: Tree, receipt: Path, journal: _Journal) -> None:
    for file in _group(receipt, journal, _UNDO):
        if _is_of_run(file, journal):
            _mark_done(file)
            files.sync_folder(file.parent)
    kept = {tree.on_disk(folder) for folder in journal.kept_folders if is_safe_path(folder)}
    for entry in journal.entries:
        files.remove(scratch(tree.on_disk(entry.path), "old"))
    for entry in journal.entries:
        if entry.new_sha256 is None:
            file = tree.on_disk(entry.path)
            files.remove_empty_folders(file.parent, tree.top_for(file), kept)
    scratch(receipt, _DONE).unlink()


def _read(tree: Tree, file: Path) -> _Journal | None:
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
        _require_inside(tree, tree.on_disk(path))
    return journal


def _holds(file: Path, digest: str | None) -> bool:
    if not file.is_file():
        return digest is None
    return sha256(file.read_bytes()) == digest


def _failure(writes: Sequence[Write], error: OSError, file: Path) -> SurroundingsError:
    failure = from_os_error(error, f"cannot write {file}")
    is_left = any(is_interrupted(write.tree) for write in writes)
    state = "the next run will restore the tree" if is_left else "nothing was changed"
    return SurroundingsError(f"{failure.message}; {state}", failure.hint)


def _installs(tree: Tree) -> str | None:
    return "/".join(path.name for path in tree.installs) or None


def _is_same_release(tree: Tree, journal: _Journal) -> bool:
    if journal.target in ("", tree.target.name):
        return journal.dist_info == _installs(tree)
    # It is the journal of another distribution in the same folder.
    return all((tree.root / name).exists() for name in (journal.dist_info or "").split("/"))
