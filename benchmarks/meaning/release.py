"""What the planter knows of a release. None of it comes from patchkit's checks, or from ty.

An object's class is told by convention: `req` is a `Req` if most declarations of a `req` in the
release say so. That also gives the class where a type checker has nothing to go by.
"""

import ast
import re
from bisect import bisect
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from benchmarks.field.trees import Tree
from patchkit.compat import without_warnings

_TOP_LEVEL = re.compile(r"\n(?:class (\w+)(?:\[.*?\])?(\([^:]*\))?:|(?:async )?def |\w+ *[:=])")
# What follows a name that is declared.
_DECLARED_AS = (
    r': "?((?:[\w.]*[A-Z]|list|dict|set|str|int)[\w.\[\]|" ]*)',
    r" = ([A-Z]\w*|torch\.\w+)\(",
    r"\([^()]*\) -> ([^:\n]+):",
)
_IMPORT = re.compile(r"from (\.*)([\w.]*) import (\((?:#.*|[^)])*\)|(?:\\\n|.)*)")


class Import(NamedTuple):
    source: str
    name: str
    alias: str | None
    name_at: int
    source_at: int


class Release:
    def __init__(self, files: Tree) -> None:
        self.texts = {path: text for path, text in files.items() if path.endswith(".py")}
        self.modules = {module_of(path): path for path in self.texts}
        self.tree, self.family = cache(self._tree), cache(self._family)
        self.classes_of, self.imports = cache(self._classes_of), cache(self._imports)
        self.bases: dict[str, set[str]] = defaultdict(set)
        self._starts: dict[str, list[tuple[int, str]]] = {}
        for path, text in self.texts.items():
            tops = list(_TOP_LEVEL.finditer("\n" + text))
            self._starts[path] = [(top.start(), top[1] or "") for top in tops]
            for top in filter(lambda top: top[1], tops):
                self.bases[top[1]].update(re.findall(r"\w+", re.sub(r"\[.*?\]", "", top[2] or "")))
        self.bases = dict(self.bases)
        self._declared: dict[str, list[str]] = defaultdict(list)
        whole = "\n".join(self.texts.values())
        for found in (found for each in _DECLARED_AS for found in re.finditer(each, whole)):
            before = whole[max(found.start() - 60, 0) : found.start()]
            self._declared[re.match(r"\w*", before[::-1])[0][::-1]].append(found[1])
        self._declared.pop("", None)

    def _tree(self, path: str) -> ast.Module:
        return parsed(self.texts[path])

    def files_with(self, *words: str) -> list[str]:
        return [path for path, text in self.texts.items() if all(word in text for word in words)]

    def class_at(self, path: str, offset: int) -> str:
        position = bisect(self._starts[path], (offset, "~"))
        return self._starts[path][position - 1][1] if position else ""

    def _classes_of(self, name: str) -> frozenset[str] | None:
        """What an object of this name is. Empty if it is another package's, None if unknown."""
        if name in self.bases:
            return frozenset([name])
        each = [self.bases.keys() & re.findall(r"\w+", text) for text in self._declared[name]]
        named = set().union(*each)
        usual = {c for c in named if 2 * sum(c in classes for classes in each) > len(each)}
        return frozenset(usual) if usual or 2 * each.count(set()) > len(each) else None

    def ancestors(self, name: str) -> set[str]:
        found, pending = set(), [name]
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                pending += self.bases.get(each, ())
        return found

    def _family(self, name: str) -> frozenset[str]:
        """The classes whose members an instance may have: a mixin's are those of its users too."""
        below, size = {name}, 0
        while size < (size := len(below)):
            below |= {each for each, bases in self.bases.items() if not below.isdisjoint(bases)}
        return frozenset(self.bases.keys() & set().union(*map(self.ancestors, below)))

    def _imports(self, path: str) -> list[Import]:
        """Each name of each `from ... import`, found without parsing the file."""
        found = []
        for statement in _IMPORT.finditer(self.texts[path]):
            source = absolute(statement[2], len(statement[1]), path)
            for each in re.finditer(r"#.*|(\w+|\*)(?: as (\w+))?", statement[3]):
                start = statement.start(3) + each.start()
                found += [Import(source, each[1], each[2], start, statement.start(2))] * bool(
                    each[1]
                )
        return found


def parsed(text: str) -> ast.Module:
    with without_warnings():
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError):
            return ast.Module([], [])


def module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def absolute(module: str | None, level: int, path: str) -> str:
    package = path.split("/")[:-level] if level else []
    return ".".join(filter(None, [*package, module]))


def last_name(node: ast.AST) -> str:
    """`b` for `a.b`, `a.b()` and `b[0]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "attr", None) or getattr(node, "id", "")
