"""A folder that `vendor` fills: what it wrote there, and what has been edited since."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from patchkit.litter import is_litter
from patchkit.progress import Progress
from patchkit.source import is_safe_path
from patchkit.spec.lock import Pin
from patchkit.spec.model import Target
from patchkit.tree.layout import is_target_file, package_path, receipt_path
from patchkit.wheels.cache import read_note, write_note
from patchkit.wheels.folder import Folder, Overlay, digests
from patchkit.wheels.wheel import Wheel

NOTES_FOLDER = ".patchkit-vendor"

Digests = Mapping[str, str | None]
"""Hashes by path. None stands for a file that does not exist."""


class _Written(Struct, frozen=True):
    pin: Pin
    files: dict[str, str]
    replacing: dict[str, str | None] | None = None  # what was there, until the job is finished


class VendoredFolder:
    """One target's part of the folder. Other targets may lie beside it."""

    def __init__(self, root: Path, target: Target) -> None:
        self._target = target
        self._note = root / NOTES_FOLDER / target.name
        self._folder = Folder(root, self._note.with_name(f"{target.name}.stamps"))
        self._written = self._read_note()

    def edits(
        self, pin: Pin, wanted: Digests, reproducible: Callable[[Pin], Iterable[Digests]]
    ) -> list[str]:
        """The files whose present state would be lost for good by writing `wanted`.

        `reproducible` gives states that the wheel in the folder and the specs can bring back.
        """
        written, found = self._written, self._survey(wanted)
        package = self._folder.root / package_path(self._target)
        if not package.exists() and not package.with_suffix(".py").exists():
            # Deleting the package is the way to start afresh, and no edit.
            found = {path: digest for path, digest in found.items() if digest}
        suspects = [
            path
            for path, digest in found.items()
            if digest != wanted.get(path)
            and (_is_edit(written, path, digest) if written else digest is not None)
        ]
        for state in reproducible(written.pin if written else pin) if suspects else ():
            suspects = [path for path in suspects if state.get(path, "") != found[path]]
        return sorted(suspects)

    def fill(self, pin: Pin, wheel: Wheel, overlay: Overlay, progress: Progress) -> int:
        """Make the folder hold just this. Returns how many files were written or removed."""
        wanted = digests(wheel, overlay)
        found = self._survey(wanted)
        stale = {path: digest for path, digest in found.items() if digest != wanted.get(path)}
        if stale:
            wheel.file()  # a failed download must leave the folder as it is
            self._write_note(_Written(pin, wanted, stale))
        for path in stale.keys() - wanted.keys():
            self._folder.remove(path)
        self._folder.unpack(wheel, overlay, progress)
        self._write_note(_Written(pin, wanted))
        return len(stale)

    def _survey(self, wanted: Digests) -> dict[str, str | None]:
        package = package_path(self._target)
        paths = {*wanted, receipt_path(self._target, single_module=True)}
        if self._written:
            paths.update(self._written.files, self._written.replacing or ())
        paths.update(filter(_is_content, self._folder.files_under(package)))
        return {path: self._folder.digest(path) for path in paths}

    def _read_note(self) -> _Written | None:
        try:
            written = msgspec.json.decode(read_note(self._note) or b"", type=_Written)
        except msgspec.DecodeError:
            return None  # then nothing in the folder is taken for vendor's own
        paths = [*written.files, *(written.replacing or ())]
        return written if all(map(is_safe_path, paths)) else None

    def _write_note(self, written: _Written) -> None:
        if written != self._written:
            write_note(self._note, msgspec.json.encode(written, order="deterministic"))
            self._written = written


def _is_edit(written: _Written, path: str, digest: str | None) -> bool:
    was = (written.replacing or {}).get(path, "")
    return is_target_file(path) and digest not in (written.files.get(path), was)


def _is_content(path: str) -> bool:
    """Whether `vendor` answers for the file. Hidden files and backups of other tools stay."""
    theirs = "/." in path or is_litter(path)
    return not theirs or "/.patchkit-" in path
