"""The things in a scope that are known by name: definitions, fields and imported names."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchkit.syntax.document import Document
from patchkit.syntax.lexer import masked
from patchkit.syntax.outline import Line
from patchkit.syntax.scopes import Scope, decorators, meaning, own_lines, statement_end

_FIELD = re.compile(r"([^\W\d][\w.]*)\s*(?::|=(?!=))")
_IMPORT = re.compile(r"(?:import|from)\b")
_ACCESSORS = ("setter", "deleter")
_REPEATABLE = ("overload", "register")


class Member(Struct, frozen=True):
    """A definition with its decorators, or a field with the docstring below it."""

    name: str
    first: int
    stop: int
    keyword: str  # `def`, `class`, or empty for a field

    def identity(self, lines: Sequence[Line]) -> tuple[str, str]:
        """What two members must share to be versions of one thing. A setter is not its getter."""
        marks = decorators(lines[self.first : self.stop])
        if any(mark in _REPEATABLE for mark in marks):
            return self.name, meaning(lines[self.first : self.stop])
        return self.name, next((mark for mark in marks if mark in _ACCESSORS), "")


class Imported(Struct, frozen=True):
    module: str  # empty for a plain `import`
    name: str
    alias: str | None = None

    @property
    def item(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    @property
    def code(self) -> str:
        return f"from {self.module} import {self.item}" if self.module else f"import {self.item}"

    @property
    def binds(self) -> str:
        return self.alias or self.name


def is_docstring(line: Line) -> bool:
    return not line.keyword and not masked(line.code).strip('"() \n\\') and '"' in masked(line.code)


def _statement(line: Line) -> ast.stmt | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(line.code).body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def imports_of(line: Line) -> list[Imported]:
    statement = _statement(line) if _IMPORT.match(line.code) else None
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return []
    module = ""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
    return [Imported(module, name.name, name.asname) for name in statement.names]


def member_at(lines: Sequence[Line], first: int) -> Member | None:
    """The member that starts at this line, if one does."""
    header = first
    while lines[header].keyword == "@" and header + 1 < len(lines):
        header += 1
    line = lines[header]
    if line.name:
        return Member(line.name, first, statement_end(lines, first), line.keyword)
    if line.keyword or not (field := _FIELD.match(line.code)):
        return None
    below = lines[first + 1] if first + 1 < len(lines) else None
    documented = below is not None and below.depth == line.depth and is_docstring(below)
    return Member(field[1], first, first + 1 + documented, "")


def members(document: Document, scope: Scope) -> Iterator[Member]:
    """Those inside the scope's `if` and `try` blocks too."""
    lines = document.lines
    for index, _ in own_lines(document, scope):
        starts_here = index >= scope.body and not (index and lines[index - 1].keyword == "@")
        if starts_here and (member := member_at(lines, index)):
            yield member


def _shared_targets(line: Line) -> list[str]:
    """The names that an assignment binds, unless it is a plain field: `a, b = c` or `a = b = c`."""
    statement = _statement(line) if "=" in line.code and not line.keyword else None
    if not isinstance(statement, ast.Assign):
        return []
    nodes = [node for target in statement.targets for node in ast.walk(target)]
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return [] if len(statement.targets) == 1 and isinstance(nodes[0], ast.Name) else names


def other_bindings(document: Document, scope: Scope, name: str) -> list[int]:
    """The lines that bind the name without being a member of that name alone."""
    lines = document.lines
    return [
        index
        for index, _ in own_lines(document, scope)
        if name in (line := lines[index]).code
        and name in [*_shared_targets(line), *(i.binds.partition(".")[0] for i in imports_of(line))]
    ]


def body_depth(document: Document, scope: Scope) -> int:
    return 0 if scope.is_module else document.lines[scope.body - 1].depth + 1


def import_lines(document: Document, scope: Scope) -> dict[int, list[Imported]]:
    """The scope's unconditional imports, by line."""
    depth, lines = body_depth(document, scope), document.lines
    found = (
        (i, imports_of(lines[i])) for i in range(scope.body, scope.stop) if lines[i].depth == depth
    )
    return {index: names for index, names in found if names}


def lines_importing(document: Document, scope: Scope, name: str) -> list[int]:
    """The scope's unconditional imports that bind the name, from whatever module."""
    found = import_lines(document, scope)
    return [index for index in found if any(other.binds == name for other in found[index])]


def is_used(document: Document, name: str) -> bool:
    """Whether code other than an import has the name, and not as an attribute or a keyword."""
    use = re.compile(rf"(?<![\w.]){re.escape(name)}\b(?!\s*=(?!=))")
    return any(use.search(masked(line.code)) and not imports_of(line) for line in document.lines)


def body_start(document: Document, scope: Scope) -> int:
    """The first line below the docstring and `__future__` imports, which must stay on top."""
    lines, index = document.lines, scope.body
    if index < scope.stop and is_docstring(lines[index]):
        index += 1
    while index < scope.stop and lines[index].code.startswith("from __future__"):
        index += 1
    return index
