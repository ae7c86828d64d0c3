"""How code uses a variable, so that a use that has only moved can be told from another."""

from collections import Counter
from collections.abc import Iterable, Sequence

from patchkit.placement.fingerprint import tokens


def uses_of(name: str, codes: Iterable[str]) -> Counter[str]:
    """Each with its attributes and subscripts, up to the end of its first call."""
    found = Counter[str]()
    for parts in (["", *tokens(code)] for code in codes if name in code):
        starts = (i for i, part in enumerate(parts) if part == name and parts[i - 1] != ".")
        found.update(" ".join(parts[start : _end(parts, start + 1)]) for start in starts)
    return found


def _end(parts: Sequence[str], start: int) -> int:
    depth = 0
    for index, part in enumerate(parts[start:], start):
        if not depth and part not in (".", "(", "[") and parts[index - 1] != ".":
            return index
        depth += (part in ("(", "[")) - (part in (")", "]"))
        if not depth and part == ")":
            return index + 1
    return len(parts)
