"""Where strings, comments and brackets are. This much of Python is the same in every version."""

import re
from collections.abc import Iterator
from functools import lru_cache

from patchkit.compat import regex
from patchkit.limits import MAX_NESTING

Span = tuple[int, int]


class UnreadableError(Exception):
    """The text is not Python, or is past a limit. `offset` is where reading stopped."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.offset = offset


class LimitError(UnreadableError):
    """The text may well be Python, but is past a limit."""


_LITERALS = {
    quote: regex.compile(pattern.replace("Q", quote[0]), re.DOTALL)
    for mark in "'\""
    for quote, pattern in (
        (mark, r"Q(?:[^Q\\\n]++|\\.)*+Q"),
        (mark * 3, r"QQQ(?:[^Q\\]++|\\.|Q(?!QQ))*+QQQ"),
    )
}
_PREFIX = re.compile(r"(?<!\w)(?:[bft]r|r[bft]|[bftru])\Z", re.IGNORECASE)
_QUOTE_OR_COMMENT = re.compile(r"""['"]|#[^\n]*""")
_IN_FIELD = re.compile(r"""['"()\[\]{}:]|#[^\n]*""")
_IN_TEMPLATE = re.compile(r"""\\[^{}]|['"{}]""", re.DOTALL)
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*|(?<=[^\d]\.)[^\W\d]\w*")


def string_span(text: str, quote_at: int, nesting: int = 0) -> Span:
    """The whole literal, prefix included, whose opening quote is at `quote_at`."""
    quote = text[quote_at]
    if text.startswith(quote * 3, quote_at):
        quote *= 3
    found = _PREFIX.search(text, max(quote_at - 2, 0), quote_at)
    prefix = found.group().lower() if found else ""
    literal = _LITERALS[quote].match(text, quote_at)
    start = quote_at - len(prefix)
    has_fields = "f" in prefix or "t" in prefix
    if literal and not (has_fields and literal[0].count("{") != literal[0].count("}")):
        return start, literal.end()
    if has_fields:  # From Python 3.12 on, a field may hold the literal's own quote.
        return start, _template_end(text, quote_at + len(quote), quote, nesting + 1)
    raise UnreadableError("a string is never closed", quote_at)


def _template_end(text: str, position: int, closer: str, nesting: int) -> int:
    """The end of an f-string's text, or of a format spec, whose `closer` is a brace."""
    if nesting > MAX_NESTING // 4:
        raise LimitError("f-strings are nested too deeply", position)
    while token := _IN_TEMPLATE.search(text, position):
        position = token.end()
        if text.startswith(closer, token.start()):
            return token.start() + len(closer)
        if closer != "}" and text.startswith("{{", token.start()):
            position += 1
        elif token[0] == "{":
            position = _field_end(text, position, nesting)
    raise UnreadableError("a string is never closed", position)


def _field_end(text: str, position: int, nesting: int) -> int:
    depth = 0
    while token := _IN_FIELD.search(text, position):
        mark, position = token[0], token.end()
        if mark in "'\"":
            position = string_span(text, token.start(), nesting)[1]
        elif depth == 0 and mark == "}":
            return position
        elif depth == 0 and mark == ":":
            return _template_end(text, position, "}", nesting + 1)
        else:
            depth += (mark in "([{") - (mark in ")]}")
    raise UnreadableError("a string is never closed", position)


def strings_and_comments(text: str) -> Iterator[Span]:
    position = 0
    while token := _QUOTE_OR_COMMENT.search(text, position):
        span = token.span() if token[0][0] == "#" else string_span(text, token.start())
        position = span[1]
        yield span


def comments(text: str) -> list[str]:
    return [text[start:end] for start, end in strings_and_comments(text) if text[start] == "#"]


def without_comments(text: str) -> str:
    pieces, position = [], 0
    for start, end in strings_and_comments(text) if "#" in text else ():
        if text[start] == "#":
            pieces.append(text[position:start])
            position = end
    return "".join([*pieces, text[position:]])


@lru_cache(maxsize=4096)
def masked(text: str) -> str:
    """The same length of text, with comments as spaces and strings as runs of `"`."""
    pieces, position = [], 0
    for start, end in strings_and_comments(text):
        pieces += [text[position:start], (" " if text[start] == "#" else '"') * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def words(text: str) -> list[str]:
    """The names and keywords of the code, in order."""
    return _WORD.findall(masked(text))


def balanced(code: str, span: Span) -> Span:
    """`span`, grown over the parentheses that it holds only one half of: `a) + (b`."""
    mask, (start, end) = masked(code), span
    depth = lowest = 0
    for mark in re.findall(r"[()]", mask[start:end]):
        depth += 1 if mark == "(" else -1
        lowest = min(lowest, depth)
    for _ in range(-lowest):
        start = mask.rindex("(", 0, start)
    for _ in range(depth - lowest):
        end = mask.index(")", end) + 1
    return start, end


def with_parentheses(code: str, span: Span) -> list[Span]:
    """`span`, then `span` with each further pair of parentheses that directly encloses it."""
    mask, spans = masked(code), [balanced(code, span)]
    while True:
        left, right = mask[: spans[-1][0]].rstrip(), mask[spans[-1][1] :].lstrip()
        if not (left.endswith("(") and right.startswith(")")):
            return spans
        spans.append((len(left) - 1, len(mask) - len(right) + 1))
