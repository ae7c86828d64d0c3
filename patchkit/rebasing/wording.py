"""Comparing two pieces of code word by word, whatever their layout, to tell a person the result."""

import builtins
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from keyword import kwlist

from patchkit.syntax.lexer import UnreadableError, without_comments
from patchkit.syntax.runs import rows_of, terms

_TOKEN = re.compile(r""""[^"\n]*"|'[^'\n]*'|\w[\w.]*|[-+*/%&|^=!<>]+|\S""")
_LAYOUT = ("(", ")", ",", "\\")  # which a formatter may add or take away
_NEGATIONS = ("not", "-", "~")
_MOST_QUOTED = 100  # characters; a longer difference is easier to read in the markers


class Wording:
    def __init__(self, text: str, is_code: bool) -> None:
        with suppress(UnreadableError):
            text = without_comments(text) if is_code else text
        self._text = text
        self._found = [found for found in _TOKEN.finditer(text) if found[0] not in _LAYOUT]
        self.tokens = [found[0] for found in self._found]
        self.lines = [row.strip() for row in rows_of(text) if re.search(r"\w", row)]

    @property
    def telling_lines(self) -> list[str]:
        """Those that say enough to be known again elsewhere."""
        return [line for line in dict.fromkeys(self.lines) if terms(line).total() > 1]

    @property
    def names(self) -> set[str]:
        """Its words, those in strings too, other than Python's own."""
        return set(re.findall(r"\w+", self._text)).difference(kwlist, dir(builtins), ["self"])

    @property
    def definitions(self) -> set[str]:
        return set(re.findall(r"\b(?:def|class) (\w+)", self._text))

    def count(self, line: str) -> int:
        """How often it has the line, even if that is laid out on several."""
        wanted = Wording(line, False).tokens
        starts = (i for i, token in enumerate(self.tokens) if token == wanted[0])
        return sum(
            self.tokens[i : i + len(wanted)] == wanted and self._starts_row(i + len(wanted))
            for i in filter(self._starts_row, starts)
        )

    def extends(self, other: "Wording") -> bool:
        """Whether it is the other with something added, and nothing of it negated."""
        rest = iter(enumerate(self.tokens))
        places = [next((i for i, own in rest if own == token), None) for token in other.tokens]
        added = {i for i, token in enumerate(self.tokens) if token in _NEGATIONS} - set(places)
        return None not in places and not any(i + 1 in places for i in added)

    def beyond(self, other: "Wording") -> Counter[str]:
        return Counter(self.tokens) - Counter(other.tokens)

    def differences(self, old: "Wording") -> list[tuple[str, str]] | None:
        """Each run of the old one with what this has in its place, unless they are too long."""
        if abs(len(self.tokens) - len(old.tokens)) > _MOST_QUOTED:
            return None
        runs: list[tuple[int, int, int, int]] = []
        for tag, a, b, c, d in SequenceMatcher(None, old.tokens, self.tokens).get_opcodes():
            if tag != "equal":
                # Two on one row read better as one.
                if runs and not any(map(self._starts_row, range(runs[-1][3], c + 1))):
                    a, _, c, _ = runs.pop()
                runs.append((a, b, c, d))
        pairs = list(dict.fromkeys((old._quoted(a, b), self._quoted(c, d)) for a, b, c, d in runs))
        return pairs if size(pairs) <= _MOST_QUOTED else None

    def _quoted(self, start: int, stop: int) -> str:
        if start == stop:
            return ""
        first, last = self._found[start].start(), self._found[stop - 1].end()
        text = " ".join(self._text[first:last].split())
        text = re.sub(r"(?<=\() |,? (?=\))", "", text)
        opened = text.count("(") - text.count(")")
        return "(" * -opened + text + ")" * opened

    def _starts_row(self, index: int) -> bool:
        if index in (0, len(self._found)):
            return True
        return "\n" in self._text[self._found[index - 1].end() : self._found[index].start()]


def size(differences: Sequence[tuple[str, str]]) -> int:
    return sum(len(old) + len(new) for old, new in differences)
