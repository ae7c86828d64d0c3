"""Cached bytecode, which must never outlive the source that it was built from."""

import glob
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from patchkit.source import sha256
from patchkit.tree.folder import Tree
from patchkit.tree.interpreter import OWN
from patchkit.tree.locate import interpreter_of
from patchkit.tree.portable import build_bytecode

_CachedName = Annotated[str, Meta(pattern=r"\A(__pycache__/)?[^/\0]+\.pyc\Z")]
_BY_TIME = bytes(4)  # the flags of a .pyc that goes by its source's time (PEP 552)


class SavedBytecode(Struct, frozen=True, omit_defaults=True):
    """A module's bytecode as the installer left it, which compiling again would not give."""

    source_sha256: str
    files: dict[_CachedName, bytes]  # by their path from the module's folder
    source_time: Annotated[int, Meta(ge=0, lt=2**32)] | None = None  # where a file goes by it


def save_bytecode(module: Path, source: bytes) -> SavedBytecode | None:
    cached = sorted(_cached(module)) if module.suffix == ".py" else ()
    files = {file.relative_to(module.parent).as_posix(): file.read_bytes() for file in cached}
    by_time = any(data[4:8] == _BY_TIME for data in files.values())
    time = int(module.stat().st_mtime) % 2**32 if by_time else None
    return SavedBytecode(sha256(source), files, time) if files else None


def bytecode_changes(
    tree: Tree, files: Mapping[str, bytes | None], saved: Mapping[str, SavedBytecode]
) -> dict[Path, bytes | None]:
    """Remove every .pyc of these modules. Then put back those that were saved, or else rebuild
    the plain one where the tree keeps such."""
    modules = {path: data for path, data in files.items() if path.endswith(".py")}
    changes: dict[Path, bytes | None] = {
        cached: None for path in modules for cached in _cached(tree.on_disk(path))
    }
    for path, bytecode in saved.items():
        changes |= {tree.on_disk(path).parent / name: data for name, data in bytecode.files.items()}
    marker = tree.location if tree.single_module else tree.location / "__init__.py"
    if not modules or not (changes or any(_cached(marker))):
        return changes
    python = interpreter_of(tree) or OWN
    jobs: dict[Path, tuple[str, bytes]] = {}
    for path, data in modules.items():
        file = tree.on_disk(path)
        # A module that is new to the tree follows the package's example.
        example = file if file.exists() else marker
        if data is not None and path not in saved and _plain(example, python.cache_tag).exists():
            jobs[_plain(file, python.cache_tag)] = (path, data)
    built = python.map(build_bytecode, list(jobs.values()))
    return changes | {file: data for file, data in zip(jobs, built, strict=True) if data}


def drop_prefixed_bytecode(tree: Tree, files: Mapping[str, bytes | None]) -> None:
    """Remove these modules' bytecode under PYTHONPYCACHEPREFIX, a cache that may be cleared."""
    if prefix := tree.environment and tree.environment.pycache_prefix:
        for file in map(tree.on_disk, files):
            mirror = prefix / file.parent.relative_to(file.anchor)
            for cached in mirror.glob(_pattern(file)) if file.suffix == ".py" else ():
                cached.unlink(missing_ok=True)


def _cached(module: Path) -> Iterator[Path]:
    """The module's .pyc files: for every interpreter and level, and that of `compileall -b`."""
    yield from (module.parent / "__pycache__").glob(_pattern(module))
    if (legacy := module.with_suffix(".pyc")).is_file():
        yield legacy


def _pattern(module: Path) -> str:
    return f"{glob.escape(module.stem)}.*.pyc"


def _plain(module: Path, cache_tag: str) -> Path:
    return module.parent / "__pycache__" / f"{module.stem}.{cache_tag}.pyc"
