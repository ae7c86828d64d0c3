"""The code that gives a piece its value, or puts it to use. The checks never ask for it."""

import ast
from collections.abc import Collection, Iterator

from patchkit.backporting.releases import Need, Piece, Releases
from patchkit.backporting.units import Unit
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.meaning.reading.guards import is_only_set
from patchkit.checks.meaning.reading.running import DEFINITIONS, running, truth

_MOST_READERS = 3  # that a warning names


def unread_fields(taken: Collection[Piece], releases: Releases) -> Iterator[str]:
    """Warnings of the new fields that are read by code which was not taken.

    That code may be what gives the field its effect, or another feature altogether.
    """
    for piece in taken:
        left = {
            str(reader): None
            for _, user, node in _mentions(piece, releases)
            if isinstance(node, ast.Attribute) and node.attr == piece.name.rpartition(".")[2]
            for reader in releases.at(user.path, node.lineno)
            if reader not in taken and Piece(reader.path) not in taken
        }
        if left:
            first, more = [*left][:_MOST_READERS], len(left) - _MOST_READERS
            yield (
                f"the new field `{piece.name}` may not have its effect: the later release also "
                f"reads it in {', '.join(first)}{f' and {more} more' if more > 0 else ''}; "
                "name those too if it needs them"
            )


def fillers_of(piece: Piece, releases: Releases) -> Iterator[Need]:
    """The code that gives a new field its value. Without it, the field is unset or never varies."""
    for field, user, node in _mentions(piece, releases):
        if field.parent and _fills(node, field.name, field.parent, user, releases.new):
            fillers = releases.at(user.path, vars(node)["lineno"])
            yield from (Need(each, f"sets `{piece.name}`") for each in fillers)


def _mentions(piece: Piece, releases: Releases) -> Iterator[tuple[Definition, Definition, ast.AST]]:
    """If the piece is a new field: that, and each node near its name in a module of the base's."""
    code = releases.new
    field = (module := code.module(piece.path)) and module.find(piece.name)
    is_field = field and field.annotation and field.parent and field.parent.is_class
    if not (field and is_field) or releases.parts(piece, in_old=True):
        return
    for path in filter(releases.differs, code.files_with(field.name)):
        if releases.old.module(path) and (user := code.module(path)):
            yield from ((field, user, node) for node in code.nodes_with(user, field.name))


def _fills(node: ast.AST, name: str, cls: Definition, module: Definition, code: Code) -> bool:
    """Whether it is `Class(name=...)`, or `value.name = ...` on what may be one of the class."""
    match node:
        case ast.Call(callee, _, keywords) if any(each.arg == name for each in keywords):
            value = code.names.value(callee, module.scope_at(node.lineno))
            return value is not None and cls in code.names.lineage(value.definition)
        case ast.Attribute(holder, attribute) if attribute == name:
            if is_only_set(code, module.path, node):
                value = code.names.value(holder, module.scope_at(node.lineno))
                return value is None or cls in code.names.lineage(value.definition)
    return False


def statements_on(piece: Piece, releases: Releases) -> Iterator[Need]:
    """The statements beside a piece that change its value, or pass it on if it is new."""
    change = releases.change(piece.path)
    nodes = [part.unit.node for part in releases.parts(piece)]
    if not (change and nodes) or isinstance(nodes[-1], ast.Import | ast.ImportFrom):
        return
    scope, _, word = piece.name.rpartition(".")
    is_new = not change.old[piece.name]
    for other in change.pieces:
        for unit in (part.unit for part in (*change.old[other], *change.new[other])):
            if not _runs_in(scope, unit):
                continue
            if unit.is_nameless or isinstance(unit.node, ast.For):
                run = list(running([unit.node]))
                if any(_root(_altered(node)) == word for node in run):
                    yield Need(Piece(piece.path, other), f"changes `{piece.name}`")
                elif is_new and isinstance(nodes[-1], DEFINITIONS) and word in map(_root, run):
                    yield Need(Piece(piece.path, other), f"registers `{piece.name}`")
            elif is_new and isinstance(unit.node, DEFINITIONS):
                decorators = (getattr(each, "func", each) for each in unit.node.decorator_list)
                if any(isinstance(d, ast.Attribute) and _root(d) == word for d in decorators):
                    yield Need(Piece(piece.path, other), f"registered with `{piece.name}`")


def _runs_in(scope: str, unit: Unit) -> bool:
    """Whether an import runs it, in this class or with "" at the top of its file."""
    own = unit.names[0].partition("<")[0].rpartition(".")[0]
    return own == scope and False not in map(truth, unit.guards)


def _altered(node: ast.AST) -> ast.AST | None:
    """The `x` of `x += ...`, `x[...] = ...`, `del x.y` or `x.method(...)`."""
    match node:
        case ast.AugAssign(target) | ast.Expr(ast.Call(ast.Attribute(target))):
            return target
        case ast.Attribute(holder, _, context) | ast.Subscript(holder, _, context):
            return None if isinstance(context, ast.Load) else holder
    return None


def _root(node: ast.AST | None) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
