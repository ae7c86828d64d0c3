"""Which installed distribution a package's files belong to.

Installers remove only the distribution of the same name. So a fork that is installed over its
upstream leaves that dist-info behind, as do `pip install --target --upgrade` and unzipping.
"""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from patchkit.errors import SurroundingsError
from patchkit.source import is_safe_path, sha256
from patchkit.tree import metadata
from patchkit.tree.layout import RECEIPT_NAME, is_target_file
from patchkit.tree.record import has_installed, record_file, recorded_hashes

_MOST_COMPARED = 50  # of the files on which RECORDs differ; releases differ in thousands


def dist_infos(root: Path, names: Iterable[str | None] = (None,)) -> list[Path]:
    found = (path for name in names for path in metadata.metadata_folders(root, name))
    return [path for path in found if path.suffix == ".dist-info"]


def is_namespace(init: bytes | None) -> bool:
    """Whether a package with this `__init__.py`, or with none, is meant to be shared."""
    return init is None or b"extend_path" in init or b"declare_namespace" in init


def installs_of(root: Path, names: Sequence[str], module_file: str) -> list[Path]:
    """The dist-infos of these names, and those of any other name that list the same package."""
    named = dist_infos(root, names)
    if not (root / module_file).is_file():
        return named
    others = [p for p in dist_infos(root) if p not in named and has_installed(p, module_file)]
    if named and others:
        # Each part of a namespace package may bring the `__init__.py`, and shares nothing else.
        package = module_file.removesuffix("__init__.py")
        ours = {p for info in named for p in _files(info) if p.startswith(package)} - {module_file}
        others = [info for info in others if not ours or not ours.isdisjoint(_files(info))]
    return named + others


def owner_among(installs: Sequence[Path], name: str, coded_version: str | None) -> Path:
    """The one whose RECORD agrees with the files, or else what else speaks for one."""
    root, records = installs[0].parent, {info: _files(info) for info in installs}
    listed = [files for files in records.values() if files]
    shared = {path for files in listed for path in files if all(path in each for each in listed)}
    disputed = sorted(path for path in shared if len({files[path] for files in listed}) > 1)
    on_disk = {path: _hash(root / path) for path in disputed[:_MOST_COMPARED]}

    def claim(info: Path) -> tuple[int, bool, bool, int, bool]:
        files, version = records[info], metadata.metadata_version(info) or ""
        own = [(root / path).is_file() for path in files.keys() - shared]
        return (
            sum(files.get(path) == digest for path, digest in on_disk.items()),
            metadata.upstream_version(version) == coded_version,
            any(path.endswith(RECEIPT_NAME) for path in _hashes(info)),
            len(files) if all(own) else 0,
            info in dist_infos(root, [name]),
        )

    claims = {info: claim(info) for info in installs}
    best = [info for info in installs if claims[info] == max(claims.values())]
    if len(best) > 1:
        raise SurroundingsError(
            f"{root} holds several installs of {name}: {', '.join(info.name for info in best)}",
            "Delete the metadata that is out of date, or install the package afresh.",
        )
    return best[0]


def files_of_others(root: Path, installs: Collection[Path]) -> set[str]:
    """The files that only other distributions list, as those that share a namespace package do."""
    theirs = {path for info in dist_infos(root) if info not in installs for path in _files(info)}
    return theirs.difference(*map(_files, installs))


def _files(dist_info: Path) -> dict[str, str]:
    """The hash of each file that it has installed beside itself."""
    rows = _hashes(dist_info).items()
    return {path: digest for path, digest in rows if is_safe_path(path) and is_target_file(path)}


def _hashes(dist_info: Path) -> dict[str, str]:
    file = record_file(dist_info)
    return recorded_hashes(file.read_bytes()) if file.is_file() else {}


def _hash(file: Path) -> str:
    return sha256(file.read_bytes()) if file.is_file() else ""
