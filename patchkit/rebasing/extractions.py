"""Functions whose body upstream has taken out into another file, which the old one now uses."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from patchkit.checks.static.modules import files_for
from patchkit.compat import without_warnings
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.follow_files import MOVED
from patchkit.merging.gains import gainer, words_of
from patchkit.merging.release import Address, Definition, Release
from patchkit.merging.uses import uses_of
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.fingerprint import tokens
from patchkit.rebasing.bindings import binding_of
from patchkit.source import is_python
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import bound_names, imports_of
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import equal_pairs, gaps_between, likeness
from patchkit.syntax.scopes import enclosing_scopes

# Words whose meaning depends on the module or the class that they are written in.
_OF_ITS_PLACE = re.compile(r"globals?|nonlocal|super|__\w+")


class _Change(NamedTuple):
    """A run of a function's statements that the patch changes."""

    above: Statement
    lost: Sequence[Statement]
    added: Sequence[Statement]


@dataclass(frozen=True)
class Extractions:
    start: Workspace  # the base as the patch finds it
    end: Workspace  # and as the patch leaves it
    follower: Follower

    def home(self, old: Address) -> Address | None:
        """Where the patch's changes to that function's body belong now, if that is beyond doubt."""
        with suppress(UnreadableError, SyntaxError):
            was = _function(self.follower.base, old) if is_python(old.file) else None
            if was is None or not self._keeps_header(was):
                return None
            if any(map(_OF_ITS_PLACE.fullmatch, self._new_words(old))):
                return None
            now = self.follower.follow(old)
            home = self._callee(was, now) if now else self._method_of_a_part(was)
            return home.address if home and not self._has_other_copy(was, home) else None
        return None

    def _callee(self, was: Definition, now: Address) -> Definition | None:
        """The new function that it ends by calling, if we change all that call it alike."""
        new, old = self.follower.new, was.address
        wrapper = _function(new, now)
        if not wrapper or not (callee := self._called_last(wrapper)):
            return None
        if likeness(was.terms, callee.terms) <= max(MOVED, likeness(was.terms, wrapper.terms)):
            return None
        if any(self.follower.base.named(callee.address.name)):
            return None
        for user in set(_users(new, callee.address.name)):
            origin, caller = old if user == now else user, _function(new, user)
            if not caller or not self.follower.had(origin) or self._called_last(caller) != callee:
                return None
            if self._shape(origin) != self._shape(old) or not self._hands_over(old, caller, callee):
                return None
        return callee

    def _called_last(self, function: Definition) -> Definition | None:
        """What its last statement, `return name(...)`, calls in another file."""
        match _last_call(function):
            case ast.Call(ast.Name(name)):
                binding = binding_of(self.follower.new.file(function.address.file), name)
                module, _, name = binding.target.rpartition(".") if binding else ("", "", "")
                for path in filter(self.follower.has, files_for(module) if module else ()):
                    if path != function.address.file:
                        return _function(self.follower.new, Address(path, name))
        return None

    def _hands_over(self, old: Address, caller: Definition, callee: Definition) -> bool:
        """Whether the caller keeps none of what we change, and passes what we use as it is."""
        own = _statements(caller)
        changed = (s for change in self._changes(old) for s in change.lost or [change.above])
        if {_code(s) for s in changed if not s.name} & set(map(_code, own)):
            return False
        call, parameters = _last_call(caller), bound_names(_header(callee))
        assert call is not None
        given = [
            *zip(parameters, call.args, strict=False),
            *((k.arg, k.value) for k in call.keywords),
        ]
        passed = {name for name, value in given if isinstance(value, ast.Name) and value.id == name}
        variables = {name for statement in own for name in bound_names(statement)}
        return self._new_words(old) & variables.union(parameters) <= passed

    def _method_of_a_part(self, was: Definition) -> Definition | None:
        """Its namesake in a new class that its own class makes use of. `self` is another there."""
        follower, old = self.follower, was.address
        for change in self._changes(old):
            lost, added = ([s.code for s in run] for run in (change.lost, change.added))
            if any(uses_of(name, added) - uses_of(name, lost) for name in ("self", "cls")):
                return None
        if not (owner := follower.follow(old.outer) if old.outer.scope else None):
            return None
        used = set(words(follower.new.text(owner))) - set(words(follower.base.text(old.outer)))
        found = [
            now
            for now in follower.new.named(old.name)
            if (part := now.address.outer.name) in used
            and likeness(was.terms, now.terms) >= MOVED
            and not any(follower.base.named(part))
        ]
        is_plain = len(found) == 1 and not follower.other_origin(old, found[0].address)
        return found[0] if is_plain else None

    def _has_other_copy(self, was: Definition, home: Definition) -> bool:
        """Whether a new function beside either is like it too, or a third file has its code."""
        base, new, old = self.follower.base, self.follower.new, was.address
        for path in {self.follower.file(old.file) or old.file, home.address.file}:
            known = {home.address, *(each.address for each in base.definitions(path))}
            others = (d for d in new.definitions(path) if d.address not in known)
            if any(d.keyword == "def" and likeness(was.terms, d.terms) >= MOVED for d in others):
                return True
        marks = {frozenset(words_of(s.code, old.file)) for s in _statements(was)}
        return gainer(marks, home.address.file, self.end, self.follower) is not None

    def _keeps_header(self, was: Definition) -> bool:
        """Whether the patch leaves its parameters and decorators alone."""
        before, after = (list(map(_code, side)) for side in self._sides(was.address))
        stop = was.scope.body - was.scope.first
        return before[:stop] == after[:stop]

    def _new_words(self, old: Address) -> set[str]:
        """Those in strings too, where they may be the variables of an f-string."""
        found = set[str]()
        for change in self._changes(old):
            lost, added = (
                Counter(word for s in run for word in words_of(s.code, old.file))
                for run in (change.lost, change.added)
            )
            found.update(added - lost)
        return found

    def _shape(self, old: Address) -> list[list[list[tuple[int, str]]]]:
        """Equal for two functions that the patch changes in the same way, at the same places."""
        top = self._sides(old)[0][0].depth
        return [
            [[(s.depth - top, _code(s)) for s in run] for run in ([above], lost, added)]
            for above, lost, added in self._changes(old)
        ]

    def _changes(self, old: Address) -> list[_Change]:
        was, now = self._sides(old)
        pairs = equal_pairs(*([(s.depth, _code(s)) for s in side] for side in (was, now)))
        return [
            _Change(was[a.start - 1], was[a.start : a.stop], now[b.start : b.stop])
            for a, b in gaps_between(pairs, range(len(was)), range(len(now)))
        ]

    def _sides(self, old: Address) -> list[list[Statement]]:
        files = (side.file(old.file) for side in (self.start, self.end))
        excerpts = (Excerpt.of(file.document, old.scope, True) for file in files)
        return [list(map(each.statement, range(len(each.span)))) for each in excerpts]


def _code(statement: Statement) -> str:
    return " ".join(tokens(statement.code))


def _statements(function: Definition) -> list[Statement]:
    return function.document.statements[function.scope.first : function.scope.stop]


def _header(function: Definition) -> Statement:
    return function.document.statements[function.scope.body - 1]


def _last_call(function: Definition) -> ast.Call | None:
    last = _statements(function)[-1]
    with without_warnings():
        match ast.parse(last.code).body if last.depth == function.depth + 1 else None:
            case [ast.Return(ast.Call() as call)]:
                return call
    return None


def _function(release: Release, address: Address) -> Definition | None:
    found = [each for each in release.definitions(address.file) if each.address == address]
    return found[0] if found and found[0].keyword == "def" else None


def _users(release: Release, name: str) -> Iterator[Address]:
    """The scopes that mention a function. An import counts only if it gives it another name."""
    for path in (path for path, data in release.python_files.items() if name.encode() in data):
        document = release.document(path)
        for index, statement in enumerate(document.statements):
            is_plain = any(each.name == name == each.binds for each in imports_of(statement))
            if name in words(statement.code) and not is_plain and statement.name != name:
                yield Address(path, enclosing_scopes(document, index)[0][0])
