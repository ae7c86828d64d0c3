"""A release without and with the patches, as the checks of meaning read it."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.resolve import Resolver
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules, module_name
from patchkit.checks.static.portable.syntax import parse
from patchkit.checks.static.review import Review, TargetCode
from patchkit.plan.model import Plan
from patchkit.source import Source, is_python
from patchkit.syntax.runs import equal_pairs
from patchkit.tree.interpreter import OWN

Located = ast.stmt | ast.expr | ast.pattern | ast.excepthandler
Parser = Callable[[str, bytes], Definition | None]
T = TypeVar("T")


class Call(NamedTuple):
    node: ast.Call
    scope: Definition


class Code:
    """Every Python file of one state of the target."""

    def __init__(self, files: TargetCode, parsed: Parser) -> None:
        self.files, self.names = files, Resolver(self)
        self._parsed = parsed
        self._lines: dict[str, list[bytes]] = {}
        self._mentions: dict[str, list[str]] = {}

    @cached_property
    def texts(self) -> dict[str, bytes]:
        """Asking for this fetches the Python files of a remote wheel."""
        paths = sorted(filter(is_python, self.files.paths))
        self.files.source.prefetch(paths)
        return {path: self.files.read(path) for path in paths}

    @cached_property
    def classes(self) -> list[tuple[str, str]]:
        """The name and the file of every class, by a search that may find too many."""
        found = ((re.findall(rb"class (\w+)", text), path) for path, text in self.texts.items())
        return [(name.decode(), path) for names, path in found for name in names]

    def module(self, path: str) -> Definition | None:
        """None if the file is missing, or does not parse."""
        data = self.files.source.read(path)
        return None if data is None else self._parsed(path, data)

    def lines(self, path: str) -> list[bytes]:
        if path not in self._lines:
            self._lines[path] = self.files.lines(path)
        return self._lines[path]

    def row(self, path: str, line: int) -> bytes:
        """Empty past the end of the file."""
        return b"".join(self.lines(path)[line - 1 : line])

    def quoted(self, finding: Finding) -> Finding:
        """The finding with the text of its line."""
        line = self.row(finding.file, finding.line)
        return replace(finding, code=line.decode(errors="replace").strip())

    def lacks_module(self, name: str) -> bool:
        return self.files.is_of_target(name) and not Modules(self.files).exists(name)

    def tree(self, path: str) -> ast.Module | None:
        module = self.module(path)
        return module.node if module and isinstance(module.node, ast.Module) else None

    def files_with(self, name: str) -> list[str]:
        """The files that have this word anywhere, comments and strings included."""
        if name not in self._mentions:
            word = name.encode()
            whole = re.compile(rb"%s(?!\w)(?<!\w%s)" % (re.escape(word), re.escape(word)))
            found = (p for p, data in self.texts.items() if word in data and whole.search(data))
            self._mentions[name] = list(found)
        return self._mentions[name]

    def modules_with(self, name: str, pattern: str = "{}") -> Iterator[Definition]:
        """The modules that have the word as `pattern` shows it. Only those are parsed."""
        shown = re.compile(pattern.replace("{}", re.escape(name)).encode())
        paths = (path for path in self.files_with(name) if shown.search(self.texts[path]))
        return filter(None, map(self.module, paths))

    def defined_as(self, name: str) -> Iterator[Definition]:
        """Every class, function and method of this name."""
        modules = self.modules_with(name, r"(?:class|def) +{}(?!\w)")
        found = (each for module in modules for each in module.nested() if each.name == name)
        return (each for each in found if each.is_class or each.is_function)

    def nodes_with(self, module: Definition, text: str) -> list[ast.AST]:
        """The nodes that span a line which has this text."""
        word, rows = text.encode(), enumerate(self.lines(module.path), 1)
        return _nodes(module, (line for line, row in rows if word in row))

    def calls(self, module: Definition, name: str) -> Iterator[Call]:
        """The module's calls whose callee ends in `name`."""
        calls = calls_among(self.nodes_with(module, f"{name}("), module)
        return (call for call in calls if last_name(call.node.func) == name)

    def around(self, path: str, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold this one, innermost first."""
        module = self.module(path)
        chains = module.nodes_on(vars(node)["lineno"]) if module else ()
        return iter(next((chain[1:] for chain in chains if chain[0] is node), ()))


class Patched:
    """What every check of meaning is given. One `parsed` that caches can serve many plans."""

    def __init__(
        self,
        plan: Plan,
        source: Source,
        package: str,
        parked: Collection[str] = (),
        parsed: Parser | None = None,
    ) -> None:
        self.plan, self.parked = plan, parked
        self.version = plan.version or "the tree"
        self.review = Review(plan, ReadOnce(source), package, OWN)
        parsed = parsed or cache(module_of)
        self.before = Code(self.review.original, parsed)
        self.after = Code(self.review.patched, parsed)
        self._found: dict[object, list[Any]] = {}
        self._kept: dict[str, dict[int, int]] = {}

    def wrote_line(self, path: str, line: int) -> bool:
        """Whether the patches wrote this line of a patched file."""
        return path in self.review.written and line not in self._upstream_lines(path)

    def original_line(self, path: str, line: int) -> int:
        """Its number without the patches. For a line of theirs, that of the last one above."""
        if path not in self.review.written:
            return line
        kept = self._upstream_lines(path)
        return next((kept[each] for each in range(line, 0, -1) if each in kept), 1)

    def _upstream_lines(self, path: str) -> dict[int, int]:
        if path not in self._kept:
            sides = (code.lines(path) for code in (self.before, self.after))
            old, new = (list(map(bytes.strip, lines)) for lines in sides)
            self._kept[path] = {b + 1: a + 1 for a, b in equal_pairs(old, new)}
        return self._kept[path]

    def trees(self) -> Iterator[tuple[str, ast.Module]]:
        """The files that the patches write."""
        trees = ((path, self.after.tree(path)) for path in self.review.written)
        return ((path, tree) for path, tree in trees if tree)

    def touches(self, path: str, node: Located) -> bool:
        """Whether the patches wrote any line of this node."""
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        return any(self.wrote_line(path, line) for line in lines)

    def once(self, find: Callable[["Patched"], Iterable[T]]) -> list[T]:
        """What `find` gives here. Several checks ask, and one pin serves a range of releases."""
        if find not in self._found:
            self._found[find] = list(find(self))
        return self._found[find]

    def wrote(self, definition: Definition) -> bool:
        return self.wrote_line(definition.path, definition.line)

    @cached_property
    def our_nodes(self) -> dict[Definition, list[ast.AST]]:
        """For each module, the nodes that span a line which the patches wrote."""
        found = {}
        for module in self.modules():
            lines = range(1, len(self.after.lines(module.path)) + 1)
            found[module] = _nodes(module, (n for n in lines if self.wrote_line(module.path, n)))
        return found

    @cached_property
    def our_calls(self) -> list[Call]:
        return [c for module, nodes in self.our_nodes.items() for c in calls_among(nodes, module)]

    def modules(self) -> Iterator[Definition]:
        return filter(None, map(self.after.module, self.review.written))


def calls_among(nodes: Iterable[ast.AST], module: Definition) -> Iterator[Call]:
    return (Call(n, module.scope_at(n.lineno)) for n in nodes if isinstance(n, ast.Call))


def _nodes(module: Definition, lines: Iterable[int]) -> list[ast.AST]:
    return list({chain[0]: None for line in lines for chain in module.nodes_on(line)})


def module_of(path: str, data: bytes) -> Definition | None:
    tree = parse(data)
    return Definition(path, module_name(path), tree) if isinstance(tree, ast.Module) else None


class ReadOnce:
    """A wheel unpacks and hashes a file each time that it is read."""

    def __init__(self, source: Source) -> None:
        self.version, self._source = source.version, source
        self._files: dict[str, bytes | None] = {}

    @property
    def is_checkout(self) -> bool:
        return self._source.is_checkout

    def read(self, path: str) -> bytes | None:
        if path not in self._files:
            self._files[path] = self._source.read(path)
        return self._files[path]

    def paths(self) -> Collection[str]:
        return self._source.paths()

    def prefetch(self, paths: Iterable[str]) -> None:
        self._source.prefetch(path for path in paths if path not in self._files)
