"""When two files count as the same code."""

import ast
from functools import lru_cache

from patchkit.compat import without_warnings

DEFS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(source: str) -> ast.Module:
    with without_warnings():  # upstream has invalid escapes
        return ast.parse(source)


@lru_cache(maxsize=16)
def meaning(source: str) -> str | None:
    """The code without layout, comments, or the order of sibling defs and imports."""
    try:
        tree = parse(source)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Constant(str(text)) as docstring):
                docstring.value = " ".join(text.split())
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                setattr(node, field, _in_order(block))
    return ast.dump(tree)


def _in_order(block: list[ast.stmt]) -> list[ast.stmt]:
    keyed: list[tuple[int, str, ast.stmt]] = []
    run, previous = 0, ""
    for statement in block:
        parts: list[tuple[str, ast.stmt]] = [("", statement)]
        family = "other"
        if isinstance(statement, DEFS):
            family, parts = "def", [(statement.name, statement)]
        elif isinstance(statement, ast.Import):
            singles: list[ast.stmt] = [ast.Import([n]) for n in statement.names]
            family, parts = "import", [(ast.dump(s), s) for s in singles]
        elif isinstance(statement, ast.ImportFrom):
            module, level = statement.module, statement.level
            singles = [ast.ImportFrom(module, [n], level) for n in statement.names]
            family, parts = "import", [(ast.dump(s), s) for s in singles]
        run += family != previous or family == "other"
        previous = family
        keyed += [(run, key, part) for key, part in parts]
    return [part for _, _, part in sorted(keyed, key=lambda item: item[:2])]
