"""What tells the builds of one release apart: a label such as `+rocm`, a machine, a Python."""

import re
from collections.abc import Iterable

from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

SDIST = "sdist"
SDIST_SUFFIXES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")

_DEVICES = ("rocm", "cpu", "xpu", "tpu", "hpu", "npu")
_CHANGING = re.compile(r"\d+|d\d{8}|g?[0-9a-f]{7,}")  # a counter, a date or a commit


def public(version: str | Version) -> Version:
    """The release that a version is a build of."""
    return Version(Version(str(version)).public)


def variant_of(version: str | Version) -> str:
    """The local label, without what changes from night to night: `cu129` of `+g1a2b3c4.cu129`."""
    parts = (Version(str(version)).local or "").split(".")
    return ".".join(part for part in parts if not _CHANGING.fullmatch(part))


def family_of(version: str | Version) -> str:
    """The variant without the version of its toolkit, which later releases move on from."""
    return re.sub(r"[\d.]", "", variant_of(version))


def device_of(version: str | Version) -> str:
    """What the label says that it runs on. Empty for the usual device, which is CUDA's."""
    return next((each for each in _DEVICES if each in (Version(str(version)).local or "")), "")


def is_upstreams(version: str | Version) -> bool:
    """Whether its label names only hardware or a nightly, and no fork."""
    label = Version(str(version)).local
    is_hardware = re.fullmatch(rf"(?:{'|'.join(_DEVICES)}|cu)[\d.]*", label or "cu")
    return bool(is_hardware) or Version(str(version)).is_devrelease


def processors_of(tags: Iterable[Tag]) -> set[str]:
    """Such as `aarch64`. Empty if any will do."""
    return {machine_of(tag).partition("_")[2] for tag in tags} - {""}


def tags_of(filename: str) -> frozenset[Tag]:
    return parse_wheel_filename(filename)[3] if filename.endswith(".whl") else frozenset()


def machine_of(tag: Tag) -> str:
    """The platform without the version of its system, which changes from release to release."""
    return re.sub(r"^([a-z]+)(_\d+_\d+|1|2010|2014)_", r"\1_", tag.platform)


def platform_of(filename: str) -> str:
    """What a wheel is for, such as `cp312-manylinux_aarch64`; or `sdist`."""
    names = (
        f"{tag.interpreter if tag.abi == 'none' else tag.abi}-{machine_of(tag)}"
        for tag in tags_of(filename)
    )
    return max(names, default=SDIST)
