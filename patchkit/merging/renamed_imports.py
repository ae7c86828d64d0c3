"""Imported names that upstream has replaced by others throughout a file.

The new name need not mean what the old did. So it only goes into our code if we move the old uses
about, and neither add one nor take one out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from patchkit.placement.excerpt import Excerpt
from patchkit.placement.fingerprint import fingerprint
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import masked, without_comments
from patchkit.syntax.members import bound_names, import_statements, imports_of
from patchkit.syntax.runs import ALIKE
from patchkit.syntax.scopes import module_scope

_VARIABLE = re.compile(r"(?<![\w.])\w+\b(?!\s*=(?!=))")


def renames(base: Excerpt, ours: Excerpt, theirs: Excerpt) -> dict[str, str]:
    """The new name of each such import that the base and ours use equally often."""
    lost = _imported(base.document) & _words(base).keys()
    lost -= _words(Excerpt.of(theirs.document, "", True)).keys()
    found = {old: new for old in sorted(lost) if (new := _successor(old, base, theirs))}
    local = {name for side in (base, ours) for name in _bound(side)} if found else set()
    was, mine = (_words(side, found) for side in (base, ours))
    return {
        old: new
        for old, new in found.items()
        if was[new] == mine[new] and not (was[old] or mine[old] or local & {old, new})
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
        keys = (fingerprint(renamed(code, {old: new})) for code in users)
        return sum(theirs.count(key) > base.count(key) for key in keys) > ALIKE * len(users)

    found = list(filter(fits, _imported(theirs.document)))
    return found[0] if len(found) == 1 else None


def _imported(document: Document) -> set[str]:
    statements = import_statements(document, module_scope(document))
    return {name.binds for names in statements.values() for name in names}


def _words(side: Excerpt, names: Mapping[str, str] = {}) -> Counter[str]:
    """Those in strings and in imports too, which are never renamed."""
    statements = map(side.statement, range(len(side.indexes)))
    codes = (renamed(s.code, names) if names and not imports_of(s) else s.code for s in statements)
    return Counter(re.findall(r"\w+", without_comments("\n".join(codes))))


def _bound(side: Excerpt) -> Iterator[str]:
    for statement in map(side.statement, range(len(side.indexes))):
        yield from (statement.name, *bound_names(statement))
        yield from (name.binds for name in imports_of(statement))
