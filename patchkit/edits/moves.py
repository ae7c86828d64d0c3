"""Code that a patch moves is a copy of the base's, and must not undo what upstream did to that.

Each half of a move can look right alone: the deletion is upstream, and the insertion fits.
"""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from patchkit.edits.workspace import Workspace
from patchkit.placement.difference import Difference
from patchkit.placement.fingerprint import tokens
from patchkit.placement.hashes import Hashed, Hashes, Sort, hashed
from patchkit.source import is_python
from patchkit.spec.model import Remove, Replace, Step, new_code
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import ALIKE, terms

_COMMON = (Sort.TRIVIAL, Sort.CLAUSE, Sort.IMPORT, Sort.DECORATOR)


class Balance:
    """How many more of each statement a patch leaves, in all of its files together."""

    def __init__(self, start: Workspace, end: Workspace, paths: Iterable[str]) -> None:
        self._files = [(start.file(p), end.file(p)) for p in dict.fromkeys(paths) if is_python(p)]

    @cached_property
    def _changes(self) -> list[tuple[Hashed, str, int]]:
        counts = Counter[tuple[str, str, str]]()
        for files in self._files:
            with suppress(UnreadableError):
                was, now = (file.document.statements for file in files)
                counts.update((s.code, s.keyword, s.name) for s in now)
                counts.subtract((s.code, s.keyword, s.name) for s in was)
        return [(hashed(0, *each), each[0], count) for each, count in counts.items() if count]

    def of(self, mark: str) -> int:
        """The mark is a key or a head."""
        return sum(count for item, _, count in self._changes if mark in (item.key, item.head))

    def gained(self, marks: set[str]) -> list[str]:
        """The statements with these keys or heads, of which there are more."""
        new = ((item, code) for item, code, count in self._changes if count > 0)
        return [c for item, c in new if any(self.of(m) > 0 for m in marks & {item.key, item.head})]


def lost(base: Hashes, theirs: Hashes) -> set[str]:
    """The keys and heads that a scope has no more."""
    return _marks(_telling(base)) - _marks(theirs)


def outdated(
    step: Step, difference: Difference, base: Hashes, theirs: Hashes, balance: Balance
) -> Iterator[str]:
    """What the patch would bring back, if it writes again what this step takes out of the scope.

    That is a statement like it, of the same target or callee, or a copy of another of the scope.
    """
    if not ((gone := lost(base, theirs)) and (taken := taken_out(difference))):
        return
    old = terms(old_code(step))
    for code in balance.gained(gone & taken):
        if (terms(code) & old).total() > ALIKE * terms(code).total():
            yield code
    keys = {item.key for item in difference.base}
    # What upstream has kept is written again if the count stays, as the step takes one out.
    if any(balance.of(key) >= (1 if key in gone else 0) for key in taken & keys):
        yield from balance.gained(gone & keys)


def taken_out(difference: Difference) -> set[str]:
    """The keys and heads that a step takes out, and does not write again."""
    old = _telling(difference.base[i] for change in difference.changes for i in change.old)
    new = (difference.ours[j] for change in difference.changes for j in change.new)
    return _marks(old) - _marks(new)


def old_code(step: Step) -> str:
    """What it quotes of the code that it may take out."""
    if isinstance(step, Replace):
        return step.before
    return step.code if isinstance(step, Remove) else ""


def revivals(step: Step, statements: Iterable[str]) -> Iterator[str]:
    """The reason for a conflict, for each of these outdated statements that the step writes."""
    for code in (code for code in statements if writes(step, code)):
        quoted = textwrap.shorten(code, 60, placeholder=" ...")
        yield f"it would bring back `{quoted}`, which upstream has changed, moved or deleted"


def writes(step: Step, statement: str) -> bool:
    if isinstance(step, Remove) or not is_python(step.file):
        return False
    wanted, written = (f" {' '.join(tokens(code))} " for code in (statement, new_code(step)))
    return wanted in written


def _telling(items: Iterable[Hashed]) -> list[Hashed]:
    return [item for item in items if item.sort not in _COMMON]


def _marks(items: Iterable[Hashed]) -> set[str]:
    return {mark for item in items for mark in (item.key, item.head)}
