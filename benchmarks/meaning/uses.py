"""What a patch's new code takes from the release."""

import ast
import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from benchmarks.field.trees import Tree
from benchmarks.meaning.release import Release, absolute, last_name, module_of, parsed


@dataclass(frozen=True, order=True)
class Use:
    how: Literal["member", "global", "keyword", "module"]
    owner: str  # a class, a module, a function or a package, in that order
    name: str
    place: str = field(compare=False)  # the first, with its code


def uses_of(release: Release, patched: Tree) -> list[Use]:
    """Each once. Names that the patch defines too, or looks up by a string, are not among them."""
    files = [_File(release, path, text) for path, text in patched.items() if path.endswith(".py")]
    own = {name for file in files for name in file.own_names()}
    found = (use for file in files for use in file.uses() if not use.name.startswith("__"))
    return sorted(use for use in dict.fromkeys(found) if use.how != "member" or use.name not in own)


class _File:
    def __init__(self, release: Release, path: str, text: str) -> None:
        self._release, self._path, self._tree = release, path, parsed(text)
        self._lines = [line.strip() for line in text.split("\n")]
        old = [line.strip() for line in release.texts.get(path, "").split("\n")]
        # For each new line, the words of the lines that it replaces: those are upstream's uses.
        self._replaced: dict[int, set[str]] = {}
        for tag, *spans in difflib.SequenceMatcher(None, old, self._lines).get_opcodes():
            if tag != "equal":
                words = set(re.findall(r"\w+", " ".join(old[spans[0] : spans[1]])))
                self._replaced |= {index + 1: words for index in range(*spans[2:])}
        self._imported: dict[str, tuple[str, str]] = {}
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = absolute(getattr(node, "module", ""), getattr(node, "level", 0), path)
                self._imported |= {a.asname or a.name: (source, a.name) for a in node.names}

    def own_names(self) -> Iterator[str]:
        for node in ast.walk(self._tree):
            if getattr(node, "lineno", 0) in self._replaced:
                match node:
                    case ast.Attribute(_, name, ast.Store()) | ast.Constant(str() as name):
                        yield name
                    case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                        yield name
            if isinstance(node, ast.ClassDef):
                for each in (each for each in node.body if each.lineno in self._replaced):
                    targets = getattr(each, "targets", [getattr(each, "target", each)])
                    yield from map(last_name, targets)

    def uses(self) -> Iterator[Use]:
        nodes = list(ast.walk(self._tree))
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and _is_local_store(n)}
        for top in self._tree.body:
            in_class = top.name if isinstance(top, ast.ClassDef) else ""
            for node in _running(top):
                for how, owner, name, line in self._taken_by(node, in_class, local):
                    if name not in self._replaced.get(line, [name]):
                        yield Use(how, owner, name, f"{self._path}:{line} {self._lines[line - 1]}")

    def _taken_by(self, node: ast.AST, in_class: str, local: set[str]) -> Iterator[tuple]:
        match node:
            case ast.ImportFrom(_, aliases):
                module = absolute(node.module, node.level, self._path)
                yield "module", *module.rpartition(".")[::2], node.lineno
                for alias in aliases:
                    is_module = f"{module}.{alias.name}" in self._release.modules
                    yield "module" if is_module else "global", module, alias.name, alias.lineno
            case ast.Import(aliases):
                yield from (("module", *a.name.rpartition(".")[::2], a.lineno) for a in aliases)
            case ast.Name(name, ast.Load()) if name not in local:
                module, original = self._imported.get(name, (self._module, name))
                yield from [("global", module, name, node.lineno)] * (original == name)
            case ast.Attribute(value, name, ast.Load()):
                if module := self._module_named(value):
                    yield "global", module, name, node.end_lineno
                else:
                    classes = self._classes(value, in_class)
                    yield from (("member", each, name, node.end_lineno) for each in classes)
            case ast.Call(callee, _, keywords):
                if self._is_the_targets(callee, in_class):
                    named = (each for each in keywords if each.arg)
                    yield from (("keyword", last_name(callee), k.arg, k.lineno) for k in named)

    @property
    def _module(self) -> str:
        return module_of(self._path)

    def _module_named(self, node: ast.expr) -> str:
        text = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        full = ".".join(filter(None, self._imported.get(text, [])))
        return full if full in self._release.modules else ""

    def _classes(self, value: ast.expr, in_class: str) -> list[str]:
        name = last_name(value)
        if name in ("self", "cls", "super"):
            return [in_class] * bool(in_class)
        return [] if self._is_foreign(value) else sorted(self._release.classes_of(name) or ())

    def _is_foreign(self, node: ast.expr) -> bool:
        """Whether it starts with a name that is imported from another package."""
        first = re.split(r"\W", ast.unparse(node))[0]
        module, name = self._imported.get(first, (self._module, ""))
        return (module or name).partition(".")[0] != self._path.partition("/")[0]

    def _is_the_targets(self, callee: ast.expr, in_class: str) -> bool:
        if isinstance(callee, ast.Attribute):
            return bool(self._module_named(callee.value) or self._classes(callee.value, in_class))
        defined = {getattr(each, "name", "") for each in self._tree.body}
        return last_name(callee) in {*defined, *self._imported} and not self._is_foreign(callee)


def _is_local_store(node: ast.Name) -> bool:
    return isinstance(node.ctx, ast.Store) and node.col_offset > 0


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Without annotations, code for type checkers, and code that expects a name to be missing."""
    yield node
    skipped = {"annotation", "returns"}
    guards = [getattr(node, "test", None), *(each.type for each in getattr(node, "handlers", ()))]
    expected = r"TYPE_CHECKING|(Import|ModuleNotFound|Attribute)Error"
    if any(re.search(expected, ast.unparse(each)) for each in guards if each):
        skipped.add("body")
    for name, value in ast.iter_fields(node):
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, ast.AST) and name not in skipped:
                yield from _running(part)
