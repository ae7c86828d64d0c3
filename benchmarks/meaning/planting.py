"""Changes a release as its maintainers might: a definition and their own uses of it, together."""

import ast
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchmarks.field.trees import Tree
from benchmarks.meaning.release import Release, last_name, module_of
from benchmarks.meaning.uses import Use

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_PREFIXES = ("cur", "main", "base", "active")


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Fault:
    use: Use
    kind: str
    new_name: str
    change: str  # in words
    edits: tuple[Edit, ...]
    moved: tuple[tuple[str, str], ...] = ()


class UnsureError(Exception):
    """The release defines the name, but which of its uses to rename cannot be told."""


def planted(files: Tree, faults: Iterable[Fault]) -> dict[str, str | None]:
    """The files that the faults change. None is a file that is gone."""
    edits, moved = defaultdict(set), {}
    for fault in faults:
        moved |= dict(fault.moved)
        for edit in fault.edits:
            edits[edit.path].add(edit)
    result: dict[str, str | None] = {}
    for path in {*edits, *moved}:
        pieces, done = [], 0
        for edit in sorted(edits[path], key=lambda edit: (edit.start, -edit.end)):
            if edit.start >= done:  # or else it is in code that another fault removes
                pieces += files[path][done : edit.start], edit.text
                done = edit.end
        result |= {path: None, moved.get(path, path): "".join(pieces) + files[path][done:]}
    return result


def fault_for(use: Use, release: Release, chance: random.Random) -> Fault | None:
    """None if the release does not define what is used."""
    prefix, bare = chance.choice(_PREFIXES), use.name.lstrip("_")
    if bare.isupper() or not bare[:1].isupper():
        new = f"{prefix.upper() if bare.isupper() else prefix}_{bare}"
    else:
        new = prefix.title() + bare
    new = use.name.removesuffix(bare) + new
    planter = _Planter(release, use, new)
    fault = getattr(planter, f"rename_{use.how}")()
    if fault and release.files_with(new):
        raise UnsureError
    removal = fault and _as_removal(fault, release)
    return removal or fault


def _as_removal(fault: Fault, release: Release) -> Fault | None:
    """Remove what upstream only defines, and never uses."""
    if len(fault.edits) != 1 or fault.use.how in ("keyword", "module"):
        return None
    path, start, *_ = fault.edits[0]
    line = release.texts[path].count("\n", 0, start) + 1
    for node in ast.walk(release.tree(path)):
        if isinstance(node, ast.stmt) and node.lineno == line:
            first = min([line, *(each.lineno for each in getattr(node, "decorator_list", ()))])
            lines = release.texts[path].split("\n")
            start, end = (len("\n".join(lines[:n])) for n in (first - 1, node.end_lineno))
            removal = Edit(path, start, end, f"\n{' ' * node.col_offset}pass")
            return replace(fault, change=f"removed from {path}", edits=(removal,))
    return None


class _Site(NamedTuple):
    edit: Edit
    classes: frozenset[str] | None  # of the object that has the member, as `Release` gives them
    defines: str  # the kind of member, where it is defined here


class _Planter:
    def __init__(self, release: Release, use: Use, new: str) -> None:
        self._release, self._use, self._name, self._new = release, use, use.name, new

    def _fault(self, kind: str, where: str, edits: Iterable[Edit]) -> Fault:
        change = f"renamed to {self._new} in {where}"
        return Fault(self._use, kind, self._new, change, tuple(sorted({*edits})))

    def _matches(self, path: str, pattern: str) -> Iterator[tuple[re.Match[str], Edit]]:
        """`pattern` has `@` in place of the name."""
        pattern = pattern.replace("@", rf"(?P<name>{self._name})\b")
        for found in re.finditer(pattern, self._release.texts[path], re.MULTILINE):
            yield found, Edit(path, *found.span("name"), self._new)

    def _edits(self, path: str, pattern: str) -> list[Edit]:
        return [edit for _, edit in self._matches(path, pattern)]

    def _at(self, path: str, node: ast.AST) -> Edit:
        """Rename the first mention from the start of this node on."""
        text = self._release.texts[path]
        *above, line = text.split("\n", node.lineno)[: node.lineno]
        column = len(line.encode()[: node.col_offset].decode())
        start = sum(map(len, above)) + len(above) + column
        found = re.compile(rf"\b{self._name}\b").search(text, start)
        return Edit(path, *found.span(), self._new)

    def rename_member(self, owner: str | None = None) -> Fault | None:
        release = self._release
        sites = [site for path in release.files_with(self._name) for site in self._sites(path)]
        definers = {name: site.defines for site in sites if site.defines for name in site.classes}
        chosen = release.family(owner or self._use.owner) & definers.keys()
        if not chosen:
            return None
        kind = definers[min(chosen)]

        def definers_of(site: _Site) -> set[str]:
            return definers.keys() & set().union(*map(release.family, site.classes or ()))

        if any(site.classes is None for site in sites):
            # An object of unknown class may be any that has the member, so all must change.
            if any(site.classes is not None and not definers_of(site) for site in sites):
                raise UnsureError
            chosen = set(definers)
        size = 0
        while size < (size := len(chosen)):  # classes that share a base's member change together
            chosen = chosen.union(*(d for d in map(definers_of, sites) if d & chosen))
        edits = [s.edit for s in sites if s.classes is None or definers_of(s) & chosen]
        fields = {name for name in chosen if definers[name] == "field"}
        relatives = set().union(*map(release.family, fields))
        built = {name for name in relatives if fields & release.ancestors(name)}
        edits += self._keywords(built | {"cls", "replace"}, built)
        others = len(definers) - len(chosen)
        where = ", ".join(sorted(chosen)[:3]) + (f" and {len(chosen) - 3} more" * (len(chosen) > 3))
        return self._fault(kind, where + f"; {others} other classes keep it" * bool(others), edits)

    def _sites(self, path: str) -> Iterator[_Site]:
        release, text = self._release, self._release.texts[path]
        for found, edit in self._matches(path, "@"):  # quicker than with a boundary in front
            start = text.rfind("\n", 0, found.start()) + 1
            before, after = text[start : found.start()], text[found.end() : found.end() + 200]
            inside = release.class_at(path, found.start())
            by_string = re.search(r"attr\([\w.]*?(\w+), [\"']$", before)
            if re.match(r"\s*(from|import) |.*(#|`|\w$)", before):
                continue
            if receiver := by_string or re.search(r"(\w*)(?:\([^()]*\)|\[[^][]*\])?\.$", before):
                is_self = receiver[1] in ("self", "cls", "super") and inside
                is_set = is_self and re.match(r"(: [^=\n]+)? = |, .* = ", after)
                classes = frozenset([inside]) if is_self else release.classes_of(receiver[1])
                yield _Site(edit, classes, "attribute" if is_set else "")
            elif inside and re.fullmatch(r"    (async )?def ", before):
                yield _Site(edit, frozenset([inside]), "method")
            elif inside and before == "    " and re.match(r": | = ", after):
                yield _Site(edit, frozenset([inside]), self._kind_in_body(inside, after))
            elif inside and before == "    @":
                yield _Site(edit, frozenset([inside]), "")

    def _kind_in_body(self, name: str, after: str) -> str:
        if any(base.endswith(("Enum", "Flag")) for base in self._release.ancestors(name)):
            return "enum member"
        return "envs variable" if name == "Envs" else "field" if after[0] == ":" else "constant"

    def _keywords(self, callees: set[str], mentioned: set[str]) -> Iterator[Edit]:
        """The keyword in each call of these, in the files that mention one of those."""
        for path in self._release.files_with(f"{self._name}="):
            if any(word in self._release.texts[path] for word in mentioned):
                for node in ast.walk(self._release.tree(path)):
                    if isinstance(node, ast.Call) and last_name(node.func) in callees:
                        yield from (self._at(path, k) for k in node.keywords if k.arg == self._name)

    def rename_keyword(self) -> Fault | None:
        release, callee = self._release, self._use.owner
        is_class = callee in release.bases
        found = [
            (path, function)
            for path in release.files_with(f"{'class' if is_class else 'def'} {callee}")
            for node in ast.walk(release.tree(path))
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and node.name == callee
            for function in (node.body if is_class else [node])
            if isinstance(function, FUNCTIONS) and function.name in (callee, "__init__")
        ]
        if is_class and not found:
            fault = self.rename_member(callee)
            return fault if fault and fault.kind == "field" else None
        named = [
            self._at(path, node)
            for path, function in found
            for node in ast.walk(function)
            if isinstance(node, ast.arg | ast.Name) and self._name == (last_name(node) or node.arg)
        ]
        arguments = [function.args for _, function in found]
        if not any(each.arg == self._name for a in arguments for each in a.args + a.kwonlyargs):
            return None
        if any(each.kwarg for each in arguments):  # which would take the old keyword
            raise UnsureError
        calls = self._keywords({callee, *["__init__", "cls"] * is_class}, {callee})
        return self._fault("keyword", f"{callee}()", [*named, *calls])

    def rename_global(self, module: str = "", depth: int = 0) -> Fault | None:
        release, name = self._release, self._name
        path = release.modules.get(module := module if depth else self._use.owner)
        if not path or name not in release.texts[path] or depth > 5:
            return None
        if module.endswith(".envs") and f'"{name}":' in release.texts[path]:
            edits = (e for each in release.files_with(name) for e in self._edits(each, r"\b@"))
            return self._fault("envs variable", module, edits)
        kind = self._kind_at_top(path)
        if not kind:
            sources = (each.source for each in release.imports(path) if each.name in (name, "*"))
            return next(
                filter(None, (self.rename_global(s, depth + 1) for s in sources if s)), None
            )
        holders = self._holders(path)
        edits = [edit for each in holders for edit in self._renamed_in(each, holders)]
        modules = {module_of(each).rpartition(".")[2] for each in holders}
        for user in release.files_with(f".{name}"):
            edits += (e for found, e in self._matches(user, r"\b(\w+)\.@") if found[1] in modules)
        return self._fault(kind, module, edits)

    def _kind_at_top(self, path: str) -> str:
        patterns = {"class": "^class @", "function": "^(async )?def @", "constant": "^@(: .*)? = "}
        return next((kind for kind, each in patterns.items() if self._edits(path, each)), "")

    def _holders(self, definer: str) -> set[str]:
        """The file that defines the name, and those that import it from there, at any remove."""
        release, holders, size = self._release, {definer}, 0
        files = release.files_with(self._name) + release.files_with("import *")
        while size < (size := len(holders)):
            for path in files:
                taken = (i.source for i in release.imports(path) if i.name in (self._name, "*"))
                if not holders.isdisjoint(map(release.modules.get, taken)):
                    holders.add(path)
        return holders

    def _renamed_in(self, path: str, holders: set[str]) -> list[Edit]:
        release = self._release
        for each in release.imports(path):
            is_it = each.name == self._name and release.modules.get(each.source) in holders
            if self._name == (each.alias or each.name) and not is_it:
                raise UnsureError  # another of that name
        # An indented definition is a method or a field, and `name=` a keyword.
        kept = self._edits(path, r"^ +(?:async )?def @") + self._edits(path, r"^    @(?=: )")
        edits = self._edits(path, r"@(?<![\w.]" + self._name + r")(?!=[^=])")
        return [edit for edit in edits if edit not in kept]

    def rename_module(self) -> Fault | None:
        release, package = self._release, self._use.owner
        module = f"{package}.{self._name}"
        if module not in release.modules:
            return None
        edits = []
        for path in release.files_with(self._name):
            edits += self._edits(path, rf"{re.escape(package)}\.@")
            edits += self._other_imports(path, package, module)
        stem = module.replace(".", "/")
        new_stem = f"{package}.{self._new}".replace(".", "/")
        paths = (path for path in release.texts if path.startswith((f"{stem}/", f"{stem}.")))
        moved = tuple((path, new_stem + path.removeprefix(stem)) for path in paths)
        return replace(self._fault("module", package, edits), moved=moved)

    def _other_imports(self, path: str, package: str, module: str) -> Iterator[Edit]:
        """`from .module import x`, and `from package import module`."""
        text, name = self._release.texts[path], self._name
        for each in self._release.imports(path):
            if each.source == package and each.name == name:
                new = self._new + f" as {name}" * (not each.alias)
                yield Edit(path, each.name_at, each.name_at + len(name), new)
            elif f"{each.source}.".startswith(f"{module}.") and text[each.source_at - 1] == ".":
                found = re.compile(rf"(?:\w+\.)*?({name})\b").match(text, each.source_at)
                yield from [Edit(path, *found.span(1), self._new)] if found else []
