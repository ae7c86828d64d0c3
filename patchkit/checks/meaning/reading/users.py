"""Where a function or class is used."""

import ast
import re
from collections.abc import Iterator

from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Definition, last_name


def is_used(definition: Definition, code: Code) -> bool:
    """Python itself calls the special methods."""
    return definition.name.endswith("__") or any(users(definition, code))


def users(definition: Definition, code: Code) -> Iterator[Definition]:
    """The scopes that name it, or something that may be it. An import alone is no use."""
    name = definition.name
    # One user is often enough, and a short file is parsed soonest.
    paths = sorted(code.files_with(name), key=lambda p: (p != definition.path, len(code.texts[p])))
    for module in filter(None, map(code.module, paths)):
        for node in code.nodes_with(module, name):
            if _spells(node, definition):
                scope = module.scope_at(line := vars(node)["lineno"])
                is_inside = module.path == definition.path and line in definition.lines
                if not is_inside and _may_mean(node, scope, definition, code):
                    yield scope


def _spells(node: ast.AST, definition: Definition) -> bool:
    match node:
        case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
            return name == definition.name
        case ast.alias(name, str() as renamed):
            return name == definition.name != renamed
        case ast.Constant(str() as text) if text.endswith(definition.name):
            return re.fullmatch(rf"([\w.]+[.:])?{definition.name}", text) is not None
    return False


def _may_mean(node: ast.AST, scope: Definition, definition: Definition, code: Code) -> bool:
    for outer in code.around(scope.path, node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return False
        if isinstance(outer, ast.Assign) and last_name(outer.targets[0]) == "__all__":
            return False
        if isinstance(outer, ast.stmt):
            break
    if not isinstance(node, ast.Name | ast.Attribute):
        return True
    value = code.names.value(node, scope)
    if value is None or not (value.definition.is_class or value.definition.is_function):
        return not code.names.is_foreign(node, scope)
    if value.is_instance or not (definition.is_method and definition.parent):
        return value.is_instance or value.definition.parent is definition.parent
    return value.definition.parent in code.names.lineage(definition.parent)
