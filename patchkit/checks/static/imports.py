"""Check: imports within the target resolve.

Following an import means parsing another file, so only those that a patch can have broken are
followed: the ones that it wrote, and the ones that name something it took away.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules, files_for
from patchkit.checks.static.portable.interface import Import
from patchkit.checks.static.review import Review, TargetCode


def check_imports(review: Review) -> list[Finding]:
    lost = _lost_names(review)
    importers = _files_that_import(review.patched, lost) if lost else []
    review.patched.load([*review.written, *importers])
    suspects = {
        path: {(item["module"], item["name"]) for item in _suspects(review, path, lost)}
        for path in dict.fromkeys([*review.written, *importers])
    }
    modules = sorted({module for wanted in suspects.values() for module, _ in wanted})
    review.patched.load(f for m in modules if review.patched.is_of_target(m) for f in files_for(m))
    return review.introduced(suspects, lambda path, code: _faults(path, suspects[path], code))


def _lost_names(review: Review) -> set[str]:
    """The modules and the module-level names that the patches take away."""
    is_of_target = review.original.is_of_target
    shrunk = [path for path in review.written if _may_lose_names(review, path)]
    review.original.load(shrunk + review.deleted)
    lost = {PurePosixPath(path.removesuffix("/__init__.py")).stem for path in review.deleted}
    for file in shrunk + review.deleted:
        before, after = review.original.interface(file), review.patched.interface(file)
        if before and (after or file in review.deleted):
            # Nobody takes `os` from a module that merely imports it, but packages do re-export.
            borrowed = {i["bound"] for i in before["imports"] if not is_of_target(i["module"])}
            gone = before["names"] - (after["names"] if after else set())
            lost |= gone if file.endswith("/__init__.py") else gone - borrowed
    return lost


def _may_lose_names(review: Review, path: str) -> bool:
    """Whether a line is gone that is not inside a function or a class. This saves most parses."""
    lines = review.original.lines(path)
    gone = Counter(lines) - Counter(review.patched.lines(path))
    inside_definition = False
    for line in filter(bytes.strip, lines):
        if starts_statement := line[:1].isalpha() or line.startswith(b"_"):
            inside_definition = line.startswith((b"def ", b"async def ", b"class "))
        if line in gone and (starts_statement or not inside_definition or b"global " in line):
            return True
    return False


def _files_that_import(code: TargetCode, names: set[str]) -> list[str]:
    """The files that import any of these names, by a quick search that may find too many."""
    words = [name.encode() for name in sorted(names)]
    statement = rb"\b(?:from|import)\s(?:[^\n(\\]|\\\r?\n)*?(?:\([^)]*?)?(?<!\w)(?:%s)(?!\w)"
    pattern = re.compile(statement % b"|".join(map(re.escape, words)))
    paths = sorted(path for path in code.paths if path.endswith(".py"))
    code.source.prefetch(paths)
    sources = ((path, code.read(path)) for path in paths)
    return [p for p, data in sources if any(w in data for w in words) and pattern.search(data)]


def _suspects(review: Review, path: str, lost: set[str]) -> Iterator[Import]:
    lines = review.patched.lines(path)
    original = b"\n".join([b"", *review.original.lines(path), b""])
    for item in review.patched.imports(path):
        first, last = item["lines"]
        is_new = b"\n".join([b"", *lines[first - 1 : last], b""]) not in original
        if is_new or not lost.isdisjoint([*item["module"].split("."), item["name"]]):
            yield item


def _faults(path: str, wanted: set[tuple[str, str]], code: TargetCode) -> list[Finding]:
    return [
        Finding(
            check="imports",
            file=path,
            line=item["line"],
            subject=item["name"] or item["module"],
            owners=(item["module"],),
            message=message,
            hint="Import what this release has, or give the edit a form for each release.",
        )
        for item in code.imports(path)
        if (item["module"], item["name"]) in wanted
        if not (item["optional"] or item["by_version"])
        if (message := _why_not(code, item))
    ]


def _why_not(code: TargetCode, item: Import) -> str | None:
    modules, module, name = Modules(code), item["module"], item["name"]
    if module.startswith("."):
        return f"the relative import `{module}` climbs out of the package"
    if not code.is_of_target(module):
        return None
    if not modules.exists(module):
        return f"there is no module `{module}` to import"
    if name in ("", "*") or modules.offers(module, name, typing_only=item["typing_only"]):
        return None
    return f"the module `{module}` has no `{name}` to import"
