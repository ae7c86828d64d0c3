"""Dropping the folders that only tell a diff's two sides apart, such as old/ and new/.

A new, deleted or renamed file is named on one side only, so the other files must show them.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from patchkit.diffs.model import Action, Diff, FileDiff
from patchkit.diffs.paths import Paths, tidy
from patchkit.syntax.runs import common_start

_Sides = tuple[str, str]  # the old folder and the new, each empty or with a last slash


def without_sides(diffs: Sequence[Diff], package: str, paths: Paths) -> list[Diff]:
    """`diffs` are the commits of one saved diff."""
    files = [file for diff in diffs for file in diff.files]
    pairs = [(tidy(f.old), tidy(f.new)) for f in files if not f.has_two_files]
    places = _places([pair for pair in pairs if pair[0] != pair[1]], paths.existing)
    if not places and all(file.action is not Action.EDIT for file in files):
        places = _places_without_pairs(files, package, paths)
    return [replace(d, files=tuple(_moved(file, places) for file in d.files)) for d in diffs]


def _places(
    pairs: Sequence[tuple[str, str]], existing: Callable[[str], str | None]
) -> dict[_Sides, str]:
    """Each pair of folders, with the folder of the package that it stands for, if it is one."""
    folders: dict[_Sides, set[str]] = {}
    for old, new in pairs:
        size = common_start(old.split("/")[::-1], new.split("/")[::-1])
        if rest := "/".join(new.split("/")[-size:] if size else ()):
            found = folders.setdefault((old.removesuffix(rest), new.removesuffix(rest)), set())
            if path := existing(new) or existing(old):
                found.add(path[: -len(rest)])
    # A checkout that is called like its package may hold a file that the package has too.
    return {sides: min(found, key=len, default="") for sides, found in folders.items()}


def _places_without_pairs(
    files: Sequence[FileDiff], package: str, paths: Paths
) -> dict[_Sides, str]:
    """Where all old names start with one folder and all new ones with another."""
    olds = [tidy(file.old) for file in files if file.action is not Action.CREATE]
    news = [tidy(file.new) for file in files if file.action is not Action.DELETE]
    if not olds or not news:
        return {}
    like_package = re.compile(rf"{re.escape(package)}(?:[.-][^/]*)?/")  # demo.orig/
    above = (
        olds[0].removesuffix(paths.existing(olds[0]) or olds[0]),
        news[0].removesuffix(paths.likeliest(news[0]) or news[0]),
    )
    old, new = (found[0] if (found := like_package.match(side[0])) else "" for side in (olds, news))
    for sides, place in ((above, ""), ((old, new), f"{package}/")):
        groups = zip(sides, (olds, news), strict=True)
        if (
            all(sides)
            and len(set(sides)) > 1
            and all(n.startswith(s) for s, g in groups for n in g)
        ):
            return {sides: place}
    return {}


def _moved(file: FileDiff, places: Mapping[_Sides, str]) -> FileDiff:
    old, new = tidy(file.old), tidy(file.new)
    for (old_side, new_side), place in places.items():
        own_old, own_new = old_side, new_side
        if old == new and file.action is Action.CREATE:
            own_old = new_side
        elif old == new and file.action is Action.DELETE:
            own_new = old_side
        if old.startswith(own_old) and new.startswith(own_new):
            rests = old.removeprefix(own_old), new.removeprefix(own_new)
            if file.has_two_files or rests[0] == rests[1]:
                return replace(file, old=place + rests[0], new=place + rests[1])
    return file
