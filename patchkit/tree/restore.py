"""What `revert` needs beyond the files' bytes. It is stored in the receipt."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from patchkit.errors import InputError
from patchkit.plan.receipt import Receipt, encode_receipt
from patchkit.source import sha256
from patchkit.tree.bytecode import SavedBytecode, save_bytecode
from patchkit.tree.files import Content
from patchkit.tree.folder import Tree, read_file
from patchkit.tree.record import Row

FileBytes = Mapping[str, bytes | None]

_Link = Annotated[str, Meta(pattern=r"^[^\0]+$")]


class Restore(Struct, frozen=True, omit_defaults=True):
    rows: tuple[Row, ...] = ()  # of RECORD, where they do not follow from the original files
    modes: dict[str, int] = {}  # of deleted files
    links: dict[str, _Link] = {}  # symbolic links that a file has replaced
    empty_folders: tuple[str, ...] = ()  # that existed before a new file went into them
    bytecode: dict[str, SavedBytecode] = {}  # of the original modules

    def bytecode_of(self, path: str, data: bytes | None) -> SavedBytecode | None:
        saved = self.bytecode.get(path)
        return saved if saved and data is not None and saved.source_sha256 == sha256(data) else None

    def content(self, tree: Tree, path: str, data: bytes) -> Content:
        """How to write `data`: as the link, or with the mode and time, that this path once had."""
        file, link = tree.on_disk(path), self.links.get(path)
        if link is not None and read_file(file.parent / link) != data:
            link = None
        mode = None if file.exists() or path not in self.modes else self.modes[path] & 0o7777
        saved = self.bytecode_of(path, data)
        return Content(data, mode, link, saved.source_time if saved else None)


class _Envelope(Struct):
    restore: Restore = Restore()


def read_restore(tree: Tree) -> Restore:
    try:
        return msgspec.json.decode(tree.receipt_bytes() or b"{}", type=_Envelope).restore
    except msgspec.DecodeError as error:
        message = f"{tree.on_disk(tree.receipt_path)} is damaged: {error}"
        raise InputError(message, "Reinstall the package.") from error


def encode_with(receipt: Receipt, restore: Restore) -> bytes:
    plain = encode_receipt(receipt)
    if restore == Restore():
        return plain
    document = {**msgspec.json.decode(plain), "restore": restore}
    return msgspec.json.format(msgspec.json.encode(document, order="deterministic")) + b"\n"


def to_restore(
    tree: Tree, originals: FileBytes, patched: FileBytes, earlier: Restore, rows: list[Row]
) -> Restore:
    """What writing `patched`, and the writes before it, leave to be restored."""
    modes = {path: mode for path, mode in earlier.modes.items() if path in patched}
    links = {path: link for path, link in earlier.links.items() if path in patched}
    empty_folders = set(earlier.empty_folders)
    for path, data in patched.items():
        file = tree.on_disk(path)
        # An absolute link leads into an installer's cache, which may be gone by then.
        if file.is_symlink() and not file.readlink().is_absolute():
            links[path] = str(file.readlink())
        if data is None and file.exists():
            modes[path] = stat.S_IMODE(file.stat().st_mode)
        if data is not None and (folder := _empty_parent(file)):
            empty_folders.add(tree.path_of(folder))
    bytecode = {
        path: saved
        for path, original in originals.items()
        if original is not None and (saved := _original_bytecode(tree, path, original, earlier))
    }
    return Restore(tuple(rows), modes, links, tuple(sorted(empty_folders)), bytecode)


def _original_bytecode(
    tree: Tree, path: str, original: bytes, earlier: Restore
) -> SavedBytecode | None:
    if tree.read(path) == original:
        return save_bytecode(tree.on_disk(path), original)
    return earlier.bytecode_of(path, original)


def _empty_parent(file: Path) -> Path | None:
    if file.exists():
        return None
    folder = next(parent for parent in file.parents if parent.is_dir())
    return folder if all(entry.name == "__pycache__" for entry in folder.iterdir()) else None
