"""What editors and tools leave behind."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

LITTER = (
    *("*~", "*.orig", "*.rej", "*.bak", "*.backup", "*.old", "*.save", "*.tmp", "*.py-e"),
    *("*/.*.sw?", "*/.DS_Store", "*/._*", "*/.#*", "*/#*#", "*/.*_cache", "*/.ipynb_checkpoints"),
    *(f"*_{side}_[0-9]*" for side in ("BACKUP", "BASE", "LOCAL", "REMOTE")),
)


def is_litter(path: str) -> bool:
    return matches_any(path, (form for each in LITTER for form in (each, f"{each}/*")))


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    """As `fnmatchcase`. Compiling every pattern would be a tenth of a repeated `apply`."""
    return any(_plain_part(each) in text and fnmatchcase(text, each) for each in patterns)


@cache
def _plain_part(pattern: str) -> str:
    return max(re.split(r"[*?]|\[.*\]", pattern), key=len)
