"""Making the snapshot of a folder, an sdist or a commit, and making it again from its pin."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from patchkit.errors import InputError, SurroundingsError
from patchkit.plan.selection import known_version
from patchkit.progress import Progress
from patchkit.spec.lock import Pin
from patchkit.spec.model import Target
from patchkit.wheels import cache
from patchkit.wheels.address import public_url
from patchkit.wheels.indexes import Indexes
from patchkit.wheels.packing import UNKNOWN_VERSION, TargetFinder, only_target, pack_folder
from patchkit.wheels.remote import cached_file
from patchkit.wheels.sources import Mirror, unpack_source


class Snapshotter:
    """Each `draft` says where the files came from, and is returned with all that they show."""

    def __init__(self, indexes: Indexes, assume_version: str | None, progress: Progress) -> None:
        self._indexes, self._assumed, self._progress = indexes, assume_version, progress

    def folder(self, top: Path, draft: Pin, target_of: TargetFinder) -> Pin:
        return self._packed(top, draft, target_of, lambda stated: stated)

    def sdist(self, file: Path, draft: Pin, target_of: TargetFinder) -> Pin:
        digest, size = cache.file_sha256(file) or "", file.stat().st_size
        draft = replace(draft, sdist=file.name, sha256=digest, size=size)
        with cache.scratch() as folder:
            return self.folder(unpack_source(file, folder / "source"), draft, target_of)

    def commit(self, url: str, revision: str, draft: Pin, target_of: TargetFinder) -> Pin:
        mirror = Mirror(url)
        with self._progress(f"Fetching {public_url(url)}", None):
            commit = mirror.commit(revision)
        draft = replace(draft, git=public_url(url), commit=commit)
        with cache.scratch() as folder:
            top = mirror.unpack(commit, folder / "source")
            return self._packed(
                top, draft, target_of, lambda stated: mirror.version(commit, known_version(stated))
            )

    def restore(self, pin: Pin) -> None:
        """Its caller checks what came of that."""
        target_of = only_target(Target(name=pin.target, import_name=pin.package.replace("/", ".")))
        if pin.sdist:
            index = partial(self._indexes.of_pin, pin)
            self.sdist(cached_file(pin.sdist, pin.sha256, index, self._progress), pin, target_of)
        elif pin.git:
            self.commit(pin.git, pin.commit, pin, target_of)
        elif (place := Path(pin.folder or pin.checkout)).is_dir():
            self.folder(place, pin, target_of)
        else:
            message = f"{pin.target} {pin.label} was pinned from {place}, which is not there"
            raise SurroundingsError(message, "Copy the same files to that place again.")

    def _packed(
        self,
        top: Path,
        draft: Pin,
        target_of: TargetFinder,
        version_from: Callable[[str | None], str | None],
    ) -> Pin:
        def version_of(stated: str | None) -> str:
            if draft.version != UNKNOWN_VERSION:  # A lock or an index has settled it.
                return draft.version
            if not known_version(version := version_from(self._assumed or stated)):
                hint = "Say which release they are, or are based on, with --assume-version."
                raise InputError("those files do not state their version", hint)
            return str(Version(version or ""))

        return pack_folder(top, draft, target_of, version_of, self._progress)
