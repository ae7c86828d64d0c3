"""Code that expects a name to be missing, and code that is never evaluated."""

import ast

from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Function, last_name
from patchkit.checks.meaning.reading.running import catches, evaluates_annotations, truth
from patchkit.checks.meaning.reading.signatures import calls_in


def asked_name(node: ast.AST) -> tuple[ast.expr, str] | None:
    """The object and the name in `config.name`, or in a call such as `getattr(config, "name")`."""
    match node:
        case ast.Attribute(holder, name):
            return holder, name
        case ast.Call(
            ast.Name("getattr" | "hasattr" | "setattr" | "delattr"),
            [holder, ast.Constant(str() as name), *_],
        ) if name.isidentifier():
            return holder, name
    return None


def has_answer(node: ast.AST) -> bool:
    """Whether it is `hasattr`, or `getattr` with a default."""
    if not isinstance(node, ast.Call):
        return False
    return last_name(node) == "hasattr" or (last_name(node) == "getattr" and len(node.args) > 2)


def is_only_set(code: Code, path: str, node: ast.AST) -> bool:
    """Whether the attribute is set there, and not read."""
    if isinstance(node, ast.Call):
        return last_name(node) == "setattr"
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    return is_target and not isinstance(next(code.around(path, node)), ast.AugAssign)


def is_guarded(code: Code, path: str, node: ast.AST, error: str) -> bool:
    """Whether a handler names the error, or the function asks whether the attribute is there.

    `except Exception` does not count: it hides the fault, and does not expect it.
    """
    inner, used = node, _as_text(node)
    for outer in code.around(path, node):
        if catches(outer, error) and inner in vars(outer)["body"]:
            return True
        if isinstance(outer, Function | ast.Module):
            return bool(used) and used in map(_as_text, filter(has_answer, calls_in(outer)))
        inner = outer
    return False


def is_for_types(code: Code, path: str, node: ast.AST) -> bool:
    """Whether it is in an annotation that is never evaluated, or under `if TYPE_CHECKING`."""
    tree, around = code.tree(path), list(code.around(path, node))
    for inner, outer in zip([node, *around], around, strict=False):
        if inner in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            scope = next((n for n in around if isinstance(n, Function | ast.ClassDef)), None)
            is_local = isinstance(outer, ast.AnnAssign) and isinstance(scope, Function)
            return is_local or not (tree and evaluates_annotations(tree))
        if isinstance(outer, ast.If) and truth(outer.test) is False and inner in outer.body:
            return True
    return False


def _as_text(node: ast.AST) -> str:
    asked = asked_name(node)
    return f"{ast.unparse(asked[0])}.{asked[1]}" if asked else ""
