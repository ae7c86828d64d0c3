"""A wheel with a plan's changes in it."""

import re
import stat
import zipfile
import zlib
from collections.abc import Iterable
from typing import BinaryIO

from patchkit.plan.model import Plan
from patchkit.plan.receipt import encode_receipt
from patchkit.progress import Progress
from patchkit.source import sha256
from patchkit.spec.model import Target
from patchkit.tree.layout import package_path, receipt_path
from patchkit.tree.metadata import EXPORT_LABEL
from patchkit.tree.record import RecordEntry, new_record, record_with
from patchkit.wheels.archive import UTF8_FLAG
from patchkit.wheels.folder import Overlay
from patchkit.wheels.wheel import Wheel

ZIP_EPOCH = (1980, 1, 1, 0, 0, 0)


def patched_overlay(wheel: Wheel, plan: Plan, target: Target) -> Overlay:
    """What `apply` would write into the unpacked wheel: the changes, the receipt and RECORD."""
    files = plan.patched_files
    if plan.receipt:
        single_module = f"{package_path(target)}.py" in wheel.names
        files[receipt_path(target, single_module=single_module)] = encode_receipt(plan.receipt)
    by_name = {wheel.names.get(path, path): data for path, data in files.items()}
    return {**files, wheel.record.path: record_with(wheel.record.data, by_name)}


def labelled_version(wheel: Wheel, plan: Plan) -> str:
    """The version plus a hash of the changes, or installers would keep the wheel that they have."""
    changes = [(file.path, file.patched and sha256(file.patched)) for file in plan.changes]
    label = f"{EXPORT_LABEL}.h{sha256(ascii(sorted(changes)).encode())[:8]}"
    return wheel.version + ("." if "+" in wheel.version else "+") + label


def with_version(name: str, version: str) -> str:
    """The name of a wheel file, or of a member of its metadata folders, for another version."""
    if name.endswith(".whl") and "/" not in name:
        project, _, tags = name.split("-", 2)
        return f"{project}-{version}-{tags}"
    return re.sub(r"^([^/]+)-[^/-]+(\.dist-info/|\.data/)", rf"\1-{version}\2", name)


def write_wheel(
    wheel: Wheel, overlay: Overlay, version: str, out: BinaryIO, progress: Progress
) -> None:
    """Pack the patched wheel. Untouched members are copied still compressed and new ones stored, so
    the result is quick to make and does not depend on the clock, the system or zlib's version."""
    archive, record = wheel.archive, wheel.record
    metadata = f"{record.dist_info}/METADATA"
    changed = {wheel.names.get(path, path): data for path, data in overlay.items()}
    changed[record.path] = None
    changed[metadata] = re.sub(
        rb"(?im)^(Version:[ \t]*)\S+",
        rb"\g<1>" + version.encode(),
        wheel.read(metadata) or b"",
        count=1,
    )
    names = sorted(
        (name for name in {*record.members, *changed} if changed.get(name, b"") is not None),
        key=lambda name: (name.startswith(f"{record.dist_info}/"), name),
    )
    members = {}
    with zipfile.ZipFile(out, "w") as packed, progress("Packing the wheel", len(names)) as advance:
        for name in names:
            entry = zip_entry(with_version(name, version), archive.is_executable(name))
            if (data := changed.get(name)) is None:
                old, digest = archive.entries[name], record.members[name].sha256
                entry.compress_type, entry.compress_size = old.compress_type, old.compress_size
                entry.CRC, entry.file_size = old.CRC, old.file_size
                _append(packed, out, entry, archive.packed_chunks(name))
            else:
                digest = sha256(data)
                _store(packed, out, entry, data)
            members[entry.filename] = RecordEntry(digest, entry.file_size)
            advance(1)
        entry = zip_entry(with_version(record.path, version), executable=False)
        _store(packed, out, entry, new_record(entry.filename, members))


def zip_entry(name: str, executable: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, ZIP_EPOCH)
    entry.flag_bits = 0 if name.isascii() else UTF8_FLAG  # or Python 3.14 tries code page 437
    entry.create_system = 3  # Unix, whichever system this is
    entry.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
    return entry


def _store(packed: zipfile.ZipFile, out: BinaryIO, entry: zipfile.ZipInfo, data: bytes) -> None:
    entry.CRC = zlib.crc32(data)
    entry.file_size = entry.compress_size = len(data)
    _append(packed, out, entry, [data])


def _append(
    packed: zipfile.ZipFile, out: BinaryIO, entry: zipfile.ZipInfo, chunks: Iterable[bytes]
) -> None:
    """Add bytes that are compressed already. zipfile has no call for that, but will list them."""
    entry.header_offset = out.tell()
    out.write(entry.FileHeader())
    out.writelines(chunks)
    packed.filelist.append(entry)
    packed.start_dir = out.tell()
