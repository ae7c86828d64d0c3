"""The rule that nothing is skipped in silence.

Each file under a folder of patches is used, is of a harmless kind, or is an error that says where
it belongs. What is hidden was put aside on purpose.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from patchkit.errors import InputError
from patchkit.litter import is_litter, matches_any
from patchkit.spec.layout import (
    CONTEXT_NAME,
    CONTRACTS,
    FILES,
    HARNESS,
    LOCK_NAME,
    PROBES,
    REQUIREMENTS,
    SPEC_NAME,
    TARGET_NAME,
    WORK_TREES,
    is_plain_name,
    normalise_target,
)

_HARMLESS = (
    *("readme*", "licen[cs]e*", "copying*", "notice*", "authors*", "changelog*", "*owners"),
    *("*.md", "*.rst", "*.png", "*.jpg", "*.svg", "*.pdf", "*schema.json"),
    *("__pycache__", "__init__.py", "conftest.py", "dockerfile", "makefile"),
    *("pyproject.toml", "ruff.toml", "pytest.ini", "mypy.ini"),
    *("__macosx", "thumbs.db", "desktop.ini", "*:zone.identifier", "lost+found"),
)
_DIFF_SUFFIXES = (".patch", ".diff")
_DIFF = rb"(?m)^(?:@@ -\d|\*{15}\r?$|diff --git )"
_SPEC = rb"(?m)^[ \t]*(?:\[\[ *edit *\]\]|summary *=)"
_OF_A_BUILD = r"CMakeLists|requirements|constraints"  # Other text files are notes.
_MOST_READ = 2**20  # bytes of a file, to see what it is
_MOST_NAMED = 10
_ASIDE = "To put a file aside, move it out or begin its name with a dot."


class Stray(NamedTuple):
    path: Path
    advice: str


def refuse_strays(root: Path, wanted: str, package: str) -> None:
    """`wanted` is the target of this run, and `package` the top folder of its files."""
    strays = list(_in_root(root, wanted, package)) if root.is_dir() else []
    if strays:
        lines = [f"{stray.path} would be skipped: {stray.advice}" for stray in strays]
        more = [f"and {len(lines) - _MOST_NAMED} more"] * (len(lines) > _MOST_NAMED)
        raise InputError("\n".join([*lines[:_MOST_NAMED], *more]), _ASIDE)


def _in_root(root: Path, wanted: str, package: str) -> Iterator[Stray]:
    home = root / wanted
    for entry in _entries(root, LOCK_NAME, *WORK_TREES):
        if not (entry.is_dir() and is_plain_name(entry.name)):
            yield from _strays(entry, home, "only the lock and a folder for each target go here")
        elif (entry / SPEC_NAME).exists():
            yield Stray(entry / SPEC_NAME, f"move {entry.name} into a target's folder, as {home}")
        else:
            yield from _in_target(entry)
            if normalise_target(entry.name) != wanted:
                yield from _of_other_target(entry, home, package)


def _in_target(target: Path) -> Iterator[Stray]:
    is_used = _named_by(lambda: [*target.glob("*/*.py"), *target.glob("conftest.py")])
    for entry in _entries(target, TARGET_NAME):
        if (entry / SPEC_NAME).is_file():
            yield from _in_patch(entry)
        elif entry.name == CONTRACTS and entry.is_dir():
            yield from _beside_probes(entry, _entries(entry))
        elif entry.name == REQUIREMENTS and entry.is_dir():
            others = (each for each in _entries(entry) if each.suffix != ".txt")
            yield from (Stray(each, "name it VERSION.txt") for each in others)
        elif entry.name == HARNESS or (entry.name != FILES and is_used(entry)):
            yield from (each for each in _strays(entry, target, "") if each.advice)
        else:
            yield from _strays(entry, target, f"a patch is a folder with a {SPEC_NAME} in {target}")


def _in_patch(folder: Path) -> Iterator[Stray]:
    entries, home = _entries(folder, SPEC_NAME, CONTEXT_NAME), folder.parent
    for entry in (each for each in entries if each.name != FILES or not each.is_dir()):
        is_package = entry.is_dir() and entry.name in {home.name, *_top_folders(folder)}
        if is_package or entry.name.casefold() == FILES:
            yield Stray(entry, f"new files go in the folder {folder / FILES}, at their whole paths")
        else:
            yield from _beside_probes(folder, [entry])


def _beside_probes(folder: Path, entries: Iterable[Path]) -> Iterator[Stray]:
    shared = folder.parent / HARNESS
    is_used = _named_by(lambda: [*folder.glob("*.py"), *shared.rglob("*.py")])
    advice = f"no probe names it. A probe is {PROBES}, and a new file goes under {FILES}/"
    for entry in entries:
        is_probe = fnmatchcase(entry.name, PROBES) and entry.is_file()
        if not is_probe and not (any(folder.glob(PROBES)) and is_used(entry)):
            yield from _strays(entry, folder.parent, advice)
        elif entry.is_dir():
            specs = entry.rglob(SPEC_NAME)
            yield from (Stray(spec, _place_of_spec(folder.parent)) for spec in specs)


def _of_other_target(other: Path, home: Path, package: str) -> Iterator[Stray]:
    """A misspelt target's patches edit this one's package, and nothing says that it is a fork."""
    if (other / TARGET_NAME).exists() or (own := other.name.replace("-", "_")) == package:
        return
    for spec in sorted(other.glob(f"*/{SPEC_NAME}")):
        if (tops := _top_folders(spec.parent)) and package in tops and own not in tops:
            advice = f"it changes {package}, so move it to {home}, or set `import-name`"
            yield Stray(spec, f"{advice} in {other / TARGET_NAME}")


def _top_folders(patch: Path) -> set[str]:
    """Those in which a patch changes files. A spec of another target need not be sound."""
    text = _start(patch / SPEC_NAME).decode(errors="replace")
    edited = re.findall(r"(?m)^[ \t]*file *= *['\"]([^/'\"]+)", text)
    return {*edited, *(each.name for each in patch.glob(f"{FILES}/*"))}


def _strays(entry: Path, home: Path, otherwise: str) -> Iterator[Stray]:
    """The files at or below an entry that nothing reads. `home` is a target's folder."""
    if not entry.exists():
        yield Stray(entry, "it is a link that leads nowhere")
    elif entry.is_dir() and entry.name.casefold() == FILES:
        yield Stray(entry, f"it goes beside a {SPEC_NAME}, as {home / 'NAME' / FILES}")
    elif entry.is_dir():
        below = (each for each in _entries(entry) if not (each.is_symlink() and each.is_dir()))
        yield from (stray for each in below for stray in _strays(each, home, otherwise))
    elif entry.suffix in _DIFF_SUFFIXES or _looks_like(_DIFF, entry):
        command = f"patchkit import {entry} --target {home.name}"
        yield Stray(entry, f"it is a diff. Run `{command}`, and then move it out")
    elif _looks_like(_SPEC, entry):
        yield Stray(entry, _place_of_spec(home))
    elif entry.name in (TARGET_NAME, LOCK_NAME):
        yield Stray(entry, f"it goes in {home if entry.name == TARGET_NAME else home.parent}")
    elif entry.suffix != ".txt" or re.search(_OF_A_BUILD, f"{entry.parent.name}/{entry.name}"):
        yield Stray(entry, otherwise)


def _looks_like(pattern: bytes, file: Path) -> bool:
    return file.suffix != ".py" and re.search(pattern, _start(file)) is not None


def _place_of_spec(home: Path) -> str:
    return f"a spec goes in a folder of its own, as {home / 'NAME' / SPEC_NAME}"


def _named_by(code: Callable[[], Iterable[Path]]) -> Callable[[Path], bool]:
    """Whether other code has an entry's name, as it has that of a module or a file that it uses."""

    def is_named(entry: Path) -> bool:
        name = bytes(Path(entry.name.removesuffix(".py")))
        word = re.compile(rb"(?<![\w.-])%s(?![\w-])" % re.escape(name))
        return any(word.search(_start(file)) for file in code() if not file.is_relative_to(entry))

    return is_named


def _entries(folder: Path, *known: str) -> list[Path]:
    """Those that are not known or harmless. A patch may have any name."""
    return [
        entry
        for entry in sorted(folder.iterdir())
        if entry.name not in known and not _is_harmless(entry)
    ]


def _is_harmless(entry: Path) -> bool:
    name = entry.name.lower()
    if name.startswith(".") or name in _HARMLESS:  # In a patch, that one may be meant for a build.
        return name != "pyproject.toml" or not entry.with_name(SPEC_NAME).exists()
    if entry.suffix in (*_DIFF_SUFFIXES, ".toml") or entry.is_dir():
        return False
    return matches_any(name, _HARMLESS) or is_litter(f"/{entry.name}")


def _start(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(_MOST_READ)
