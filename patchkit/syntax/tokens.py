"""Where names and numbers start and end, in text of any language."""

import re

_REACH = 100  # characters read on each side, so that a long row costs no more than a short one
_TOKEN = re.compile(
    r"""
    -*                                      # -5, --flag
    (?: (?<!\.) \. (?=\d)                   # .5
      | \d (?:'?\w)*                        # 1_000, 1'000, 0x1F
        (?: \.(?!\.) (?:'?\w)* )?           # 1., 1.f, but not the range 1..5
      | \w )
    (?: -*\w                                # max-len, 1e-5
      | (?<=\d) \.\d                        # v1.2.3
      | (?<=[\d.][eEpP]) \+\d )*            # 1e+5
    """,
    re.VERBOSE,
)
_MAY_BE_LETTER = re.compile(r"[^\w\x00-\x23\x25-\x7f]")


def splits_token(text: str, offset: int) -> bool:
    """Whether `offset` lies inside a name or a number, as any common language would read it."""
    low = max(offset - _REACH, 0)
    window = _MAY_BE_LETTER.sub(_as_letter, text[low : offset + _REACH])
    return any(token.start() < offset - low < token.end() for token in _TOKEN.finditer(window))


def _as_letter(found: re.Match[str]) -> str:
    """`_` for `$`, a combining mark, or a byte that is not UTF-8."""
    mark = found[0]
    is_letter = mark == "$" or f"_{mark}".isidentifier() or "\udc80" <= mark <= "\udcff"
    return "_" if is_letter else mark
