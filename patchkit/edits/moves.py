"""Code that a patch moves is a copy of the base's, and must not undo upstream's change to it.

Each half of a move can look right alone: the deletion is upstream, and the insertion fits.
"""

from collections.abc import Iterable, Iterator, Mapping

from patchkit.placement.difference import Difference
from patchkit.placement.fingerprint import tokens
from patchkit.placement.hashes import Hashed, Sort, census, hashed
from patchkit.spec.model import Remove, Step, WholeFile, new_code
from patchkit.syntax.document import Document

OUTDATED = "it writes a copy of code that upstream has changed or deleted"

_COMMON = (Sort.TRIVIAL, Sort.CLAUSE, Sort.IMPORT, Sort.DECORATOR)


def gained(before: Document, after: Document) -> dict[str, str]:
    """By their keys, the statements that only `after` has, to the letter."""
    known = {statement.code for statement in before.statements}
    new = (s for s in after.statements if s.code not in known)
    return {key: s.code for s in new for key in _keys([hashed(0, s.code, s.keyword, s.name)])}


def outdated(
    difference: Difference, copies: Mapping[str, str], theirs: Document, result: Document
) -> Iterator[str]:
    """If the patch puts back what this step takes out: the `copies` of its scope that they lack."""
    base, ours, changes = difference.base, difference.ours, difference.changes
    if not (suspects := sorted(_keys(base) & copies.keys())):
        return
    taken = _keys(base[i] for change in changes for i in change.old)
    taken -= _keys(ours[j] for change in changes for j in change.new)
    was, now = census(theirs, True), census(result, True)
    if any(now[key] >= max(was[key], 1) for key in taken):
        yield from (copies[key] for key in suspects if not was[key])


def writes(step: Step, statement: str) -> bool:
    if isinstance(step, Remove | WholeFile):
        return False
    wanted, written = (f" {' '.join(tokens(code))} " for code in (statement, new_code(step)))
    return wanted in written


def _keys(items: Iterable[Hashed]) -> set[str]:
    return {item.key for item in items if item.sort not in _COMMON}
