"""Check: no name that exists only under `TYPE_CHECKING` is used when the code runs."""

import ast
import builtins
from collections.abc import Callable, Iterator

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.running import (
    SCOPES,
    catches,
    dotted,
    evaluates_annotations,
    imported_from,
    names_bound,
    running,
    truth,
)
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules, module_name

Names = dict[str, str]
"""What each name stands for: the full name of what is imported, `_HIDDEN`, or else nothing."""

_HIDDEN = "TYPE_CHECKING"


def check_typing_only(release: Patched) -> Iterator[Finding]:
    code = release.after
    newly_hidden = set()
    for path in release.review.written:
        if names := _hidden_in(path, code):
            names -= _hidden_in(path, release.before)
            newly_hidden |= {f"{module_name(path)}.{name}" for name in names}
    paths = set(release.review.written)
    for *_, module, name in (full.split(".") for full in newly_hidden):
        paths.update(path for path in code.files_with(name) if module.encode() in code.texts[path])
    for path in sorted(paths):
        yield from _faults(release, path, newly_hidden)


def _faults(release: Patched, path: str, newly_hidden: set[str]) -> Iterator[Finding]:
    """The patches' uses of any such name, and upstream's uses of those that the patches hid."""
    code = release.after
    words = {name.rpartition(".")[2].encode() for name in newly_hidden}
    has_them = any(word in code.files.read(path) for word in words)
    for node, names in _uses(path, code, lambda scope: has_them or release.touches(path, scope)):
        first, *rest = dotted(node).split(".")
        owner = names.get(first)
        if not owner or (owner == _HIDDEN) == bool(rest):
            continue
        full = ".".join([owner, *rest] if rest else [module_name(path), first])
        module, _, name = full.rpartition(".")
        if full in newly_hidden or release.wrote_line(path, node.lineno):
            modules = Modules(code.files)
            file = modules.file_of(module) if rest and code.files.is_of_target(module) else None
            in_module = file and name in _hidden_in(file, code) and not modules.offers(module, name)
            if in_module or not (rest or modules.star_brings(path, name)):
                yield Finding(
                    check="type-checking",
                    file=path,
                    line=node.lineno,
                    subject=name,
                    owners=(module,),
                    message=f"`{dotted(node)}` exists only under `TYPE_CHECKING`, and is used "
                    "when the code runs",
                    hint="Import it where it is used. In an annotation, put it in quotes.",
                )


def _hidden_in(path: str, code: Code) -> set[str]:
    tree = code.tree(path) if _HIDDEN.encode() in code.files.read(path) else None
    names = _names_of(path, list(running(tree.body))) if tree else {}
    return {name for name, value in names.items() if value == _HIDDEN}


def _uses(
    path: str, code: Code, is_wanted: Callable[[ast.stmt | ast.expr], bool]
) -> Iterator[tuple[ast.Name | ast.Attribute, Names]]:
    """Each name and attribute that is evaluated, with the names that its scope sees."""
    tree = code.tree(path)
    if tree is None or not path.endswith(".py"):
        return
    annotations = evaluates_annotations(tree)
    pending: list[tuple[ast.AST, Names]] = [(tree, {})]
    while pending:
        scope, outer = pending.pop()
        body = vars(scope)["body"]
        nodes = list(running(body if isinstance(body, list) else [body], annotations))
        names = outer | _names_of(path, nodes)
        arguments = ast.walk(getattr(scope, "args", ast.Pass()))
        names |= {node.arg: "" for node in arguments if isinstance(node, ast.arg)}
        if scope is tree:
            names = _without_other_sources(names, code.files.read(path), tree)
        harmless = _harmless(nodes, in_function=hasattr(scope, "args"))
        for node in nodes:
            if isinstance(node, SCOPES) and is_wanted(node):
                pending.append((node, outer if isinstance(scope, ast.ClassDef) else names))
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                yield from [] if node in harmless else [(node, names)]


def _names_of(path: str, nodes: list[ast.AST]) -> Names:
    """The names that one scope binds."""
    names: Names = {}
    for node in nodes:
        if isinstance(node, ast.If) and _HIDDEN in ast.dump(node.test):
            left_out = {True: node.orelse, False: node.body, None: []}[truth(node.test)]
            for part in running(left_out):
                declared = part.target if isinstance(part, ast.AnnAssign) else part
                names = dict.fromkeys(names_bound(declared), _HIDDEN) | names
        elif isinstance(node, ast.Import):
            for alias in node.names:
                [name] = names_bound(alias)
                names[name] = alias.name if alias.asname else name
        elif isinstance(node, ast.ImportFrom):
            module = imported_from(node, path)
            names |= {each.asname or each.name: f"{module}.{each.name}" for each in node.names}
        elif not isinstance(node, ast.alias):
            names |= dict.fromkeys(names_bound(node), "")
    return names


def _without_other_sources(names: Names, data: bytes, tree: ast.Module) -> Names:
    """A module's name may also be a builtin, or be set by a function."""
    nodes = ast.walk(tree) if b"global " in data else ()
    found = set(vars(builtins)).union(*(n.names for n in nodes if isinstance(n, ast.Global)))
    is_open = b"globals()[" in data or b"globals().update" in data
    return {n: v for n, v in names.items() if v != _HIDDEN or not (is_open or n in found)}


def _harmless(nodes: list[ast.AST], in_function: bool) -> set[ast.AST]:
    """The annotations of local variables, which never run, and code that expects a NameError."""
    roots: list[ast.AST] = []
    for node in nodes:
        if isinstance(node, ast.AnnAssign) and in_function:
            roots.append(node.annotation)
        elif isinstance(node, ast.Try | ast.With) and catches(node, "NameError"):
            roots += node.body
    return {part for root in roots for part in ast.walk(root)}
