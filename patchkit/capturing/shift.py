"""One change as the proposers see it: the file just before it, and just after."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.changes import TextChange
from patchkit.spec.model import Replace, Step
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.layout import shifted_rows
from patchkit.syntax.lexer import masked, without_comments, words
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import common_start, terms
from patchkit.syntax.scopes import Scope, all_scopes, enclosing_scopes, find_scopes

# A proposal's cost is the characters that its anchor quotes, plus these.
WEAK = 70  # the anchor says so little that other code could come to match it
NARROWED = 10  # it needs `within`
UNPLACED = 160  # it says little about where the change belongs
BARE = 400  # `after` is only a variable, any use of which would pass for the change
COUNTED = 600  # it needs `match`, which one copy more and one fewer would fool

_NAMED_ITEM = re.compile(r"\w+=(?!=)")


class Proposal(Struct, frozen=True):
    cost: int
    steps: tuple[Step, ...]
    offset: int = 0  # where the anchor starts
    indent: str | None = None  # of fragments that are still as the file has them

    def written_out(self) -> "Proposal":
        """Long fragments are slow to lay out, and most proposals are never tried."""
        match self.steps:
            case [Replace() as step] if self.indent is not None:
                before, after = as_written(dedented([step.before, step.after], self.indent))
                return Proposal(
                    self.cost, (replace(step, before=before, after=after),), self.offset
                )
        return self


@dataclass(frozen=True)
class Shift:
    path: str
    old: Document
    new: Document
    change: TextChange
    same_start: int  # how many characters the two share at the start
    same_end: int  # and at the end; the two may overlap

    @classmethod
    def of(cls, path: str, current: Document, final: Document, change: TextChange) -> "Shift":
        """`current` has every change above this one already."""
        start, end = change.new.start, change.new.start + len(change.old)
        was, now = current.text[start:end], final.text[start : change.new.stop]
        same_end = len(current.text) - end + common_start(was[::-1], now[::-1])
        new = current.spliced(Splice(start, end, now))
        # The text below may begin as the change does, so look a little beyond it.
        ahead = slice(start, row_end(new.text, max(end, change.new.stop) + 200))
        same_start = start + common_start(current.text[ahead], new.text[ahead])
        return cls(path, current, new, change, same_start, same_end)

    @property
    def old_range(self) -> range:
        return range(self.change.first, len(self.old.statements) - self.change.rest)

    @property
    def new_range(self) -> range:
        return range(self.change.first, len(self.new.statements) - self.change.rest)

    @cached_property
    def _scopes(self) -> dict[int, list[tuple[str, Scope]]]:
        return {}

    def scopes(self, index: int) -> list[tuple[str, Scope]]:
        """What encloses a statement of the old file, innermost first, each under its path."""
        if index not in self._scopes:
            found = enclosing_scopes(self.old, index)
            if len(find_scopes(self.old, found[0][0])) > 1:
                paths = {scope: path for path, scope in all_scopes(self.old).items()}
                found = [(paths[scope], scope) for _, scope in found]
            self._scopes[index] = found
        return self._scopes[index]

    def headers(self, index: int) -> Iterator[str]:
        """Of the blocks within its scope that hold a statement of the old file, innermost first."""
        statements = self.old.statements
        depth = statements[index].depth
        for above in range(index - 1, -1, -1):
            if (statement := statements[above]).depth < depth:
                depth = 0 if statement.name else statement.depth
                yield from () if statement.name else [header_text(statement)]
            if not depth:
                return


def header_text(statement: Statement) -> str:
    return as_written(dedented([statement.indent + statement.code], statement.indent))[0]


def size(code: str) -> int:
    return len("".join(without_comments(code).split()))


def is_weak(code: str, wanted: int) -> bool:
    """Whether the code has fewer than `wanted` names and strings, and none that is telling."""
    bare = masked(code).strip().removesuffix(",")
    if bare.isidentifier() or _NAMED_ITEM.match(bare):
        # A variable is likely to be used again. A keyword says where it belongs.
        return bare.isidentifier()
    names = [word for word in words(code) if not iskeyword(word) and word != "self"]
    strings = masked(code).count('"') > 0
    return len(names) + strings < wanted and terms(without_comments(code)).total() < 3


def dedented(texts: Sequence[str], indent: str) -> list[str]:
    """Rows at the left margin, unless that would lose or disguise how they are laid out."""
    flush = [shifted_rows(text, indent, "") for text in texts]
    is_faithful = all(
        shifted_rows(moved, "", indent) == text and masked(text).count("\n") == text.count("\n")
        for moved, text in zip(flush, texts, strict=True)
    )
    return flush if is_faithful else list(texts)


def as_written(texts: Sequence[str]) -> list[str]:
    """Fragments of one row each need no line end."""
    if all("\n" not in text.removesuffix("\n") for text in texts):
        return [text.removesuffix("\n") for text in texts]
    return [text.removesuffix("\n") + "\n" for text in texts]


def row_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def row_end(text: str, offset: int) -> int:
    """The first start of a row at or after `offset`."""
    return offset and (text.find("\n", offset - 1) + 1 or len(text))
