"""What a release's probes need installed."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from patchkit.errors import InputError, SurroundingsError
from patchkit.limits import MAX_SPEC_BYTES
from patchkit.plan.selection import known_version
from patchkit.spec.layout import REQUIREMENTS
from patchkit.spec.load import target_folder
from patchkit.spec.model import PatchSet


class Requirements(Struct, frozen=True):
    with_dependencies: tuple[str, ...]
    alone: tuple[str, ...] = ()  # the lines marked `# no-deps`


def probe_requirements(
    patch_set: PatchSet, version: str, requires_dist: Iterable[str]
) -> Requirements:
    """The locked requirements of every folder of patches, or else the release's own."""
    folders = [target_folder(root, patch_set.target.name) for root in patch_set.roots]
    files = [_nearest_file(folder / REQUIREMENTS, version) for folder in folders if folder]
    lines = [line.strip() for file in files if file for line in _read_lines(file)]
    if not any(files):
        needs = [need for patch in patch_set.patches for need in patch.needs]
        lines = ["pytest", *ordinary_requirements(requires_dist).values(), *needs]
    alone = [line for line in lines if re.search(r"\s#\s*no-deps$", line)]
    return Requirements(_bare(line for line in lines if line not in alone), _bare(alone))


def ordinary_requirements(requires_dist: Iterable[str]) -> dict[str, str]:
    """A release's requirements by name, without those of its extras."""
    found: dict[str, list[str]] = {}
    for line in requires_dist:
        try:
            requirement = Requirement(line)
        except InvalidRequirement as error:
            raise InputError(f"the release has a malformed requirement: {line!r}") from error
        if not re.search(r"\bextra\b", str(requirement.marker)):
            found.setdefault(canonicalize_name(requirement.name), []).append(line)
    return {name: "\n".join(lines) for name, lines in found.items()}


def _nearest_file(folder: Path, version: str) -> Path | None:
    """The newest file at or below the version, else the oldest. No version means the newest."""
    files = {}
    for file in folder.glob("*.txt"):
        try:
            files[Version(file.stem)] = file
        except InvalidVersion:
            hint = "Name it after the first release that it is for, such as 0.24.0.txt."
            raise InputError(f"{file} is not named after a version", hint) from None
    if not files:
        return None
    release = known_version(version) or max(files)
    return files[max((key for key in files if key <= release), default=min(files))]


def _read_lines(file: Path) -> list[str]:
    try:
        if file.stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{file} is larger than {MAX_SPEC_BYTES >> 20} MiB")
        return file.read_text("utf-8-sig").replace("\\\n", " ").splitlines()
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8: {error}") from error
    except OSError as error:
        raise SurroundingsError(f"cannot read {file}: {error.strerror}") from error


def _bare(lines: Iterable[str]) -> tuple[str, ...]:
    """Strip comments and sort, so that neither comments nor order make a new environment."""
    return tuple(sorted({re.sub(r"(^|\s+)#.*", "", line) for line in lines} - {""}))
