"""Names that are undefined or defined twice, as pyflakes finds them."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager

NameFault = tuple[int, str, str]
"""The line, the kind of fault, and the name."""

UNDEFINED, TWICE, UNASSIGNED, STARRED = "undefined", "twice", "unassigned", "starred"

_KINDS = {
    "UndefinedName": UNDEFINED,
    "UndefinedExport": UNDEFINED,
    "UndefinedLocal": UNASSIGNED,
    "RedefinedWhileUnused": TWICE,
    "ImportStarUsage": STARRED,  # undefined unless a star import brings it
}
_SITE_BUILTINS = ("copyright", "credits", "exit", "help", "license", "quit")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def name_faults(path: str, tree: ast.Module) -> list[NameFault]:
    from pyflakes.checker import Checker  # type: ignore[import-untyped]

    with _deep_stack():
        messages = Checker(tree, path, builtins=_SITE_BUILTINS, withDoctest=False).messages
    faults = [
        (message.lineno, _KINDS[kind], str(message.message_args[0]))
        for message in messages
        if (kind := type(message).__name__) in _KINDS
    ]
    return sorted(faults + list(set(_repeated_definitions(tree)).difference(faults)))


def _repeated_definitions(scope: ast.Module | ast.ClassDef) -> Iterator[NameFault]:
    """pyflakes lets a second definition pass once the first is used, though it still hides it."""
    seen = set()
    for statement in scope.body:
        # Decorators repeat a name on purpose: overloads, setters, dispatch.
        if isinstance(statement, _DEFINITIONS) and not statement.decorator_list:
            if statement.name in seen and statement.name != "_":
                yield statement.lineno, TWICE, statement.name
            seen.add(statement.name)
        if isinstance(statement, ast.ClassDef):
            yield from _repeated_definitions(statement)


@contextmanager
def _deep_stack() -> Iterator[None]:
    """pyflakes takes several frames for each level of a long `elif` chain that compiles well."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
