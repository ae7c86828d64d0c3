"""Which parts of a piece of code Python runs, and which it only reads."""

import ast
from collections.abc import Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
SCOPES = (*DEFINITIONS, ast.Lambda)


def dotted(node: ast.AST) -> str:
    """`a.b.c` as text. Empty for any other kind of expression."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def truth(test: ast.expr) -> bool | None:
    """What a condition is in an imported module. None unless that is always the same."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"):
            return False
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return False
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := truth(operand)) is None else not inner
        case ast.BoolOp(operator, values) if isinstance(operator, ast.Or) in map(truth, values):
            return isinstance(operator, ast.Or)
    return None


def evaluates_annotations(tree: ast.Module) -> bool:
    futures = (n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__")
    return not any(alias.name == "annotations" for node in futures for alias in node.names)


def parts_run(node: ast.AST, annotations: bool) -> list[ast.AST]:
    """The children that may run with the node, in their order. A definition's body is not one."""
    match node:
        case ast.If(test) | ast.IfExp(test) if (known := truth(test)) is not None:
            taken = node.body if known else node.orelse
            return [test, *taken] if isinstance(taken, list) else [test, taken]
        case ast.BoolOp(_, values) if (known := truth(node)) is not None:
            return [*values[: [*map(truth, values)].index(known) + 1]]
        case ast.Assign(targets, value):
            return [value, *targets]
        case ast.AnnAssign(target, annotation, value):
            assigned: list[ast.AST] = [value, target] if value else []
            return [*assigned, annotation] if annotations else assigned
    if type(node).__name__ == "TypeAlias":  # new in Python 3.12
        return [next(ast.iter_child_nodes(node))]
    skipped = ["body", "type_params"] if isinstance(node, SCOPES) else []
    skipped += [] if annotations else ["annotation", "returns"]
    fields = (value for name, value in ast.iter_fields(node) if name not in skipped)
    parts = (part for value in fields for part in (value if isinstance(value, list) else [value]))
    return [part for part in parts if isinstance(part, ast.AST)]


def running(nodes: Iterable[ast.AST], annotations: bool = False) -> Iterator[ast.AST]:
    """These nodes, and all in them that may run in the same scope."""
    pending = [*nodes][::-1]
    while pending:
        yield (node := pending.pop())
        pending += reversed(parts_run(node, annotations))


def names_bound(node: ast.AST) -> list[str]:
    """The names that this node binds itself."""
    match node:
        case ast.Name(name, ast.Store()):
            return [name]
        case ast.alias(name, asname):
            return [asname or name.partition(".")[0]]
    names_itself = (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
    return [node.name] if isinstance(node, names_itself) and node.name else []


def imported_from(node: ast.ImportFrom, path: str) -> str:
    """The module's full name, for an import in the file `path`."""
    package = path.split("/")[: -node.level] if node.level else []
    return ".".join([*package, node.module] if node.module else package)


def catches(node: ast.AST, *errors: str) -> bool:
    """Whether a `try` or `with suppress(...)` names one of these errors, and goes on after it."""
    caught: list[ast.expr] = []
    if isinstance(node, ast.Try):
        handlers = (each for each in node.handlers if not isinstance(each.body[-1], ast.Raise))
        caught += (each.type or ast.Name("BaseException") for each in handlers)
    elif isinstance(node, ast.With):
        managers = (item.context_expr for item in node.items)
        caught += (each for each in managers if "suppress(" in ast.unparse(each))
    return any(dotted(part) in errors for each in caught for part in ast.walk(each))
