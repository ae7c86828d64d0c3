"""The names that a module's `__getattr__` serves."""

import ast


def lazy_names(tree: ast.Module) -> set[str] | None:
    """The names that the module's `__getattr__` serves, or None if only running it would tell.

    The usual hook returns only under `if name == "x"` or `if name in TABLE`, and else raises.
    """
    branches = [[*node.body, *node.orelse] for node in tree.body if isinstance(node, ast.If)]
    statements = [statement for block in (tree.body, *branches) for statement in block]
    hooks = [node for node in statements if getattr(node, "name", None) == "__getattr__"]
    hook = hooks[0] if len(hooks) == 1 else None
    if not isinstance(hook, ast.FunctionDef) or len(hook.args.args) != 1:
        return None
    return _served(hook.body, hook.args.args[0].arg, tree)


def _served(block: list[ast.stmt], parameter: str, tree: ast.Module) -> set[str] | None:
    served: set[str] = set()
    for position, statement in enumerate(block):
        if isinstance(statement, ast.Raise):
            return served
        if isinstance(statement, ast.If):
            tested = _tested(statement.test, parameter, tree)
            if tested is None:
                return None
            served |= tested
            if statement.orelse:
                rest = _served(statement.orelse + block[position + 1 :], parameter, tree)
                return None if rest is None else served | rest
        elif any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return None
    return None  # it falls off its end, and so answers None to any name


def _tested(test: ast.expr, parameter: str, tree: ast.Module) -> set[str] | None:
    match test:
        case ast.Compare(ast.Name(name), [operator], [right]) if name == parameter:
            pass
        case _:
            return None
    match operator, right:
        case ast.Eq(), ast.Constant(str() as value):
            return {value}
        case ast.In(), ast.Call(ast.Name("globals")):
            return set()
        case ast.In(), ast.Name(table):
            return _keys(_constant_table(table, tree))
        case ast.In(), _:
            return _keys(right)
    return None


def _constant_table(name: str, tree: ast.Module) -> ast.expr | None:
    """The value of a name that is assigned once and afterwards only looked into."""
    values, uses, reads = [], 0, 0
    for node in ast.walk(tree):
        match node:
            case ast.Name(found):
                uses += found == name
            case ast.Assign([ast.Name(found)], value) | ast.AnnAssign(ast.Name(found), _, value):
                values += [value] if found == name else []
            case (
                ast.Subscript(ast.Name(found), _, ast.Load())
                | ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Name(found)])
                | ast.Attribute(ast.Name(found), "get" | "items" | "keys" | "values")
                | ast.For(_, ast.Name(found))
                | ast.comprehension(_, ast.Name(found))
            ):
                reads += found == name
    return values[0] if len(values) == 1 and uses == reads + 1 else None


def _keys(table: ast.expr | None) -> set[str] | None:
    if not isinstance(table, ast.Dict | ast.Set | ast.List | ast.Tuple):
        return None
    items = table.keys if isinstance(table, ast.Dict) else table.elts
    constants = [str(item.value) for item in items if isinstance(item, ast.Constant)]
    return set(constants) if len(constants) == len(items) else None
