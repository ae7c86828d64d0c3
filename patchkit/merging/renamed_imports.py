"""Imported names that upstream has replaced by others throughout a file.

The new name need not mean what the old did. So it only goes into our code if we move the old uses
about, and neither add, change nor take out one.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from patchkit.merging.uses import uses_of
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.fingerprint import fingerprint
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import masked, without_comments, words
from patchkit.syntax.members import bound_names, import_statements, imports_of, is_used
from patchkit.syntax.runs import ALIKE
from patchkit.syntax.scopes import module_scope

_INNER_VARIABLES = re.compile(r"\bfor\b.*?\bin\b|\blambda\b[^:]*", re.DOTALL)
_VARIABLE = re.compile(r"(?<![\w.])\w+\b(?!\s*=(?!=))")


def renames(base: Excerpt, ours: Excerpt, theirs: Excerpt) -> dict[str, str]:
    """The new name of each such import of which the base and ours have the same uses."""
    used = _imported(base.document) & _words(_codes(base))
    lost = used - _imported(theirs.document)
    lost = {name for name in lost if not is_used(theirs.document, name)}
    found = {old: new for old in sorted(lost) if (new := _successor(old, base, theirs))}
    if not found:
        return {}
    local = {name for side in (base, ours) for name in _bound(side)}
    was, mine = ([renamed(code, found) for code in _codes(side)] for side in (base, ours))
    left = _words([*was, *mine])
    return {
        old: new
        for old, new in found.items()
        if uses_of(new, was) == uses_of(new, mine) and old not in left and not local & {old, new}
    }


def renamed(code: str, names: Mapping[str, str]) -> str:
    """With these variables renamed. Strings, attributes and keywords stay."""
    for use in reversed(list(_VARIABLE.finditer(masked(code)))):
        code = code[: use.start()] + names.get(use[0], use[0]) + code[use.end() :]
    return code


def _successor(old: str, base: Excerpt, theirs: Excerpt) -> str | None:
    """The one import with which most of the statements that used `old` are new ones of theirs."""
    statements = (s for s in base.document.statements if old in s.code and not imports_of(s))
    users = [s.code for s in statements if old in _VARIABLE.findall(masked(s.code))]

    def fits(new: str) -> bool:
        if theirs.document.text.count(new) - base.document.text.count(new) <= ALIKE * len(users):
            return False
        keys = (fingerprint(renamed(code, {old: new})) for code in users)
        return sum(theirs.count(key) > base.count(key) for key in keys) > ALIKE * len(users)

    found = list(filter(fits, _imported(theirs.document)))
    return found[0] if len(found) == 1 else None


def _imported(document: Document) -> set[str]:
    statements = import_statements(document, module_scope(document))
    return {name.binds for names in statements.values() for name in names}


def _codes(side: Excerpt) -> list[str]:
    return list(map(side.text, range(len(side.indexes))))


def _words(codes: Iterable[str]) -> set[str]:
    """Those in strings too, which are never renamed."""
    return set(re.findall(r"\w+", without_comments("\n".join(codes))))


def _bound(side: Excerpt) -> Iterator[str]:
    for statement in map(side.statement, range(len(side.indexes))):
        yield from (statement.name, *bound_names(statement))
        yield from (name.binds for name in imports_of(statement))
        for names in _INNER_VARIABLES.findall(masked(statement.code)):
            yield from words(names)
