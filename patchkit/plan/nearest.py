"""The code in a file that is most like an anchor which is not there."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches
from heapq import nlargest
from textwrap import dedent

from patchkit.edits.pair import read_pair
from patchkit.edits.result import Candidate, Place
from patchkit.edits.within import blocks_of, read_header
from patchkit.spec.model import Insert, Replace, ReplaceText, Step
from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import quoted
from patchkit.syntax.lexer import balanced, words
from patchkit.syntax.nodes import Role
from patchkit.syntax.scopes import all_scopes, find_scopes, own_statements, scope_span

_TOKEN = re.compile(r"[^\W_]+|[^\s'\"]")
_INDENT = re.compile(r"[ \t]*")
_MIN_LIKENESS = 0.4
_MAX_TOKENS = 300  # Likeness is quadratic, and the start of a long anchor is enough to place it.
_SHORTLIST = 20
_MAX_LINES = 200
_MAX_TEXT = 3_000_000  # of all options together

_Option = tuple[str, int, str]  # scope, offset, text


def nearest_scope(scope: str, document: Document) -> str:
    similar = get_close_matches(scope, list(all_scopes(document)), n=1)
    return f"The most similar scope is {similar[0]}." if similar else ""


def nearest_code(step: Step, document: Document) -> Candidate | None:
    if isinstance(step, Replace | Insert) and _lacks_block(step, document):
        anchor = step.within
        options = _code_options(step.scope, read_header(anchor), (Reading.STATEMENTS,), document)
    elif isinstance(step, Replace):
        anchor, pair = step.before, read_pair(step.before, step.after)
        options = _code_options(step.scope, pair.before, pair.readings, document)
    elif isinstance(step, ReplaceText):
        anchor, options = step.before, _text_options(step, document)
    else:
        return None
    wanted = _tokens(anchor)
    counts = Counter(wanted)

    def overlap(option: _Option) -> float:
        tokens = _tokens(option[2])
        return _score((counts & Counter(tokens)).total(), len(wanted), len(tokens))

    def likeness(option: _Option) -> float:
        tokens = _tokens(option[2])
        blocks = SequenceMatcher(None, wanted, tokens, autojunk=False).get_matching_blocks()
        return _score(sum(block.size for block in blocks), len(wanted), len(tokens))

    best = max(nlargest(_SHORTLIST, _affordable(options), key=overlap), key=likeness, default=None)
    if best is None or likeness(best) < _MIN_LIKENESS:
        return None
    place = Place(step.file, best[0], document.row_at(best[1]))
    return Candidate(place, *(dedent(text).strip("\n") for text in (anchor, best[2])))


def _score(shared: int, wanted: int, found: int) -> float:
    """From 0 to 1. Code that has grown is nearer than a mere piece of the anchor."""
    return 3 * shared / (2 * wanted + found or 1)


def _lacks_block(step: Replace | Insert, document: Document) -> bool:
    scopes = find_scopes(document, step.scope)
    return bool(scopes) and not blocks_of(step, document, scopes)


def _affordable(options: Iterable[_Option]) -> Iterator[_Option]:
    spent = 0
    for option in options:
        if (spent := spent + len(option[2]) + 50) > _MAX_TEXT:
            return
        yield option


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(re.sub(r"(?m)(^|\s)# .*$", "", text) or text)[:_MAX_TOKENS]


def _code_options(
    path: str, anchor: Fragment, readings: tuple[Reading, ...], document: Document
) -> Iterator[_Option]:
    scopes = [(path, scope) for scope in find_scopes(document, path)]
    clues, statements = set(words(anchor.text)), document.statements
    for name, scope in scopes or all_scopes(document).items():
        for index, nested in own_statements(document, scope):
            offset = document.code_span(index)[0]
            if Reading.STATEMENTS in readings:
                length = min(len(anchor.statements), _MAX_LINES)
                for size in {max(length - 1, 1), length, length + 1} if length > 1 else {1}:
                    yield name, offset, quoted(statements[index : min(index + size, scope.stop)])
            is_related = not clues or any(clue in statements[index].code for clue in clues)
            if readings != (Reading.STATEMENTS,) and is_related and not nested:
                size = len(anchor.nodes.get(Reading.ITEMS, ())) or 1
                for start, end in _parts(document, index, size):
                    row = document.text.rfind("\n", 0, offset + start) + 1
                    indent = found[0] if (found := _INDENT.match(document.text, row)) else ""
                    yield name, offset + start, indent + statements[index].code[start:end]


def _parts(document: Document, index: int, size: int) -> Iterator[tuple[int, int]]:
    """Each expression of a statement, and each run of `size` items."""
    statement = document.statements[index]
    for _, node in tree_of(statement).holding(""):
        if node.role is Role.EXPRESSION:
            yield node.span
        elif node.role is Role.LIST:
            for first, item in enumerate(node.children):
                yield balanced(
                    statement.code, (item.start, node.children[first : first + size][-1].end)
                )


def _text_options(step: ReplaceText, document: Document) -> Iterator[_Option]:
    scopes = find_scopes(document, step.scope) if step.scope else []
    size = min(len(step.before.splitlines()), _MAX_LINES)
    for start, end in [scope_span(document, s) for s in scopes] or [(0, len(document.text))]:
        rows = document.text[start:end].splitlines(keepends=True)
        for index, row in enumerate(rows):
            yield step.scope, start, "".join(rows[index : index + size])
            start += len(row)
