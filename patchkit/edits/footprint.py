"""Which other edits a change to a file can concern, so that the rest need not be tried again.

An edit sees the statements of its scope, and one on either side. Once it is in the file, it *rests*
on less: the code that it quotes, or the names that it adds. A footprint may reach too many edits,
which only costs time. It must never reach too few.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from unicodedata import normalize

from patchkit.edits.file import File
from patchkit.source import is_python
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import parse_statement
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.members import Imported, imports_at, is_docstring
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import common_ends
from patchkit.syntax.scopes import enclosing_scopes

ASCII_RUN = re.compile(r"[A-Za-z0-9]+")


class Trace(Enum):
    """A kind of thing that a change touches, and that an edit rests on."""

    KEY = auto()  # of a statement, or of a node within one
    NAME = auto()
    RUN = auto()  # of ASCII letters and digits, in any text


@dataclass(frozen=True)
class Footprint:
    """It holds no document, so that one can be kept for every change."""

    path: str
    text: str | None = None  # the old and new rows, and their neighbours; None if unknown
    is_outlined: bool = False  # whether the rest is known
    changed: Sequence[Statement] = ()  # old and new
    beside: Sequence[Statement] = ()  # the neighbours, if they can tell that something changed
    imported: frozenset[Imported] | None = None  # what came or went, if one import is all
    defined: frozenset[str] = frozenset()  # the definitions among the changed statements
    near: frozenset[str] = frozenset([""])  # those, the ones around or beside them, and the module

    @classmethod
    def of(cls, old: File, new: File) -> "Footprint":
        with suppress(UnreadableError):
            if old.exists and new.exists and is_python(old.path):
                return _in_code(old.path, old.document, new.document)
            if old.exists and new.exists:
                texts = old.document.text, new.document.text
                return cls(old.path, _rows_between(texts, *common_ends(*texts)))
        return cls(old.path)

    def upsets(self, names: Sequence[str]) -> bool:
        """Whether the scope with this path may be other code now. See `names_of`."""
        return not self.defined.isdisjoint(names) or not (self.is_outlined or names == [""])

    def is_near(self, names: Sequence[str]) -> bool:
        """Whether it lies in or beside a scope with this last name."""
        return names[-1] in self.near

    def traces(self, kind: Trace) -> frozenset[str] | None:
        """None if there is no telling."""
        if kind is Trace.RUN:
            return self._runs
        if not self.is_outlined:
            return None
        return self._keys if kind is Trace.KEY else self._names

    @cached_property
    def _runs(self) -> frozenset[str] | None:
        return None if self.text is None else frozenset(ASCII_RUN.findall(self.text))

    @cached_property
    def _keys(self) -> frozenset[str] | None:
        with suppress(UnreadableError):
            trees = [parse_statement(s.code, s.keyword) for s in (*self.changed, *self.beside)]
            if all(trees):
                return frozenset(n.key for tree in trees if tree for _, n in tree.holding(""))
        return None

    @cached_property
    def _names(self) -> frozenset[str]:
        if self.imported is not None:
            code = " ".join(name.item for name in self.imported)
        else:  # A field counts with the docstring below it.
            fields = (s for s in self.beside[:1] if not s.code.startswith(("import ", "from ")))
            code = " ".join(statement.code for statement in (*self.changed, *fields))
        return frozenset(names_in(f"{code} {' '.join(self.near)}"))


def names_in(code: str) -> list[str]:
    """As Python reads them."""
    return re.findall(r"\w+", normalize("NFKC", code))


def names_of(scope: str) -> list[str]:
    """`["C", "v"]` for `C.v@setter`, and `[""]` for the module."""
    return re.sub(r"[@#]\w+", "", scope).split(".")


def _in_code(path: str, old: Document, new: Document) -> Footprint:
    first, tail = _changed_run(old, new)
    was, now = (side.statements[first : len(side.statements) - tail] for side in (old, new))
    stop = first + len(was)
    neighbours = [index for index in (first - 1, stop) if 0 <= index < len(old.statements)]
    defined = frozenset(statement.name for statement in (*was, *now) if statement.name)
    around = {name for i in neighbours for name in enclosing_scopes(old, i)[0][0].split(".")}
    keeps_edges = bool(was and now) and _edges(was) == _edges(now)
    changed, imported = [*was, *now], None
    if keeps_edges and len(changed) == 2:
        before, after = imports_at(old, first), imports_at(new, first)
        imported = frozenset(before).symmetric_difference(after) if before and after else None
    # A scope takes in the comments below its last statement.
    below = len(old.text) - old.starts[stop] - len(old.gap_above(stop)) if tail else 0
    return Footprint(
        path,
        _rows_between((old.text, new.text), old.starts[first], below),
        is_outlined=True,
        changed=changed,
        beside=[] if keeps_edges else [old.statements[index] for index in neighbours],
        imported=imported,
        defined=defined,
        near=defined.union(around, [""]),
    )


def _edges(run: Sequence[Statement]) -> tuple[object, ...]:
    """All that the neighbours of a run can tell of it."""
    head = run[0]
    return head.depth, head.keyword, is_docstring(head) and head.code, run[-1].depth


def _changed_run(old: Document, new: Document) -> tuple[int, int]:
    """How many statements at each end are the same, under the same headers and decorators."""
    first, tail = common_ends(old.statements, new.statements)
    if old.gap_above(len(old.statements)) != new.gap_above(len(new.statements)):
        return first, 0
    sides = old.statements, new.statements
    depth = min((s.depth for side in sides for s in side[first : len(side) - tail]), default=0)
    while tail and (
        old.statements[-tail].depth > depth
        or any(len(side) > tail and side[-tail - 1].keyword == "@" for side in sides)
    ):
        tail -= 1
    return first, tail


def _rows_between(texts: Sequence[str], head: int, tail: int) -> str:
    """Each text without that much of its ends, but out to the next rows that have a run."""
    text = texts[0]
    start, end = text.rfind("\n", 0, head) + 1, len(text) - tail
    while start:
        start, stop = text.rfind("\n", 0, start - 1) + 1, start
        if ASCII_RUN.search(text, start, stop):
            break
    below = ASCII_RUN.search(text, text.find("\n", end) + 1 or len(text))
    end = (below and text.find("\n", below.end()) + 1) or len(text)
    return "\n".join(each[start : len(each) - len(text) + end] for each in texts)
