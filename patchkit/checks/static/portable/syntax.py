"""Whether a file compiles. This module must run on Python 3.8 and later."""

from __future__ import annotations

import ast
import sys
import warnings

_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse(source: bytes, version: tuple[int, int] | None = None) -> ast.Module | tuple[int, str]:
    """The file's tree, or the line and the message of what stops the parser."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, feature_version=version)
    except _ERRORS as error:
        return _fault(error)


def compile_faults(source: bytes, version: tuple[int, int]) -> tuple[bool, list[tuple[int, str]]]:
    """Whether the file parses, and the line and message of each reason that it does not compile.

    For a `version` below this Python's, most of the grammar that came later is refused too.
    """
    if version < sys.version_info[:2] and isinstance(fault := parse(source, version), tuple):
        return False, [fault]
    whole = _compile(source)
    if whole is None:
        return True, []
    tree = parse(source)
    if isinstance(tree, tuple):
        return False, [tree]
    # The compiler stops at its first error, so one of upstream's would hide one of ours.
    return True, sorted({whole, *filter(None, map(_compile, _parts(tree)))})


def _parts(tree: ast.Module) -> list[ast.Module]:
    """Each statement of the module, and each class once for each of its members."""
    parts: list[ast.stmt] = []
    for statement in tree.body:
        parts.append(statement)
        for member in statement.body if isinstance(statement, ast.ClassDef) else ():
            fields = {**vars(statement), "body": [member]}
            parts.append(ast.ClassDef(**fields))
    return [ast.Module([part], []) for part in parts]


def _compile(source: bytes | ast.Module) -> tuple[int, str] | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<patched>", "exec", dont_inherit=True)
    except _ERRORS as error:
        return _fault(error)
    return None


def _fault(error: BaseException) -> tuple[int, str]:
    if isinstance(error, SyntaxError):
        return error.lineno or 1, error.msg
    return 1, str(error) or "the code is nested too deeply"
