"""Merging a Python file by its rows, where its syntax shows neither a way nor a danger."""

import ast
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import product

from patchkit.checks.static.portable.names import name_faults
from patchkit.edits.file import File
from patchkit.merging.rows import merge_untouched
from patchkit.placement.hashes import Hashed, Sort, hash_file
from patchkit.source import is_python
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.runs import ALIKE, likeness, terms

_COMMON = (Sort.TRIVIAL, Sort.CLAUSE)


def merge_file(base: File, ours: File, theirs: File, lost: Collection[str]) -> bytes | None:
    """Their file with our rows, or None. `lost` names the edited scopes that they do not have.

    One that is still called lives on in some other way, and the rows here are only a copy.
    """
    if not (is_python(base.path) and base.exists and ours.exists and theirs.exists):
        return None
    with suppress(UnreadableError, SyntaxError, ValueError, RecursionError):
        old, mine, new = base.document, ours.document, theirs.document
        text = merge_untouched(old.text, mine.text, new.text)
        if text is None or set(words(text)).intersection(lost):
            return None
        result = new.spliced(Splice(0, len(new.text), text))
        is_sound = _faults(text) <= _faults(mine.text) | _faults(new.text)
        return result.encode() if is_sound and not _has_copy(old, mine, new, result) else None
    return None


def _has_copy(base: Document, ours: Document, theirs: Document, result: Document) -> bool:
    """Whether they add a statement that we add, or one like one that we change, which stays."""
    (was, old), (mine, _), (now, new), (left, _) = map(_statements, (base, ours, theirs, result))
    return bool((mine - was) & (now - was)) or any(
        item.head == other.head and likeness(terms(old[item]), terms(new[other])) > ALIKE
        for item, other in product(was - mine, (now - was) & left)
    )


def _statements(document: Document) -> tuple[Counter[Hashed], dict[Hashed, str]]:
    """How often the file has each statement, at any depth; and its code."""
    pairs = zip(hash_file(document, True), document.statements, strict=True)
    found = [(item._replace(depth=0), s.code) for item, s in pairs if item.sort not in _COMMON]
    return Counter(item for item, _ in found), dict(found)


def _faults(code: str) -> set[tuple[str, str]]:
    """The names that are undefined, or defined twice."""
    return {(kind, name) for _, kind, name in name_faults("", ast.parse(code))}
