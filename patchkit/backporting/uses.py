"""What a piece plainly needs: the names that it uses, and that the base lacks.

The checks would find most of these too, but only one link of a chain in each round.
"""

import ast
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from patchkit.backporting.releases import Piece, Releases
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.guards import asked_name, is_only_set
from patchkit.checks.meaning.reading.running import dotted, imported_from
from patchkit.checks.meaning.reading.signatures import Signature
from patchkit.checks.meaning.rules.calls import CALLED_ON_INSTANCE
from patchkit.checks.static.modules import files_for, module_name
from patchkit.syntax.runs import ALIKE, likeness, terms

_MOST_READERS = 3  # that a warning names


class Need(NamedTuple):
    piece: Piece
    why: str


def needs_of(piece: Piece, releases: Releases, old_code: bytes | None = None) -> Iterator[Need]:
    """`old_code` is what the piece replaces, if that is not the base's version of it."""
    if (module := releases.new.module(piece.path)) is None:
        return
    roots = [node for part in releases.parts(piece) for node in part.nodes]
    old_code = releases.texts(piece)[0] if old_code is None else old_code
    old_keywords = set(re.findall(rb"(\w+)=", old_code))
    for root in roots if piece.name else [module.node]:
        for node in ast.walk(root):
            yield from _of_node(node, module, releases)
            yield from _of_attribute(node, module, releases)
            if isinstance(node, ast.Call):
                yield from _callees(node, module, old_keywords, releases)
    yield from _old_homes(piece, module, releases)
    if piece.name:
        yield from _registrations(piece, releases)
        yield from _fillers(piece, releases)
    else:
        yield from _module(module_name(piece.path), releases)


def _of_node(node: ast.AST, module: Definition, releases: Releases) -> Iterator[Need]:
    names = releases.new.names
    match node:
        case ast.Import(aliases):
            for alias in aliases:
                yield from _module(alias.name, releases)
        case ast.ImportFrom(_, aliases):
            source = imported_from(node, module.path)
            for alias in aliases:
                yield from _module(f"{source}.{alias.name}", releases)
                if owner := names.module(source):
                    yield from _member(owner, alias.name, releases)
        case ast.Name(name, ast.Load()):
            bindings = names.bindings(name, module.scope_at(node.lineno))
            if bindings and (owner := bindings[0].parent) and not owner.is_function:
                yield from _member(owner if owner.is_class else module, name, releases)
        case ast.Constant(str() as name) if name in module.members:
            # A field's type may be in quotes, and pydantic looks it up.
            if not module.scope_at(node.lineno).is_function:
                yield from _member(module, name, releases)


def _of_attribute(node: ast.AST, module: Definition, releases: Releases) -> Iterator[Need]:
    if (asked := asked_name(node)) is None:
        return
    holder, name = asked
    value = releases.new.names.value(holder, module.scope_at(holder.lineno))
    if value and not value.definition.is_function:
        yield from _member(value.definition, name, releases)
    # `torch.fx` may rest on `import torch.fx`.
    for each in releases.named(module.path, f"import {dotted(node)}") if dotted(node) else ():
        if releases.parts(each) and each.name == f"import {dotted(node)}":
            yield Need(each, f"used as `{dotted(node)}`")


def _member(owner: Definition, name: str, releases: Releases) -> Iterator[Need]:
    """All that binds a name which the base's module or class lacks, or a new override of it."""
    if (was := _in_base(owner, releases)) is None:
        return
    why = f"used as `{owner.name}.{name}`" if owner.is_class else f"used as `{name}`"
    bindings = releases.new.names.members(owner, name)
    if releases.old.names.members(was, name):
        holder = bindings[0].parent if bindings else None
        before = _in_base(holder, releases) if holder and holder.is_class else None
        if before is None or name in before.members:
            return
        bindings = [each for each in bindings if each.parent is holder]
    for binding in bindings:
        yield from (Need(piece, why) for piece in releases.of(binding))
    change = releases.change(owner.path) if releases.differs(owner.path) else None
    if change and not owner.parent and "__getattr__" in owner.members:  # It may serve a table.
        entries = (each for each in change.spelt(name) if each.endswith("]"))
        yield from (Need(Piece(owner.path, each), why) for each in entries)


def _in_base(owner: Definition, releases: Releases) -> Definition | None:
    """The same module, or the same class in the same file."""
    was = releases.old.module(owner.path)
    was = was.find(owner.qualname) if was and owner.parent else was
    return None if was is None or was.imported else was


def _callees(
    call: ast.Call, module: Definition, old_keywords: set[bytes], releases: Releases
) -> Iterator[Need]:
    """The functions that have gained a keyword which the call newly passes, and that it may reach.

    No check sees where a call goes when the callee comes out of a table, or is an override.
    """
    names, scope = releases.new.names, module.scope_at(call.lineno)
    keywords = [k.arg for k in call.keywords if k.arg and k.arg.encode() not in old_keywords]
    if not keywords or names.is_foreign(call.func, scope):
        return
    callee = names.value(call.func, scope)
    if callee and not callee.is_instance and not callee.definition.is_method:
        return
    known = callee.definition if callee and callee.definition.is_method else None
    reached = {known.name} if known else {last_name(call), "__init__", *CALLED_ON_INSTANCE}
    if isinstance(call.func, ast.Attribute) and any(releases.old.defined_as(call.func.attr)):
        reached = {call.func.attr}
    for keyword in keywords:
        for path in filter(releases.differs, releases.new.files_with(keyword)):
            for function in _gained(keyword, path, reached, releases):
                family = names.lineage(function.parent) if function.parent else []
                if known is None or function is known or _overrides(call, known, family):
                    why = f"may be called with `{keyword}`"
                    yield from (Need(each, why) for each in releases.of(function))


def _overrides(call: ast.Call, method: Definition, family: list[Definition]) -> bool:
    is_by_super = isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "super"
    return method.parent in family and not is_by_super and method.name != "__init__"


def _gained(keyword: str, path: str, names: set[str], releases: Releases) -> Iterator[Definition]:
    """The file's functions of these names that take the keyword only in the later release."""
    old, new = releases.old.module(path), releases.new.module(path)
    for function in new.nested() if old and new else ():
        is_meant = function.is_function and function.name in names
        if old and is_meant and (was := old.find(function.qualname)) and was.is_function:
            gained = Signature.of(function).keywords - Signature.of(was).keywords
            yield from [function] if keyword in gained else []


def _module(name: str, releases: Releases) -> Iterator[Need]:
    """The files without which the module cannot be imported, and any that would hide them."""
    while releases.new.files.is_of_target(name):
        paths = files_for(name)
        (old_package, new_package), (old_file, _) = map(releases.versions, paths)
        if old_package is None and (old_file is None or new_package is not None):
            yield from (
                Need(Piece(p), f"imported as `{name}`") for p in paths if releases.differs(p)
            )
        name = name.rpartition(".")[0]


def _old_homes(piece: Piece, module: Definition, releases: Releases) -> Iterator[Need]:
    """A definition that has moved here must leave its old file, or there would be two."""
    was = releases.old.module(piece.path)
    for name in [piece.name] if piece.name else module.members:
        new = module.members.get(name, [module])[-1]
        if not (new.is_class or new.is_function) or _defines(was, name):
            continue
        for old in releases.old.defined_as(name):
            has_left = old.qualname == name and not _defines(releases.new.module(old.path), name)
            if has_left and likeness(*(terms(ast.unparse(d.node)) for d in (old, new))) > ALIKE:
                why = f"the old home of `{name}`"
                yield from (Need(each, why) for each in releases.named(old.path, name))


def _defines(module: Definition | None, name: str) -> bool:
    return bool(module and any(not each.imported for each in module.members.get(name, ())))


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


def _fillers(piece: Piece, releases: Releases) -> Iterator[Need]:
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


def _registrations(piece: Piece, releases: Releases) -> Iterator[Need]:
    """The statements at the top of a file that pass a new definition on, as to a registry."""
    change = releases.change(piece.path)
    if change is None or change.old[piece.name]:
        return
    if not any(
        isinstance(p.unit.node, ast.FunctionDef | ast.ClassDef) for p in change.new[piece.name]
    ):
        return
    for other in change.pieces:
        for part in change.new[other] if other.startswith("<") else ():
            used = {node.id for node in ast.walk(part.unit.node) if isinstance(node, ast.Name)}
            if piece.name in used and not part.unit.guards:
                yield Need(Piece(piece.path, other), f"registers `{piece.name}`")
