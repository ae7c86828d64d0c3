"""The part of a file that an edit looks at."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from patchkit.placement.hashes import (
    Hashes,
    Sort,
    census,
    hash_file,
    hash_statements,
    is_word_mark,
    word_census,
    word_mark,
    word_marks,
)
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import words
from patchkit.syntax.members import bound_names
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import rows_of
from patchkit.syntax.scopes import block_end, find_scopes, scope_span


@dataclass(frozen=True)
class Excerpt:
    """A run of a file's statements, or of its rows."""

    document: Document
    is_code: bool
    span: range
    scope: str = ""
    is_folded: bool = False  # what the scope defines has only its header

    @classmethod
    def of(cls, document: Document, scope: str, is_code: bool) -> "Excerpt":
        """Empty if there is no such scope."""
        if not scope:
            return cls(document, is_code, range(_length(document, is_code)))
        if not (scopes := find_scopes(document, scope)):
            return cls(document, is_code, range(0), scope)
        if is_code:
            return cls(document, True, range(scopes[0].first, scopes[-1].stop), scope)
        start, end = scope_span(document, scopes[0])[0], scope_span(document, scopes[-1])[1]
        return cls(
            document, False, range(document.row_at(start) - 1, document.row_at(end - 1)), scope
        )

    def after(self, result: Document) -> "Excerpt":
        """The same part once it has been edited, even if that renamed its scope."""
        growth = _length(result, self.is_code) - _length(self.document, self.is_code)
        return replace(self, document=result, span=range(self.span.start, self.span.stop + growth))

    def folded(self) -> "Excerpt":
        return replace(self, is_folded=self.is_code)

    @cached_property
    def indexes(self) -> range | tuple[int, ...]:
        """Where in the file each of its statements is."""
        if not self.is_folded or not self.span:
            return self.span
        return _folded(self.document, (self.span, bool(self.scope)))

    @cached_property
    def hashes(self) -> Hashes:
        if self.is_code:
            return hash_statements(self.document, self.indexes)
        return Hashes(hash_file(self.document, False)[self.span.start : self.span.stop])

    def statement(self, index: int) -> Statement:
        return self.document.statements[self.indexes[index]]

    def text(self, index: int) -> str:
        """The code of a statement, or a row."""
        if self.is_code:
            return self.statement(index).code
        return _rows(self.document, None)[self.indexes[index]]

    def offset(self, index: int) -> int:
        """Where in the file's text a statement or row starts, with the comments above it."""
        index += self.span.start
        if self.is_code:
            return self.document.starts[index]
        return sum(map(len, _rows(self.document, None)[:index]))

    def count(self, mark: str) -> int:
        """In the whole file."""
        return (word_census if is_word_mark(mark) else census)(self.document, self.is_code)[mark]

    def may_have_copy(self, index: int) -> bool:
        """Whether a statement outside the excerpt has all of its names. This needs no hashes."""
        statements = self.document.statements
        codes = [s.code for s in (*statements[: self.span.start], *statements[self.span.stop :])]
        for name in sorted(set(words(self.text(index))), key=len, reverse=True):
            codes = [code for code in codes if name in code]
        return bool(codes)

    @cached_property
    def words(self) -> Counter[str]:
        return word_marks("\n;".join(map(self.text, range(len(self.indexes)))), self.is_code)

    def binds(self, index: int, *, with_plain: bool) -> list[str]:
        """The marks of the variables that a statement sets. Plain is `name = value`."""
        names = bound_names(self.statement(index))
        is_plain = self.hashes[index].sort is Sort.ASSIGNMENT and len(names) == 1
        return [word_mark(name) for name in names if with_plain or not is_plain]

    def parents(self, index: int) -> tuple[str, ...]:
        """The keys of the rows that a row is indented under. Code has blocks for that."""
        if self.is_code:
            return ()
        rows, found = _rows(self.document, None)[: self.indexes[index] + 1], []
        indent = len(rows[-1]) - len(rows[-1].lstrip())
        for row, item in zip(
            rows[::-1], hash_file(self.document, False)[: len(rows)][::-1], strict=True
        ):
            if row.strip() and (depth := len(row) - len(row.lstrip())) < indent:
                indent = depth
                found += [item.key] * (item.sort is not Sort.TRIVIAL)
        return tuple(found)


@remembered
def _folded(document: Document, key: tuple[range, bool]) -> tuple[int, ...]:
    """The statements of a span, which may start with a header, without the insides of others."""
    span, has_header = key
    statements, index, found = document.statements, span.start, []
    top = statements[index].depth if has_header else -1
    while index < span.stop:
        found.append(index)
        is_inner = statements[index].name and statements[index].depth > top
        index = block_end(statements, index) if is_inner else index + 1
    return tuple(found)


@remembered
def _rows(document: Document, _: None) -> list[str]:
    return rows_of(document.text)


def _length(document: Document, is_code: bool) -> int:
    return len(document.statements if is_code else _rows(document, None))
