"""What a folder says about the distribution in it, read without running any of it."""

import ast
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from patchkit.compat import tomllib

EXPORT_LABEL = "patchkit"
"""What `export` appends to a wheel's local version, perhaps followed by more segments."""

_EXPORT_SUFFIX = re.compile(rf"[+.]{EXPORT_LABEL}(\.[a-z0-9]+)*$")
_METADATA_FILES = {".dist-info": "METADATA", ".egg-info": "PKG-INFO"}


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def upstream_version(version: str) -> str:
    """The version without the label of an exported wheel."""
    return _EXPORT_SUFFIX.sub("", version)


def metadata_folders(folder: Path, name: str | None = None) -> list[Path]:
    """The dist-info and egg-info entries of `folder`: all, or those of one distribution."""
    try:
        entries = os.listdir(folder)  # noqa: PTH208 (a Path for every entry costs start-up time)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []  # import paths hold zip files, and folders that do not exist
    return [
        folder / entry
        for entry in sorted(entries)
        if entry.endswith(tuple(_METADATA_FILES))
        and (name is None or normalise(entry.rpartition(".")[0].partition("-")[0]) == name)
    ]


def metadata_version(metadata: Path) -> str | None:
    """The `Version` header of a dist-info, an egg-info or a PKG-INFO file."""
    file = metadata / _METADATA_FILES.get(metadata.suffix, "") if metadata.is_dir() else metadata
    if file.is_file():
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in lines:
                if line.lower().startswith("version:"):
                    return line.partition(":")[2].strip() or None
                if line == "\n":
                    break
    return None


def installed_version(name: str, import_path: Iterable[Path]) -> str | None:
    found = (item for folder in import_path for item in metadata_folders(folder, normalise(name)))
    return next(filter(None, map(metadata_version, found)), None)


def editable_version(name: str, import_path: Iterable[Path], location: Path) -> str | None:
    """The version of the editable install that points at `location`, and not at another copy."""
    import json
    from urllib.parse import unquote, urlsplit

    for found in (item for folder in import_path for item in metadata_folders(folder, name)):
        try:
            url = json.loads((found / "direct_url.json").read_bytes())["url"]
        except (FileNotFoundError, NotADirectoryError, ValueError, LookupError):
            continue
        if location.is_relative_to(Path(unquote(urlsplit(url).path)).resolve()):
            return metadata_version(found)
    return None


def assigned_version(source: bytes) -> str | None:
    """The string that a module always assigns to `__version__`.

    Assignments under `try` or `if` are fallbacks such as "dev", and say nothing of the release.
    """
    if b"__version__" not in source:
        return None
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    strings: dict[str, str | None] = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=targets, value=value):
                pass
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                targets = [target]
            case _:
                continue
        text = strings.get(value.id) if isinstance(value, ast.Name) else None
        if isinstance(value, ast.Constant) and isinstance(value.value, str):
            text = value.value
        strings.update((name.id, text) for name in targets if isinstance(name, ast.Name))
    return strings.get("__version__")


def project_table(folder: Path) -> dict[str, Any]:
    """`[project]` of the folder's pyproject.toml."""
    try:
        return dict(tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))["project"])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return {}


def project_version(folder: Path, name: str) -> str | None:
    """The fixed version in a checkout's pyproject.toml, if that describes this distribution."""
    project = project_table(folder)
    is_own = normalise(str(project.get("name"))) == name and "version" in project
    return str(project["version"]) if is_own else None
