"""Which of an index's wheels stands for a release. The answer is the same on every machine."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

USUAL_PYTHON_MINOR = 11


class IndexFile(Struct, frozen=True):
    filename: str
    version: Version
    url: str
    sha256: str | None
    yanked: bool

    def __repr__(self) -> str:
        return f"<{self.filename}>"  # the address may hold credentials


def release_versions(files: Iterable[IndexFile], prereleases: bool = False) -> list[Version]:
    versions = {file.version for file in files if not file.yanked}
    return sorted(version for version in versions if prereleases or not version.is_prerelease)


def choose(files: Sequence[IndexFile], version: Version, like: str | None) -> IndexFile | None:
    """The wheel nearest to the one named `like`, and else the one for Linux on x86-64."""
    exact = [file for file in files if file.version == version]
    labelled = [file for file in files if Version(file.version.public) == version]
    model = parse_wheel_filename(like)[3] if like else frozenset()

    def rank(file: IndexFile) -> tuple[object, ...]:
        _, _, build, tags = parse_wheel_filename(file.filename)
        return not file.yanked, max(_rank_tag(tag, model) for tag in tags), build

    return max(exact or labelled, key=rank, default=None)


def _rank_tag(tag: Tag, model: frozenset[Tag]) -> tuple[object, ...]:
    machine = _machine(tag)
    minor = re.fullmatch(r"cp3(\d+)", tag.abi)
    return (
        machine != "any" and any(_machine(other) == machine for other in model),
        machine == "manylinux_x86_64",
        machine == "any",
        "linux" in machine,
        any(other.abi == tag.abi for other in model),
        tag.abi in ("none", "abi3") and not tag.interpreter.startswith("py2"),
        -abs(int(minor[1]) - USUAL_PYTHON_MINOR) if minor else -100,
        str(tag),
    )


def _machine(tag: Tag) -> str:
    """The platform without the version of its system, which changes from release to release."""
    return re.sub(r"^([a-z]+)(_\d+_\d+|1|2010|2014)_", r"\1_", tag.platform)
