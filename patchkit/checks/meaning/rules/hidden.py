"""Check: nothing of the same name hides a patched module, and no new package hides a module."""

import re
from collections.abc import Iterator

from patchkit.checks.meaning.reading.code import Patched
from patchkit.checks.static.finding import Finding

_COMPILED = r"(\.[\w-]+)?\.(so|pyd)"  # with any ABI tag


def check_hidden(release: Patched) -> Iterator[Finding]:
    paths = release.after.files.paths
    others = sorted(p for p in paths if p.endswith((".so", ".pyd", "/__init__.py")))
    for path in release.review.written:
        module = _module_behind(path, release)
        if cause := module or _what_hides(path, others, paths):
            hidden, hider = (module, path) if module else (path, cause)
            lines = range(1, len(release.after.lines(path)) + 1)
            yield Finding(
                check="hidden",
                file=path,
                line=next((line for line in lines if release.wrote_line(path, line)), 1),
                subject=path,
                causes=((cause, 0),),
                message=f"`{hidden}` is never imported: Python takes `{hider}` in its place",
                hint="Make the change in the code that is imported, or give the file another name.",
            )


def _module_behind(path: str, release: Patched) -> str | None:
    """The module of the same name, if this file makes a new package."""
    is_new_package = path.endswith("/__init__.py") and path not in release.before.files.paths
    module = path.removesuffix("/__init__.py") + ".py"
    return module if is_new_package and module in release.after.files.paths else None


def _what_hides(path: str, others: list[str], paths: frozenset[str]) -> str | None:
    """Python tries a package, a compiled module, a source file, and last a plain folder."""

    def find(stem: str, ending: str) -> str | None:
        pattern = re.compile(re.escape(stem) + ending)
        return next(filter(pattern.fullmatch, others), None)

    def package(folder: str) -> str | None:
        return find(f"{folder}/__init__", rf"(\.py|{_COMPILED})")

    stem = folder = path.removesuffix(".py")
    while "/" in (folder := folder.rpartition("/")[0]):
        module = find(folder, _COMPILED) or (f"{folder}.py" if f"{folder}.py" in paths else None)
        if module and not package(folder):
            return module
    return package(stem) or find(stem, _COMPILED)
