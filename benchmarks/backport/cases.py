"""The functions that differ between two releases, found without patchkit's own code."""

import ast
import random
from collections.abc import Iterator
from difflib import SequenceMatcher

from patchkit.compat import without_warnings
from patchkit.source import Source


def changed_functions(old: Source, new: Source, count: int, seed: int) -> list[str]:
    """A sample of those that both releases have in one file, as `FILE:NAME`."""
    paths = sorted(path for path in {*old.paths()} & {*new.paths()} if path.endswith(".py"))
    old.prefetch(paths)
    new.prefetch(paths)
    found = []
    for path in paths:
        if (before := old.read(path)) != (after := new.read(path)):
            was, now = _functions(before), _functions(after)
            found += (f"{path}:{name}" for name in now if was.get(name, now[name]) != now[name])
    random.Random(seed).shuffle(found)
    return found[:count]


def diff_lines(old: bytes | None, new: bytes | None) -> int:
    rows = [(data or b"").splitlines() for data in (old, new)]
    kept = sum(block.size for block in SequenceMatcher(None, *rows).get_matching_blocks())
    return sum(map(len, rows)) - 2 * kept


def _functions(data: bytes) -> dict[str, str]:
    with without_warnings():
        return dict(_defined(ast.parse(data).body, ""))


def _defined(block: list[ast.stmt], scope: str) -> Iterator[tuple[str, str]]:
    for node in block:
        if isinstance(node, ast.ClassDef):
            yield from _defined(node.body, f"{scope}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield scope + node.name, ast.dump(node)
