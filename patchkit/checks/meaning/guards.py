"""Code that expects a name to be missing, and code that is never evaluated."""

import ast

from patchkit.checks.meaning.code import Code
from patchkit.checks.meaning.definitions import Function, last_name
from patchkit.checks.meaning.signatures import calls_in

# `except Exception` is not among them: it hides the fault, and does not expect it.
_EXPECTED = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "TypeError"}


def asked_name(node: ast.AST) -> tuple[ast.expr, str] | None:
    """The object and the name in a call such as `getattr(config, "name")`."""
    match node:
        case ast.Call(
            ast.Name("getattr" | "hasattr" | "setattr" | "delattr"),
            [holder, ast.Constant(str() as name), *_],
        ):
            return holder, name
    return None


def is_guarded(code: Code, path: str, node: ast.AST, name: str) -> bool:
    """Whether a handler catches the error, or the function asks for the name before it uses it."""
    for outer in code.around(path, node):
        if isinstance(outer, ast.Try | ast.With) and node in outer.body and _catches(outer):
            return True
        if isinstance(outer, Function | ast.Module):
            asked = filter(None, map(asked_name, calls_in(outer)))
            return any(each == name for _, each in asked)
        node = outer
    return False


def is_for_types(code: Code, path: str, node: ast.AST) -> bool:
    """Whether it is part of an annotation, or stands under `if TYPE_CHECKING`."""
    for outer in code.around(path, node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return not _evaluates_annotations(code.tree(path), outer)
        is_typing = isinstance(outer, ast.If) and last_name(outer.test) == "TYPE_CHECKING"
        if is_typing and node in getattr(outer, "body", ()):
            return True
        node = outer
    return False


def _evaluates_annotations(tree: ast.Module | None, holder: ast.AST) -> bool:
    imports = (each for each in (tree.body if tree else ()) if isinstance(each, ast.ImportFrom))
    names = (alias.name for each in imports if each.module == "__future__" for alias in each.names)
    return "annotations" not in names and not isinstance(holder, ast.AnnAssign)


def _catches(node: ast.Try | ast.With) -> bool:
    if isinstance(node, ast.Try):
        caught = [h.type for h in node.handlers if h.type and not isinstance(h.body[-1], ast.Raise)]
    else:
        caught = [i.context_expr for i in node.items if last_name(i.context_expr) == "suppress"]
    return any(last_name(part) in _EXPECTED for each in caught for part in ast.walk(each))
