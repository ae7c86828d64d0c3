"""Short hashes of code that are the same under every Python and in every layout.

Keys of `ast` are neither, and cost a parse. The price is that a few different statements hash
alike, such as `(a + b) * c` and `a + b * c`. Anchors are still matched by their exact syntax.
"""

import re
from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2s

from patchkit.syntax.lexer import strings_and_comments

_TOKEN = re.compile(r"\.?\d(?:[\w.]|(?<=[eE])[+-])*|\w+|[=!<>:]=|[^\s\\]")
_NUMBER = re.compile(r"(?<!\w)\d")
_ESCAPE = re.compile(r"""\\(?:[abfnrtv\n\\'"]|[0-3]?[0-7]{1,2}|x[\da-fA-F]{2}|u[\da-fA-F]{4})""")
# What formatters change in a docstring, in the fields of an f-string, or by joining two literals.
_LOOSE = re.compile(r"""[\s'"{}()]""")
_BEFORE_GROUPS = frozenset(
    "and as assert await case del elif else except for from if import in is match not or raise "  # noqa: SIM905
    "return while with yield".split()
)


@lru_cache(maxsize=2**16)
def short_hash(text: str) -> str:
    digest = blake2s(text.encode(errors="surrogatepass"), digest_size=3).digest()
    return urlsafe_b64encode(digest).decode()


def fingerprint(code: str) -> str:
    return short_hash(" ".join(tokens(code)))


def tokens(code: str) -> list[str]:
    """The code without comments, trailing commas and grouping parentheses. `"` starts a string."""
    found: list[str] = []
    is_call: list[bool] = []
    last = ""
    for token in _raw_tokens(code):
        if token[0] not in '()]}"':
            found.append(last := token)
            continue
        if token in ")]}" and found[-1:] == [","]:
            found.pop()
        if token == "(":
            is_call.append(
                last not in _BEFORE_GROUPS and (last.isidentifier() or last in (")", "]"))
            )
            found += "(" * is_call[-1]
        elif token == ")":
            found += ")" * bool(is_call and is_call.pop())
        elif token[0] == last[:1] == '"':
            found[-1] += token[1:]
        else:
            found.append(token)
        last = token
    if found[:1] == ["class"] and found[-3:] == ["(", ")", ":"]:
        del found[-3:-1]
    if "," not in found:
        return found
    return [
        t for t, after in zip(found, [*found[1:], "="], strict=False) if (t, after) != (",", "=")
    ]


def _raw_tokens(code: str) -> list[str]:
    found, position = list[str](), 0
    for start, end in strings_and_comments(code):
        found += _TOKEN.findall(code, position, start)
        if code[start] != "#":
            found.append('"' + _content(code[start:end]))
        position = end
    found += _TOKEN.findall(code, position)
    return list(map(_plain_number, found)) if _NUMBER.search(code) else found


def _plain_number(token: str) -> str:
    if token.lstrip(".")[:1].isdigit():
        with suppress(ValueError):
            return hex(int(token, 0))
        with suppress(ValueError):
            return repr(complex(token))
    return token


def _content(literal: str) -> str:
    body = literal.lstrip("bfrtuBFRTU")
    if "r" not in literal[: -len(body)].lower():
        body = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), body)
    return _LOOSE.sub("", body)
