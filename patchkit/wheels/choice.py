"""Which of an index's files stands for a release. The answer is the same on every machine."""

import re
from collections.abc import Sequence

from msgspec import Struct
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from patchkit.spec.builds import (
    device_of,
    family_of,
    machine_of,
    platform_of,
    processors_of,
    public,
    tags_of,
    variant_of,
)
from patchkit.spec.lock import Pin

USUAL_PYTHON_MINOR = 11


class IndexFile(Struct, frozen=True):
    """A wheel or an sdist."""

    filename: str
    version: Version
    url: str
    sha256: str | None
    yanked: bool
    may_change: bool = False  # An index keeps a name's bytes. A folder of wheels need not.

    def __repr__(self) -> str:
        return f"<{self.filename}>"  # the address may hold credentials

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")

    def has(self, text: str) -> bool:
        return text in self.filename or text in platform_of(self.filename)


def release_versions(
    files: Sequence[IndexFile], prereleases: bool = False, like: Pin | None = None
) -> list[Version]:
    """The releases that are not yanked, and are for the device of `like` if any is."""
    files = [f for f in files if not f.yanked and (prereleases or not f.version.is_prerelease)]
    if not (like and like.is_source):  # A release's sdist may come out before its wheels.
        files = [file for file in files if file.is_wheel] or files
    if like:
        files = [f for f in files if device_of(f.version) == device_of(like.version)] or files
    return sorted({public(file.version) for file in files})


def builds_of(files: Sequence[IndexFile], version: Version) -> list[IndexFile]:
    return [file for file in files if version in (file.version, public(file.version))]


def choose(files: Sequence[IndexFile], version: Version, like: Pin | None) -> IndexFile | None:
    """The build nearest to `like`, and else the plain wheel for Linux on x86-64.

    A build for other hardware never stands in for `like`, unless `version` has its label.
    """
    label, model = (like.version, tags_of(like.wheel)) if like else ("0", frozenset())
    builds, family = builds_of(files, version), family_of(label)
    if like and not version.local:
        builds = [file for file in builds if device_of(file.version) == device_of(label)]
    if wanted := processors_of(model):
        offered = ((file, processors_of(tags_of(file.filename))) for file in builds)
        builds = [file for file, processors in offered if not processors or processors & wanted]

    def rank(file: IndexFile) -> tuple[object, ...]:
        return (
            not file.yanked,
            file.is_wheel != bool(like and like.is_source),
            variant_of(file.version) == variant_of(label),
            family_of(file.version) == family,
            file.version == version,
            max((_rank_tag(tag, model) for tag in tags_of(file.filename)), default=()),
            file.version,
            parse_wheel_filename(file.filename)[2] if file.is_wheel else (),
        )

    return max(builds, key=rank, default=None)


def _rank_tag(tag: Tag, model: frozenset[Tag]) -> tuple[object, ...]:
    machine = machine_of(tag)
    minor = re.fullmatch(r"cp3(\d+)", tag.abi)
    return (
        machine != "any" and any(machine_of(other) == machine for other in model),
        machine == "manylinux_x86_64",
        machine == "any",
        "linux" in machine,
        any(other.abi == tag.abi for other in model),
        tag.abi in ("none", "abi3") and not tag.interpreter.startswith("py2"),
        -abs(int(minor[1]) - USUAL_PYTHON_MINOR) if minor else -100,
        str(tag),
    )
