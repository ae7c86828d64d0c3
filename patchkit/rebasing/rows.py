"""Merging a Python file by its rows, where its syntax shows neither a way nor a danger."""

import ast
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from patchkit.checks.static.portable.names import name_faults
from patchkit.edits.file import File
from patchkit.merging.identity import names_at
from patchkit.merging.rows import merged
from patchkit.merging.untouched import Placed, place_untouched
from patchkit.placement.hashes import Hashed, Sort, hash_file
from patchkit.source import is_python
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.runs import ALIKE, likeness, terms
from patchkit.syntax.scopes import enclosing_scopes, find_scopes

_COMMON = (Sort.TRIVIAL, Sort.CLAUSE)


def merge_file(base: File, ours: File, theirs: File) -> bytes | None:
    """Their file with our rows, or None."""
    if not (is_python(base.path) and base.exists and ours.exists and theirs.exists):
        return None
    with suppress(UnreadableError, SyntaxError, ValueError, RecursionError):
        old, mine, new = base.document, ours.document, theirs.document
        if not (changes := place_untouched(old.text, mine.text, new.text)):
            return None
        result = merged(new, (change.splice for change in changes))
        scopes = {_scope_at(new, new.index_at(change.splice.start)) for change in changes}
        if (
            _has_strayed(old, mine, new, result, changes)
            or any(
                names_at(mine if is_made else old, origin) != names_at(new, splice.start)
                for splice, is_made, origin in changes
            )
            or _has_double(old, mine, new, result)
            or _has_copy(old, mine, result, scopes)
        ):
            return None
        is_sound = _faults(result.text) <= _faults(mine.text) | _faults(new.text)
        return result.encode() if is_sound else None
    return None


def unmerged(base: File, ours: File, theirs: File) -> bytes:
    """Their file without those of our rows that it has."""
    changes = place_untouched(ours.document.text, base.document.text, theirs.document.text)
    return merged(theirs.document, (change.splice for change in changes or ())).encode()


def _has_strayed(
    base: Document, ours: Document, theirs: Document, result: Document, changes: Sequence[Placed]
) -> bool:
    """Whether a change is in another scope now, and that may be only a copy of its own.

    So it is if its own is still defined or used, or if the other has the change or is named by it.
    """
    names = set(words(result.text))
    for splice, is_made, origin in changes:
        side = ours if is_made else base
        was = _scope_at(side, side.index_at(origin))
        now = _scope_at(theirs, theirs.index_at(splice.start))
        (outer, _, old), new = was.rpartition("."), now.rpartition(".")[2]
        went_with_class = old == new and not find_scopes(theirs, outer)
        lives_on = find_scopes(theirs, was) or (old in names and not went_with_class)
        if was != now and (lives_on or is_made or new in words(splice.text)):
            return True
    return False


def _has_double(base: Document, ours: Document, theirs: Document, result: Document) -> bool:
    """Whether both sides add a statement to one scope. Of two that leave it, only one runs."""
    was, mine, now, left = map(_counted, (base, ours, theirs, result))
    doubled = (mine - was) & (now - was) & (left - now)
    places = Counter(
        (item, _scope_at(result, index))
        for index, item in _statements(result).items()
        if item in doubled and words(result.statements[index].code)[:1] != ["return"]
    )
    return max(places.values(), default=0) > 1


def _has_copy(base: Document, ours: Document, result: Document, scopes: Collection[str]) -> bool:
    """Whether they have a new statement that is more like one that we change than like any other.

    Outside the scopes that we change, it must start like ours too.
    """
    changed = _only_in(base, ours)
    replaced = _only_in(ours, result).values()
    for index, (other, new) in _only_in(result, ours).items():
        for item, old in changed.values():
            alike = likeness(old, new) * (item.sort not in (Sort.DEFINITION, Sort.DECORATOR))
            is_near = alike > ALIKE and (
                item.head == other.head or _scope_at(result, index) in scopes
            )
            if is_near and all(likeness(origin, new) <= alike for _, origin in replaced):
                return True
    return False


def _only_in(document: Document, other: Document) -> dict[int, tuple[Hashed, Counter[str]]]:
    """The statements that it has more often than the other, with their terms."""
    surplus = _counted(document) - _counted(other)
    found = ((index, item) for index, item in _statements(document).items() if item in surplus)
    return {index: (item, terms(document.statements[index].code)) for index, item in found}


def _counted(document: Document) -> Counter[Hashed]:
    return Counter(_statements(document).values())


def _statements(document: Document) -> dict[int, Hashed]:
    """By their indexes, and without their depth."""
    hashes = enumerate(hash_file(document, True))
    return {index: item._replace(depth=0) for index, item in hashes if item.sort not in _COMMON}


def _scope_at(document: Document, index: int) -> str:
    return enclosing_scopes(document, index)[0][0] if index >= 0 else ""


def _faults(code: str) -> set[tuple[str, str]]:
    """The names that are undefined, or defined twice."""
    return {(kind, name) for _, kind, name in name_faults("", ast.parse(code))}
