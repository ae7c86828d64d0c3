"""One release as the search for moved code sees it. Each file is read and parsed when needed."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from posixpath import splitext

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.source import Source, is_python
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import UnreadableError, masked, without_comments
from patchkit.syntax.members import members
from patchkit.syntax.runs import terms
from patchkit.syntax.scopes import Scope, all_scopes, find_scopes, module_scope, scope_span


class Address(Struct, frozen=True):
    file: str
    scope: str = ""

    @property
    def name(self) -> str:
        return self.plain_scope.rpartition(".")[2]

    @property
    def plain_scope(self) -> str:
        """Without what chooses among definitions of one name."""
        return re.sub(r"[@#]\w+", "", self.scope)

    @property
    def outer(self) -> "Address":
        return Address(self.file, self.scope.rpartition(".")[0])

    def inner(self, path: str) -> "Address":
        return Address(self.file, f"{self.scope}.{path}".lstrip("."))

    def is_within(self, other: "Address") -> bool:
        is_below = not other.scope or self.scope.startswith(f"{other.scope}.")
        return is_below and self.file == other.file and self != other

    def __str__(self) -> str:
        return f"{self.file}, {self.scope}" if self.scope else self.file


class Definition(Struct, frozen=True):
    address: Address
    document: Document
    scope: Scope

    @property
    def keyword(self) -> str:
        return self.document.statements[self.scope.body - 1].keyword

    @property
    def depth(self) -> int:
        return self.document.statements[self.scope.first].depth

    @property
    def terms(self) -> Counter[str]:
        """Those of its code, without its own name."""
        return _terms(self.document, self.scope)


class Release:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._files: dict[str, File] = {}
        self.read = cache(source.read)
        self.rows, self.all_rows = cache(self._rows), cache(self._all_rows)

    def has(self, path: str) -> bool:
        return self.read(path) is not None

    def files(self, suffix: str) -> list[str]:
        """Those with this suffix, fetched together."""
        paths = sorted(path for path in self.source.paths() if splitext(path)[1] == suffix)
        self.source.prefetch(paths)
        return paths

    def file(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(path, self.read(path))
        return self._files[path]

    def document(self, path: str) -> Document:
        return self.file(path).document

    def _rows(self, path: str) -> frozenset[bytes]:
        """The rows by which a file is known."""
        return frozenset(r for r in self.all_rows(path) if len(r) > 3 and not r.startswith(b"#"))

    def _all_rows(self, path: str) -> frozenset[bytes]:
        return frozenset(map(bytes.strip, (self.read(path) or b"").splitlines()))

    def scopes(self, address: Address) -> list[Scope]:
        return find_scopes(self.document(address.file), address.scope)

    def text(self, address: Address) -> str:
        return _text(self.document(address.file), address.scope)

    def definitions(self, path: str) -> Iterator[Definition]:
        """None of a file that cannot be read as Python."""
        with suppress(UnreadableError):
            document = self.document(path)
            for name, scope in all_scopes(document).items() if is_python(path) else ():
                if name:
                    yield Definition(Address(path, name), document, scope)

    def names(self, path: str) -> set[str]:
        """Those of a module's definitions, or if it has none, of its constants."""
        names = {each.address.scope for each in self.definitions(path)}
        with suppress(UnreadableError):
            if not names and is_python(path):
                document = self.document(path)
                names = {member.name for member in members(document, module_scope(document))}
        return names

    def named(self, name: str) -> Iterator[Definition]:
        every = (each for path in self.defining(name) for each in self.definitions(path))
        return (each for each in every if each.address.name == name)

    def defining(self, name: str) -> list[str]:
        """The files that seem to have a class or function of this name."""
        word, header = name.encode(), re.compile(rf"(?:def|class)\s+{name}\b".encode())
        files = self.python_files.items()  # `in` is far quicker than the pattern
        return [path for path, data in files if word in data and header.search(data)]

    def uses(self, address: Address, name: str) -> int:
        """How often the scope mentions something of its own by this name, defining it included."""
        return _mentions(self.document(address.file), address.scope)[name]

    @cached_property
    def python_files(self) -> dict[str, bytes]:
        paths = sorted(filter(is_python, self.source.paths()))
        self.source.prefetch(paths)
        return {path: self.read(path) or b"" for path in paths}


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
