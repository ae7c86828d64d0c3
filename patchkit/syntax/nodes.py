"""The syntax within one statement, as a tree whose keys are equal when only layout differs.

Arguments, parameters, elements, dict items and imported names share one shape, so that a
fragment such as `timeout=30` needs no hint about which of them it is.
"""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate

from msgspec import Struct

from patchkit.limits import MAX_NESTING
from patchkit.syntax.lexer import LimitError, Span, masked

Path = tuple[int, ...]


_WORD = re.compile(r"='[^\s']+'")  # the label of a string without spaces


class Role(Enum):
    EXPRESSION = auto()
    LIST = auto()  # its children are separated by commas
    PART = auto()


class NodeKind(Enum):
    """The constructs that some rule treats in a way of their own."""

    VARIABLE = auto()
    CALL = auto()
    TUPLE = auto()
    POSITIONS = auto()  # the elements of a tuple that is unpacked, returned or used as an index
    MEMBERS = auto()  # the elements of a set, which have no order
    KEYWORD = auto()  # `name=value`, as an argument or a parameter
    PAIR = auto()  # `key: value`, as a dict item or an annotated parameter
    DEFINITION = auto()
    OTHER = auto()


class Node(Struct, frozen=True):
    role: Role
    kind: NodeKind
    label: str  # all that the node says besides its children
    children: tuple["Node", ...]
    start: int
    end: int
    key: str  # holds the key of every descendant, so `in` rules out a subtree at once

    @property
    def span(self) -> Span:
        return self.start, self.end

    def at(self, path: Path) -> "Node":
        node = self
        for index in path:
            node = node.children[index]
        return node

    def holding(self, key: str) -> Iterator[tuple[Path, "Node"]]:
        """Every node whose subtree may have a node with this key, outermost first."""
        stack: list[tuple[Path, Node]] = [((), self)]
        while stack:
            path, node = stack.pop()
            if key in node.key:
                yield path, node
                stack += reversed([((*path, i), child) for i, child in enumerate(node.children)])

    def key_with(self, path: Path, first: int, stop: int, nodes: Sequence["Node"]) -> str:
        """This tree's key if `nodes` replaced children `first:stop` of the node at `path`."""
        keys = [node.key for node in nodes]
        for depth in range(len(path), -1, -1):
            parent = self.at(path[:depth])
            old = [child.key for child in parent.children]
            keys = [_key(parent.label, [*old[:first], *keys, *old[stop:]])]
            first, stop = (path[depth - 1], path[depth - 1] + 1) if depth else (0, 0)
        return keys[0]


def _key(label: str, keys: Sequence[str]) -> str:
    return f"<{label}{''.join(keys)}>"


def make_node(
    role: Role,
    label: str,
    children: Sequence[Node],
    span: Span | None = None,
    kind: NodeKind = NodeKind.OTHER,
) -> Node:
    """Without a span, a node reaches from its first child to its last; an empty one has -1."""
    if span is None:
        placed = [child for child in children if child.start >= 0]
        span = (min(c.start for c in placed), max(c.end for c in placed)) if placed else (-1, -1)
    key = _key(label, [child.key for child in children])
    return Node(role, kind, label, tuple(children), span[0], span[1], key)


def _named(kind: NodeKind, name: Node, value: Node) -> Node:
    return make_node(Role.PART, "=" if kind is NodeKind.KEYWORD else ":", [name, value], kind=kind)


def name_of(item: Node) -> Node | None:
    """The keyword, parameter or dict key by which an item is known."""
    if item.kind not in (NodeKind.KEYWORD, NodeKind.PAIR):
        return None
    return (item.kind is NodeKind.KEYWORD and name_of(item.children[0])) or item.children[0]


def family_of(node: Node) -> str:
    """Equal for nodes that could be taken for one another, such as calls of one function."""
    return node.children[0].key if node.kind is NodeKind.CALL else node.label


def title_of(node: Node) -> Node | None:
    """The word in front that says what a list is about, as in `("--port", ...)` or `(name="a")`."""
    items = node.children if node.role is Role.LIST else ()
    if not items or all(_WORD.fullmatch(item.label) for item in items):
        return None
    first, name = items[0], name_of(items[0])
    if name and name.label.rstrip("'").endswith("name"):
        first = first.children[-1]
    return first if _WORD.fullmatch(first.label) else None


def variables(tree: Node) -> Iterator[Node]:
    """Those in an f-string, which is one node, have its span."""
    for _, node in tree.holding(""):
        if node.kind is NodeKind.VARIABLE:
            yield node
        elif node.label.startswith(("=JoinedStr(", "=TemplateStr(")):
            for name in re.findall(r"\bName\(id='(\w+)'", node.label):
                yield make_node(Role.EXPRESSION, name, (), node.span, NodeKind.VARIABLE)


def paths_to_change(old: Node, new: Node) -> list[Path]:
    """From the root down, while a single child holds the whole difference."""
    paths: list[Path] = [()]
    while old.label == new.label and len(old.children) == len(new.children):
        pairs = enumerate(zip(old.children, new.children, strict=True))
        unlike = [index for index, (a, b) in pairs if a.key != b.key]
        if len(unlike) != 1:
            break
        paths.append((*paths[-1], unlike[0]))
        old, new = old.children[unlike[0]], new.children[unlike[0]]
    return paths


_KINDS: dict[type[ast.AST], NodeKind] = {
    ast.Call: NodeKind.CALL,
    ast.Tuple: NodeKind.TUPLE,
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), NodeKind.DEFINITION),
}
_IGNORED = {"ctx", "kind", "type_comment", "simple", "type_params"}
_BLOCKS = {"body", "orelse", "finalbody", "cases", "decorator_list"}
_COMMA_FIELDS = {"elts", "names", "items", "type_params"}
_OPERATORS = (ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
_BARE_MARK = re.compile(r"[(,]\s*([*/])\s*(?=[,)])")


def _is_positional(node: ast.AST, parent: ast.AST | None) -> bool:
    """Whether the node is a target, or a tuple that is returned, yielded or written bare."""
    match node, parent:
        case (ast.Tuple(ctx=ast.Store()) | ast.List(ctx=ast.Store()), _):
            return True
        case (ast.Tuple(), ast.Return() | ast.Yield()):
            return True
        case (ast.Tuple(), ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name))):
            return name not in ("Literal", "Union")
        case (ast.Tuple(elts=[first, *_]) as whole, _):
            return (whole.lineno, whole.col_offset) == (first.lineno, first.col_offset)
    return False


class Converter:
    """Turns the `ast` of `source` into nodes, whose offsets count from `origin`."""

    def __init__(self, source: str, origin: int) -> None:
        self._source = source
        self._origin = origin
        self._rows = source.split("\n")
        self._row_starts = list(accumulate((len(row) + 1 for row in self._rows), initial=-origin))
        self._byte_columns = {
            number: list(accumulate((len(character.encode()) for character in row), initial=0))
            for number, row in enumerate(self._rows, 1)
            if not row.isascii()
        }

    def convert(self, node: ast.AST, depth: int = 0, parent: ast.AST | None = None) -> Node:
        if depth > MAX_NESTING:
            raise LimitError(f"a statement is nested more than {MAX_NESTING} levels deep")
        if (special := self._leaf(node) or self._item(node, depth + 1)) is not None:
            return special
        label, children = [type(node).__name__], []
        for field, value in self._fields(node):
            if isinstance(value, ast.arguments) and not isinstance(node, ast.Lambda):
                children.append(make_node(Role.LIST, "", self._parameters(value, depth + 1)))
            elif isinstance(value, list) and self._is_comma_list(node, field):
                items = [self.convert(item, depth + 2) for item in value]
                items.sort(key=lambda item: item.start)
                kind = NodeKind.POSITIONS if _is_positional(node, parent) else NodeKind.OTHER
                kind = NodeKind.MEMBERS if isinstance(node, ast.Set) else kind
                children.append(make_node(Role.LIST, "", items, kind=kind))
            else:
                for item in value if isinstance(value, list) else [value]:
                    if isinstance(item, ast.AST) and not isinstance(item, _OPERATORS):
                        children.append(self.convert(item, depth + 1, node))
                        label.append(field)
                    else:
                        label.append(
                            type(item).__name__ if isinstance(item, ast.AST) else str(item)
                        )
        role = Role.EXPRESSION if isinstance(node, ast.expr) else Role.PART
        span = self._span(node) if isinstance(node, ast.expr | ast.pattern) else None
        return make_node(
            role, " ".join(label), children, span, _KINDS.get(type(node), NodeKind.OTHER)
        )

    def _fields(self, node: ast.AST) -> Iterator[tuple[str, object]]:
        if isinstance(node, ast.Call):
            yield from (("func", node.func), ("items", [*node.args, *node.keywords]))
        elif isinstance(node, ast.ClassDef):
            yield from (("name", node.name), ("items", [*node.bases, *node.keywords]))
        elif isinstance(node, ast.Delete):  # Formatters wrap `del a, b` in parentheses.
            [first, *rest] = node.targets
            yield "items", first.elts if isinstance(first, ast.Tuple) and not rest else node.targets
        else:
            skipped = _IGNORED if isinstance(node, ast.expr) else _IGNORED | _BLOCKS
            yield from ((f, value) for f, value in ast.iter_fields(node) if f not in skipped)
        if type_params := getattr(node, "type_params", None):
            yield "type_params", type_params

    @staticmethod
    def _is_comma_list(node: ast.AST, field: str) -> bool:
        return field in _COMMA_FIELDS and not isinstance(node, ast.Global | ast.Nonlocal)

    def _leaf(self, node: ast.AST) -> Node | None:
        match node:
            case ast.Name(id=name):
                return make_node(Role.EXPRESSION, name, (), self._span(node), NodeKind.VARIABLE)
            case ast.Constant(value=value):
                text = hex(value) if type(value) is int else repr(value)  # repr limits digits
                return make_node(Role.EXPRESSION, f"={text}", (), self._span(node))
            case ast.Expr(value=ast.Constant(value=str(text)) as string):
                # Formatters re-indent docstrings.
                label = f"={' '.join(text.split())!r}"
                docstring = make_node(Role.EXPRESSION, label, (), self._span(string))
                return make_node(Role.PART, "Expr value", [docstring])
            case ast.expr() if type(node).__name__ in ("JoinedStr", "TemplateStr"):
                return make_node(Role.EXPRESSION, f"={ast.dump(node)}", (), self._span(node))
        return None

    def _item(self, node: ast.AST, depth: int) -> Node | None:
        match node:
            case ast.Starred(value=value):
                return self._starred("*", self.convert(value, depth))
            case ast.keyword(arg=None, value=value):
                return self._starred("**", self.convert(value, depth))
            case ast.keyword(arg=str(name), value=value):
                return _named(NodeKind.KEYWORD, self._name(name, node), self.convert(value, depth))
            case ast.alias(name=name, asname=alias):
                names = [self._name(name, node), *([self._name(alias, node)] if alias else [])]
                return make_node(Role.PART, "as", names, self._span(node)) if alias else names[0]
            case ast.withitem(context_expr=context, optional_vars=target):
                parts = [self.convert(part, depth) for part in (context, target) if part]
                return make_node(Role.PART, "as", parts) if target else parts[0]
            case ast.Dict(keys=keys, values=values):
                items = [
                    self._dict_item(k, v, depth + 2) for k, v in zip(keys, values, strict=True)
                ]
                inner = make_node(Role.LIST, "", items)
                return make_node(Role.EXPRESSION, "Dict", [inner], self._span(node))
        return None

    def _dict_item(self, key: ast.expr | None, value: ast.expr, depth: int) -> Node:
        if key is None:
            return self._starred("**", self.convert(value, depth))
        return _named(NodeKind.PAIR, self.convert(key, depth), self.convert(value, depth))

    def _parameters(self, args: ast.arguments, depth: int) -> list[Node]:
        positional = [*args.posonlyargs, *args.args]
        defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults]
        pairs = zip([*positional, *args.kwonlyargs], [*defaults, *args.kw_defaults], strict=True)
        items = [self._parameter(arg, default, depth) for arg, default in pairs]
        for stars, arg in (("*", args.vararg), ("**", args.kwarg)):
            if arg:
                items.append(self._starred(stars, self._parameter(arg, None, depth)))
        for mark in _BARE_MARK.finditer(masked(self._source)):
            start = mark.start(1) - self._origin
            if not any(item.start <= start < item.end for item in items):
                items.append(make_node(Role.PART, f"bare {mark[1]}", (), (start, start + 1)))
        return sorted(items, key=lambda item: item.start)

    def _parameter(self, arg: ast.arg, default: ast.expr | None, depth: int) -> Node:
        node = self._name(arg.arg, arg)
        for kind, part in ((NodeKind.PAIR, arg.annotation), (NodeKind.KEYWORD, default)):
            if part:
                node = _named(kind, node, self.convert(part, depth))
        return node

    def _name(self, name: str, holder: ast.AST) -> Node:
        start = self._span(holder)[0]
        return make_node(Role.PART, name, (), (start, start + len(name)))

    def _starred(self, stars: str, value: Node) -> Node:
        start = masked(self._source).rindex(stars, 0, value.start + self._origin) - self._origin
        return make_node(Role.PART, stars, [value], (start, value.end))

    def _span(self, node: ast.AST) -> Span:
        place = vars(node)
        start = self._offset(place["lineno"], place["col_offset"])
        return start, self._offset(place["end_lineno"], place["end_col_offset"])

    def _offset(self, row_number: int, byte_column: int) -> int:
        columns = self._byte_columns.get(row_number)
        column = bisect_left(columns, byte_column) if columns else byte_column
        return self._row_starts[row_number - 1] + column
