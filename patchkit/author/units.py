"""A block as a row of units, each a simple statement or a header with all that belongs to it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from patchkit.author.align import (
    Pairs,
    equal_pairs,
    gaps_between,
    likeness,
    rows_of,
    similar_pairs,
    terms,
)
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import without_comments
from patchkit.syntax.members import is_docstring
from patchkit.syntax.nodes import Node, Role
from patchkit.syntax.outline import Line
from patchkit.syntax.scopes import block_end, meaning

_ALIKE = 0.5


@dataclass(frozen=True)
class Unit:
    """Lines `first:stop`. `if` and its `else` are two units; decorators go with their header."""

    document: Document
    first: int
    head: int
    stop: int

    @property
    def line(self) -> Line:
        return self.document.lines[self.head]

    @property
    def lines(self) -> list[Line]:
        return self.document.lines[self.first : self.stop]

    @cached_property
    def text(self) -> str:
        return self.document.text[
            self.document.starts[self.first] : self.document.starts[self.stop]
        ]

    @cached_property
    def code(self) -> str:
        return "\n".join(line.code for line in self.lines)

    @cached_property
    def meaning(self) -> str:
        return meaning(self.lines)

    @cached_property
    def terms(self) -> Counter[str]:
        return terms(without_comments(self.code))

    @property
    def decorators(self) -> list["Unit"]:
        return [Unit(self.document, i, i, i + 1) for i in range(self.first, self.head)]

    @property
    def body(self) -> list["Unit"]:
        return units(self.document, self.head + 1, self.stop)

    def means(self, other: "Unit") -> bool:
        return self.text == other.text or self.meaning == other.meaning


def units(document: Document, first: int = 0, stop: int | None = None) -> list[Unit]:
    lines, found = document.lines, []
    stop = len(lines) if stop is None else stop
    while first < stop:
        head = first
        while lines[head].keyword == "@" and head + 1 < stop:
            head += 1
        found.append(Unit(document, first, head, block_end(lines, head)))
        first = found[-1].stop
    return found


def pair_units(old: Sequence[Unit], new: Sequence[Unit], renames: float = 0.7) -> Pairs:
    """Definitions pair by name, or under a new name if they are at least `renames` alike."""
    names = [{unit.line.name for unit in side} for side in (old, new)]

    def score(i: int, j: int) -> float:
        a, b = old[i], new[j]
        if _family(a.line) != _family(b.line):
            return 0
        alike = likeness(a.terms, b.terms)
        if a.line.name != b.line.name:
            is_renamed = a.line.name not in names[1] and b.line.name not in names[0]
            return alike if is_renamed and alike >= renames else 0
        same_header = a.line.is_header and (a.line.name or a.line.code == b.line.code)
        if same_header or (is_docstring(a.line) and is_docstring(b.line)):
            return alike + _ALIKE
        return alike if alike >= _ALIKE else 0

    was, now = _identities(old, new)
    return similar_pairs(was, now, score)


def variables(tree: Node) -> Iterator[Node]:
    for _, node in tree.holding(""):
        if node.role is Role.EXPRESSION and not node.children and node.label.isidentifier():
            yield node


def variables_on_changed_rows(old: Line, new: Line) -> list[Node]:
    was, now = (rows_of(line.code + "\n") for line in (old, new))
    offsets = list(accumulate(map(len, was), initial=0))
    gaps = gaps_between(equal_pairs(was, now), range(len(was)), range(len(now)))
    changed = [range(offsets[rows.start], offsets[rows.stop]) for rows, _ in gaps]
    return [node for node in variables(tree_of(old)) if any(node.start in rows for rows in changed)]


def _identities(old: Sequence[Unit], new: Sequence[Unit]) -> Iterator[list[str]]:
    """A definition is known by its name, a statement by its code, and twins by all their text."""
    keys = [
        [
            f"{u.line.keyword} {u.line.name}" if u.line.name else "".join(u.code.split())
            for u in side
        ]
        for side in (old, new)
    ]
    twins = {key for side in keys for key, count in Counter(side).items() if count > 1}
    for side, own in zip((old, new), keys, strict=True):
        yield [u.text if key in twins else key for u, key in zip(side, own, strict=True)]


def _family(line: Line) -> str:
    if line.code.startswith(("import ", "from ")):
        return "import"
    return "if" if line.keyword == "elif" else line.keyword
