"""What a module imports, and what other modules can import from it."""

import ast
import re
from collections.abc import Iterator
from typing import TypedDict

from patchkit.checks.static.portable.lazy import lazy_names

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CATCH_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_VERSIONS = ("__version__", "__version_tuple__", "VERSION")
_MAKES_NAMES = re.compile(
    rb"globals\(\)(\.(update|setdefault)\(|\[[^\]\n]*\]\s*=[^=])|sys\.modules\[__name__\]"
    rb"|^\s*exec\(",
    re.MULTILINE,
)
_MAKES_MODULES = re.compile(rb"sys\.modules\[[^\]\n]*\]\s*=[^=]|sys\.meta_path|^__path__\b", re.M)


class Import(TypedDict):
    module: str  # absolute; starts with a dot if it climbs above the top package
    name: str  # empty for `import a.b`
    bound: str  # the name that it binds
    line: int
    lines: tuple[int, int]  # of the whole statement
    optional: bool  # an ImportError would be caught
    by_version: bool  # in a branch that the target's version chooses
    typing_only: bool


class Interface(TypedDict):
    imports: list[Import]
    names: set[str]  # bound when the module runs
    typing_names: set[str]  # bound only under TYPE_CHECKING
    public: set[str] | None  # `__all__`, where it is one literal
    makes_names: bool  # it has names that reading cannot find
    makes_modules: bool


def interface_of(path: str, source: bytes, tree: ast.Module) -> Interface:
    reader = _Reader(path, b"version" in source.lower())
    reader.read(tree.body, top_level=True, optional=False, typing_only=False)
    lazy = lazy_names(tree) if "__getattr__" in reader.names else set()
    return {
        "imports": reader.imports,
        "names": reader.names | (lazy or set()),
        "typing_names": reader.typing_names - reader.names,
        "public": _public_names(tree, source),
        "makes_names": lazy is None or makes_names(source),
        "makes_modules": _mentions(_MAKES_MODULES, source),
    }


def makes_names(source: bytes) -> bool:
    """Whether the module sets names in a way that reading cannot follow."""
    return _mentions(_MAKES_NAMES, source)


def is_version_name(name: str, package: str) -> bool:
    """Such as `__version__`, `VERSION` and `VLLM_VERSION`."""
    return name in _VERSIONS or name.lower().strip("_") == f"{package}_version"


def _mentions(pattern: re.Pattern[bytes], source: bytes) -> bool:
    words = (b"globals()", b"sys.m", b"exec(", b"__path__")
    return any(word in source for word in words) and pattern.search(source) is not None


class _Reader:
    def __init__(self, path: str, has_version: bool) -> None:
        self._has_version = has_version  # without the word, no condition need be read
        self.package = path.split("/")[:-1]
        self.imports: list[Import] = []
        self.names: set[str] = set()
        self.typing_names: set[str] = set()
        self._by_version = range(0)  # the lines of the last `if` that asks for the version

    def read(
        self, block: list[ast.stmt], *, top_level: bool, optional: bool, typing_only: bool
    ) -> None:
        for statement in block:
            bound = self.typing_names if typing_only else self.names
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._read_import(statement, optional, typing_only)
            elif isinstance(statement, ast.Global):
                self.names.update(statement.names)
            elif self._has_version and isinstance(statement, ast.If):
                package = "".join(self.package[:1])
                asks = any(is_version_name(word, package) for word in _words(statement.test))
                if asks and statement.lineno not in self._by_version:
                    self._by_version = range(statement.lineno, (statement.end_lineno or 0) + 1)
            if top_level:
                bound.update(_bound_by(statement))
            if top_level and isinstance(statement, ast.Delete) and statement.col_offset == 0:
                bound.difference_update(getattr(name, "id", "") for name in statement.targets)
            for inner in _blocks(statement):
                first = inner is getattr(statement, "body", None)
                self.read(
                    inner,
                    top_level=top_level and not isinstance(statement, (*_FUNCTIONS, ast.ClassDef)),
                    optional=not isinstance(statement, _FUNCTIONS)
                    and (optional or (first and _catches_import_errors(statement))),
                    typing_only=typing_only or (first and _is_typing_guard(statement)),
                )

    def _read_import(
        self, node: ast.Import | ast.ImportFrom, optional: bool, typing_only: bool
    ) -> None:
        for alias in node.names:
            self.imports.append(
                {
                    "module": alias.name if isinstance(node, ast.Import) else self._absolute(node),
                    "name": "" if isinstance(node, ast.Import) else alias.name,
                    "bound": _bound_name(alias),
                    "line": alias.lineno,
                    "lines": (node.lineno, node.end_lineno or node.lineno),
                    "optional": optional,
                    "by_version": node.lineno in self._by_version,
                    "typing_only": typing_only,
                }
            )

    def _absolute(self, node: ast.ImportFrom) -> str:
        if node.level > len(self.package):
            return "." * node.level + (node.module or "")
        base = self.package[: len(self.package) - node.level + 1] if node.level else []
        return ".".join([*base, node.module] if node.module else base)


def _blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    for field in ("body", "orelse", "finalbody"):
        if block := getattr(statement, field, None):
            yield block
    for clause in getattr(statement, "handlers", None) or getattr(statement, "cases", ()):
        yield clause.body


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    """The names that the statement itself binds, without those of the blocks that it holds."""
    if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (_bound_name(alias) for alias in statement.names if alias.name != "*")
    elif not (isinstance(statement, ast.AnnAssign) and statement.value is None):
        pending = list(ast.iter_child_nodes(statement))
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id
            elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
                yield node.name
            elif not isinstance(node, ast.stmt | ast.comprehension | ast.Lambda):
                pending += ast.iter_child_nodes(node)


def _words(node: ast.AST) -> set[str]:
    return {getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node)}


def _catches_import_errors(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.With):
        used = [_words(item.context_expr) for item in statement.items]
        return any("suppress" in words and words & _CATCH_IMPORT_ERRORS for words in used)
    return any(
        (handler.type is None or _words(handler.type) & _CATCH_IMPORT_ERRORS)
        and not isinstance(handler.body[-1], ast.Raise)
        for handler in getattr(statement, "handlers", ())
    )


def _is_typing_guard(statement: ast.stmt) -> bool:
    test = statement.test if isinstance(statement, ast.If) else None
    return "TYPE_CHECKING" in (getattr(test, "id", None), getattr(test, "attr", None))


def _public_names(tree: ast.Module, source: bytes) -> set[str] | None:
    for statement in tree.body if source.count(b"__all__") == 1 else ():
        match statement:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                names = {str(item.value) for item in items if isinstance(item, ast.Constant)}
                return names if len(names) == len(items) else None
    return None
