"""What a command line may name as a base, in pip's spellings."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qs, unquote, urlsplit

from msgspec import Struct
from packaging.version import VERSION_PATTERN

from patchkit.errors import InputError
from patchkit.spec.builds import SDIST_SUFFIXES

FORMS = "a version, `latest`, a wheel, an sdist, a folder or git+URL@REV"

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\s+@\s*|@\s+|@(?=[\w+]+://|\.{0,2}/))(.+)")
_RELEASE = re.compile(rf"(latest|{VERSION_PATTERN})(?::(?P<build>[\w.+-]+))?", re.I | re.X)
_SCHEMES = ("http", "https", "file", "git+http", "git+https", "git+ssh", "git+git", "git+file")


class Address(Struct, frozen=True):
    kind: Literal["release", "wheel", "sdist", "git", "folder"]
    place: str  # a version or `latest`, a path, or a URL without its fragment and revision
    name: str = ""  # of `NAME @ ...`
    build: str = ""  # of `VERSION:BUILD`
    revision: str = ""
    subdirectory: str = ""
    sha256: str | None = None

    def __repr__(self) -> str:
        return f"<Address {self.shown}>"

    @property
    def shown(self) -> str:
        return public_url(self.place) if self.is_url else self.place

    @property
    def is_url(self) -> bool:
        return "://" in self.place

    @property
    def filename(self) -> str:
        return Path(unquote(urlsplit(self.place).path) if self.is_url else self.place).name


def read_address(which: str | Path) -> Address:
    """A string that reads as a version is one, even if a folder has that name."""
    if isinstance(which, Path):
        return _of_path(which, "")
    name, text = "", which.strip()
    if (named := _NAMED.fullmatch(text)) and not Path(which).exists():
        name, text = named[1], named[2]
    elif release := _RELEASE.fullmatch(text):
        return Address("release", release[1], build=release["build"] or "")
    if re.match(r"[\w+]+://|git\+", text):
        return _of_url(text, name)
    return _of_path(Path(text if name else which), name)


def is_release(text: str) -> bool:
    """Whether it is `VERSION` or `latest`, with or without `:BUILD`."""
    return _RELEASE.fullmatch(text.strip()) is not None


def public_url(url: str) -> str:
    """The address without what may be a secret: its login and its query."""
    parts = urlsplit(url)
    login, at, host = parts.netloc.rpartition("@")
    user = login.partition(":")[0] + at if parts.scheme.endswith("ssh") else ""  # as in git@host
    return f"{parts.scheme}://{user}{host}{parts.path}"


def checked_url(url: str) -> str:
    """No message quotes it, as one that cannot be read may show its password."""
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 (reading it checks the address)
    except ValueError:
        hint = "Percent-encode any special characters in its password."
        raise InputError("the address is malformed", hint) from None
    if parts.scheme not in _SCHEMES or "://" not in url:
        hint = f"Begin it with one of {', '.join(f'{scheme}://' for scheme in _SCHEMES)}."
        raise InputError("the address is of no known kind", hint)
    return url


def _of_path(path: Path, name: str) -> Address:
    if path.is_dir():
        return Address("folder", str(path), name)
    return Address(_kind_of_file(path.name, str(path)), str(path), name)


def _of_url(text: str, name: str) -> Address:
    url, _, fragment = checked_url(text).partition("#")
    options = {key: values[-1] for key, values in parse_qs(fragment).items()}
    name, subdirectory = name or options.pop("egg", ""), options.pop("subdirectory", "").strip("/")
    options.pop("egg", None)
    parts = urlsplit(url)
    digest = None if parts.scheme.startswith("git+") else options.pop("sha256", None)
    if options or not re.fullmatch(r"[0-9a-fA-F]{64}", digest or "0" * 64):
        hint = "Give `subdirectory=FOLDER`, or for a file, `sha256=` and its 64 digits."
        raise InputError(f"what follows `#` in {public_url(url)} cannot be used", hint)
    if parts.scheme.startswith("git+"):
        path, at, revision = parts.path.rpartition("@")
        place = f"{parts.scheme[4:]}://{parts.netloc}{path if at else parts.path}"
        return Address("git", place, name, "", unquote(revision) if at else "", subdirectory)
    if parts.scheme == "file" and Path(unquote(parts.path)).is_dir():
        return Address("folder", unquote(parts.path), name, subdirectory=subdirectory)
    kind = _kind_of_file(parts.path, public_url(url))
    return Address(kind, url, name, subdirectory=subdirectory, sha256=digest and digest.lower())


def _kind_of_file(filename: str, shown: str) -> Literal["wheel", "sdist"]:
    if not filename.endswith((".whl", *SDIST_SUFFIXES)):
        hint = "For a repository, write git+URL@REV." if "://" in shown else ""
        raise InputError(f"{shown!r} is not {FORMS}", hint)
    return "wheel" if filename.endswith(".whl") else "sdist"
