"""A spec's piece of code, in each of the ways that it can be read."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from patchkit.limits import MAX_STATEMENT_LENGTH
from patchkit.syntax.grammar import parse_expression, parse_items, parse_statement
from patchkit.syntax.lexer import LimitError, UnreadableError, masked, words
from patchkit.syntax.nodes import Node
from patchkit.syntax.outline import Statement, scan


class Reading(Enum):
    STATEMENTS = auto()  # statements and headers
    ITEMS = auto()  # arguments, parameters or elements
    EXPRESSION = auto()


class Fragment(Struct, frozen=True):
    text: str
    statements: tuple[Statement, ...]
    end_gap: str  # the comments and blank lines below the last statement
    nodes: dict[Reading, tuple[Node, ...]]  # only the readings that parse
    words: frozenset[str]  # a statement that lacks one of these cannot hold the start of a match
    newer: bool = False

    @property
    def is_empty(self) -> bool:
        return not masked(self.text).strip()

    @property
    def is_open(self) -> bool:
        """Whether it ends in a header or a decorator, and leaves the rest to the file."""
        return bool(self.statements and self.statements[-1].keyword)

    @property
    def ends_in_comma(self) -> bool:
        return masked(self.text).rstrip().endswith(",")

    @property
    def indent(self) -> str:
        """That of the first row of code."""
        found = re.search(r"^([ \t]*)\S", masked(self.text), re.MULTILINE)
        return found[1] if found else ""

    def keys(self, reading: Reading) -> list[str]:
        keys = [node.key for node in self.nodes[reading]]
        if reading is Reading.STATEMENTS:
            return [
                f"{statement.depth}{key}"
                for statement, key in zip(self.statements, keys, strict=True)
            ]
        return keys


@lru_cache(maxsize=4096)
def read_fragment(text: str, newer: bool = False) -> Fragment:
    """Raises `UnreadableError` for an open string or bracket; other faults leave no reading."""
    if len(text) > MAX_STATEMENT_LENGTH:
        raise LimitError(f"it is longer than {MAX_STATEMENT_LENGTH:,} characters")
    text = text.rstrip(" \t")
    if text and not text.endswith("\n"):
        text += "\n"
    if not masked(text).strip():
        return Fragment(text, (), text, {Reading.STATEMENTS: (), Reading.ITEMS: ()}, frozenset())
    if masked(text).rstrip().endswith("\\"):
        raise UnreadableError("it ends in a backslash")
    list(scan(f"({text})"))
    nodes: dict[Reading, tuple[Node, ...]] = {}
    statements = _outline(text)
    trees = [parse_statement(statement.code, statement.keyword, newer) for statement in statements]
    if statements and all(trees):
        nodes[Reading.STATEMENTS] = tuple(tree for tree in trees if tree)
    # Within brackets, `a()` and `(b).c()` on the next row would run together into one call.
    would_fuse = bool(nodes) and any(
        below.code[0] in "([" and above.code[-1] != "," for above, below in pairwise(statements)
    )
    if not would_fuse and not any(statement.keyword for statement in statements[:1]):
        if items := parse_items(text, newer):
            nodes[Reading.ITEMS] = items
        if expression := parse_expression(text, newer):
            nodes[Reading.EXPRESSION] = (expression,)
    end_gap = text[sum(len(statement.text) for statement in statements) :]
    first_words = frozenset(words(statements[0].code if statements else text))
    return Fragment(text, statements, end_gap, nodes, first_words, newer)


def _outline(text: str) -> tuple[Statement, ...]:
    try:
        return tuple(scan(text))
    except UnreadableError:
        return ()  # Arguments and elements may be laid out as no statements could be.


def read_statements(text: str) -> Fragment:
    """A fragment that must be statements or headers."""
    for newer in (False, True):
        if Reading.STATEMENTS in (fragment := read_fragment(text, newer)).nodes:
            return fragment
    list(scan(text))  # Names a fault of indentation, if that is the cause.
    raise UnreadableError("it is not a run of Python statements")
