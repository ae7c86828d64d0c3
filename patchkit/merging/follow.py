"""Where a class or function of the base is in the new release, if that is beyond doubt.

As for a file, the likeness must hold both ways.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from posixpath import basename

from patchkit.merging.follow_files import MOVED, FileFollower
from patchkit.merging.release import Address, Definition
from patchkit.source import Source
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.runs import likeness, terms

_RENAMED = 0.6  # how alike a definition must be whose callers now call it by a new name
_RENAMED_UNUSED = 0.88  # and one that has a new name and no callers to show it
_NAMED = 0.7  # how alike two names of a class must be to vouch for it as callers do
_LEAD = 0.1  # how far ahead of the next most alike one with a new name


class Follower(FileFollower):
    def __init__(self, base: Source, new: Source) -> None:
        super().__init__(base, new)
        self._addresses: dict[Address, Address | None] = {}
        self._doubts: dict[Address, str] = {}

    def follow(self, old: Address) -> Address | None:
        if old not in self._addresses:
            self._addresses[old] = self._follow(old)
        return self._addresses[old]

    def _follow(self, old: Address) -> Address | None:
        if not old.scope:
            return Address(file) if (file := self.file(old.file)) else None
        with suppress(UnreadableError):
            if parent := self.follow(old.outer):
                same = parent.inner(old.scope.rpartition(".")[2])
                if self.new.scopes(Address(same.file, same.plain_scope)):
                    return same
            elif self._was_split(Address(old.file, old.scope.partition(".")[0])):
                return None
            return self._definition(old, parent)
        return None

    def doubt(self, old: Address) -> str:
        """Why the one definition that is like a lost one is not taken for it, if there is one."""
        return "" if self.follow(old) else self._doubts.get(old, "")

    def may_live_on(self, old: Address) -> bool:
        """Whether it has no one successor, though some new code is like it."""
        return not self.follow(old) and old in self._resembled

    def had(self, old: Address) -> bool:
        """Whether the base has it. If not, a patch made it."""
        return self.base.has(old.file) and (not old.scope or bool(self.base.scopes(old)))

    def helpers(self, old: Address) -> list[Address]:
        """The new definitions that a scope uses now, directly or not. They may have its code."""
        if not old.scope or not (now := self.follow(old)):
            return []
        new = self._new_beside(old.outer, now.outer)
        new = [address for address in new if not (address.is_within(now) or now.is_within(address))]
        found = [now]
        for user in found:
            used = set(words(self.new.text(user)))
            found += [
                address
                for address in new
                if address.name in used and not (address in found or address.is_within(user))
            ]
        return found[1:]

    def successor(self, old: Address) -> Address | None:
        """The one new function that is called where a lost one was, however unlike it is."""
        if not old.scope or not (parent := self.follow(old.outer)):
            return None
        new = self._new_beside(old.outer, parent)
        found = [address for address in new if self._is_renamed(old, address, parent, 0)]
        return found[0] if len(found) == 1 and not self.other_origin(old, found[0]) else None

    def other_origin(self, old: Address, new: Address) -> str:
        """Says so if `new` may as well have come from a namesake in the base as from `old`."""
        [now] = (each for each in self.new.definitions(new.file) if each.address == new)

        def rank(was: Definition) -> tuple[float, bool, bool]:
            same_file = basename(was.address.file) == basename(new.file)
            return likeness(was.terms, now.terms), was.address.scope == new.scope, same_file

        ours = [each for each in self.base.definitions(old.file) if _is_at(each, old)]
        least = max([(MOVED, False, False), *map(rank, ours)])
        # Within our own file, a move is far likelier than a copy of code that has stayed elsewhere.
        is_home = new.file == self.file(old.file)
        for other in self.base.named(new.name):
            if other not in ours and rank(other) >= least and not (is_home and self._stays(other)):
                return f"code like it in `{new.scope}` may have come from {other.address}"
        return ""

    def _stays(self, was: Definition) -> bool:
        return any(now.address == was.address for now in self.new.definitions(was.address.file))

    def _definition(self, old: Address, parent: Address | None) -> Address | None:
        """A class or function that is no longer under its name in what became of its parent."""
        if len(scopes := self.base.scopes(old)) != 1:
            return None
        was = Definition(old, self.base.document(old.file), scopes[0])
        moved, renamed = [], []
        for now in self._new_definitions(old, parent):
            address = now.address
            alike = likeness(was.terms, now.terms) if now.keyword == was.keyword else 0
            if address.name == old.name and self._may_have_moved(old, address):
                moved.append((alike, address))
            elif alike >= _RENAMED and parent and self._is_renamed(old, address, parent, alike):
                # A new function is often a copy of an old one that is still there.
                others = (d for d in self.base.definitions(old.file) if d.scope != was.scope)
                peers = (other for other in others if other.depth == was.depth)
                if all(likeness(peer.terms, now.terms) < alike for peer in peers):
                    renamed.append((alike, address))
        if any(score >= MOVED for score, _ in (*moved, *renamed)):
            self._resembled.add(old)
        if self._was_split(old):
            renamed.clear()
        namesakes = [address for score, address in moved if score >= MOVED]
        doubts = {new: self.other_origin(old, new) for new in namesakes or _clear_best(renamed)}
        if doubts and all(doubts.values()):
            self._doubts[old] = min(doubts.values())
        found = [address for address, doubt in doubts.items() if not doubt]
        return found[0] if len(found) == 1 else None

    def _was_split(self, old: Address) -> bool:
        """Whether its name lives on in several new ones, each of which is then somewhat like it."""
        path = self.file(old.file) if old.scope else None
        names = [each.address.name for each in self._new_in(path, old)] if path else []
        parts = terms(old.name)
        return sum(parts < terms(name) for name in names if all(p in name for p in parts)) > 1

    def _new_definitions(self, old: Address, parent: Address | None) -> Iterator[Definition]:
        """Those that the base lacks, in the parent's file and in any file that defines its name."""
        base, new = self.base, self.new
        paths = {path for path in new.defining(old.name) if new.read(path) != base.read(path)}
        for path in sorted(paths.union([parent.file] if parent else [])):
            yield from self._new_in(path, old)

    def _new_in(self, path: str, old: Address) -> Iterator[Definition]:
        """What a file has gained: since it was the file of `old`, or else under its own path."""
        origin = old.file if path == self.file(old.file) else path
        known = {each.address.scope for each in self.base.definitions(origin)}
        return (each for each in self.new.definitions(path) if each.address.scope not in known)

    def _new_beside(self, old: Address, now: Address) -> list[Address]:
        """The new definitions of the file that a scope is in now, but for those that came along."""
        had = [each.address for each in self.base.definitions(old.file)]
        inner = (a.scope.removeprefix(old.scope).lstrip(".") for a in had if a.is_within(old))
        known = {address.scope for address in (*had, *map(now.inner, inner))}
        return [
            each.address for each in self._new_in(now.file, old) if each.address.scope not in known
        ]

    def _may_have_moved(self, old: Address, new: Address) -> bool:
        """A method goes to a module or a base class. If its class is gone, also within its file."""
        if not old.outer.scope or not new.outer.scope:
            return True
        parent = self.follow(old.outer)
        side, owner = (self.new, parent) if parent else (self.base, old.outer)
        statements = side.document(owner.file).statements
        headers = (statements[scope.body - 1].code for scope in side.scopes(owner))
        is_base = any(new.outer.name in words(header) for header in headers)
        return is_base or (not parent and new.file == self.file(old.file))

    def _is_renamed(self, old: Address, new: Address, parent: Address, alike: float) -> bool:
        """Whether `new` has taken over the part that `old` played in their parent."""
        if new.outer != parent or self.new.uses(parent, old.name):
            return False
        was_used = self.base.uses(old.outer, old.name) > 1
        if was_used != (self.new.uses(parent, new.name) > 1):
            return False
        # With no caller to vouch for it, it could be the helper of a function that was deleted.
        was_hidden = new.name.startswith("_") and not old.name.startswith("_")
        is_namesake = new.name[0].isupper() and likeness(terms(old.name), terms(new.name)) >= _NAMED
        return was_used or (
            not was_hidden and alike >= (_RENAMED if is_namesake else _RENAMED_UNUSED)
        )


def _is_at(definition: Definition, address: Address) -> bool:
    return definition.address.plain_scope == address.plain_scope


def _clear_best(scores: Sequence[tuple[float, Address]]) -> list[Address]:
    """The most alike, unless another comes close."""
    best = max((score for score, _ in scores), default=0)
    close = [address for score, address in scores if best - score < _LEAD]
    return close if len(close) == 1 else []
