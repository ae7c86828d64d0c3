"""The wheels and sdists that the configured indexes offer."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from unearth import PackageFinder
from unearth.collector import parse_html_page, parse_json_response
from unearth.link import Link

from patchkit.errors import InputError, SurroundingsError
from patchkit.spec.builds import SDIST_SUFFIXES
from patchkit.spec.lock import FileName, Sha256, WheelName
from patchkit.tree.metadata import upstream_version
from patchkit.wheels.choice import IndexFile
from patchkit.wheels.client import Client, DeniedError
from patchkit.wheels.settings import IndexSettings, place_of

SETTINGS_HINT = "Check the name, and pip's or uv's index settings."


class Index:
    def __init__(self, settings: IndexSettings, logins: Sequence[str] = ()) -> None:
        """`logins` are further addresses, whose credentials serve for their hosts."""
        self._settings = settings
        default = settings.index_url or PackageFinder().sources[0]["url"]
        self._indexes = [] if settings.no_index else [*settings.extra_index_urls, default]
        self._pages: dict[tuple[str, str], list[IndexFile]] = {}
        self.client = Client(settings, [*logins, *self._indexes, *settings.find_links])

    def files(self, name: str) -> list[IndexFile]:
        """Every file of a project but our own exports, whose patches would pass for upstream's.

        An index that fails is an error: it may hold the newest.
        """
        found: list[IndexFile] = []
        denied = None
        for url in self._locations(name):
            try:
                files = [file for file in self._files_at(url, name) if not _is_export(file)]
            except DeniedError as error:
                denied = error
                continue
            found += files
            if files and self._settings.first_index and url not in self._settings.find_links:
                break
        if not found:
            raise denied or InputError(f"{self._places()} has no wheel of {name}", SETTINGS_HINT)
        return found

    def file_at(self, url: str) -> IndexFile:
        """The file at an address, which may have any name."""
        if self._settings.offline and not Link(url).is_file:
            raise SurroundingsError(f"{place_of(url)} is needed, but uv is set to work offline")
        return IndexFile(_filename(url), Version("0"), url, None, False)

    def find(self, filename: str, sha256: str) -> IndexFile:
        """One known file. Its hash vouches for it, so any index that answers will do."""
        name, failure = (_release_of(filename) or ("",))[0], None
        for url in self._locations(name) if name else self._settings.find_links:
            if _filename(url) == filename:
                return msgspec.structs.replace(self.file_at(url), sha256=sha256)
            try:
                files = [file for file in self._files_at(url, name) if file.filename == filename]
            except SurroundingsError as error:
                failure = failure or error
                continue
            for file in files:
                if file.sha256 in (None, sha256):
                    return msgspec.structs.replace(file, sha256=sha256)
                failure = SurroundingsError(
                    f"{filename} at {place_of(url)} has sha256 {file.sha256}, not {sha256}",
                    "Use the index that it was pinned from, or pin it again if you trust this one.",
                )
        hint = "Set pip or uv to an index that has it, or name its folder in PIP_FIND_LINKS."
        raise failure or SurroundingsError(f"{self._places()} does not have {filename}", hint)

    def _locations(self, name: str) -> list[str]:
        pages = [f"{url.rstrip('/')}/{name}/" for url in self._indexes]
        return [*self._settings.find_links, *pages]

    def _places(self) -> str:
        places = dict.fromkeys(map(place_of, [*self._settings.find_links, *self._indexes]))
        return f"the index ({', '.join(places) or 'switched off by no-index'})"

    def _files_at(self, url: str, name: str) -> list[IndexFile]:
        if (url, name) not in self._pages:
            try:
                is_flat = url in self._settings.find_links or url.startswith("file:")
                files = [_file_of(name, link, is_flat) for link in self._links(url)]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                message = f"{place_of(url)} sent a list of files that cannot be read"
                raise SurroundingsError(message, SETTINGS_HINT) from error
            self._pages[url, name] = [file for file in files if file]
        return self._pages[url, name]

    def _links(self, url: str) -> Iterator[Link]:
        """The links at a location. unearth only parses: it would take a failure for no files."""
        location = Link(url)
        if location.filename.endswith((".whl", *SDIST_SUFFIXES)):
            yield location
        elif location.is_file and location.file_path.is_dir():
            yield from self._folder_links(location.file_path.absolute())
        elif not location.is_file and self._settings.offline:
            raise SurroundingsError(f"{place_of(url)} is needed, but uv is set to work offline")
        elif page := self.client.page(url):
            if "json" in page.content_type.lower():
                yield from parse_json_response(page)
            else:
                # unearth overlooks the mark unless it has a value.
                content = re.sub(rb"(?<=\sdata-yanked)(?=\s*[^\s=])", b'=""', page.content)
                yield from parse_html_page(page._replace(content=content))

    def _folder_links(self, folder: Path) -> Iterator[Link]:
        for path in sorted(folder.glob("*.html")):
            yield from self._links(path.as_uri())
        yield from map(Link.from_path, sorted(folder.glob("*-*.*")))


def _filename(url: str) -> str:
    return unquote(urlsplit(url).path).rpartition("/")[2]


def _release_of(filename: str) -> tuple[str, Version] | None:
    try:
        if filename.endswith(".whl"):
            return parse_wheel_filename(msgspec.convert(filename, WheelName))[:2]
        return parse_sdist_filename(msgspec.convert(filename, FileName))
    except (ValueError, msgspec.ValidationError):
        return None


def _file_of(name: str, link: Link, may_change: bool) -> IndexFile | None:
    if (release := _release_of(link.filename)) is None or release[0] != name:
        return None
    try:
        digests = (link.hash_option or {}).get("sha256")
        digest = msgspec.convert(digests[0].lower(), Sha256) if digests else None
    except msgspec.ValidationError:
        return None
    url = link.url_without_fragment
    return IndexFile(link.filename, release[1], url, digest, link.is_yanked, may_change)


def _is_export(file: IndexFile) -> bool:
    return upstream_version(str(file.version)) != str(file.version)
