"""The base and the later release side by side, and the pieces in which they differ."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from patchkit.backporting.grafting import ORDER, FileChange, Part
from patchkit.backporting.units import Unit, cut
from patchkit.checks.meaning.reading.code import Code, ReadOnce, module_of
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.static.review import TargetCode
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Target
from patchkit.syntax.runs import equal_pairs
from patchkit.tree.interpreter import OWN

Files = Mapping[str, bytes | None]


class Piece(NamedTuple):
    """What is taken as one: a definition, a field, an imported name, or without a name a file."""

    path: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else self.path


class Need(NamedTuple):
    piece: Piece
    why: str


class Releases:
    """`start` has files that are changed before any piece is taken, as by a diff."""

    def __init__(
        self, target: Target, base: Source, later: Source, start: Files | None = None
    ) -> None:
        self.target, self.start = target, dict(start or {})
        self.base, self.later = ReadOnce(base), ReadOnce(later)
        self.parsed = cache(module_of)
        self.old = self.code_of(MemorySource(self.start, self.base))
        self.new = self.code_of(self.later)
        self._changes: dict[tuple[bytes, bytes], FileChange | None] = {}

    def code_of(self, source: Source) -> Code:
        return Code(TargetCode(source, self.target.import_name, OWN), self.parsed)

    def versions(self, path: str) -> tuple[bytes | None, bytes | None]:
        return self.old.files.source.read(path), self.later.read(path)

    def change(self, path: str) -> FileChange | None:
        """None for a file that can only be taken whole."""
        return self.between(path, *self.versions(path))

    def between(self, path: str, old: bytes | None, new: bytes | None) -> FileChange | None:
        if old is None or new is None or not path.endswith(".py"):
            return None
        if (old, new) not in self._changes:
            first, second = self._cut(path, old), self._cut(path, new)
            self._changes[old, new] = FileChange(first, second) if first and second else None
        return self._changes[old, new]

    def _cut(self, path: str, data: bytes) -> Unit | None:
        module = self.parsed(path, data)
        return cut(module.node, data) if module else None

    def differs(self, path: str) -> bool:
        return len(set(self.versions(path))) > 1

    def at(self, path: str, line: int, word: str = "", *, in_old: bool = False) -> list[Piece]:
        """The pieces on a line of the later release. There are none where nothing has changed."""
        if not self.differs(path):
            return []
        change = self.change(path)
        return [Piece(path, n) for n in (change.at(line, word, in_old=in_old) if change else [""])]

    def of(self, definition: Definition) -> list[Piece]:
        """The pieces that bind a name in the later release."""
        return self.at(definition.path, definition.line, definition.name)

    def named(self, path: str, name: str) -> list[Piece]:
        if not self.differs(path):
            return []
        change = self.change(path) if name else None
        return [Piece(path, each) for each in (change.named(name) if change else [""])]

    def fields(self, path: str, cls: str) -> list[Piece]:
        """The pieces that add, change, remove or reorder the fields of a class."""

        def is_field(piece: Piece) -> bool:
            parts = (*self.parts(piece), *self.parts(piece, in_old=True))
            is_declared = any(isinstance(part.unit.node, ast.AnnAssign) for part in parts)
            return is_declared or piece.name == f"{cls}.{ORDER}"

        return list(filter(is_field, self.named(path, cls)))

    def in_base(self, definition: Definition) -> Definition | None:
        """The same module, or the same class or function in the same file."""
        was = self.old.module(definition.path)
        was = was.find(definition.qualname) if was and definition.parent else was
        return None if was is None or was.imported else was

    def parts(self, piece: Piece, *, in_old: bool = False) -> list[Part]:
        """Empty for a whole file."""
        change = self.change(piece.path) if piece.name else None
        return (change.old if in_old else change.new)[piece.name] if change else []

    def texts(self, piece: Piece) -> tuple[bytes, bytes]:
        """Its code in the base and in the later release."""
        if not piece.name:
            old, new = self.versions(piece.path)
            return old or b"", new or b""
        old, new = (
            b"\n".join(part.code for part in self.parts(piece, in_old=side))
            for side in (True, False)
        )
        return old, new

    def size(self, piece: Piece) -> int:
        return changed_rows(*self.texts(piece))

    def files(self, pieces: Iterable[Piece]) -> dict[str, bytes | None]:
        """The files that differ from the base, once these pieces are taken."""
        by_path, files = defaultdict(set), dict(self.start)
        for piece in pieces:
            by_path[piece.path].add(piece.name)
        for path, names in by_path.items():
            change = None if "" in names else self.change(path)
            files[path] = change.grafted(names) if change else self.later.read(path)
        return {path: data for path, data in files.items() if data != self.base.read(path)}

    def missing_from(self, files: Files, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """The pieces that these files, read anew, do not hold as the later release does."""
        for piece in pieces:
            now, new = (
                files.get(piece.path, self.base.read(piece.path)),
                self.later.read(piece.path),
            )
            left = self.between(piece.path, now, new) if piece.name and now != new else None
            if now != new and (left is None or piece.name in left.pieces):
                yield piece

    def total(self, files: Files) -> int:
        """The rows that a diff from the base to these files adds and removes."""
        pairs = ((self.base.read(path), data) for path, data in files.items())
        return sum(changed_rows(old or b"", new or b"") for old, new in pairs)


def changed_rows(old: bytes, new: bytes) -> int:
    before, after = old.splitlines(), new.splitlines()
    return len(before) + len(after) - 2 * len(equal_pairs(before, after))
