"""What a patch does to one scope of the base, and merging that into the new release."""

import builtins
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import fmean

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.merging.files import Version, merge, merge_like_git
from patchkit.merging.rows import Clash, Piece, is_clean, merged
from patchkit.merging.units import variables
from patchkit.rebasing.follow import Address
from patchkit.rebasing.traces import Trace, traces
from patchkit.source import is_python
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import imports_of
from patchkit.syntax.scopes import Scope, all_scopes, enclosing_scopes, find_scopes, own_statements

_ALIKE = 0.75


class Merged(Struct, frozen=True):
    """Their file with our change, and as it would be without it."""

    with_ours: bytes
    without: bytes


class Hunk(Struct, frozen=True):
    base: File
    ours: File
    scope: str
    address: Address | None  # in the new release; None if the scope is gone
    is_text: bool  # whether its edits match by exact text

    def merged(self, theirs: File) -> Merged | None:
        """None if that takes a person."""
        if self.address is None or not (self.base.exists and self.ours.exists):
            return None
        with suppress(UnreadableError):
            for is_code in self._ways():
                base, ours, now = self._versions(theirs.document)
                if is_clean(pieces := merge(base, ours, now, is_code)):
                    result = merged(theirs.document, pieces, None)
                    back = merge(ours, base, self._versions(result)[2], is_code)
                    return Merged(result.encode(), merged(result, back, None).encode())
        return None

    def by_rows(self, theirs: File) -> Merged | None:
        """The whole files as git would merge them. That finds code whatever became of its scope.

        It is no evidence that they have our change: the same rows may belong to other code.
        """
        if self.base.exists and self.ours.exists and theirs.data and is_python(theirs.path):
            with suppress(UnreadableError):
                result = merge_like_git(self.base.document, self.ours.document, theirs.document)
                if result and result.text != theirs.document.text:
                    return Merged(result.encode(), theirs.data)
        return None

    def pieces(self, theirs: Document) -> list[Piece]:
        """At least one is a clash, so that a person sees the change even if it would merge."""
        if not (self.base.exists and self.ours.exists and theirs.text):
            return [Clash(0, len(theirs.text), self.ours.document.text)]
        base, ours, now = self._versions(theirs)
        pieces = merge(base, ours, now, self._ways()[-1])
        if is_clean(pieces):
            pieces = [Clash(*piece) for piece in pieces if not isinstance(piece, Clash)]
        return pieces or [Clash(*now.span, ours.text)]

    def has_left(self, theirs: File) -> bool:
        """Whether their function has nothing like the rows that we change, or insert between."""
        found = self._traces(theirs)
        return bool(found) and max(trace.share for trace in found) < _ALIKE

    def is_in(self, theirs: File) -> bool:
        """Whether their function has most of those rows, and none more often than the base."""
        found = self._traces(theirs)
        is_clear = bool(found) and not any(trace.has_new_twin for trace in found)
        return is_clear and fmean(trace.share for trace in found) >= _ALIKE

    def is_missed_in(self, theirs: File) -> bool:
        """Whether its function is gone while their code still names it, and so has no successor."""
        name = Address(theirs.path, self.scope).name
        return not self.address and any(name in words(x.code) for x in theirs.document.statements)

    def loses_a_variable(self, theirs: File) -> bool:
        """Whether our code uses a variable of its old function that their function cannot see."""
        with suppress(UnreadableError):
            base, ours, now = self._versions(theirs.document)
            if base.scope and now.scope and not self.has_left(theirs):
                gained = _variables(ours) - _variables(base)
                used = _names(base.document, base.scope).intersection(gained)
                around = enclosing_scopes(now.document, now.scope.body)
                seen = (_names(now.document, scope) for _, scope in around)
                return bool(used.difference(dir(builtins), *seen))
        return False

    def _traces(self, theirs: File) -> list[Trace]:
        with suppress(UnreadableError):
            versions = self._versions(theirs.document) if is_python(theirs.path) else ()
            if versions and all(version.scope for version in versions):
                return traces(*(version.own_statements for version in versions))
        return []

    def _ways(self) -> tuple[bool, ...]:
        """Whether to merge as code, for each way that is worth trying."""
        if not is_python(self.base.path):
            return (False,)
        return (False, True) if self.is_text else (True,)

    def _versions(self, theirs: Document) -> tuple[Version, Version, Version]:
        """The innermost scope that each side defines just once, or else the whole files."""
        base, ours = self.base.document, self.ours.document
        old, new = self.scope, self.address.scope if self.address else ""
        while old and new:
            was, mine, now = (
                find_scopes(base, old),
                find_scopes(ours, old),
                find_scopes(theirs, new),
            )
            if len(was) == len(mine) == len(now) == 1:
                a, b = was[0], mine[0]
                if (a.first, len(base.statements) - a.stop) == (
                    b.first,
                    len(ours.statements) - b.stop,
                ):
                    return Version(base, *was), Version(ours, *mine), Version(theirs, *now)
            old, new = old.rpartition(".")[0], new.rpartition(".")[0]
        return Version(base), Version(ours), Version(theirs)


def _variables(version: Version) -> Counter[str]:
    return Counter(
        node.label for statement in version.own_statements for node in variables(tree_of(statement))
    )


def _names(document: Document, scope: Scope) -> set[str]:
    """All that the scope mentions. Of what it defines, only the names count."""
    statements = (
        (document.statements[index], is_head) for index, is_head in own_statements(document, scope)
    )
    return {
        name
        for statement, is_head in statements
        for name in ([statement.name] if is_head else words(statement.code))
    }


def land_alike(one: File, other: File) -> bool:
    """Whether each scope has the same code. Where imports and definitions stand does not count."""
    first, second = (
        {
            path: [
                words(statement.code)
                for statement in Version(file.document, scope).own_statements
                if not (statement.name or statement.keyword == "@" or imports_of(statement))
            ]
            for path, scope in all_scopes(file.document).items()
        }
        for file in (one, other)
    )
    return first == second


def with_markers(
    hunks: Sequence[Hunk], whole: Hunk, theirs: File, labels: tuple[str, str]
) -> tuple[bytes, bytes]:
    """Their file with markers, and with our side of each clash. `whole` is the hunks as one."""
    pieces = [piece for hunk in hunks for piece in hunk.pieces(theirs.document)]
    pieces.sort(key=lambda piece: (piece.start, piece.end))
    if any(a.end > b.start or a.start == b.start for a, b in pairwise(pieces)) and len(hunks) > 1:
        pieces = whole.pieces(theirs.document)
    marked, ours = (merged(theirs.document, pieces, side).encode() for side in (labels, None))
    return marked, ours
