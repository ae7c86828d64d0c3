"""The things in a scope that are known by name: definitions, fields and imported names."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress
from unicodedata import is_normalized

from msgspec import Struct

from patchkit.compat import without_warnings
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import masked
from patchkit.syntax.outline import Statement
from patchkit.syntax.scopes import (
    Scope,
    decorators,
    first_decorator,
    meaning,
    own_statements,
    statement_end,
)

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

    def identity(self, statements: Sequence[Statement]) -> tuple[str, str]:
        """What two members must share to be versions of one thing. A setter is not its getter."""
        marks = decorators(statements[self.first : self.stop])
        if any(mark in _REPEATABLE for mark in marks):
            return self.name, meaning(statements[self.first : self.stop])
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


def is_docstring(statement: Statement) -> bool:
    return (
        not statement.keyword
        and not masked(statement.code).strip('"() \n\\')
        and '"' in masked(statement.code)
    )


def _parsed(code: str) -> ast.stmt | None:
    try:
        with without_warnings():
            return ast.parse(code).body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def imports_of(statement: Statement) -> list[Imported]:
    return _imports_in(statement.code) if _IMPORT.match(statement.code) else []


@lru_cache(maxsize=4096)
def _imports_in(code: str) -> list[Imported]:
    node = _parsed(code)
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    module = ""
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
    return [Imported(module, name.name, name.asname) for name in node.names]


def imports_at(document: Document, index: int) -> list[Imported]:
    is_import = _IMPORT.match(document.statements[index].code)
    return document.column(imports_of)[index] if is_import else []


def member_at(statements: Sequence[Statement], first: int) -> Member | None:
    """The member that starts at this statement, if one does."""
    header = first
    while statements[header].keyword == "@" and header + 1 < len(statements):
        header += 1
    statement = statements[header]
    if statement.name:
        return Member(statement.name, first, statement_end(statements, first), statement.keyword)
    if statement.keyword or not (field := _FIELD.match(statement.code)):
        return None
    below = statements[first + 1] if first + 1 < len(statements) else None
    documented = below is not None and below.depth == statement.depth and is_docstring(below)
    return Member(field[1], first, first + 1 + documented, "")


def members(document: Document, scope: Scope) -> Iterator[Member]:
    """Those inside the scope's `if` and `try` blocks too."""
    statements = document.statements
    for index, _ in own_statements(document, scope):
        starts_here = index >= scope.body and not (index and statements[index - 1].keyword == "@")
        if starts_here and (member := member_at(statements, index)):
            yield member


def members_named(document: Document, scope: Scope, name: str) -> Iterator[Member]:
    statements = document.statements
    for index, _ in own_statements(document, scope, [name]):
        if index >= scope.body and statements[index].keyword != "@":
            member = member_at(statements, first_decorator(statements, index))
            if member and member.name == name:
                yield member


def last_field(document: Document, scope: Scope) -> Member | None:
    """Of the scope's own block."""
    depths = document.column(_field_depth)[scope.body : scope.stop][::-1]
    if (depth := body_depth(document, scope)) not in depths:
        return None
    return member_at(document.statements, scope.stop - 1 - depths.index(depth))


def _field_depth(statement: Statement) -> int | None:
    return None if statement.keyword or not _FIELD.match(statement.code) else statement.depth


def _shared_targets(statement: Statement) -> list[str]:
    """The names that an assignment binds, unless it is a plain field: `a, b = c` or `a = b = c`."""
    node = _parsed(statement.code) if "=" in statement.code and not statement.keyword else None
    if not isinstance(node, ast.Assign):
        return []
    nodes = [node for target in node.targets for node in ast.walk(target)]
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return [] if len(node.targets) == 1 and isinstance(nodes[0], ast.Name) else names


def other_bindings(document: Document, scope: Scope, name: str) -> list[int]:
    """The statements that bind the name without being a member of that name alone."""
    statements = document.statements
    return [
        index
        for index, _ in own_statements(document, scope, [name])
        if name in _shared_targets(statements[index])
        or any(each.binds.partition(".")[0] == name for each in imports_at(document, index))
    ]


def body_depth(document: Document, scope: Scope) -> int:
    return 0 if scope.is_module else document.statements[scope.body - 1].depth + 1


def import_statements(
    document: Document, scope: Scope, name: str = ""
) -> dict[int, list[Imported]]:
    """The scope's unconditional imports, by statement. It may skip those that lack `name`."""
    depth, statements = body_depth(document, scope), document.statements
    imports = document.column(imports_of)
    if name and _is_spelled_plainly(document, None):
        found = [index for index, _ in own_statements(document, scope, name.split("."))]
    else:
        found = list(compress(range(scope.body, scope.stop), imports[scope.body : scope.stop]))
    return {i: imports[i] for i in found if imports[i] and statements[i].block.depth == depth}


@remembered
def _is_spelled_plainly(document: Document, _: None) -> bool:
    """Python reads some letters as others, such as a ligature, and a search would miss those."""
    return is_normalized("NFKC", document.text)


def statements_importing(document: Document, scope: Scope, name: str) -> list[int]:
    """The scope's unconditional imports that bind the name, from whatever module."""
    found = import_statements(document, scope, name)
    return [index for index in found if any(other.binds == name for other in found[index])]


def is_used(document: Document, name: str) -> bool:
    """Whether code other than an import has the name, and not as an attribute or a keyword."""
    use = re.compile(rf"(?<![\w.]){re.escape(name)}\b(?!\s*=(?!=))")
    return any(
        use.search(masked(statement.code)) and not imports_of(statement)
        for statement in document.statements
        if name in statement.code
    )


def is_undefined(document: Document, name: str) -> bool:
    """Whether code uses the name, though nothing in the file, in any scope, could define it."""
    for statement in (s for s in document.statements if name in s.code or "*" in s.code):
        imported = [each.binds.partition(".")[0] for each in imports_of(statement)]
        if "*" in imported or (
            name in statement.code and name in (statement.name, *imported, *bound_names(statement))
        ):
            return False
    return not hasattr(builtins, name) and is_used(document, name)


def body_start(document: Document, scope: Scope) -> int:
    """The first statement below the docstring and `__future__` imports, which must stay on top."""
    statements, index = document.statements, scope.body
    if index < scope.stop and is_docstring(statements[index]):
        index += 1
    while index < scope.stop and statements[index].code.startswith("from __future__"):
        index += 1
    return index


def bound_names(statement: Statement) -> list[str]:
    """The variables that it assigns, loops over, takes with `as`, or has as parameters."""
    code = statement.code + " pass" * statement.is_header
    try:
        with without_warnings():
            nodes: list[ast.AST] = [ast.parse(code)]
    except (SyntaxError, ValueError, RecursionError):  # a clause, a decorator or newer grammar
        return re.findall(r"\bas (\w+):", masked(code))
    found: list[str] = []
    for node in nodes:
        if isinstance(node, ast.arg):
            found.append(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.append(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
    return found
