"""Merging a file, or one scope of it."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from patchkit.merging.align import equal_pairs, gaps_between, is_telling, rows_of
from patchkit.merging.blocks import merge_modules, merge_units
from patchkit.merging.rows import Clash, Piece, is_clean, merge_rows, merged
from patchkit.merging.units import Unit
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.scopes import Scope, module_scope, own_statements, scope_span


class Version(Struct, frozen=True):
    """A whole file, or one class or function in it."""

    document: Document
    scope: Scope | None = None

    @property
    def span(self) -> tuple[int, int]:
        return scope_span(self.document, self.scope) if self.scope else (0, len(self.document.text))

    @property
    def text(self) -> str:
        return self.document.text[slice(*self.span)]

    @property
    def own_statements(self) -> list[Statement]:
        """Its body, without what it defines."""
        scope = self.scope or module_scope(self.document)
        indexes = (
            index for index, _ in own_statements(self.document, scope) if index >= scope.body
        )
        return [self.document.statements[index] for index in indexes]


def merge(base: Version, ours: Version, theirs: Version, is_code: bool) -> list[Piece]:
    """By syntax, and where that finds a clash, by rows as git would. The result is well formed."""

    def by_rows(touching_clashes: bool) -> list[Piece]:
        return merge_rows(base.text, ours.text, theirs.text, theirs.span[0], touching_clashes)

    if not is_code:
        return by_rows(touching_clashes=False)
    try:
        pieces = _by_syntax(base, ours, theirs)
    except UnreadableError:
        return by_rows(touching_clashes=True)
    has_twin = any(isinstance(piece, Clash) and piece.is_twin for piece in pieces)
    for option in (pieces,) if has_twin else (pieces, by_rows(touching_clashes=True)):
        if is_clean(option) and _is_well_formed(merged(theirs.document, option, None), theirs):
            return option
    return pieces if not is_clean(pieces) else [Clash(*theirs.span, ours.text)]


def merge_like_git(base: Document, ours: Document, theirs: Document) -> Document | None:
    """None for a clash, for a change that only brackets would place, or if it is not Python."""
    pieces = merge_rows(base.text, ours.text, theirs.text, touching_clashes=True)
    if not is_clean(pieces) or not _has_landmarks(base.text, ours.text, theirs.text):
        return None
    result = merged(theirs, pieces, None)
    return result if _is_well_formed(result, Version(theirs)) else None


def _has_landmarks(*texts: str) -> bool:
    """Whether they still have a row that says something, in or next to each of our changes."""
    base, ours, theirs = map(rows_of, texts)
    telling = [index for index, row in enumerate(base) if is_telling(row)]
    kept = dict(equal_pairs(base, theirs))
    for gap, _ in gaps_between(equal_pairs(base, ours), range(len(base)), range(len(ours))):
        first, stop = bisect_left(telling, gap.start), bisect_left(telling, gap.stop)
        if not any(index in kept for index in telling[max(first - 1, 0) : stop + 1]):
            return False
    return True


def _by_syntax(base: Version, ours: Version, theirs: Version) -> list[Piece]:
    found = list(_units(base, ours, theirs))
    if len(found) == 3:
        return list(merge_units(*found))
    return merge_modules(base.document, ours.document, theirs.document)


def _units(*versions: Version) -> Iterator[Unit]:
    for version in versions:
        if scope := version.scope:
            yield Unit(version.document, scope.first, scope.body - 1, scope.stop)


def _is_well_formed(document: Document, theirs: Version) -> bool:
    known = {statement.code for statement in theirs.document.statements}
    with suppress(UnreadableError):
        openers: dict[int, str] = {}
        for statement in document.statements:
            if statement.code not in known:
                tree_of(statement)
            if statement.keyword in CLAUSES and openers.get(statement.depth, "") in (
                "",
                "def",
                "class",
            ):
                return False
            openers[statement.depth], openers[statement.depth + 1] = statement.keyword, ""
        return not any(statement.keyword for statement in document.statements[-1:])
    return False
