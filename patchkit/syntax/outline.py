"""A file as a flat list of statements: each is one simple statement, one header or one decorator.

Nothing is parsed here, so an outline is quick, has no limit on chained `elif`s, and does not
depend on the Python version that a file was written for.
"""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from patchkit.compat import regex
from patchkit.syntax.lexer import LimitError, UnreadableError, string_span

CLAUSES = frozenset({"elif", "else", "except", "finally"})
_HEADERS = CLAUSES | {"if", "for", "while", "try", "with", "def", "class"}
_MAX_BLOCKS = 100  # Python's own limit on indentation
_WORTH_A_PATTERN = 20_000  # characters; a shorter text is read before the pattern is compiled

_GAP = regex.compile(r"(?:[ \t\f]*+(?:#[^\n]*+)?\n|[ \t\f]*+(?:#[^\n]*+)?\Z)*+(?:[ \t]*+\f)*+")
_INDENT = re.compile(r"[ \t]*")
_FIRST_WORD = re.compile(r"(?:async[\s\\]+)?(\w+)(?:[\s\\]+(\w+))?")
_MARK = re.compile(r"""['"()\[\]{}\n;#]|:=?|\\\n|\blambda\b""")
_NESTED_MARK = re.compile(r"""['"()\[\]{}]|#[^\n]*""")
_TAIL = regex.compile(r"(?:[ \t\f;]|\\\n)*+(?:#[^\n]*+)?\n?")


class Block(Struct, frozen=True):
    indent: str
    depth: int = 0
    opener: str = ""
    parent: "Block | None" = None


class Statement(Struct, frozen=True):
    """`lead + indent + code + tail` is exactly the text that the statement was read from."""

    lead: str  # the blank lines and comments above
    indent: str
    code: str
    tail: str  # the comment and newline, or the separator before an inline statement
    block: Block
    keyword: str = ""  # of a header, or `@`
    name: str = ""  # of a function or class
    inline: bool = False  # shares a row with the statement before: `if x: return`

    @property
    def depth(self) -> int:
        return self.block.depth

    @property
    def is_header(self) -> bool:
        return self.keyword not in ("", "@")

    @property
    def ends_row(self) -> bool:
        return self.tail.endswith("\n")

    @property
    def text(self) -> str:
        return self.lead + self.indent + self.code + self.tail


def scan(text: str, position: int = 0, previous: Statement | None = None) -> Iterator[Statement]:
    """The statements from `position` on, where `previous` ended. The first sets the indent."""
    is_long = len(text) - position > _WORTH_A_PATTERN
    while True:
        inline = previous is not None and not previous.ends_row
        if is_long and not inline and (plain := _plain_statement().match(text, position)):
            lead, indent, code, tail, keyword, defines, name = plain.group(
                "lead", "indent", "code", "tail", "keyword", "defines", "name"
            )
            block = _block_of(indent, False, previous, plain.start("code"))
            keyword = keyword or defines or ""
            previous = Statement(lead, indent, code, tail, block, keyword, name or "")
            position = plain.end()
        elif previous := _statement(text, position, previous, inline):
            position += len(previous.text)
        else:
            return
        yield previous


def _statement(
    text: str, position: int, previous: Statement | None, inline: bool
) -> Statement | None:
    lead = "" if inline else _take(_GAP, text, position)
    indent = _take(_INDENT, text, position + len(lead))
    start = position + len(lead) + len(indent)
    if start >= len(text):
        return None
    block = _block_of(indent, inline, previous, start)
    keyword, name = _introduction(text, start, block)
    end = _code_end(text, start, stop_at_colon=keyword not in ("", "@"))
    code = text[start:end].rstrip(" \t\f\\\n")
    if not keyword and code.endswith(":") and re.match(r"match\b", code):
        keyword = "match"
    if inline and keyword:
        raise UnreadableError(f"`{keyword}` does not start its row", start)
    if not code:
        raise UnreadableError("a statement is missing", start)
    tail = _take(_TAIL, text, start + len(code))
    return Statement(lead, indent, code, tail, block, keyword, name, inline)


@cache
def _plain_statement() -> re.Pattern[str]:
    """Most statements in one match, which is far quicker. `_statement` reads them in the same way.

    They end their row, have no backslash outside strings, and no quote or brace in a field.
    """
    one = (
        r"""QQQ(?:[^Q\\{}]++|\\[^{}]|Q(?!QQ)|FIELD)*+QQQ|Q(?!QQ)(?:[^Q\\{}\n]++|\\[^{}]|FIELD)*+Q"""
    )
    one = one.replace("FIELD", r"\{[^Q\\{}\n]*+\}")
    inside = string = "|".join(one.replace("Q", quote) for quote in "'\"")
    for _ in range(3):
        inside = rf"""{string}|[(\[{{](?:[^'"()\[\]{{}}#]++|#[^\n]*+|{inside})*+[)\]}}]"""
    run = rf"""(?:[ \t]*+(?:[^'"()\[\]{{}}\s;#:\\]++|{inside}|(?(header)(?!)|:)))++"""
    headers = "|".join(_HEADERS - {"def", "class"})
    return regex.compile(
        rf"(?P<lead>(?:[ \t]*+(?:#[^\n]*+)?\n)*+)(?P<indent>[ \t]*+)(?!(?:async|match|case)\b)"
        rf"(?>(?=(?P<header>(?P<defines>def|class) ++(?P<name>\w++)|(?P<keyword>{headers})\b))"
        rf"|(?!def\b|class\b|@))"
        rf"(?P<code>{run}(?(header):))(?P<tail>[ \t]*+(?:#[^\n]*+)?\n)"
    )


def _take(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""


def _block_of(indent: str, inline: bool, previous: Statement | None, offset: int) -> Block:
    if previous is None:
        return Block(indent)
    outer = previous.block
    if previous.is_header and (inline or len(indent) > len(outer.indent)):
        if outer.depth >= _MAX_BLOCKS:
            raise LimitError(f"blocks are nested more than {_MAX_BLOCKS} deep", offset)
        return Block(outer.indent if inline else indent, outer.depth + 1, previous.keyword, outer)
    if inline:
        return outer
    if previous.is_header:
        raise UnreadableError(f"`{previous.keyword}` has no indented block", offset)
    block: Block | None = outer
    # An inline block has its parent's indent, and ends with its row.
    while block and (block.indent != indent or (block.parent and block.parent.indent == indent)):
        block = block.parent
    if block is None:
        raise UnreadableError("the indentation matches no enclosing block", offset)
    return block


def _introduction(text: str, start: int, block: Block) -> tuple[str, str]:
    """The header's keyword and the name that it defines."""
    if text[start] == "@":
        return "@", ""
    found = _FIRST_WORD.match(text, start)
    if not found:
        return "", ""
    word = found[1]
    if word in ("def", "class"):
        return word, found[2] or ""
    # At the top of a fragment, only the colon at the end of its row shows that `case` is a header.
    is_case = word == "case" and (
        block.opener == "match" or text[start : _code_end(text, start, False)].rstrip()[-1] == ":"
    )
    return (word, "") if word in _HEADERS or is_case else ("", "")


def _code_end(text: str, position: int, stop_at_colon: bool) -> int:
    lambdas = 0
    while token := _MARK.search(text, position):
        mark, position = token[0], token.end()
        if mark in "\n;#":
            return token.start()
        if mark in "'\"":
            position = string_span(text, token.start())[1]
        elif mark in "([{":
            position = _bracket_end(text, position)
        elif mark in ")]}":
            raise UnreadableError(f"`{mark}` closes nothing", token.start())
        elif mark == "lambda":
            lambdas += 1
        elif mark == ":" and lambdas:
            lambdas -= 1
        elif mark == ":" and stop_at_colon:
            return position
    return len(text)


def _bracket_end(text: str, position: int) -> int:
    opened, depth = position - 1, 1
    while token := _NESTED_MARK.search(text, position):
        mark, position = token[0], token.end()
        if mark in "'\"":
            position = string_span(text, token.start())[1]
        elif mark in "([{":
            depth += 1
        elif mark in ")]}":
            depth -= 1
            if depth == 0:
                return position
    raise UnreadableError(f"`{text[opened]}` is never closed", opened)
