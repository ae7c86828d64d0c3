"""Writing a plan into a tree: its files, their bytecode, RECORD and the receipt, as one change."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from patchkit.errors import InputError, RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.receipt import Receipt
from patchkit.plan.unwind import live_receipt
from patchkit.source import ABOVE
from patchkit.tree import journal
from patchkit.tree.bytecode import bytecode_changes, drop_prefixed_bytecode
from patchkit.tree.files import Content
from patchkit.tree.folder import Tree, read_file
from patchkit.tree.layout import is_target_file
from patchkit.tree.record import record_file, record_with, recorded_paths, rows_lost, with_rows
from patchkit.tree.restore import FileBytes, Restore, encode_with, read_restore, to_restore


def write_plans(plans: Sequence[tuple[Tree, Plan]]) -> None:
    """Bring each tree to the state of its `ok` plan. The caller holds their exclusive locks."""
    writes = [_write_for(tree, plan) for tree, plan in plans]
    writers: dict[Path, str] = {}
    for write in writes:
        for file in write.changes:
            name = write.tree.target.name
            if (other := writers.setdefault(file, name)) != name:
                hint = "Move those patches to the one target that the file belongs to."
                raise InputError(f"{other} and {name} would both change {file}", hint)
    journal.commit(writes)


def _write_for(tree: Tree, plan: Plan) -> journal.Write:
    files = plan.patched_files
    if reserved := [path for path in files if not is_target_file(path)]:
        raise InputError(f"a patch cannot change {reserved[0]}: it is metadata or bytecode")
    above = [path for path in files if path.startswith(ABOVE)]
    if above and not tree.subdirectory and not tree.dist_info:  # `vendor` lays it out as a folder.
        raise RefusalError(
            f"{above[0]} lies above the package's folder, and this checkout has nothing there",
            "Give --tree a checkout of the whole repository.",
        )
    recorded = live_receipt(tree.read_receipt(), tree)
    earlier = read_restore(tree) if recorded else Restore()
    originals = _originals(plan.receipt)
    patched = {path: files[path] if path in files else tree.read(path) for path in originals}

    record_path = record_file(tree.dist_info) if tree.dist_info else None
    record = read_file(record_path) if record_path else None
    base = _unpatched_record(tree, record or b"", recorded, earlier)
    lost = rows_lost(base, record_with(base, patched), originals)
    restore = to_restore(tree, originals, patched, earlier, lost)
    receipt = encode_with(plan.receipt, restore) if plan.receipt else None

    saved = {path: kept for path in files if (kept := earlier.bytecode_of(path, files[path]))}
    changes = _contents(bytecode_changes(tree, files, saved))
    for path, data in files.items():
        changes[tree.on_disk(path)] = None if data is None else earlier.content(tree, path, data)
    if record_path and record is not None:
        changes[record_path] = Content(record_with(base, {**patched, tree.receipt_path: receipt}))
    changes |= _contents({tree.on_disk(tree.receipt_path): receipt})
    drop_prefixed_bytecode(tree, files)
    needed = {file: content for file, content in changes.items() if _differs(file, content)}
    return journal.Write(tree, needed, restore.empty_folders)


def _originals(receipt: Receipt | None) -> FileBytes:
    """The files that the receipt's patches change, as they were before."""
    files = receipt.files.items() if receipt else ()
    return {path: f.original for path, f in files if f.original_sha256 != f.patched_sha256}


def _unpatched_record(
    tree: Tree, record: bytes, recorded: Receipt | None, earlier: Restore
) -> bytes:
    """RECORD as the installer wrote it. One that does not list the receipt is a reinstall's."""
    if tree.receipt_path not in recorded_paths(record):
        return record
    undone = record_with(record, {**_originals(recorded), tree.receipt_path: None})
    return with_rows(undone, earlier.rows)


def _contents(files: Mapping[Path, bytes | None]) -> dict[Path, Content | None]:
    return {file: None if data is None else Content(data) for file, data in files.items()}


def _differs(file: Path, content: Content | None) -> bool:
    if content is None or not file.is_file():
        return content is not None or file.is_symlink() or file.is_file()
    return file.stat().st_size != len(content.data) or file.read_bytes() != content.data
