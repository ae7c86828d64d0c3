"""The same code laid out in other ways, and what must be alike across layouts."""

import ast
import io
import re
import subprocess
import tokenize
from collections.abc import Callable, Iterator

from ruff.__main__ import find_ruff_bin

from benchmarks.laws.edits import parse

_RUFF = (find_ruff_bin(), "format", "--isolated", "--no-cache", "-")


def _ruff(*options: str) -> Callable[[bytes], bytes]:
    def run(data: bytes) -> bytes:
        return subprocess.run(
            [*_RUFF, *options], input=data, capture_output=True, check=True
        ).stdout

    return run


def _unparsed(data: bytes) -> bytes:
    """`ast.unparse` would also turn `else:` and `if` into `elif`, which is more than layout."""
    module = parse(data)
    for node in ast.walk(module):
        if isinstance(node, ast.If) and node.orelse and node.orelse[0].col_offset > node.col_offset:
            node.orelse.append(ast.Expr(ast.Name("# else")))
    return ast.unparse(module).encode() + b"\n"


FORMATTERS: dict[str, Callable[[bytes], bytes]] = {
    "ast.unparse": _unparsed,
    "ruff, narrow": _ruff("--line-length=30"),
    "ruff, wide with tabs": _ruff(
        "--line-length=300",
        "--config=format={indent-style='tab', quote-style='single'}",
        "--config=format.skip-magic-trailing-comma=true",
    ),
    "ruff, two spaces": _ruff("--config=indent-width=2"),
}

SAVINGS: dict[str, Callable[[bytes], bytes]] = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "a BOM": lambda data: b"\xef\xbb\xbf" + data,
    "a BOM and CRLF": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
}


def syntax(data: bytes, *, sort_imports: bool = False) -> list[object]:
    """Formatters indent docstrings, and an import that is put back takes its sorted place."""
    flat, waiting = list[object](), [parse(data)]
    while waiting:
        if isinstance(node := waiting.pop(), list):
            if sort_imports and (names := sorted(_imported(node))):
                flat.append(names)
                node = [item for item in node if not isinstance(item, ast.Import | ast.ImportFrom)]
            flat.append(len(node))
            waiting += node
        elif isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            flat.append(node.value.value.split())
        elif isinstance(node, ast.Delete):  # Formatters wrap its names in parentheses.
            flat.append(ast.Delete)
            waiting.append([x for part in node.targets for x in getattr(part, "elts", [part])])
        elif isinstance(node, ast.AST):
            flat.append(type(node))
            waiting += [getattr(node, field) for field in node._fields if field != "kind"]
        else:
            flat.append(node)
    return flat


def _imported(block: list) -> Iterator[str]:
    for node in block:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
            yield from (f"{module} {name.name} {name.asname}" for name in node.names)


def indentation(data: bytes) -> set[str]:
    """Each way in which the file indents a block by one level."""
    stack, units = [""], set()
    for token in tokenize.tokenize(io.BytesIO(data).readline):
        if token.type == tokenize.INDENT:
            units.add(token.string.removeprefix(stack[-1]))
            stack.append(token.string)
        elif token.type == tokenize.DEDENT:
            stack.pop()
    return units


def statements(data: bytes) -> list[bytes]:
    """The text of each statement of the module and of its classes, in the order of the file."""
    rows, found = re.split(rb"(?<=\n)", data), []
    for outer in parse(data).body:
        for node in outer.body if isinstance(outer, ast.ClassDef) else [outer]:
            own = rows[node.lineno - 1 : node.end_lineno]
            own[-1] = own[-1][: node.end_col_offset]
            found.append(b"".join(own)[node.col_offset :])
    return found
