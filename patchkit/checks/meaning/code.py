"""A release without and with the patches, as the checks of meaning read it."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from patchkit.checks.static.portable.syntax import parse
from patchkit.checks.static.review import Review, TargetCode
from patchkit.plan.model import Plan
from patchkit.source import Source, is_python
from patchkit.syntax.runs import equal_pairs
from patchkit.tree.interpreter import OWN


class Code:
    """Every Python file of one state of the target."""

    def __init__(self, files: TargetCode) -> None:
        self.files = files
        self._trees: dict[str, ast.Module | None] = {}
        self._mentions: dict[str, list[str]] = {}

    @cached_property
    def texts(self) -> dict[str, bytes]:
        """Asking for this fetches the Python files of a remote wheel."""
        paths = sorted(filter(is_python, self.files.paths))
        self.files.source.prefetch(paths)
        return {path: self.files.read(path) for path in paths}

    def tree(self, path: str) -> ast.Module | None:
        """None if the file is missing, or does not parse."""
        if path not in self._trees:
            data = self.files.source.read(path)
            tree = None if data is None else parse(data)
            self._trees[path] = tree if isinstance(tree, ast.Module) else None
        return self._trees[path]

    def files_with(self, name: str) -> list[str]:
        """The files that have this word anywhere, comments and strings included."""
        if name not in self._mentions:
            word = name.encode()
            whole = re.compile(rb"%s(?!\w)(?<!\w%s)" % (re.escape(word), re.escape(word)))
            found = (p for p, data in self.texts.items() if word in data and whole.search(data))
            self._mentions[name] = list(found)
        return self._mentions[name]


class Patched:
    """What every check of meaning is given."""

    def __init__(self, plan: Plan, source: Source, package: str) -> None:
        self.plan, self.package = plan, package
        self.version = plan.version or "the tree"
        self.review = Review(plan, source, package, OWN)
        self.before, self.after = Code(self.review.original), Code(self.review.patched)
        self._kept: dict[str, dict[int, int]] = {}

    def line_before(self, path: str, line: int) -> int | None:
        """Where upstream has a line of a patched file. None for a line that the patches wrote."""
        if path not in self.review.written:
            return line
        if path not in self._kept:
            sides = (code.files.lines(path) for code in (self.before, self.after))
            old, new = (list(map(bytes.strip, lines)) for lines in sides)
            self._kept[path] = {j + 1: i + 1 for i, j in equal_pairs(old, new)}
        return self._kept[path].get(line)

    def is_ours(self, path: str, line: int) -> bool:
        return self.line_before(path, line) is None

    def trees(self) -> Iterator[tuple[str, ast.Module]]:
        """The files that the patches write."""
        trees = ((path, self.after.tree(path)) for path in self.review.written)
        return ((path, tree) for path, tree in trees if tree)
