"""Cutting the difference between two versions of a file into changes to make one by one."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.units import Unit, pair_units, units
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import parse_statement
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import equal_pairs, gaps_between, rows_of

_SHORT_ROWS = 4  # A longer statement is not quoted whole just to change the comment beside it.


class Extent(Enum):
    STATEMENTS = auto()  # whole statements
    SHORT = auto()  # one header, or a statement of a few rows
    PART = auto()  # some rows of a long statement, or of a file that is not Python
    GAP = auto()  # comments and blank lines


class TextChange(Struct, frozen=True):
    """Text `old` becomes text `new`, in the statements from `first` on but for the last `rest`."""

    extent: Extent
    old: range
    new: range
    first: int = 0
    rest: int = 0
    depth: int = 0

    def through(self, last: "TextChange") -> "TextChange":
        old, new = range(self.old.start, last.old.stop), range(self.new.start, last.new.stop)
        like = last if self.extent is Extent.GAP else self
        return replace(like, old=old, new=new, first=self.first, rest=last.rest)


def text_changes(old: str, new: str) -> list[TextChange]:
    rows = rows_of(old), rows_of(new)
    a, b = (list(accumulate(map(len, side), initial=0)) for side in rows)
    gaps = gaps_between(equal_pairs(*rows), range(len(rows[0])), range(len(rows[1])))
    return [
        TextChange(Extent.PART, range(a[i.start], a[i.stop]), range(b[j.start], b[j.stop]))
        for i, j in gaps
    ]


def code_changes(old: Document, new: Document) -> list[TextChange]:
    cutter = _Cutter(old, new)
    found = [*cutter.block(units(old), units(new), 0, 0)]
    found += cutter.gap(len(old.statements), len(new.statements))
    changes: list[TextChange] = []
    for change in found:
        if changes and _belong_together(changes[-1], change):
            change = changes.pop().through(change)
        changes.append(change)
    return changes


def _belong_together(above: TextChange, below: TextChange) -> bool:
    extents = {above.extent, below.extent}
    if (above.old.stop, above.new.stop) != (
        below.old.start,
        below.new.start,
    ) or Extent.PART in extents:
        return False
    return Extent.GAP in extents or (extents == {Extent.STATEMENTS} and above.depth == below.depth)


class _Cutter:
    def __init__(self, old: Document, new: Document) -> None:
        self._old, self._new = old, new

    def block(
        self, old: Sequence[Unit], new: Sequence[Unit], i: int, j: int
    ) -> Iterator[TextChange]:
        """The changes among units that start at line `i` of the old file and `j` of the new."""
        pairs = [(old[a], new[b]) for a, b in pair_units(old, new) if _laid_alike(old[a], new[b])]
        for a, b in pairs:
            yield from self._run(range(i, a.first), range(j, b.first))
            if a.text != b.text:
                yield from self.block(a.decorators, b.decorators, a.first, b.first)
                yield from self.gap(a.head, b.head)
                yield from self._line(a.head, b.head)
                yield from self.block(a.body, b.body, a.head + 1, b.head + 1)
            i, j = a.stop, b.stop
        yield from self._run(
            range(i, old[-1].stop if old else i), range(j, new[-1].stop if new else j)
        )

    def gap(self, i: int, j: int) -> Iterator[TextChange]:
        old, new = self._old.gap_above(i), self._new.gap_above(j)
        if old != new:
            a, b = self._old.starts[i], self._new.starts[j]
            rest = len(self._old.statements) - i
            yield TextChange(Extent.GAP, range(a, a + len(old)), range(b, b + len(new)), j, rest)

    def _run(self, old: range, new: range) -> Iterator[TextChange]:
        if old or new:
            a, b = self._old.starts, self._new.starts
            depth = (
                self._old.statements[old.start] if old else self._new.statements[new.start]
            ).depth
            spans = range(a[old.start], a[old.stop]), range(b[new.start], b[new.stop])
            yield TextChange(
                Extent.STATEMENTS, *spans, new.start, len(self._old.statements) - old.stop, depth
            )

    def _line(self, i: int, j: int) -> Iterator[TextChange]:
        old, new = self._old.statements[i], self._new.statements[j]
        if (old.code, old.tail) == (new.code, new.tail):
            return
        a, b = self._old.starts[i] + len(old.lead), self._new.starts[j] + len(new.lead)
        spans = range(a, self._old.starts[i + 1]), range(b, self._new.starts[j + 1])
        rows = old.code.count("\n") + 1
        extent = Extent.SHORT if old.keyword or rows > 1 else Extent.STATEMENTS
        whole = TextChange(extent, *spans, j, len(self._old.statements) - i - 1, old.depth)
        if rows <= _SHORT_ROWS:
            yield whole
            return
        for part in _parts(old, new):
            old_span = range(a + part.old.start, a + part.old.stop)
            new_span = range(b + part.new.start, b + part.new.stop)
            yield replace(whole, extent=Extent.PART, old=old_span, new=new_span)


def _laid_alike(old: Unit, new: Unit) -> bool:
    """Whether the statements of one can stand among the statements of the other."""
    shapes = [
        [
            (x.indent, x.inline, x.ends_row)
            for x in unit.document.statements[unit.head : unit.stop][:2]
        ]
        for unit in (old, new)
    ]
    return shapes[0] == shapes[1]


def _parts(old: Statement, new: Statement) -> list[TextChange]:
    """The changed rows of a statement, grouped so that it is still Python after each group."""
    was, now = (statement.indent + statement.code + statement.tail for statement in (old, new))
    parts: list[TextChange] = []
    is_whole = True
    for part in (found := text_changes(was, now)):
        parts.append(part if is_whole else parts.pop().through(part))
        if part is not found[-1]:
            text = now[: part.new.stop] + was[part.old.stop :]
            code = text[len(new.indent) : len(text) - len(old.tail)]
            is_whole = parse_statement(code, new.keyword) is not None
    return parts
