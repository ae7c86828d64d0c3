"""Where a file or a function of the base is in the new release, if that is beyond doubt."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from posixpath import basename, splitext
from typing import TypeVar

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.source import Source, is_python
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import UnreadableError, masked, without_comments, words
from patchkit.syntax.runs import likeness, terms
from patchkit.syntax.scopes import Scope, all_scopes, find_scopes, scope_span

T = TypeVar("T")

_MOVED = 0.5  # how alike a file, or a definition that kept its name, must be
_RENAMED = 0.6  # one whose callers now call it by a new name
_RENAMED_UNUSED = 0.88  # and one that has a new name and no callers to show it
_NAMED = 0.7  # how alike two names of a class must be to vouch for it as callers do
_LEAD = 0.1  # how far ahead of the next most alike
_CALLEE = re.compile(r"(?<!def )\b(\w+)\(")


class Address(Struct, frozen=True):
    file: str
    scope: str = ""

    @property
    def name(self) -> str:
        return _plain(self.scope.rpartition(".")[2])

    @property
    def outer(self) -> "Address":
        return Address(self.file, self.scope.rpartition(".")[0])

    def is_within(self, other: "Address") -> bool:
        is_below = not other.scope or self.scope.startswith(f"{other.scope}.")
        return is_below and self.file == other.file and self != other

    def __str__(self) -> str:
        return f"{self.file}, {self.scope}" if self.scope else self.file


class Follower:
    def __init__(self, base: Source, new: Source) -> None:
        self._base, self._new = base, new
        self._files: dict[str, str | None] = {}
        self._addresses: dict[Address, Address | None] = {}
        self._documents: dict[tuple[bool, str], Document] = {}

    def follow(self, old: Address) -> Address | None:
        if old not in self._addresses:
            self._addresses[old] = self._follow(old)
        return self._addresses[old]

    def _follow(self, old: Address) -> Address | None:
        if not old.scope:
            return Address(file) if (file := self.file(old.file)) else None
        with suppress(UnreadableError):
            if parent := self.follow(old.outer):
                name = old.scope.rpartition(".")[2]
                same = Address(parent.file, _joined(parent.scope, name))
                if find_scopes(self._document(True, same.file), _plain(same.scope)):
                    return same
            elif self._was_split(Address(old.file, old.scope.partition(".")[0])):
                return None
            return self._definition(old, parent)
        return None

    def had(self, old: Address) -> bool:
        """Whether the base has it. If not, a patch made it."""
        if self._base.read(old.file) is None:
            return False
        return not old.scope or bool(find_scopes(self._document(False, old.file), old.scope))

    def has(self, path: str) -> bool:
        """Whether the new release has that file."""
        return self._new.read(path) is not None

    def helpers(self, old: Address) -> list[Address]:
        """The new definitions that a scope uses now, directly or not. They may have its code."""
        if not old.scope or not (now := self.follow(old)):
            return []
        # What it called before may have come from another file, with code of its own like ours.
        called = set(_CALLEE.findall(masked(_text(self._document(False, old.file), old.scope))))
        new = [
            address
            for address in self._new_beside(old.outer, now.outer)
            if not (address.is_within(now) or now.is_within(address) or address.name in called)
        ]
        found = [now]
        for user in found:
            used = set(words(_text(self._document(True, user.file), user.scope)))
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
        return found[0] if len(found) == 1 else None

    def file(self, path: str) -> str | None:
        if path not in self._files:
            self._files[path] = path if self.has(path) else self._moved_file(path)
        return self._files[path]

    def _moved_file(self, path: str) -> str | None:
        wanted, suffix = _rows(self._base.read(path)), splitext(path)[1]
        added = set(self._new.paths()).difference(self._base.paths())
        paths = sorted(other for other in added if splitext(other)[1] == suffix)
        self._new.prefetch(paths)
        scores = [(likeness(wanted, _rows(self._new.read(p))), p) for p in paths if wanted]
        namesakes = [(score, p) for score, p in scores if basename(p) == basename(path)]
        return _clear_best(scores, _MOVED) or _clear_best(namesakes, _RENAMED_UNUSED)

    def _definition(self, old: Address, parent: Address | None) -> Address | None:
        """A class or function that is no longer under its name in what became of its parent."""
        document = self._document(False, old.file)
        if len(scopes := find_scopes(document, old.scope)) != 1:
            return None
        head, wanted = document.statements[scopes[0].body - 1], _terms(document, scopes[0])
        moved, renamed = [], []
        for address, other, scope in self._new_definitions(head.name, parent):
            statement, found = other.statements[scope.body - 1], _terms(other, scope)
            alike = likeness(wanted, found) if statement.keyword == head.keyword else 0
            if statement.name == head.name and self._may_have_moved(address, parent):
                moved.append((alike, address))
            elif alike >= _RENAMED and parent and self._is_renamed(old, address, parent, alike):
                # A new function is often a copy of an old one that is still there.
                others = (s for s in all_scopes(document).values() if s != scopes[0])
                peers = (s for s in others if document.statements[s.first].depth == head.depth)
                if all(likeness(_terms(document, peer), found) < alike for peer in peers):
                    renamed.append((alike, address))
        if self._was_split(old):
            renamed.clear()
        return _clear_best(moved, _MOVED) or _clear_best(renamed, _RENAMED)

    def _was_split(self, old: Address) -> bool:
        """Whether its name lives on in several new ones, each of which is then somewhat like it."""
        path = self.file(old.file) if old.scope else None
        names = [address.name for address, _, _ in self._new_in(path)] if path else []
        parts = terms(old.name)
        return sum(parts < terms(name) for name in names if all(p in name for p in parts)) > 1

    def _new_definitions(
        self, name: str, parent: Address | None
    ) -> Iterator[tuple[Address, Document, Scope]]:
        """Those that the base lacks, in the parent's file and in any file that defines `name`."""
        defines = re.compile(rf"(?:def|class)\s+{name}\b".encode())
        for path, data in self._python_files.items():
            is_home = parent is not None and path == parent.file
            is_found = name.encode() in data and defines.search(data)  # `in` is far quicker
            if is_home or (is_found and data != self._base.read(path)):
                yield from self._new_in(path)

    def _new_in(self, path: str) -> Iterator[tuple[Address, Document, Scope]]:
        with suppress(UnreadableError):
            origin = next((old for old, new in self._files.items() if new == path), path)
            known, document = all_scopes(self._document(False, origin)), self._document(True, path)
            for address, scope in all_scopes(document).items():
                if address and address not in known:
                    yield Address(path, address), document, scope

    def _new_beside(self, old: Address, now: Address) -> list[Address]:
        """The new definitions of the file that a scope is in now, but for those that came along."""
        known = set(all_scopes(self._document(False, old.file)))
        inner = [path for path in known if Address(old.file, path).is_within(old)]
        known.update(_joined(now.scope, path.removeprefix(old.scope)) for path in inner)
        return [address for address, _, _ in self._new_in(now.file) if address.scope not in known]

    def _may_have_moved(self, address: Address, parent: Address | None) -> bool:
        """While its class lives on, a method can only have gone to a base class or a module."""
        owner = address.scope.rpartition(".")[0]
        if parent is None or not parent.scope or not owner:
            return True
        document = self._document(True, parent.file)
        headers = (
            document.statements[s.body - 1].code for s in find_scopes(document, parent.scope)
        )
        return any(owner.rpartition(".")[2] in words(header) for header in headers)

    def _is_renamed(self, old: Address, new: Address, parent: Address, alike: float) -> bool:
        """Whether `new` has taken over the part that `old` played in their parent."""
        if new.outer != parent or self._uses(True, parent, old.name):
            return False
        was_used = self._uses(False, old.outer, old.name) > 1
        if was_used != (self._uses(True, parent, new.name) > 1):
            return False
        # With no caller to vouch for it, it could be the helper of a function that was deleted.
        was_hidden = new.name.startswith("_") and not old.name.startswith("_")
        is_namesake = new.name[0].isupper() and likeness(terms(old.name), terms(new.name)) >= _NAMED
        return was_used or (
            not was_hidden and alike >= (_RENAMED if is_namesake else _RENAMED_UNUSED)
        )

    def _uses(self, is_new: bool, address: Address, name: str) -> int:
        """How often the scope mentions something of its own by this name, defining it included."""
        return _mentions(self._document(is_new, address.file), address.scope)[name]

    @cached_property
    def _python_files(self) -> dict[str, bytes]:
        paths = sorted(filter(is_python, self._new.paths()))
        self._new.prefetch(paths)
        return {path: self._new.read(path) or b"" for path in paths}

    def _document(self, is_new: bool, path: str) -> Document:
        if (is_new, path) not in self._documents:
            data = (self._new if is_new else self._base).read(path)
            self._documents[is_new, path] = File(path, data).document
        return self._documents[is_new, path]


def _joined(outer: str, inner: str) -> str:
    return f"{outer}.{inner.lstrip('.')}".lstrip(".")


def _plain(scope: str) -> str:
    return re.sub(r"[@#]\w+", "", scope)


def _rows(data: bytes | None) -> Counter[str]:
    rows = (row.strip() for row in (data or b"").decode(errors="replace").splitlines())
    return Counter({row for row in rows if len(row) > 3 and not row.startswith("#")})


def _text(document: Document, scope: str) -> str:
    spans = (scope_span(document, each) for each in find_scopes(document, scope))
    return "".join(document.text[start:end] for start, end in spans)


@remembered
def _mentions(document: Document, scope: str) -> Counter[str]:
    text = masked(_text(document, scope))
    # Within a class, the bare name is that of something outside it.
    is_class = scope and re.findall(r"\b(?:def|class)\b", text)[:1] == ["class"]
    lead = r"\bdef |\bclass " if is_class else r"(?<![\w.])"
    return Counter(re.findall(rf"(?:\bself\.|\bcls\.|{lead})(\w+)", text))


@remembered
def _terms(document: Document, scope: Scope) -> Counter[str]:
    code = "\n".join(statement.code for statement in document.statements[scope.first : scope.stop])
    return terms(without_comments(code).replace(document.statements[scope.body - 1].name, " ", 1))


def _clear_best(scores: Iterable[tuple[float, T]], least: float) -> T | None:
    ranked = sorted(scores, key=lambda entry: entry[0], reverse=True)
    if not ranked or ranked[0][0] < least:
        return None
    return ranked[0][1] if len(ranked) == 1 or ranked[0][0] - ranked[1][0] >= _LEAD else None
