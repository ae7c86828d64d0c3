"""Reading grammar that is newer than the running interpreter's, with LibCST.

Each new construct is swapped for old syntax of the same length, so offsets stay true and the
rest of the statement matches like any other.
"""

import ast
import hashlib
import re
import sys
from itertools import accumulate

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from patchkit.syntax.lexer import strings_and_comments

_LAYOUT = re.compile(r"\s|,(?=\s*[\])}])")
_READS_STARS = sys.version_info >= (3, 11)  # `except* E:`, `tuple[*Ts]` and `*args: *Ts`


def lower(source: str) -> tuple[str, str]:
    """`source` in older syntax, and a label for whatever was blanked out."""
    try:
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
        positions = wrapper.resolve(PositionProvider)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, ValueError):
        return source, ""
    row_starts = list(accumulate((len(row) + 1 for row in source.split("\n")), initial=0))
    spans = {
        node: tuple(row_starts[edge.line - 1] + edge.column for edge in (place.start, place.end))
        for node, place in positions.items()
        if _is_new(node)
    }
    lowered, label = source, ""
    # Inner constructs first, so that an outer stand-in covers them.
    for node, (start, end) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        old, mark = _stand_in(node, lowered[start:end])
        lowered, label = lowered[:start] + old + lowered[end:], label + mark
    return lowered, label


def _is_new(node: cst.CSTNode) -> bool:
    kinds = cst.FormattedString | cst.TemplatedString | cst.TypeParameters | cst.TypeAlias
    return isinstance(node, kinds) or _has_bare_tuple(node) or _has_new_star(node)


def _has_bare_tuple(node: cst.CSTNode) -> bool:
    if not isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
        return False
    return isinstance(node.type, cst.Tuple) and not node.type.lpar


def _has_new_star(node: cst.CSTNode) -> bool:
    match node:
        case (
            cst.ExceptStarHandler()
            | cst.Index(star="*")
            | cst.Annotation(annotation=cst.StarredElement())
        ):
            return not _READS_STARS
    return False


def _stand_in(node: cst.CSTNode, code: str) -> tuple[str, str]:
    if isinstance(node, cst.TypeParameters):
        return " " * len(code), _without_layout(code)
    if isinstance(node, cst.TypeAlias):
        return "type." + code[len("type.") :], " alias"
    if isinstance(node, cst.FormattedString | cst.TemplatedString):
        return (code if _is_old(code) else _fingerprint(node, len(code))), ""
    label = ""
    if _has_new_star(node):
        mark = " " if isinstance(node, cst.ExceptStarHandler) else "+"
        code, label = code.replace("*", mark, 1), " star"
    if _has_bare_tuple(node):
        code, label = code.replace(",", "|"), label + " bare tuple"
    return code, label


def _without_layout(code: str) -> str:
    pieces, position = [], 0
    for start, end in strings_and_comments(code):
        pieces.append(_LAYOUT.sub("", code[position:start]))
        pieces += [code[start:end].replace("'", '"')] * (code[start] != "#")
        position = end
    return "".join([*pieces, _LAYOUT.sub("", code[position:])])


def _is_old(string: str) -> bool:
    try:
        ast.parse(string)
    except SyntaxError:
        return False
    return True


def _fingerprint(node: cst.FormattedString | cst.TemplatedString, length: int) -> str:
    """A plain literal of `length` characters whose value stands for the string's content."""
    parts = [node.prefix]
    code_of = cst.Module([]).code_for_node
    for part in node.parts:
        code = code_of(part)
        if isinstance(part, cst.FormattedStringExpression | cst.TemplatedStringExpression):
            expression = code_of(part.expression)
            code = code if part.equal else code.replace(expression, _without_layout(expression), 1)
        parts.append(code)
    digest = int.from_bytes(hashlib.sha256(repr(parts).encode()).digest(), "big")
    # Two private-use characters carry 32 bits, and fit the shortest string that has a field.
    value = "".join(chr(0xF0000 + (digest >> shift) % 0xFFFE) for shift in (0, 16))
    return f'"{value}"'.ljust(length - 2) + "''" if length >= 6 else "''".ljust(length)
