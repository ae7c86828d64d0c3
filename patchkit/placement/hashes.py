"""A run of statements, or of a text's rows, as hashes with their nesting."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import filterfalse
from keyword import iskeyword
from typing import NamedTuple

from patchkit.compat import StrEnum
from patchkit.placement.fingerprint import short_hash, tokens
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.members import imports_of
from patchkit.syntax.outline import CLAUSES
from patchkit.syntax.runs import rows_of

ROOT = -1
"""The index of the block that holds the outermost statements."""

_LEADS = frozenset({"return", "raise", "assert", "del", "yield", "global", "nonlocal"})
_TRIVIAL = frozenset({"pass", "break", "continue", "return", "None", "True", "False", "."})
_ROW_NAME = re.compile(r"(?=[^:=\w]*\w)[^:=]*(?=[:=])")


class Sort(StrEnum):
    """What a statement is. The values are written to the context."""

    DEFINITION = "d"
    DECORATOR = "@"
    HEADER = "h"
    CLAUSE = "c"  # a header that continues the statement above, such as `else`
    IMPORT = "i"
    ASSIGNMENT = "a"
    TRIVIAL = "t"  # `pass`, `return None` or a lone bracket, which say nothing of where they are
    OTHER = "s"


HEADERS = (Sort.HEADER, Sort.CLAUSE)

_WORD = re.compile(rf"\d{{1,3}}[{''.join(Sort)}][\w-]{{8}}", re.ASCII)


class Hashed(NamedTuple):
    depth: int
    sort: Sort
    head: str  # of what outlasts a change to it: its name, its target or the function it calls
    key: str  # of all its code

    def __str__(self) -> str:
        return f"{self.depth}{self.sort}{self.head}{self.key}"

    @classmethod
    def parse(cls, word: str) -> "Hashed":
        return cls(int(word[:-9]), Sort(word[-9]), word[-8:-4], word[-4:])


class Hashes(tuple[Hashed, ...]):
    """A *unit* is a statement with its decorators and its block. It is known by its own index."""

    @classmethod
    def parse(cls, text: str) -> "Hashes":
        return cls(map(Hashed.parse, text.split()))

    @staticmethod
    def check(words: Iterable[str]) -> None:
        if bad := next(filterfalse(_WORD.fullmatch, words), None):
            raise ValueError(f"{bad[:20]!r} is not the hash of a statement")

    @cached_property
    def _nesting(self) -> tuple[list[int], list[int]]:
        parents, ends, stack = list[int](), [len(self)] * (len(self) + 1), list[int]()
        for index, item in enumerate(self):
            while stack and self[stack[-1]].depth >= item.depth:
                ends[stack.pop()] = index
            parents.append(stack[-1] if stack else ROOT)
            stack.append(index)
        return parents, ends

    def parent(self, index: int) -> int:
        return self._nesting[0][index]

    def end(self, index: int) -> int:
        return self._nesting[1][index]

    def start(self, index: int) -> int:
        while index > 0 and self[index - 1].sort is Sort.DECORATOR:
            index -= 1
        return index

    def ancestors(self, index: int) -> Iterator[int]:
        """The statement itself, then the header of each block around it, then `ROOT`."""
        while index != ROOT:
            yield index
            index = self.parent(index)
        yield ROOT

    def block_above(self, position: int, depth: int) -> int:
        """The header of the block that a statement of this depth would be in at this position."""
        return next(i for i in self.ancestors(position - 1) if i == ROOT or self[i].depth < depth)

    def units(self, block: int) -> list[int]:
        found, index = [], block + 1
        while index < self.end(block):
            found += [index] * (self[index].sort is not Sort.DECORATOR)
            index = self.end(index)
        return found

    def branches(self, index: int) -> list[int]:
        """The header and the clauses of the compound statement that this is one of."""
        units = self.units(self.parent(index))
        first = last = units.index(index)
        while first and self[units[first]].sort is Sort.CLAUSE:
            first -= 1
        while last + 1 < len(units) and self[units[last + 1]].sort is Sort.CLAUSE:
            last += 1
        return units[first : last + 1]

    def own(self, block: int) -> Iterator[int]:
        """Every statement below a header, without the insides of what is defined there."""
        index = block + 1
        while index < self.end(block):
            yield index
            index = self.end(index) if self[index].sort is Sort.DEFINITION else index + 1

    def digest(self, index: int) -> str:
        """The key of a statement together with its block."""
        item = self[index]
        if self.end(index) == index + 1:
            return item.key
        inner = [f"{self[i].depth - item.depth}{self[i].key}" for i in self.own(index)]
        return short_hash(item.key + "".join(inner))

    def marks(self, index: int) -> list[str]:
        """By what a unit would be found elsewhere. A definition may have a new name or body."""
        item, end = self[index], self.end(index)
        if item.sort is not Sort.DEFINITION:
            return [self.digest(index)]
        body = [other.key for other in self[index + 1 : end] if other.sort is not Sort.TRIVIAL]
        return [item.head, *([short_hash("".join(body))] if body else [])]

    def all_marks(self) -> list[str]:
        """Of each statement, each unit and each two neighbours."""
        found, ends, length = list[str](), self._nesting[1], len(self)
        for index, (depth, sort, head, key) in enumerate(self):
            end = ends[index]
            is_plain = end == index + 1 and sort is not Sort.DEFINITION
            found += (key,) if is_plain else {key, *self.marks(index)}
            if end < length and (below := self[end]).depth == depth:
                found += {pair_mark(key, below.head), pair_mark(head, below.key)}
        return found


@lru_cache(maxsize=2**16)
def hashed(depth: int, code: str, keyword: str, name: str) -> Hashed:
    return Hashed(depth, *_described(code, keyword, name))


@lru_cache(maxsize=2**16)
def _described(code: str, keyword: str, name: str) -> tuple[Sort, str, str]:
    words = tokens(code) or [""]
    sort, head = (Sort.DEFINITION, [name]) if name else _sort_and_head(words, keyword)
    return sort, short_hash(f"{sort} {' '.join(head)}"), short_hash(" ".join(words))


def _sort_and_head(words: list[str], keyword: str) -> tuple[Sort, list[str]]:
    if keyword not in ("", "@"):
        return Sort.CLAUSE if keyword in CLAUSES else Sort.HEADER, words
    if words[0] in ("import", "from") and "import" in words:
        return Sort.IMPORT, words[: words.index("import") or None]
    sort = Sort.DECORATOR if keyword else Sort.TRIVIAL if {*words} <= _TRIVIAL else Sort.OTHER
    if words[0] in _LEADS or words[0].startswith('"'):
        return sort, [words[0] if words[0] in _LEADS else '"']
    depth = 0
    for index, word in enumerate(words):
        if word in ("=", ":") and not depth:
            return Sort.ASSIGNMENT, [w for w in words[:index] if w not in "+-*/%@&|^<>"]
        depth += (word in "([{") - (word in ")]}")
    stop = words.index("(") + 1 if "(" in words else len(words)
    # A string in front usually says what the call is about, as in `add_argument("--port")`.
    return sort, words[: stop + "".join(words[stop : stop + 1]).startswith('"')]


@remembered
def hash_statements(document: Document, indexes: range | tuple[int, ...]) -> Hashes:
    statements = list(map(document.statements.__getitem__, indexes))
    top = min(map(document.depths.__getitem__, indexes), default=0)
    return Hashes([hashed(s.block.depth - top, s.code, s.keyword, s.name) for s in statements])


@lru_cache(maxsize=2**16)
def _hashed_row(row: str) -> Hashed:
    key = short_hash(row.removesuffix("\n"))
    if name := _ROW_NAME.match(row[:200]):
        return Hashed(0, Sort.ASSIGNMENT, short_hash(name[0]), key)
    return Hashed(0, Sort.OTHER if re.search(r"\w", row) else Sort.TRIVIAL, key, key)


@remembered
def hash_file(document: Document, is_code: bool) -> Hashes:
    if is_code:
        return hash_statements(document, range(len(document.statements)))
    return Hashes(map(_hashed_row, rows_of(document.text)))


def name_mark(name: str) -> str:
    """The mark of a definition or an import of this name."""
    return short_hash(f"{Sort.DEFINITION} {name}")


def pair_mark(*hashes: str) -> str:
    """The mark of two neighbours, one by its key and the other by its head; or of one alone."""
    return "+".join(hashes)


@remembered
def census(document: Document, is_code: bool) -> Counter[str]:
    """How often the whole file has each mark."""
    hashes = hash_file(document, is_code)
    found = hashes.all_marks()
    for index, item in enumerate(hashes):
        if item.sort is Sort.IMPORT:  # A definition that went to another file is imported here.
            names = (imported.binds for imported in imports_of(document.statements[index]))
            found += map(name_mark, names)
    return Counter(found)


def word_mark(word: str) -> str:
    return "w" + short_hash(word)


def word_marks(text: str, is_code: bool) -> Counter[str]:
    """Of the names in the text and in its strings, but not of Python's keywords."""
    found = Counter(re.findall(r"[^\W\d]\w*", " ".join(tokens(text)) if is_code else text))
    return Counter({word_mark(w): n for w, n in found.items() if not (is_code and iskeyword(w))})


@remembered
def word_census(document: Document, is_code: bool) -> Counter[str]:
    texts = (statement.code for statement in document.statements) if is_code else [document.text]
    return word_marks("\n;".join(texts), is_code)


def is_word_mark(mark: str) -> bool:
    return len(mark) == len(word_mark(""))
