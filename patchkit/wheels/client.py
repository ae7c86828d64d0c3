"""HTTP for indexes: credentials, certificates, ranges and retries."""

import hashlib
import logging
import netrc
import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import quote, urlsplit

import httpx2
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import IndexPage
from unearth.fetchers import PyPIClient
from unearth.link import Link

from patchkit import limits
from patchkit.errors import InputError, SurroundingsError
from patchkit.parallel import require_parent
from patchkit.progress import Progress
from patchkit.wheels.choice import IndexFile
from patchkit.wheels.ranges import NoRangesError
from patchkit.wheels.settings import IndexSettings, place_of
from patchkit.wheels.transport import Transport

PAUSES = (0.0, 0.5, 2.0)  # seconds before each retry
PAGE_TYPES = "application/vnd.pypi.simple.v1+json, text/html; q=0.1"
BUSY = (408, 429, 500, 502, 503, 504)

T = TypeVar("T")

# At its debug level, unearth logs index addresses with their passwords.
logging.getLogger("unearth.auth").addFilter(lambda record: record.levelno > logging.DEBUG)


class DeniedError(SurroundingsError):
    """Status 403, which some indexes also give for a project that they lack."""


class _RetryError(Exception):
    def __init__(self, problem: str, wait: float = 0) -> None:
        super().__init__(problem)
        self.wait = wait


class Client:
    def __init__(self, settings: IndexSettings, locations: list[str]) -> None:
        self.requests = 0
        self.bytes = 0
        self._counting = threading.Lock()
        self._settings = settings
        try:
            self._session = PyPIClient(
                transport=Transport(settings),
                timeout=settings.timeout,
                follow_redirects=True,
                auth=MultiDomainBasicAuth(False, list(map(_with_netrc_login, locations))),
            )
        except (ValueError, ImportError, httpx2.InvalidURL) as error:
            problem = settings.redact(str(error))
            raise SurroundingsError(f"cannot use the proxy or host settings: {problem}") from None
        weakref.finalize(self, self._session.close)

    def page(self, url: str) -> IndexPage | None:
        """A list of files, or None if there is none at that address."""

        def attempt() -> IndexPage | None:
            with self._get(url, {"Accept": PAGE_TYPES}) as response:
                if response.status_code in (404, 410):
                    return None
                _require_ok(response, url)
                content = _body(response, limits.MAX_TEXT_BYTES)
                if len(content) > limits.MAX_TEXT_BYTES:
                    raise SurroundingsError(f"{place_of(url)} sent an endless list of files")
                kind = response.headers.get("Content-Type", "")
                return IndexPage(Link(str(response.url)), content, response.encoding, kind)

        return self._retrying("list the files", url, attempt)

    def size(self, file: IndexFile) -> int:
        """The file's size, asked with a range and not with HEAD, which signed addresses refuse."""
        return self._range(file, range(1))[1]

    def read(self, file: IndexFile, span: range, size: int) -> bytes:
        data, total = self._range(file, span)
        if total != size:
            raise NoRangesError
        return data

    def download(self, file: IndexFile, out: BinaryIO, progress: Progress) -> str:
        """Write the file to `out`, resuming where a connection drops. Returns its hash."""
        digest = hashlib.sha256()

        def restart() -> None:
            nonlocal digest
            digest = hashlib.sha256()
            out.seek(0)
            out.truncate()

        def attempt() -> str:
            headers = {"Accept-Encoding": "identity"}
            if have := out.tell():
                headers["Range"] = f"bytes={have}-"
            with self._get(file.url, headers) as response:
                if have and (_content_range(response) or (0,))[0] != have:
                    restart()
                    if response.status_code != 200:
                        raise _RetryError("the download could not be resumed")
                _require_ok(response, file.url)
                length = response.headers.get("Content-Length", "")
                total = int(length) if length.isdecimal() else None
                with progress(f"Downloading {file.filename}", total) as advance:
                    for chunk in response.iter_bytes():
                        if max(out.tell(), total or 0) > limits.MAX_WHEEL_BYTES:
                            limit = f"the limit of {limits.MAX_WHEEL_BYTES >> 30} GiB"
                            raise InputError(f"{file.filename} is larger than {limit}")
                        out.write(chunk)
                        digest.update(chunk)
                        advance(len(chunk))
            if file.sha256 not in (None, found := digest.hexdigest()):
                restart()
                raise _RetryError(f"its sha256 is {found}, not {file.sha256}")
            return found

        return self._retrying(f"download {file.filename}", file.url, attempt)

    def _range(self, file: IndexFile, span: range) -> tuple[bytes, int]:
        def attempt() -> tuple[bytes, int]:
            headers = {"Range": f"bytes={span[0]}-{span[-1]}", "Accept-Encoding": "identity"}
            with self._get(file.url, headers) as response:
                answer = _content_range(response)
                if answer is None or answer[:2] != (span[0], span[-1]):
                    raise NoRangesError
                if len(data := _body(response, len(span))) != len(span):
                    raise _RetryError("the answer had the wrong length")
                return data, answer[2]

        return self._retrying(f"read {file.filename}", file.url, attempt)

    @contextmanager
    def _get(self, url: str, headers: dict[str, str]) -> Iterator[httpx2.Response]:
        require_parent()
        with self._session.get_stream(url, headers=headers) as response:
            try:
                # unearth sends a token that has no password only from the second request on.
                unsent = (
                    response.status_code == 401 and "Authorization" not in response.request.headers
                )
                if response.status_code in BUSY or unsent:
                    raise _RetryError(_status(response), _retry_after(response))
                yield response
            finally:
                if response.url.scheme != "file":
                    with self._counting:
                        self.requests += 1 + len(response.history)
                        self.bytes += response.num_bytes_downloaded

    def _retrying(self, job: str, url: str, attempt: Callable[[], T]) -> T:
        pauses = iter(PAUSES)
        while True:
            try:
                return attempt()
            except (httpx2.HTTPError, httpx2.InvalidURL, _RetryError) as error:
                problem = self._settings.redact(str(error) or type(error).__name__)
                wait = error.wait if isinstance(error, _RetryError) else 0
            if (pause := next(pauses, None)) is None:
                message = f"cannot {job} at {place_of(url)}: {problem}"
                asked = f"The server asks to wait {wait:,.0f} s. Run the command again after that."
                raise SurroundingsError(message, asked if wait >= 1 else _hint(problem))
            time.sleep(max(pause, min(wait, limits.MAX_RETRY_SECONDS)))


def _body(response: httpx2.Response, limit: int) -> bytes:
    """The body, cut off soon after `limit`."""
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limit:
            break
    return bytes(data)


def _content_range(response: httpx2.Response) -> tuple[int, ...] | None:
    """The first byte, the last byte and the file's size."""
    header = response.headers.get("Content-Range", "")
    found = re.fullmatch(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})", header)
    return tuple(map(int, found.groups())) if found and response.status_code == 206 else None


def _retry_after(response: httpx2.Response) -> float:
    """The seconds that a busy server asks for, as a number or as a date."""
    header = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,18}", header):
        return int(header)
    try:
        return mktime_tz(date) - time.time() if (date := parsedate_tz(header)) else 0
    except (ValueError, OverflowError):
        return 0


def _require_ok(response: httpx2.Response, url: str) -> None:
    if response.status_code not in (200, 206):
        kind = DeniedError if response.status_code == 403 else SurroundingsError
        raise kind(f"{place_of(url)} answered with {_status(response)}", _hint(_status(response)))


def _status(response: httpx2.Response) -> str:
    return f"status {response.status_code}"


def _hint(problem: str) -> str:
    if problem in ("status 401", "status 403"):
        return "Check the index's credentials in pip's or uv's settings, or in ~/.netrc."
    if "CERTIFICATE" in problem:
        return "Name the index's CA in PIP_CERT or SSL_CERT_FILE."
    return "Check the network and pip's or uv's index settings, then run the command again."


def _with_netrc_login(url: str) -> str:
    """Add the login from ~/.netrc. pip and uv read it in any mode; unearth, only if private."""
    parts = urlsplit(url)
    try:
        file = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc")
    except (OSError, UnicodeError, netrc.NetrcParseError):
        return url
    if "@" in parts.netloc or not (login := file.authenticators(parts.hostname or "")):
        return url
    credentials = f"{quote(login[0], safe='')}:{quote(login[2], safe='')}"
    return parts._replace(netloc=f"{credentials}@{parts.netloc}").geturl()
