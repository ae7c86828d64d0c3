"""The work tree of a rebase that waits for a person: `ROOT/_rebase/TARGET/PATCH/PATH`."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files
from patchkit.errors import InputError
from patchkit.rebasing.markers import MARKER
from patchkit.rebasing.offers import Offer
from patchkit.source import is_safe_path, sha256
from patchkit.spec.layout import REBASE_TREE


class Job(Struct, frozen=True, kw_only=True):
    """What `--continue` does again."""

    to: str | None = None
    tree: str | None = None
    base: str | None = None
    patches: tuple[str, ...] = ()
    assume_version: str | None = None
    index_url: str = ""
    pre: bool = False


class _State(Struct):
    job: Job
    offered: dict[str, str] = {}  # the hash of each file as it was written, by `PATCH/PATH`


class WorkTree:
    def __init__(self, root: Path, target: str) -> None:
        self.folder = root / REBASE_TREE / target
        self._note = self.folder / ".state.json"
        self._offered: dict[str, str] = {}

    def open(self) -> Job | None:
        """The rebase that is under way."""
        if not self._note.is_file():
            return None
        try:
            state = msgspec.json.decode(self._note.read_bytes(), type=_State)
        except msgspec.DecodeError as error:
            hint = "Copy out what you want to keep, then use --abort."
            raise InputError(f"{self._note} is damaged: {error}", hint) from error
        self._offered = {name: h for name, h in state.offered.items() if is_safe_path(name)}
        return state.job

    def is_untouched(self) -> bool:
        files = _files(self.folder, self._offered)
        return {name: sha256(data) for name, data in files.items()} == self._offered

    def refuse_strays(self) -> None:
        """A file that no patch would take would be lost with the work tree."""
        packages = {tuple(name.split("/")[:2]) for name in self._offered}
        for name in _files(self.folder, self._offered):
            if tuple(name.split("/")[:2]) not in packages:
                example = self.folder.joinpath(*min(packages, default=()))
                raise InputError(
                    f"{self.folder / name} is not in the package of a patch with conflicts",
                    f"Move it out of the work tree, or to its path below {example}.",
                )

    def resolutions(self, patch: str, offers: Sequence[Offer]) -> tuple[Files, list[Offer]]:
        """The patch's files as a person left them, and the offers that are still open."""
        offered = [offer.path for offer in offers]
        files: dict[str, bytes | None] = dict(_files(self.folder / patch, offered))
        unresolved = []
        for offer in offers:
            was, data = self._offered.get(f"{patch}/{offer.path}"), files.get(offer.path)
            if was not in (None, sha256(offer.marked)):
                raise InputError(
                    f"{patch} or the release has changed since {offer.path} was written to resolve",
                    f"Copy what you want to keep out of {self.folder}, --abort, and start again.",
                )
            if was and offer.may_vanish and not (data or b"").strip():
                files[offer.path] = None
            elif not was or data is None or _has_markers(data, offer.ours):
                unresolved.append(with_row(offer, data))
        return files, unresolved

    def offer(self, job: Job, offers: Mapping[str, Sequence[Offer]]) -> None:
        """A file that is there already is the person's, and stays as it is."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder.parent / ".gitignore").write_text("*\n")
        texts = {f"{patch}/{o.path}": o.marked for patch in offers for o in offers[patch]}
        for name, marked in texts.items():
            file = self.folder / name
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(marked)
            self._offered[name] = sha256(marked)
        partial = self._note.with_suffix(".new")
        partial.write_bytes(msgspec.json.encode(_State(job, self._offered)))
        partial.replace(self._note)

    def remove(self) -> None:
        self._offered = {}
        if self.folder.exists():
            shutil.rmtree(self.folder)
            if not any(entry.is_dir() for entry in self.folder.parent.iterdir()):
                shutil.rmtree(self.folder.parent)


def with_row(offer: Offer, data: bytes | None = None) -> Offer:
    text = (data or offer.marked).decode(errors="replace")
    starts = [found.start() for found in MARKER.finditer(text)]
    first = next((start for start in starts if text[start] == "<"), min(starts, default=0))
    return replace(offer, row=text.count("\n", 0, first) + 1)


def _files(folder: Path, offered: Collection[str]) -> dict[str, bytes]:
    """The offered files, and any that a person has added. What an editor leaves is neither."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    backups = tuple(name + mark for name in offered for mark in (".", "~"))

    def is_litter(name: str) -> bool:
        is_hidden = any(part.startswith((".", "#", "__pycache__")) for part in name.split("/"))
        return name not in offered and (is_hidden or name.startswith(backups))

    return {
        n: path.read_bytes() for n, path in paths.items() if path.is_file() and not is_litter(n)
    }


def _has_markers(data: bytes, clean: bytes) -> bool:
    """`clean` may itself have rows that look like markers, such as a heading's underline."""
    found, innocent = (MARKER.findall(text.decode(errors="replace")) for text in (data, clean))
    return len(found) > len(innocent)
