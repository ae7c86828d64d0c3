"""A block as a row of units, each a simple statement or a header with all that belongs to it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from patchkit.syntax.document import Document
from patchkit.syntax.lexer import without_comments
from patchkit.syntax.members import is_docstring
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import (
    ALIKE,
    Pairs,
    likeness,
    similar_pairs,
    terms,
)
from patchkit.syntax.scopes import block_end

_RENAMED = 0.7  # how alike a definition must be to pair under another name


@dataclass(frozen=True)
class Unit:
    """Statements `first:stop`. `if` and its `else` are two units; a header has its decorators."""

    document: Document
    first: int
    head: int
    stop: int

    @property
    def statement(self) -> Statement:
        return self.document.statements[self.head]

    @property
    def statements(self) -> list[Statement]:
        return self.document.statements[self.first : self.stop]

    @cached_property
    def text(self) -> str:
        return self.document.text[
            self.document.starts[self.first] : self.document.starts[self.stop]
        ]

    @cached_property
    def code(self) -> str:
        return "\n".join(statement.code for statement in self.statements)

    @cached_property
    def terms(self) -> Counter[str]:
        return terms(without_comments(self.code))

    @property
    def decorators(self) -> list["Unit"]:
        return [Unit(self.document, i, i, i + 1) for i in range(self.first, self.head)]

    @property
    def body(self) -> list["Unit"]:
        return units(self.document, self.head + 1, self.stop)


def units(document: Document, first: int = 0, stop: int | None = None) -> list[Unit]:
    statements, found = document.statements, []
    stop = len(statements) if stop is None else stop
    while first < stop:
        head = first
        while statements[head].keyword == "@" and head + 1 < stop:
            head += 1
        found.append(Unit(document, first, head, block_end(statements, head)))
        first = found[-1].stop
    return found


def pair_units(old: Sequence[Unit], new: Sequence[Unit]) -> Pairs:
    names = [{unit.statement.name for unit in side} for side in (old, new)]

    def score(i: int, j: int) -> float:
        a, b = old[i], new[j]
        if _family(a.statement) != _family(b.statement):
            return 0
        alike = likeness(a.terms, b.terms)
        if a.statement.name != b.statement.name:
            is_renamed = a.statement.name not in names[1] and b.statement.name not in names[0]
            return alike if is_renamed and alike >= _RENAMED else 0
        same_header = a.statement.is_header and (
            a.statement.name or a.statement.code == b.statement.code
        )
        if same_header or (is_docstring(a.statement) and is_docstring(b.statement)):
            return alike + ALIKE
        return alike if alike >= ALIKE else 0

    was, now = _identities(old, new)
    return similar_pairs(was, now, score)


def _identities(old: Sequence[Unit], new: Sequence[Unit]) -> Iterator[list[str]]:
    """A definition is known by its name, a statement by its code, equal ones by their text."""
    keys = [
        [
            f"{u.statement.keyword} {u.statement.name}"
            if u.statement.name
            else "".join(u.code.split())
            for u in side
        ]
        for side in (old, new)
    ]
    repeated = {key for side in keys for key, count in Counter(side).items() if count > 1}
    for side, own in zip((old, new), keys, strict=True):
        yield [u.text if key in repeated else key for u, key in zip(side, own, strict=True)]


def _family(statement: Statement) -> str:
    if statement.code.startswith(("import ", "from ")):
        return "import"
    return "if" if statement.keyword == "elif" else statement.keyword
