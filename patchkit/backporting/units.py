"""Cuts a Python file into the units that a backport can take one by one."""

import ast
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.meaning.reading.running import names_bound

_WIDEST_IMPORT = 88  # columns, past which an import that is put together takes a row for each name


@dataclass(frozen=True, eq=False, kw_only=True)
class Unit:
    """A statement, an imported name or a table's entry, with the comments above it.

    One that has `inner` units is `head`, those, and `tail`.
    """

    key: str  # equal for two versions of one unit
    names: tuple[str, ...] = ()  # within the file: `Pool.size`. An `if` that holds units has none.
    words: tuple[str, ...] = ()  # as code that uses it spells it: `size`
    node: ast.AST
    guards: tuple[ast.expr, ...] = ()  # the conditions that it stands under
    lines: range  # without the comments above
    text: bytes
    code: bytes  # what tells whether it has changed
    head: bytes = b""
    inner: tuple["Unit", ...] = ()
    tail: bytes = b""

    @property
    def is_nameless(self) -> bool:
        """Whether it binds nothing, so that its text is its name."""
        return bool(self.names) and self.names[0].endswith(">")

    def holding(self, texts: Sequence[bytes]) -> bytes:
        """Its text with other inner units."""
        if isinstance(self.node, ast.ImportFrom):
            opening, _, comment = self.head.rpartition(b"import (")
            row = opening + b"import " + b" ".join(map(bytes.strip, texts)).rstrip(b",")
            is_plain = not any(b"#" in text for text in (*texts, self.tail))
            if len(self.lines) == 1 and is_plain and len(row.splitlines()[-1]) <= _WIDEST_IMPORT:
                return row + comment
        if isinstance(self.node, ast.ClassDef) and not texts:
            texts = [b" " * self.node.body[0].col_offset + b"pass\n"]
        return _joined([self.head, *texts, self.tail])


class _Place(NamedTuple):
    scope: str = ""  # `Pool.`
    guards: tuple[ast.expr, ...] = ()


def cut(tree: ast.AST, data: bytes) -> Unit | None:
    """The file as one unit that holds the others. None if statements share a row."""
    cutter = _Cutter(data.removeprefix(BOM_UTF8))
    lines = range(1, len(cutter.rows) + 1)
    whole = Unit(key="", node=tree, lines=lines, text=data, code=b"", head=data)
    if not (body := vars(tree)["body"]):
        return whole
    opened = cutter.with_block(whole, body, _Place(), 1)
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return replace(opened, head=mark + opened.head) if opened.inner else None


def _joined(texts: Sequence[bytes]) -> bytes:
    """The texts in a row. Only the last may lack its line end, as a file's last row may."""
    *first, last = [text for text in texts if text] or [b""]
    return b"".join(t if t.endswith((b"\n", b"\r", BOM_UTF8)) else t + b"\n" for t in first) + last


class _Cutter:
    def __init__(self, data: bytes) -> None:
        self.rows = data.splitlines(keepends=True)

    def with_block(self, unit: Unit, body: Sequence[ast.stmt], place: _Place, top: int) -> Unit:
        """The unit with its statements as inner units, if each has rows of its own."""
        if not all(map(self._starts_row, body)):
            return unit
        first = _first_line(body[0])
        # A file's opening comments, such as its licence, are not about its first statement.
        start = first if isinstance(unit.node, ast.Module) else self._above(first, top)
        head, inner = self._text(top, start), list[Unit]()
        for node in body:
            stop = self._below(node, unit.lines.stop)
            each = self._statement(node, place, start, stop)
            if not inner and not isinstance(unit.node, ast.If) and _is_string(node):
                each = replace(each, key="__doc__", names=(f"{place.scope}__doc__",))
            inner.append(each)
            start = stop
        return replace(unit, head=head, inner=tuple(inner), tail=self._text(start, unit.lines.stop))

    def _statement(self, node: ast.stmt, place: _Place, top: int, stop: int) -> Unit:
        lines = range(_first_line(node), stop)
        code = self._text(lines.start, stop)
        words = tuple(Definition("", "", ast.Module([node], [])).members)
        names = tuple(place.scope + name for name in _names(node, words, code))
        unit = Unit(
            key=" ".join([type(node).__name__, *names]),
            names=names,
            words=words,
            node=node,
            guards=place.guards,
            lines=lines,
            text=self._text(top, stop),
            code=code.rstrip(),
        )
        match node:
            case ast.ClassDef(name):
                inside = place._replace(scope=f"{place.scope}{name}.")
                return self.with_block(unit, node.body, inside, top)
            case ast.If(test, body, []):
                inside = place._replace(guards=(*place.guards, test))
                opened = self.with_block(unit, body, inside, top)
                key = f"if {ast.unparse(test)}"
                return replace(opened, key=key, names=(), words=()) if opened.inner else unit
            case ast.ImportFrom() if "*" not in words:
                return self._with_names(unit, node, place, top)
            case ast.Assign([ast.Name()], ast.Dict() as table) | ast.AnnAssign(
                ast.Name(), _, ast.Dict() as table
            ):
                return self._with_entries(unit, table, top)
        return unit

    def _with_names(self, unit: Unit, node: ast.ImportFrom, place: _Place, top: int) -> Unit:
        source = f"from {'.' * node.level}{node.module or ''} import"
        row = self.rows[node.lineno - 1]
        indent, ending = row[: node.col_offset], b"\r\n" if row.endswith(b"\r\n") else b"\n"

        def comment(line: int) -> bytes:
            _, mark, text = self.rows[line - 1].partition(b"#")
            return (b"  " + mark + text.rstrip() if mark else b"") + ending

        inner = []
        for alias in node.names:
            [word], spelling = names_bound(alias), ast.unparse(alias)
            end = ending if alias.lineno == node.lineno else comment(alias.lineno)
            inner.append(
                Unit(
                    key=spelling,
                    names=(place.scope + word,),
                    words=(word,),
                    node=ast.ImportFrom(node.module, [alias], node.level),
                    guards=place.guards,
                    lines=range(alias.lineno, alias.lineno + 1),
                    text=indent + f"    {spelling},".encode() + end,
                    code=f"{source} {spelling}".encode(),
                )
            )
        head = self._text(top, node.lineno) + indent + f"{source} (".encode() + comment(node.lineno)
        tail = indent + b")" + ending
        return replace(unit, key=source, names=(), words=(), head=head, inner=(*inner,), tail=tail)

    def _with_entries(self, unit: Unit, table: ast.Dict, top: int) -> Unit:
        """A registry, such as that of environment variables, has an entry for each string."""
        keys = [k for k in table.keys if isinstance(k, ast.Constant) and isinstance(k.value, str)]
        if not keys or len(keys) < len(table.keys) or not all(map(self._starts_row, keys)):
            return unit
        start = self._above(keys[0].lineno, top)
        head, inner = self._text(top, start), []
        bounds = [*(key.lineno for key in keys[1:]), table.end_lineno or 0]
        for key, value, bound in zip(keys, table.values, bounds, strict=True):
            stop = self._above(bound, (value.end_lineno or 0) + 1)
            code = self._text(key.lineno, stop)
            last = self.rows[stop - 2][
                value.end_col_offset if stop - 1 == value.end_lineno else 0 :
            ]
            if bound == value.end_lineno or not last.partition(b"#")[0].rstrip().endswith(b","):
                return unit
            name = f"{unit.names[0]}[{key.value!r}]"
            entry = Unit(
                key=name,
                names=(name,),
                words=(str(key.value),),
                node=value,
                guards=unit.guards,
                lines=range(key.lineno, stop),
                text=self._text(start, stop),
                code=code,
            )
            inner.append(entry)
            start = stop
        return replace(unit, head=head, inner=tuple(inner), tail=self._text(start, unit.lines.stop))

    def _starts_row(self, node: ast.stmt | ast.expr) -> bool:
        return not self.rows[node.lineno - 1][: node.col_offset].strip()

    def _above(self, line: int, top: int) -> int:
        """Where the comments and blank rows above this line start."""
        while line > top and self.rows[line - 2].strip()[:1] in (b"", b"#"):
            line -= 1
        return line

    def _below(self, node: ast.stmt, bound: int) -> int:
        """The line after the statement, and after the comments that end its block."""
        line, deeper = (node.end_lineno or 0) + 1, b" " * (node.col_offset + 1)
        rows = self.rows
        while (
            line < bound
            and rows[line - 1].startswith(deeper)
            and rows[line - 1].strip()[:1] == b"#"
        ):
            line += 1
        return line

    def _text(self, start: int, stop: int) -> bytes:
        return b"".join(self.rows[start - 1 : stop - 1])


def _names(node: ast.stmt, words: Sequence[str], code: bytes) -> Iterator[str]:
    """What it binds, or else its text. `import a.b` adds to `a`, and replaces no other import."""
    match node:
        case ast.Import(aliases):
            yield from (
                a.asname or (f"import {a.name}" if "." in a.name else a.name) for a in aliases
            )
        case _ if words and "*" not in words:
            yield from words
        case _:
            yield f"<{' '.join(code.decode(errors='replace').split())}>"


def _is_string(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
