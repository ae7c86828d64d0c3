"""An import whose conflicts wait for a person, in the work tree that `upgrade` uses."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files
from patchkit.diffs.merged import RowClash
from patchkit.diffs.saved import Saved
from patchkit.edits.file import File
from patchkit.errors import InputError, RefusalError
from patchkit.merging.release import Address
from patchkit.progress import Progress
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.layers import Layer, stacked
from patchkit.rebasing.markers import Dispute, as_resolved
from patchkit.rebasing.release_tree import ReleaseTree, UpgradeState
from patchkit.rebasing.resolving import marked_files
from patchkit.rebasing.work import Job
from patchkit.source import Source, sha256
from patchkit.spec.model import WholeFile
from patchkit.wheels.wheel import Wheel

_MARKS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Resolution(Struct, frozen=True):
    below: str  # a hash of what the patches under the diff had made of the release
    files: dict[str, bytes | None] = {}  # all that differ from the release


class ImportJob(Struct, frozen=True, kw_only=True):
    """What `--continue` does again. It holds the diffs, which may have come through a pipe."""

    saved: Saved
    base: str | None = None
    patches: tuple[str, ...] = ()
    file: str | None = None
    name: str | None = None
    exclude: tuple[str, ...] = ()
    assume_version: str | None = None
    merge: bool = False
    resolutions: dict[int, Resolution] = {}  # by the diff's place; the last is in the work tree


class Stop(Struct, frozen=True, kw_only=True):
    """A diff with conflicts."""

    index: int
    name: str
    below: Files  # what the patches under it make of the release
    merged: Files
    clashes: Sequence[RowClash]


def digest_of(files: Files) -> str:
    return sha256(msgspec.json.encode(files))


class ImportTree(ReleaseTree):
    def require_import(self) -> None:
        if not (self.is_under_way and self.state().importing):
            hint = "Start one with --merge, or give the same --target and --patches as then."
            raise InputError("no import is under way", hint)

    def job(self) -> ImportJob:
        self.require_import()
        try:
            return msgspec.convert(json.loads(self.state().importing), ImportJob, str_keys=True)
        except (msgspec.ValidationError, ValueError) as error:
            hint = f"Copy what you want to keep out of {self.folder}, then use --abort."
            raise InputError(f"the state of the import is damaged: {error}", hint) from error

    def resolved(self, job: ImportJob, wheel: Wheel) -> ImportJob:
        """The job with the work tree as the resolution of the diff that it stopped at."""
        state, index = self.state(), max(job.resolutions)
        if state.wheel_sha256 != wheel.sha256:
            hint = f"Put it back; or copy your work out of {self.folder}, and use --abort."
            raise InputError(f"{wheel.filename} has changed since the import began", hint)
        merged = stacked(wheel, state.layers)[-1]
        changed = self.changed_files(wheel, state)
        files = dict(marked_files(merged, state.disputes, wheel.version or "")) | dict(changed)
        for path in sorted({*changed, *(dispute.path for dispute in state.disputes)}):
            own = [dispute for dispute in state.disputes if dispute.path == path]
            files[path] = self._settled(merged.file(path), files[path], own)
        last = replace(job.resolutions[index], files=files)
        return replace(job, resolutions={**job.resolutions, index: last})

    def offer(
        self, job: ImportJob, stop: Stop, wheel: Wheel, progress: Progress
    ) -> tuple[list[tuple[Path, int]], list[str]]:
        """Fill the work tree. Returns where its markers are, and warnings."""
        if self.is_under_way and not job.resolutions:
            raise InputError(
                f"an upgrade or an import is under way in {self.folder}",
                "Finish it with that command's --continue, or discard it with --abort.",
            )
        waiting = {**job.resolutions, stop.index: Resolution(digest_of(stop.below))}
        new = UpgradeState(
            job=Job(to=job.base, patches=job.patches),
            wheel_sha256=wheel.sha256,
            layers=(Layer(stop.name, (), tuple(_entries({**stop.below, **stop.merged}, wheel))),),
            disputes=tuple(_dispute(stop.name, clash) for clash in stop.clashes),
            has_work=True,  # so that no upgrade takes its place
            importing=json.dumps(msgspec.to_builtins(replace(job, resolutions=waiting))),
        )
        old = self.state() if job.resolutions else UpgradeState(job=new.job)
        changed = self.changed_files(wheel, old) if job.resolutions else {}
        warnings = self.save(wheel, old, new, changed, progress)
        start = f"<<<<<<< {stop.name}:".encode()
        markers = [
            (file, row)
            for file in dict.fromkeys(self.folder / clash.path for clash in stop.clashes)
            for row, line in enumerate(file.read_bytes().split(b"\n"), 1)
            if line.startswith(start)
        ]
        return markers, warnings

    def _settled(self, was: File, data: bytes | None, disputes: Sequence[Dispute]) -> bytes | None:
        if any(dispute.may_vanish for dispute in disputes) and not (data or b"").strip():
            return None
        if data is None and disputes:
            raise RefusalError(
                f"{was.path} had conflicts, and is missing from the work tree",
                "Put it back, as `git checkout --merge FILE` does there.",
            )
        # A heading's underline, say, looks like a marker.
        ours = "".join(dispute.ours for dispute in disputes).encode(errors="surrogateescape")
        innocent = {*(was.data or b"").splitlines(), *ours.splitlines()}
        for row, line in enumerate((data or b"").splitlines(), 1):
            if line.partition(b" ")[0] in _MARKS and line not in innocent:
                raise RefusalError(
                    f"{self.folder / was.path}:{row} still has the marker of a conflict",
                    "Put the right code in its place, and --continue again.",
                )
        return as_resolved(data, was)


def _entries(files: Files, release: Source) -> Iterator[Entry]:
    for path, data in files.items():
        if data != (old := release.read(path)):
            step = WholeFile(
                file=path, old_sha256=None if old is None else sha256(old), content=data
            )
            yield Entry(Fate.MERGED, (), (), Address(path), (step,))


def _dispute(name: str, clash: RowClash) -> Dispute:
    base, ours, theirs = (
        side.replace(b"\r\n", b"\n").decode(errors="surrogateescape")
        for side in (clash.base, clash.ours, clash.theirs)
    )
    return Dispute(
        patch=name,
        indexes=clash.hunks,
        path=clash.path,
        scope="",
        start=clash.rows.start,
        end=clash.rows.stop,
        base=base,
        ours=ours,
        theirs=theirs,
        may_vanish=clash.may_vanish,
    )
