"""What goes into a snapshot: the files of a folder, an sdist or a commit, and its version."""

import re
from collections.abc import Callable
from email.parser import BytesHeaderParser
from pathlib import Path

from msgspec.structs import replace

from patchkit.errors import InputError
from patchkit.progress import Progress
from patchkit.spec.lock import Pin
from patchkit.spec.model import Target
from patchkit.tree.checkout import files_around
from patchkit.tree.folder import Tree, read_file
from patchkit.tree.layout import is_target_file, package_path
from patchkit.tree.locate import find_tree
from patchkit.tree.metadata import metadata_folders, metadata_version, normalise, project_table
from patchkit.tree.record import record_file, recorded_paths
from patchkit.tree.unpatched import originals_of
from patchkit.wheels.snapshot import Contents, pack

UNKNOWN_VERSION = "0"

TargetFinder = Callable[[str], Target]
"""Gives the target of a name. The name is empty where the files do not say it."""


def only_target(target: Target) -> TargetFinder:
    def target_of(name: str) -> Target:
        if name not in ("", target.name):
            raise InputError(f"that names {name}, and the target is {target.name}")
        return target

    return target_of


def pack_folder(
    top: Path,
    draft: Pin,
    target_of: TargetFinder,
    version_of: Callable[[str | None], str],
    progress: Progress,
) -> Pin:
    """Pack what `top` holds of the target. `draft` says where that came from.

    `version_of` is given the version that the files state.
    """
    top = top.resolve()
    target = target_of(draft.target or _stated_name(top / draft.subdirectory, top / "python"))
    target = replace(target, checkout_folder=draft.subdirectory or target.checkout_folder)
    try:
        tree = find_tree(target, top)
    except InputError as error:
        hint = f"Set `import-name` or `checkout-folder` in patches/{target.name}/target.toml."
        message = f"there is no package {target.import_name} in {draft.title}"
        raise InputError(message, hint) from error
    files: dict[str, Path | bytes] = {path: tree.on_disk(path) for path in tree.paths()}
    top = tree.root if top == tree.location else top
    if draft.folder and tree.is_checkout:
        draft = replace(draft, folder="", checkout=draft.folder)
    if draft.is_source:
        files.update(files_around(top, tree.root, tree.location))
    elif tree.dist_info:  # Other packages of the distribution.
        listed = recorded_paths(read_file(record_file(tree.dist_info)) or b"")
        inside = (path for path in listed if not re.match(r"\.\./|/|bin/", path))
        files.update((path, tree.root / path) for path in inside if is_target_file(path))
    files = {p: file for p, file in files.items() if isinstance(file, Path) and file.is_file()}
    originals = {**files, **originals_of(tree)}
    version = version_of(_stated_version(tree, top))
    draft = replace(
        draft,
        target=target.name,
        version=version,
        package=package_path(target),
        subdirectory="" if tree.root == top else tree.root.relative_to(top).as_posix(),
    )
    contents = {path: content for path, content in originals.items() if content is not None}
    return pack(draft, contents, _metadata(tree, top, version), progress)


def _stated_name(*folders: Path) -> str:
    for folder in folders:
        if name := BytesHeaderParser().parsebytes(read_file(folder / "PKG-INFO") or b"")["Name"]:
            return normalise(name.strip())
        if name := project_table(folder).get("name"):
            return normalise(str(name))
    installed = metadata_folders(folders[0])
    return normalise(installed[0].stem.partition("-")[0]) if len(installed) == 1 else ""


def _stated_version(tree: Tree, top: Path) -> str | None:
    setup = (read_file(top / "setup.py") or b"").decode(errors="replace")
    literal = re.search(r"""(?s)\bsetup\(.*?\bversion\s*=\s*["']([\w.+!]+)["']\s*[,)]""", setup)
    return metadata_version(top / "PKG-INFO") or tree.version or (literal[1] if literal else None)


def _metadata(tree: Tree, top: Path, version: str) -> Contents:
    """What the code may ask of its own dist-info under a probe, and its requirements if known."""
    stated = tree.dist_info / "METADATA" if tree.dist_info else top / "PKG-INFO"
    headers = BytesHeaderParser().parsebytes(read_file(stated) or b"")
    project = {**project_table(top), **project_table(tree.root)} if tree.is_checkout else {}
    required = headers.get_all("Requires-Dist") or project.get("dependencies", ())
    rows = ["Metadata-Version: 2.1", f"Name: {tree.target.name}", f"Version: {version}"]
    rows += (f"Requires-Dist: {line}" for line in required)
    if python := headers["Requires-Python"] or project.get("requires-python"):
        rows.append(f"Requires-Python: {python}")
    files = {"METADATA": "".join(f"{row}\n" for row in rows).encode(errors="replace")}
    for name in ("WHEEL", "entry_points.txt"):
        if data := tree.dist_info and read_file(tree.dist_info / name):
            files[name] = data
    return files
