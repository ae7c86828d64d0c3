"""A package in its checkout or unpacked sdist, with the files that it is built from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from patchkit.source import ABOVE
from patchkit.spec.model import Target
from patchkit.tree.layout import is_target_file
from patchkit.tree.metadata import normalise, project_table

SOURCE_MARK = "SOURCE-BUILD"
"""A file in the dist-info of a checkout that `vendor` has laid out."""

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO")
_ASIDE = (
    r"(tests?|docs?|examples?|benchmarks?)/|\.(?!cargo/)|(PKG-INFO|LICENSE[^/]*|[^/]*\.(md|rst))$"
)
_OUTPUT = ("build", "dist", ".deps", "wheelhouse")  # at the top of a project
_SIGNS_OF_OUTPUT = {"pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "patchkit.lock"}


def checkout_of(target: Target, root: Path) -> Path | None:
    """The top of the checkout whose folder `root` holds the package, if it is in one."""
    folder = target.checkout_folder.strip("/") or "python"
    above = root.parents[folder.count("/")] if root.as_posix().endswith(f"/{folder}") else None
    if _is_project(root, target):
        return above or root
    above = above or (root.parent if root.name == "src" else None)
    return above if above and _is_project(above, target) else None


def is_build_input(path: str) -> bool:
    """Whether a file outside the package may bear on the build, unlike tests and docs."""
    path = path.removeprefix(ABOVE)
    return is_target_file(path) and not re.match(_ASIDE, path) and path.split("/")[0] not in _OUTPUT


def is_build_product(path: str) -> bool:
    """Whether it is of the files that a build puts into the package."""
    return re.search(r"(\.(so(\.\d+)*|pyd|dll|dylib|cubin)|/_version\.py)$", path) is not None


def files_around(top: Path, root: Path, package: Path) -> Iterator[tuple[str, Path]]:
    """The files of a checkout that lie outside the package, less what tools have made there."""
    for name, folders, names in os.walk(top, onerror=_raise):
        folder = Path(name)
        is_made = folder.parent in (top, root) and folder.name in _OUTPUT
        is_made |= not _SIGNS_OF_OUTPUT.isdisjoint(names)
        if folder == package or (is_made and not root.is_relative_to(folder)):
            folders.clear()
            continue
        folders[:] = [each for each in folders if each not in (".git", "node_modules")]
        start = (root, "") if folder.is_relative_to(root) else (top, ABOVE)
        for file in (folder / each for each in names if each != ".git"):
            path = start[1] + file.relative_to(start[0]).as_posix()
            if file != package and is_target_file(path) and file.is_file():
                yield path, file


def _is_project(folder: Path, target: Target) -> bool:
    """A package that was copied into some other project is in no checkout of its own."""
    if not any((folder / name).is_file() for name in _PROJECT_FILES):
        return False
    name = normalise(str(project_table(folder).get("name", target.name)))
    return target.name in name or normalise(target.import_name.partition(".")[0]) in name


def _raise(error: OSError) -> None:
    raise error
