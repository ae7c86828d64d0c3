"""The indexes that one command asks: pip's and uv's, and those that a pin or an option names."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from patchkit.progress import Progress
from patchkit.spec.lock import Pin
from patchkit.tree.metadata import normalise
from patchkit.wheels import cache
from patchkit.wheels.address import checked_url, public_url
from patchkit.wheels.choice import IndexFile
from patchkit.wheels.settings import IndexSettings, place_of, read_settings

if TYPE_CHECKING:
    from patchkit.wheels.index import Index


class Traffic(Struct, frozen=True):
    """What has come over the network, counting the bodies of answers."""

    requests: int = 0
    bytes: int = 0


class Indexes:
    """Each is made when it is first asked, so a warm cache needs no network library."""

    def __init__(self, given_url: str, progress: Progress) -> None:
        self.given_url = given_url and checked_url(given_url)
        self._progress = progress
        self._made: dict[IndexSettings, Index] = {}

    @cached_property
    def settings(self) -> IndexSettings:
        return read_settings()

    @property
    def traffic(self) -> Traffic:
        clients = [index.client for index in self._made.values()]
        return Traffic(sum(c.requests for c in clients), sum(c.bytes for c in clients))

    def only(self, url: str) -> "Index":
        """That index alone, or without one, the usual ones."""
        alone = {"index_url": url, "extra_index_urls": (), "find_links": (), "no_index": False}
        return self._index(replace(self.settings, **alone) if url else self.settings)

    def with_file(self, url: str) -> "Index":
        return self._index(replace(self.settings, find_links=(*self.settings.find_links, url)))

    def of_pin(self, pin: Pin) -> "Index":
        """Where the pin came from, and then the usual places, since its hash vouches for it."""
        if pin.url:
            return self.with_file(pin.url)
        is_given = self.given_url and public_url(self.given_url) == pin.index
        first = filter(None, [self.given_url if is_given else pin.index])
        extra = (*first, *self.settings.extra_index_urls)
        return self._index(replace(self.settings, extra_index_urls=extra))

    def download(self, file: IndexFile, index: "Index") -> Path:
        """Bring a file whose hash is not known into the cache, which is laid out by hashes."""
        with cache.scratch() as scratch:
            with (scratch / "download").open("wb") as out:
                folder = cache.wheel_folder(index.client.download(file, out, self._progress))
            folder.mkdir(parents=True, exist_ok=True)
            return (scratch / "download").replace(folder / file.filename)

    def local_files(self, name: str) -> list[str]:
        """The project's files in find-links folders, where a new one may outrank the known one."""
        folders = (Path(place_of(url)) for url in self.settings.find_links if url[:5] == "file:")
        files = (file.name for folder in folders for file in folder.glob("*"))
        return sorted(file for file in files if normalise(file).startswith(f"{name}-"))

    def _index(self, settings: IndexSettings) -> "Index":
        from patchkit.wheels.index import Index

        if settings not in self._made:
            self._made[settings] = Index(settings, logins=self.settings.urls)
        return self._made[settings]
