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

    with deep_stack():
        messages = Checker(tree, path, builtins=_SITE_BUILTINS, withDoctest=False).messages
    found = [
        ((message.lineno, _KINDS[kind], str(message.message_args[0])), message.col)
        for message in messages
        if (kind := type(message).__name__) in _KINDS
    ]
    faults = _without_false_alarms(found, tree) if found else []
    return sorted(faults + list(set(_repeated_definitions(tree)).difference(faults)))


def _without_false_alarms(found: list[tuple[NameFault, int]], tree: ast.Module) -> list[NameFault]:
    """Drop pyflakes' objections to habits that cannot fail, and that vLLM and SGLang have."""
    may_repeat: set[int] = set()
    assigned_globals: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node.col_offset:
            may_repeat.add(node.lineno)  # imported again, under a condition or in a function
        elif isinstance(node, ast.If):
            firsts = {n.name: n.lineno for n in reversed(node.body) if isinstance(n, _DEFINITIONS)}
            may_repeat.update(firsts.values())  # overrides a default
        elif isinstance(node, ast.Global):
            assigned_globals.update(node.names)  # which the module may only annotate
    evaluated = _evaluated_names(tree)

    def is_false(line: int, kind: str, name: str, column: int) -> bool:
        if kind == TWICE:
            return line in may_repeat
        return (line, column) not in evaluated or (kind != UNASSIGNED and name in assigned_globals)

    return [fault for fault, column in found if not is_false(*fault, column)]


def _evaluated_names(tree: ast.Module) -> set[tuple[int, int]]:
    """Where the names stand that Python looks up: not in quotes, nor in an annotation it skips."""
    futures = (s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__")
    skips_all = any(alias.name == "annotations" for future in futures for alias in future.names)
    places = set()
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, in_function = pending.pop()
        if isinstance(node, ast.Name):
            places.add((node.lineno, node.col_offset))
        elif isinstance(node, _DEFINITIONS):
            in_function = not isinstance(node, ast.ClassDef)
        skips = skips_all or (in_function and isinstance(node, ast.AnnAssign))
        skipped = [getattr(node, key, None) for key in ("annotation", "returns") if skips]
        children = ast.iter_child_nodes(node)
        pending += ((child, in_function) for child in children if child not in skipped)
    return places


def _repeated_definitions(scope: ast.Module | ast.ClassDef) -> Iterator[NameFault]:
    """Find definitions that hide an earlier one. pyflakes lets them pass once that is used."""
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
def deep_stack() -> Iterator[None]:
    """Raise the recursion limit: a reader takes several frames for each `elif` of a long chain."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
