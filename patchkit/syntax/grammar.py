"""Parsing pieces of Python that cannot stand alone, by putting each into a small template.

`newer` lets LibCST read grammar that the running interpreter lacks. Importing it is slow, so
callers that expect failures, such as those guessing what a fragment is, leave it off at first.
"""

import ast
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from patchkit.compat import without_warnings
from patchkit.limits import MAX_NESTING, MAX_NEWER_LENGTH, MAX_NEWER_MARKS, MAX_STATEMENT_LENGTH
from patchkit.syntax.lexer import LimitError, UnreadableError, masked
from patchkit.syntax.nodes import Converter, Node, Role, make_node
from patchkit.syntax.outline import Statement

_Pick = Callable[[Any], ast.AST]

_HEADER: tuple[str, str, _Pick] = ("", " pass", lambda node: node)
_TEMPLATES: dict[str, tuple[str, str, _Pick]] = {
    "": ("", "", lambda node: node),
    "@": ("", "\ndef _(): pass", lambda function: function.decorator_list[0]),
    "elif": ("if _: pass\n", " pass", lambda node: node.orelse[0]),
    "else": ("if _: pass\n", " pass", lambda node: node.orelse[0]),
    "try": ("", " pass\nfinally: pass", lambda node: node.body[0]),
    "except": ("try: pass\n", " pass", lambda node: node.handlers[0]),
    "finally": ("try: pass\n", " pass", lambda node: node.finalbody[0]),
    "match": ("", "\n case _: pass", lambda node: node),
    "case": ("match _:\n ", " pass", lambda node: node.cases[0]),
}
_ITEM_TEMPLATES = (
    ("_(_, ", "\n)"),
    ("{**_, ", "\n}"),
    ("def _(_, ", "\n): pass"),
    ("def _(*, ", "\n): pass"),
    ("def _(_, ", "\n, _=_): pass"),
    ("_[_, ", "\n]"),
    ("with (_, ", "\n): pass"),
)
_TOO_DEEP = f"a statement is nested more than {MAX_NESTING} levels deep"
_CHAIN_MARK = re.compile(r"""[-+*/%|&^~@.<>(\[{'"]|\b(?:not|and|or|if|for|lambda|await)\b""")


def _parse(prefix: str, code: str, suffix: str, pick: _Pick, newer: bool) -> Node | None:
    if len(code) > MAX_STATEMENT_LENGTH:
        raise LimitError(f"a statement is longer than {MAX_STATEMENT_LENGTH:,} characters")
    source, extra = prefix + code + suffix, ""
    module = _parse_module(source)
    if module is None and newer and _suits_libcst(code):
        from patchkit.syntax.newer import lower

        source, extra = lower(source)
        module = _parse_module(source)
    if module is None or len(module.body) != 1:
        return None
    try:
        picked = pick(module.body[0])
    except (AttributeError, IndexError):  # The code broke out of its template.
        return None
    try:
        node = Converter(source, len(prefix)).convert(picked)
    except RecursionError:  # within an f-string, whose levels are not counted
        raise LimitError(_TOO_DEEP) from None
    label = extra + ("*" if type(module.body[0]).__name__ == "TryStar" else "")
    return make_node(node.role, node.label + label, node.children, node.span, node.kind)


def _suits_libcst(code: str) -> bool:
    return len(code) <= MAX_NEWER_LENGTH and len(_CHAIN_MARK.findall(code)) <= MAX_NEWER_MARKS


def _parse_module(source: str) -> ast.Module | None:
    try:
        with without_warnings():
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    except (RecursionError, MemoryError):
        raise LimitError(_TOO_DEEP) from None


@lru_cache(maxsize=2**14)
def parse_statement(code: str, keyword: str, newer: bool = False) -> Node | None:
    """A root over the statement, header or decorator."""
    prefix, suffix, pick = _TEMPLATES.get(keyword, _HEADER)
    node = _parse(prefix, code, suffix, pick, newer)
    if node is None:
        return None
    if node.role is Role.PART:
        label = f"{keyword}:{node.label}"
        return make_node(Role.PART, label, node.children, (0, len(code)), node.kind)
    return make_node(Role.PART, keyword, [node], (0, len(code)))


def tree_of(statement: Statement) -> Node:
    node = parse_statement(statement.code, statement.keyword) or parse_statement(
        statement.code, statement.keyword, True
    )
    if node is None:
        version = "{}.{}".format(*sys.version_info)
        shown = statement.code.partition("\n")[0][:60]
        if not _suits_libcst(statement.code):
            raise LimitError(
                f"Python {version} cannot read `{shown}`, and it is too long for LibCST"
            )
        raise UnreadableError(f"neither Python {version} nor LibCST can read `{shown}`")
    return node


def parse_expression(code: str, newer: bool = False) -> Node | None:
    return _parse("(", code, "\n)", lambda node: node.value, newer)


def parse_items(code: str, newer: bool = False) -> tuple[Node, ...] | None:
    """A run of arguments, parameters, elements, dict items or imported names."""
    bare = masked(code).rstrip()
    code = code[: len(bare.removesuffix(","))]
    for prefix, suffix in _ITEM_TEMPLATES:
        if root := _parse(prefix, code, suffix, lambda node: node, newer):
            items = next(node for _, node in root.holding("") if node.role is Role.LIST).children
            return tuple(item for item in items if 0 <= item.start < len(code)) or None
    return None
