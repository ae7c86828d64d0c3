"""Functions whose body upstream has taken out into another file, which the old one now uses."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from patchkit.checks.static.modules import files_for
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.follow_files import MOVED
from patchkit.merging.release import Address, Definition, Release
from patchkit.placement.excerpt import Excerpt
from patchkit.rebasing.bindings import binding_of
from patchkit.source import is_python
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import imports_of
from patchkit.syntax.nodes import NodeKind
from patchkit.syntax.runs import likeness
from patchkit.syntax.scopes import enclosing_scopes

_OWN_OBJECT = {"self", "cls", "super"}


@dataclass(frozen=True)
class Extractions:
    start: Workspace  # the base as the patch finds it
    end: Workspace  # and as the patch leaves it
    follower: Follower

    def home(self, old: Address) -> Address | None:
        """Where the patch's changes to that function's body belong now, if that is beyond doubt."""
        with suppress(UnreadableError):
            was = _function(self.follower.base, old) if is_python(old.file) else None
            if was is None or not self._keeps_header(old):
                return None
            now = self.follower.follow(old)
            return self._callee(was, now) if now else self._method_of_a_part(was)
        return None

    def _callee(self, was: Definition, now: Address) -> Address | None:
        """The new function that it ends by calling, if we change all that call it alike."""
        new = self.follower.new
        wrapper = _function(new, now)
        if not wrapper or not (callee := self._tail_call(wrapper)):
            return None
        if likeness(was.terms, callee.terms) <= max(MOVED, likeness(was.terms, wrapper.terms)):
            return None
        if any(self.follower.base.named(callee.address.name)):
            return None
        for user in set(_users(new, callee.address.name)) - {now}:
            other = _function(new, user)
            if not other or self._tail_call(other) != callee or not self.follower.had(user):
                return None
            if self._changes(user) != self._changes(was.address):
                return None
        return callee.address

    def _tail_call(self, function: Definition) -> Definition | None:
        """What its last statement, `return name(...)`, calls in another file."""
        last, path = function.document.statements[function.scope.stop - 1], function.address.file
        if last.depth != function.depth + 1 or (tree := tree_of(last)).label != ":Return value":
            return None
        if (call := tree.children[0]).kind is not NodeKind.CALL:
            return None
        binding = binding_of(self.follower.new.file(path), call.children[0].label)
        if call.children[0].kind is not NodeKind.VARIABLE or not binding or binding.code:
            return None
        module, _, name = binding.target.rpartition(".")
        places = (Address(path, name) for path in files_for(module) if self.follower.has(path))
        return next(filter(None, (_function(self.follower.new, place) for place in places)), None)

    def _method_of_a_part(self, was: Definition) -> Address | None:
        """Its namesake in a new class that its own class makes use of. `self` is another there."""
        follower, old = self.follower, was.address
        lost, added = (Counter(words("\n".join(side.elements()))) for side in self._changes(old))
        owner = follower.follow(old.outer) if old.outer.scope else None
        if owner is None or _OWN_OBJECT & (added - lost).keys():
            return None
        used = set(words(follower.new.text(owner))) - set(words(follower.base.text(old.outer)))
        found = [
            now.address
            for now in follower.new.named(old.name)
            if (part := now.address.outer.name) in used
            and likeness(was.terms, now.terms) >= MOVED
            and not any(follower.base.named(part))
        ]
        return found[0] if len(found) == 1 and not follower.other_origin(old, found[0]) else None

    def _keeps_header(self, old: Address) -> bool:
        """Whether the patch leaves its parameters and decorators alone."""
        was, now = self._codes(old)
        stop = next(i for i, code in enumerate(was) if not code.startswith("@")) + 1
        return was[:stop] == now[:stop]

    def _changes(self, old: Address) -> tuple[Counter[str], Counter[str]]:
        """The statements that the patch takes out of it, and those that it writes."""
        was, now = (Counter(" ".join(code.split()) for code in side) for side in self._codes(old))
        return was - now, now - was

    def _codes(self, old: Address) -> list[list[str]]:
        files = (side.file(old.file) for side in (self.start, self.end))
        excerpts = (Excerpt.of(file.document, old.scope, True) for file in files)
        return [list(map(each.text, range(len(each.span)))) for each in excerpts]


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
