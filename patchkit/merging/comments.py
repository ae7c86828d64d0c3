"""Putting back the comments that a merge of code would lose."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from patchkit.syntax.lexer import comments, masked, without_comments
from patchkit.syntax.runs import likeness, terms


class _Row(NamedTuple):
    """A row, or several that a string or a backslash joins."""

    start: int
    end: int
    code: str
    comment: str


def with_comments(result: str, base: str, *sides: str) -> str:
    """`result` with each comment that a side has added, at the row most like its own."""
    for side in (side for side in sides if "#" in side):
        lost = _counted(side) - _counted(base) - _counted(result)
        rows = list(_rows(side))
        for index, row in enumerate(rows):
            if lost[row.comment] > 0:
                lost[row.comment] -= 1
                subject = next((below.code for below in rows[index:] if below.code), "")
                result = _with_comment(result, row, subject)
    return result


def _with_comment(text: str, origin: _Row, subject: str) -> str:
    rows = [row for row in _rows(text) if row.code]
    row = max(
        rows, key=lambda row: (row.code == subject, likeness(terms(row.code), terms(subject)))
    )
    if origin.code and not row.comment:
        return f"{text[: row.end]}  {origin.comment}{text[row.end :]}"
    own = text[row.start : row.end]
    indent = own[: len(own) - len(own.lstrip())]
    return f"{text[: row.start]}{indent}{origin.comment}\n{text[row.start :]}"


def _rows(text: str) -> Iterator[_Row]:
    lengths = [len(row) + 1 for row in masked(text).replace("\\\n", "  ").split("\n")]
    for stop, length in zip(accumulate(lengths), lengths, strict=True):
        row = text[stop - length : stop - 1]
        comment = "".join(comments(row)[-1:]).rstrip()
        yield _Row(stop - length, stop - 1, without_comments(row).strip(), comment)


def _counted(text: str) -> Counter[str]:
    return Counter(comment.rstrip() for comment in comments(text))
