"""A spec's piece of code, in each of the ways that it can be read."""

import re
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from patchkit.limits import MAX_STATEMENT_LENGTH
from patchkit.syntax.grammar import parse_expression, parse_items, parse_line
from patchkit.syntax.lexer import LimitError, UnreadableError, masked, words
from patchkit.syntax.nodes import Node
from patchkit.syntax.outline import Line, scan


class Reading(Enum):
    LINES = auto()  # statements and headers
    ITEMS = auto()  # arguments, parameters or elements
    EXPRESSION = auto()


class Fragment(Struct, frozen=True):
    text: str
    lines: tuple[Line, ...]
    end_gap: str  # the comments and blank lines below the last line
    nodes: dict[Reading, tuple[Node, ...]]  # only the readings that parse
    words: frozenset[str]  # a line that lacks one of these cannot hold the start of a match
    newer: bool = False

    @property
    def is_empty(self) -> bool:
        return not masked(self.text).strip()

    @property
    def is_open(self) -> bool:
        """Whether it ends in a header or a decorator, and leaves the rest to the file."""
        return bool(self.lines and self.lines[-1].keyword)

    @property
    def indent(self) -> str:
        """That of the first row of code."""
        found = re.search(r"^([ \t]*)\S", masked(self.text), re.MULTILINE)
        return found[1] if found else ""

    def keys(self, reading: Reading) -> list[str]:
        keys = [node.key for node in self.nodes[reading]]
        if reading is Reading.LINES:
            return [f"{line.depth}{key}" for line, key in zip(self.lines, keys, strict=True)]
        return keys


@lru_cache(maxsize=1024)
def read_fragment(text: str, newer: bool = False) -> Fragment:
    """Raises `UnreadableError` for an open string or bracket; other faults leave no reading."""
    if len(text) > MAX_STATEMENT_LENGTH:
        raise LimitError(f"it is longer than {MAX_STATEMENT_LENGTH:,} characters")
    text = text.rstrip(" \t")
    if text and not text.endswith("\n"):
        text += "\n"
    if not masked(text).strip():
        return Fragment(text, (), text, {Reading.LINES: (), Reading.ITEMS: ()}, frozenset())
    if masked(text).rstrip().endswith("\\"):
        raise UnreadableError("it ends in a backslash")
    list(scan(f"({text})"))
    nodes: dict[Reading, tuple[Node, ...]] = {}
    lines = _outline(text)
    trees = [parse_line(line.code, line.keyword, newer) for line in lines]
    if lines and all(trees):
        nodes[Reading.LINES] = tuple(tree for tree in trees if tree)
    if not any(line.keyword for line in lines[:1]):
        if items := parse_items(text, newer):
            nodes[Reading.ITEMS] = items
        if expression := parse_expression(text, newer):
            nodes[Reading.EXPRESSION] = (expression,)
    end_gap = text[sum(len(line.text) for line in lines) :]
    first_words = frozenset(words(lines[0].code if lines else text))
    return Fragment(text, lines, end_gap, nodes, first_words, newer)


def _outline(text: str) -> tuple[Line, ...]:
    try:
        return tuple(scan(text))
    except UnreadableError:
        return ()  # Arguments and elements may be laid out as no statements could be.


def read_statements(text: str) -> Fragment:
    """A fragment that must be statements or headers."""
    for newer in (False, True):
        if Reading.LINES in (fragment := read_fragment(text, newer)).nodes:
            return fragment
    list(scan(text))  # Names a fault of indentation, if that is the cause.
    raise UnreadableError("it is not a run of Python statements")
