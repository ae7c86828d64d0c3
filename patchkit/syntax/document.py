"""A file's text, with what it takes to turn that text back into the same bytes."""

import io
import re
import tokenize
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from itertools import accumulate
from sys import intern
from typing import Any, NamedTuple, TypeVar

from patchkit.limits import MAX_TEXT_BYTES
from patchkit.syntax.lexer import LimitError, Span, UnreadableError
from patchkit.syntax.outline import Statement, scan
from patchkit.syntax.runs import common_ends, common_start

_NEWLINE = re.compile(r"\r\n?|\n")

Key = TypeVar("Key", bound=Hashable)
Found = TypeVar("Found")


class Splice(NamedTuple):
    start: int
    end: int
    text: str

    def applied(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


@dataclass(frozen=True)
class Document:
    """`text` has only `\\n`. The file's own line ends are kept beside it."""

    text: str
    encoding: str = "utf-8"
    newlines: tuple[str, ...] = ()  # one for each row; empty if all are `\n`

    @classmethod
    def decode(cls, data: bytes, python: bool = True) -> "Document":
        if len(data) > MAX_TEXT_BYTES:
            raise LimitError(f"it is larger than {MAX_TEXT_BYTES // 2**20} MiB")
        try:
            readline = io.BytesIO(data).readline
            encoding = tokenize.detect_encoding(readline)[0] if python else "utf-8"
            text = data.decode(encoding, "strict" if python else "surrogateescape")
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise UnreadableError(str(error)) from error
        if "\r" not in text:
            return cls(text, encoding)
        return cls(_NEWLINE.sub("\n", text), encoding, tuple(map(intern, _NEWLINE.findall(text))))

    def encode(self) -> bytes:
        text = self.text
        if self.newlines:
            rows = zip(text.split("\n"), (*self.newlines, ""), strict=True)
            text = "".join(row + newline for row, newline in rows)
        return text.encode(self.encoding, "surrogateescape")

    @cached_property
    def statements(self) -> list[Statement]:
        return list(scan(self.text))

    @cached_property
    def starts(self) -> list[int]:
        """Where each statement's lead starts, and last, where the last line ends."""
        return list(accumulate((len(statement.text) for statement in self.statements), initial=0))

    @cached_property
    def depths(self) -> bytes:
        """Of each statement, as bytes, which are quick to search."""
        return bytes(statement.block.depth for statement in self.statements)

    @cached_property
    def memo(self) -> dict[Hashable, Any]:
        """What `remembered` functions have found in this text."""
        return {}

    @cached_property
    def _columns(self) -> dict[Callable[[Statement], Any], list[Any]]:
        return {}

    def column(self, trait: Callable[[Statement], Found]) -> list[Found]:
        """The trait of every statement. A splice hands it down, so that edits do not redo it."""
        if trait not in self._columns:
            self._columns[trait] = list(map(trait, self.statements))
        return self._columns[trait]

    def code_span(self, index: int) -> Span:
        statement = self.statements[index]
        start = self.starts[index] + len(statement.lead) + len(statement.indent)
        return start, start + len(statement.code)

    def gap_above(self, index: int) -> str:
        """The blank lines and comments above a statement, or below the last one."""
        return (
            self.statements[index].lead
            if index < len(self.statements)
            else self.text[self.starts[-1] :]
        )

    def index_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.statements)) - 1

    def row_at(self, offset: int) -> int:
        """The line number that an editor shows."""
        return self.text.count("\n", 0, offset) + 1

    def spliced(self, splice: Splice) -> "Document":
        newlines = self._newlines_after(splice) if self.newlines else ()
        result = Document(splice.applied(self.text), self.encoding, newlines)
        if "statements" in self.__dict__:
            self._hand_down_outline(result, splice)
        return result

    def _newlines_after(self, splice: Splice) -> tuple[str, ...]:
        """A row that stays, or is only changed, keeps its line end. New ones get the usual one."""
        old, new = (t.split("\n")[:-1] for t in (self.text[splice.start : splice.end], splice.text))
        head, tail = (len(old), 0) if len(old) == len(new) else common_ends(old, new)
        first, usual = self.row_at(splice.start) - 1, self.newlines[0]
        if 2 * self.newlines.count(usual) < len(self.newlines):
            usual = Counter(self.newlines).most_common(1)[0][0]
        added = (usual,) * (len(new) - head - tail)
        return self.newlines[: first + head] + added + self.newlines[first + len(old) - tail :]

    def _hand_down_outline(self, result: "Document", splice: Splice) -> None:
        """Scan only around the splice, so that many edits do not cost a whole scan each."""
        old, growth = self.statements, len(result.text) - len(self.text)
        first, stop, new = max(self.index_at(splice.start) - 1, 0), len(old), list[Statement]()
        starts = self.starts[: first + 1]
        try:
            for statement in scan(result.text, starts[-1], old[first - 1] if first else None):
                old_start = starts[-1] - growth
                index = self.index_at(old_start)
                in_step = index >= 0 and (self.starts[index], old[index]) == (old_start, statement)
                if old_start >= splice.end and in_step:
                    stop = index
                    starts += [start + growth for start in self.starts[index + 1 :]]
                    break
                new.append(statement)
                starts.append(starts[-1] + len(statement.text))
        except UnreadableError:
            return  # A later edit may mend the text. If none does, `statements` raises on use.
        kept = common_start(old[first:stop], new)
        run, new = slice(first + kept, stop), new[kept:]
        columns = {t: _with(values, run, map(t, new)) for t, values in self._columns.items()}
        depths = self.depths[: run.start] + bytes(s.depth for s in new) + self.depths[stop:]
        result.__dict__.update(
            statements=_with(old, run, new), starts=starts, depths=depths, _columns=columns
        )


def _with(values: list[Found], run: slice, new: Iterable[Found]) -> list[Found]:
    result = values.copy()
    result[run] = new
    return result


def remembered(function: Callable[[Document, Key], Found]) -> Callable[[Document, Key], Found]:
    """Keep each result with its document. Unlike a global cache, that ends with the document.

    A result must not hold another document, or each version of a file would keep the next alive.
    """

    @wraps(function)
    def recall(document: Document, key: Key) -> Found:
        if (function, key) not in document.memo:
            document.memo[function, key] = function(document, key)
        found: Found = document.memo[function, key]
        return found

    return recall
