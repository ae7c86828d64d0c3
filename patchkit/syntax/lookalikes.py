"""Code that is a long fragment but for a word, as it would be after a small change upstream."""

import re
from collections.abc import Iterator, Sequence

from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import Span, strings_and_comments, without_comments
from patchkit.syntax.matching import Effort, Match
from patchkit.syntax.scopes import Scope, own_statements

_WORD = re.compile(r"\w+")
_FEWEST_WORDS = 7  # Shorter code has too many innocent siblings.
_MOST_GAINED = 3  # words in place of the one that is lost, or between two others


def all_words(code: str) -> list[str]:
    """Those of strings and numbers too."""
    return _WORD.findall(without_comments(code))


def lookalikes_beside(
    document: Document, scopes: Sequence[Scope], code: str, known: Sequence[Match]
) -> list[int]:
    """Where those start that overlap neither a known match nor each other."""
    taken, starts = [(match.start, match.end) for match in known], []
    for start, end in _lookalikes(document, scopes, code):
        if not any(start < high and low < end for low, high in taken):
            taken.append((start, end))
            starts.append(start)
    return starts


def _lookalikes(document: Document, scopes: Sequence[Scope], code: str) -> Iterator[Span]:
    """They may overlap each other. The code itself is one."""
    wanted, effort = all_words(code), Effort()
    for scope in scopes if len(wanted) >= _FEWEST_WORDS else ():
        words, spans = _words_of(document, scope)
        for first, word in enumerate(words):
            # The word that differs may be the first.
            for lost in (0, 1):
                if word == wanted[lost] and (stop := _end(words, first, wanted, lost, effort)):
                    yield spans[first][0], spans[stop - 1][1]


def _end(words: list[str], first: int, wanted: list[str], lost: int, effort: Effort) -> int:
    """Where a lookalike that starts at `first` stops, or 0."""
    same, at = lost, first
    while same < len(wanted) and at < len(words) and words[at] == wanted[same]:
        same, at = same + 1, at + 1
    effort.spend(same)
    if same == len(wanted):
        return at
    for rest in () if lost else (wanted[same:], wanted[same + 1 :]):
        for start in range(at, at + _MOST_GAINED + 1):
            if words[start : start + len(rest)] == rest:
                return start + len(rest)
    return 0


@remembered
def _words_of(document: Document, scope: Scope) -> tuple[list[str], list[Span]]:
    spans: list[Span] = []
    for index, _ in own_statements(document, scope):
        code, offset = document.statements[index].code, document.code_span(index)[0]
        for start, end in strings_and_comments(code) if "#" in code else ():
            if code[start] == "#":
                code = code[:start] + " " * (end - start) + code[end:]
        spans += ((offset + word.start(), offset + word.end()) for word in _WORD.finditer(code))
    return [document.text[start:end] for start, end in spans], spans
