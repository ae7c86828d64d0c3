"""Random edits to a Python file, as a person makes them in an editor.

They are placed with `ast` alone, so that they share no fault with patchkit's own reading of code.
"""

import ast
import re
from collections.abc import Callable
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

from patchkit.compat import without_warnings

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_MOST_EDITS = 5
_VALUES = ("None", "0", "'é'", "a if b else c", "lambda: 1", "[x for x in y]", "-1", "a or b")
_STATEMENTS = (
    "fresh()",
    "fresh = {'a': 1}  # why",
    "# why\nfresh(1)",
    "fresh(\n    1,\n    two=2,\n)",
    "if fresh:\n    one()\nelse:\n    two()",
    "try:\n    one()\nexcept OSError:\n    pass",
    "one(); two()",
    "if fresh: one()",
)
_IMPORTS = ("import fresh", "import os", "from fresh import a, b as c", "from . import fresh")
_MEMBERS = (
    "\ndef fresh(self, a=1):\n    return a",
    '\n@cache\nasync def fresh():\n    """Why.\n\n    And how.\n    """',
    "\nclass Fresh(Base):\n    size: int = 1",
    "fresh: int = 1",
)


class Change(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    """Each public method is a kind of edit. It raises IndexError if there is no place for it."""

    def __init__(self, data: bytes, module: ast.Module, chance: Random, rows: range | None) -> None:
        self._data, self._chance, self._nodes = data, chance, []
        self._rows = list(accumulate(map(len, data.splitlines(keepends=True)), initial=0))
        waiting: list[ast.AST] = [module]
        while waiting:
            self._nodes.append(node := waiting.pop())
            if not isinstance(node, ast.JoinedStr):  # Python 3.11 misplaces what is inside.
                waiting += ast.iter_child_nodes(node)
        if rows:
            self._nodes = [node for node in self._nodes if getattr(node, "lineno", 0) in rows]

    def insert_statement(self) -> Change:
        return self._beside(self._any(ast.stmt), self._chance.choice(_STATEMENTS))

    def repeat_statement(self) -> Change:
        start, end = self._whole_rows(self._any(ast.Expr, ast.Assign, ast.If))
        return Change(end, end, self._text(start, end))

    def delete_statement(self) -> Change:
        return Change(*self._whole_rows(self._any(ast.stmt)), "")

    def replace_statement(self) -> Change:
        node = self._any(ast.stmt)
        return Change(*self._whole_rows(node), _placed(self._chance.choice(_STATEMENTS), node))

    def swap_statements(self) -> Change:
        body = self._any(ast.Module, ast.If, ast.For, *_DEFINITIONS).body
        first, second = self._chance.choice(list(pairwise(body)))
        (a, b), (c, d) = self._whole_rows(first), self._whole_rows(second)
        return Change(a, d, self._text(c, d) + self._text(b, c) + self._text(a, b))

    def wrap_in_block(self) -> Change:
        start, end = self._whole_rows(node := self._any(ast.stmt))
        header = self._chance.choice(("if fresh:", "with fresh():", "for _ in fresh:"))
        return Change(start, end, _placed(header, node) + _indented(self._text(start, end), 4))

    def unwrap_block(self) -> Change:
        body = (node := self._any(ast.If, ast.With, ast.Try)).body
        inside = self._text(self._whole_rows(body[0])[0], self._whole_rows(body[-1])[1])
        return Change(*self._whole_rows(node), re.sub(r"(?m)^    ", "", inside))

    def add_clause(self) -> Change:
        node = self._any(ast.If, ast.Try)
        clause = "elif fresh:" if isinstance(node, ast.If) else "except Fresh:"
        end = self._whole_rows(node.body[-1])[1]
        return Change(end, end, _placed(f"{clause}\n    fresh()", node))

    def replace_expression(self) -> Change:
        return Change(*self._span(self._any(ast.expr)), self._chance.choice(_VALUES))

    def wrap_expression(self) -> Change:
        span = self._span(self._any(ast.expr))
        form = self._chance.choice(("fresh({})", "({} or 1)", "not {}", "{}.fresh", "({})"))
        return Change(*span, form.format(self._text(*span)))

    def add_item(self) -> Change:
        """An argument or an element."""
        start, end = self._span(item := self._chance.choice(self._items()))
        new = "fresh=1" if isinstance(item, ast.keyword) else self._chance.choice(_VALUES)
        has_own_row = not self._text(self._rows[item.lineno - 1], start).strip()
        comma = ",\n" + " " * item.col_offset if has_own_row else ", "
        return self._chance.choice(
            (Change(start, start, new + comma), Change(end, end, comma + new))
        )

    def delete_item(self) -> Change:
        spans = sorted(map(self._span, self._items()))
        index = self._chance.choice(range(len(spans)))
        start, end = spans[index]
        return Change(start, spans[index + 1][0] if index + 1 < len(spans) else end, "")

    def add_parameter(self) -> Change:
        start = self._span(self._any(ast.arg))[0]
        return Change(start, start, self._chance.choice(("fresh, ", "fresh: int = 1, ", "*, ")))

    def change_condition(self) -> Change:
        span = self._span(self._any(ast.If, ast.While).test)
        return Change(*span, f"{self._text(*span)} and fresh")

    def rename_definition(self) -> Change:
        start = self._span(node := self._any(*_DEFINITIONS))[0]
        end = self._data.index(f" {node.name}".encode(), start) + 1
        return Change(end, end, "fresh_")

    def add_decorator(self) -> Change:
        start = self._whole_rows(node := self._any(*_DEFINITIONS))[0]
        return Change(start, start, _placed("@fresh(1)", node))

    def add_definition(self) -> Change:
        neighbour = self._chance.choice(self._any(ast.Module, ast.ClassDef).body)
        return self._beside(neighbour, self._chance.choice(_MEMBERS))

    def delete_definition(self) -> Change:
        return Change(*self._whole_rows(self._any(*_DEFINITIONS)), "")

    def add_import(self) -> Change:
        return self._beside(self._any(ast.Import, ast.ImportFrom), self._chance.choice(_IMPORTS))

    def add_imported_name(self) -> Change:
        end = self._span(self._any(ast.alias))[1]
        return Change(end, end, ", fresh")

    def delete_import(self) -> Change:
        return Change(*self._whole_rows(self._any(ast.Import, ast.ImportFrom)), "")

    def add_comment(self) -> Change:
        end = self._whole_rows(node := self._any(ast.stmt))[1] - 1
        return self._chance.choice((Change(end, end, "  # fresh"), self._beside(node, "# fresh")))

    def change_comment(self) -> Change:
        found = self._chance.choice(list(re.finditer(rb"(?m)^ *#.*\n", self._data)))
        return self._chance.choice(
            (Change(*found.span(), ""), Change(found.end() - 1, found.end() - 1, " (fresh)"))
        )

    def change_docstring(self) -> Change:
        found = self._chance.choice(list(re.finditer(rb'(?m)^ *"""', self._data)))
        return Change(found.end(), found.end(), "Fresh. ")

    def append_to_file(self) -> Change:
        return Change(len(self._data), len(self._data), "\nfresh()\n")

    def _any(self, *kinds: type) -> ast.AST:
        return self._chance.choice([node for node in self._nodes if isinstance(node, kinds)])

    def _items(self) -> list[ast.AST]:
        node = self._any(ast.Call, ast.List, ast.Tuple, ast.Set, ast.ImportFrom)
        fields = ("args", "keywords", "elts", "names")
        return [item for field in fields for item in getattr(node, field, ())]

    def _text(self, start: int, end: int) -> str:
        return self._data[start:end].decode(errors="surrogateescape")

    def _span(self, node: ast.AST) -> tuple[int, int]:
        start = self._rows[node.lineno - 1] + node.col_offset
        return start, self._rows[node.end_lineno - 1] + node.end_col_offset

    def _whole_rows(self, node: ast.stmt) -> tuple[int, int]:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return self._rows[first - 1], self._rows[node.end_lineno]

    def _beside(self, node: ast.stmt, code: str) -> Change:
        place = self._chance.choice(self._whole_rows(node))
        return Change(place, place, _placed(code, node))


KINDS: dict[str, Callable[[Editor], Change]] = {
    name: kind for name, kind in vars(Editor).items() if not name.startswith("_")
}


def _indented(code: str, columns: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * columns, code)


def _placed(code: str, beside: ast.stmt) -> str:
    return _indented(code, beside.col_offset) + "\n"


def parse(data: bytes) -> ast.Module:
    with without_warnings():
        return ast.parse(data)


def edited(data: bytes, chance: Random, rows: range | None = None) -> tuple[bytes, list[str]]:
    """Another version of the file that is Python too, and the kinds of edit that gave it.

    With `rows`, the code that is edited starts in them.
    """
    editor = Editor(data, parse(data), chance, rows)
    while True:
        changes = []
        for name in chance.choices(list(KINDS), k=chance.randint(1, _MOST_EDITS)):
            try:
                changes.append((KINDS[name](editor), name))
            except IndexError:
                continue
        result, kinds, limit = data, [], len(data)
        for (start, end, text), name in sorted(changes, reverse=True):
            if end <= limit:
                result = result[:start] + text.encode(errors="surrogateescape") + result[end:]
                kinds.append(name)
                limit = start
        try:
            parse(result)
        except SyntaxError:
            continue
        if result != data:
            return result, kinds
