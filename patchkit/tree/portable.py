"""Functions that run in the target's interpreter: standard library only, Python 3.8 and later."""

from __future__ import annotations

import marshal
import sys

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # PEP 552


def describe(module: str) -> tuple[tuple[int, int], str, list[str], list[str], str | None]:
    """The version, cache tag, import path, locations of a top-level module, and cache prefix."""
    locations: list[str] = []
    for finder in sys.meta_path if module else ():
        spec = finder.find_spec(module, None) if hasattr(finder, "find_spec") else None
        if spec is not None:
            locations = list(spec.submodule_search_locations or [spec.origin or ""])
            break
    tag = sys.implementation.cache_tag
    return sys.version_info[:2], tag, list(sys.path), locations, sys.pycache_prefix


def build_bytecode(path: str, source: bytes) -> bytes | None:
    """A .pyc that holds no time stamp and no absolute path, so equal inputs give equal bytes."""
    import warnings
    from importlib.util import MAGIC_NUMBER, source_hash

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(source, path, "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # installers skip such files too
    return MAGIC_NUMBER + _CHECKED_HASH + source_hash(source) + marshal.dumps(code)
