"""A file cut where markers may stand without breaking a statement."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from patchkit.edits.file import File
from patchkit.source import is_python
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.runs import ALIKE, Pairs, likeness, rows_of, similar_pairs, terms
from patchkit.syntax.scopes import find_scopes, scope_span

_HEAD = re.compile(r"\A\s*([\w.]+)\s*[:=(]")  # what a statement sets or calls


class Segment(NamedTuple):
    """A statement, a comment or another row, with the blank rows above it."""

    text: str
    row: int  # counted from 0
    statement: Statement | None


class Segments:
    def __init__(self, file: File) -> None:
        self.file, self.items = file, _cut(file)
        self.code = {i: each.statement for i, each in enumerate(self.items) if each.statement}

    def __len__(self) -> int:
        return len(self.items)

    def texts(self, run: range) -> list[str]:
        return [self.items[index].text for index in run]

    def text(self, run: range) -> str:
        return "".join(self.texts(run))

    def row(self, index: int) -> int:
        if index < len(self):
            return self.items[index].row
        return self.items[-1].row + len(rows_of(self.items[-1].text)) if self.items else 0

    def rows(self, run: range) -> range:
        return range(self.row(run.start), self.row(run.stop))

    def has(self, scope: str) -> bool:
        with suppress(UnreadableError):
            return bool(find_scopes(self.file.document, scope))
        return False

    def span(self, scope: str) -> range:
        """The segments of a scope, or else of the whole file."""
        document = self.file.document
        with suppress(UnreadableError):
            if scopes := scope and find_scopes(document, scope):
                start = document.row_at(scope_span(document, scopes[0])[0]) - 1
                last = document.row_at(scope_span(document, scopes[-1])[1] - 1) - 1
                rows = [each.row for each in self.items]
                return range(sum(r <= start for r in rows) - 1, sum(r <= last for r in rows))
        return range(len(self))

    def statements(self, run: range) -> list[Statement]:
        return [self.code[index] for index in run if index in self.code]

    def above(self, index: int) -> Iterator[int]:
        """The statements above a place, nearest first."""
        return (i for i in range(index - 1, -1, -1) if i in self.code)

    def below(self, index: int) -> Iterator[int]:
        return (i for i in range(index, len(self)) if i in self.code)

    def indent(self, run: range) -> str | None:
        """The least that its statements have."""
        return min((each.indent for each in self.statements(run)), key=len, default=None)

    def header(self, index: int, depth: int) -> int | None:
        """The header of the block at this depth that reaches a place."""
        return next((i for i in self.above(index) if self.code[i].depth < depth), None)

    def whole(self, run: range) -> range:
        """The run grown to statements of one block, each with its decorators, block and clauses."""
        if not (inside := [index for index in run if index in self.code]):
            return run
        depth = min(self.code[index].depth for index in inside)
        upwards = (i for i in self.above(inside[0] + 1) if not self._continues(i, depth))
        stop = run.stop
        for index in self.below(run.stop):
            if not self._continues(index, depth):
                break
            stop = index + 1
        return range(min(run.start, next(upwards, 0)), stop)

    def shape(self, run: range) -> tuple[int, int, bool]:
        """How deep it starts and ends within its own blocks, and whether on a decorator."""
        if not (inside := self.statements(run)):
            return 0, 0, False
        depth = min(each.depth for each in inside)
        following = next((self.code[index].depth for index in self.below(run.stop)), 0)
        return inside[0].depth - depth, max(following - depth, 0), inside[-1].keyword == "@"

    def indents_at(self, index: int) -> list[str]:
        """Those that a new statement can have at a place, without taking others into its block."""
        before, after = (
            next((self.code[i] for i in side), None)
            for side in (self.above(index), self.below(index))
        )
        least = after.depth + (after.keyword in CLAUSES) if after else 0
        found, block = [after.indent] if after and after.depth == least else [], None
        if before and not (after and after.depth > before.depth):
            block = before.block
        while block and block.depth >= least:
            found.append(block.indent)
            block = block.parent
        return found or [""]

    def _continues(self, index: int, depth: int) -> bool:
        """Whether it is part of a statement at that depth which has begun above it."""
        statement, previous = self.code[index], next(self.above(index), None)
        is_decorated = previous is not None and self.code[previous].keyword == "@"
        is_part = statement.keyword in CLAUSES or is_decorated
        return statement.depth > depth or (statement.depth == depth and is_part)


def segments_of(file: File) -> Segments:
    """Files with the same text may share their document, so the key has the file's own traits."""
    memo, key = file.document.memo, (Segments, file.path, file.exists)
    if key not in memo:
        memo[key] = Segments(file)
    found: Segments = memo[key]
    return found


def _cut(file: File) -> list[Segment]:
    document, starts, inside = file.document, dict[int, Statement](), set[int]()
    with suppress(UnreadableError):
        row = 0
        for statement in document.statements if is_python(file.path) else ():
            starts.setdefault(row := row + statement.lead.count("\n"), statement)
            if breaks := statement.code.count("\n"):
                inside.update(range(row, row + breaks))
            row += breaks + statement.tail.count("\n")
    rows, segments, start, own = rows_of(document.text), list[Segment](), 0, None
    for number, text in enumerate(rows):
        own = own or starts.get(number)
        if (text.strip() and number not in inside) or number == len(rows) - 1:
            segments.append(Segment("".join(rows[start : number + 1]), start, own))
            start, own = number + 1, None
    return segments


def squeezed(text: str) -> str:
    return "".join(text.split())


def alike_pairs(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """Pieces of text that are equal but for their layout, and between those, the similar ones."""
    a, b = ([terms(text) for text in side] for side in (old, new))
    heads = [[_HEAD.findall(text) for text in side] for side in (old, new)]

    def score(i: int, j: int) -> float:
        alike = likeness(a[i], b[j]) if a[i] else 0
        return alike if alike > ALIKE or [] != heads[0][i] == heads[1][j] else 0

    return similar_pairs(list(map(squeezed, old)), list(map(squeezed, new)), score)
