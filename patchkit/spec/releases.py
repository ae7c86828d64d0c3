"""`releases = ">=2.0,<3.0"`: an edit or a waiver that is only for some releases."""

import re
from contextlib import suppress

from packaging.version import Version

from patchkit.spec.model import Edit, Either, forms_of

RELEASES = r"(>=([0-9][0-9a-z.!]*))?((^|, ?)<([0-9][0-9a-z.!]*))?"


def bounds(releases: str) -> tuple[Version | None, Version | None]:
    """The first release that is in, and the first that is out again. Raises `ValueError`."""
    if found := re.fullmatch(RELEASES, releases):
        first, stop = (Version(text) if text else None for text in (found[2], found[5]))
        if first is None or stop is None or first < stop:
            return first, stop
    raise ValueError(releases)


def releases_of(edit: Edit) -> str:
    return edit.releases if isinstance(edit, Either) else ""


def covers(edit: Edit, version: str | None) -> bool:
    """Whether the edit is for the release."""
    return includes(releases_of(edit), version)


def includes(releases: str, version: str | None) -> bool:
    """Plain order decides, so `<2` and `>=2` leave no gap."""
    if releases:
        with suppress(ValueError):  # Planning refuses a release of unknown version.
            release, (first, stop) = Version(Version(version or "").public), bounds(releases)
            return (first is None or first <= release) and (stop is None or release < stop)
    return True


def narrowed(edit: Edit, *, first: Version | None = None, stop: Version | None = None) -> Either:
    """The edit with one of its bounds set."""
    old = bounds(releases_of(edit))
    first, stop = first or old[0], min(filter(None, (stop, old[1])), default=None)
    parts = [f">={first}"] * bool(first) + [f"<{stop}"] * bool(stop)
    return Either(forms_of(edit), ",".join(parts))
