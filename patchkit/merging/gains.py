"""Which other file has gained code that one file has lost.

A statement is known by its words, so that a new layout, a comment or a few more words hide nothing.
That is loose, and so only ever the reason for a conflict.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse
from posixpath import splitext

from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow_files import FileFollower
from patchkit.source import is_python
from patchkit.syntax.lexer import UnreadableError, without_comments
from patchkit.syntax.runs import ALIKE

Mark = frozenset[str]

_WORD = re.compile(r"\w+")
_FILLERS = {"self", "cls", "pass", "else", "try", "finally", "return", "break", "continue"}


def codes_of(file: File) -> list[str]:
    """Its statements, or its rows if it is not Python."""
    if is_python(file.path):
        return [statement.code for statement in file.document.statements]
    return (file.data or b"").decode(errors="replace").splitlines()


@lru_cache(maxsize=2**14)
def words_of(code: str, path: str) -> tuple[str, ...]:
    """Those in strings too."""
    found = _WORD.findall(without_comments(code) if is_python(path) else code)
    return tuple(filterfalse(_FILLERS.__contains__, found))


def gainer(marks: Iterable[Mark], home: str, end: Workspace, follower: FileFollower) -> str | None:
    """A file beside `home` that has most of the marks more often than `end`, the patched base."""
    wanted = [mark for mark in marks if mark]
    for path, rows in follower.new_rows(splitext(home)[1]).items() if wanted else ():
        if path != home and _has_most(rows, wanted):
            files = end.original(path), end.file(path), follower.new.file(path)
            with suppress(UnreadableError):
                counts = (_counts(wanted, file) for file in files)
                gained = sum(new > max(was) for *was, new in zip(*counts, strict=True))
                if gained > ALIKE * len(wanted):
                    return path
    return None


def _has_most(text: str, marks: Sequence[Mark]) -> bool:
    # A search for the words is much quicker than cutting the text into its own.
    near = [mark for mark in marks if all(map(text.__contains__, mark))]
    words = set(_WORD.findall(text)) if len(near) > ALIKE * len(marks) else set()
    return sum(mark <= words for mark in near) > ALIKE * len(marks)


def _counts(marks: Sequence[Mark], file: File) -> list[int]:
    statements = [set(words_of(code, file.path)) for code in codes_of(file)]
    return [sum(mark <= words for words in statements) for mark in marks]
