"""What a piece plainly needs: the names that it uses, and that the base lacks.

The checks would find most of these too, but only one link of a chain in each round.
"""

import ast
import re
from collections.abc import Iterator

from patchkit.backporting.positions import shifted_callee, shifted_callers
from patchkit.backporting.releases import Need, Piece, Releases
from patchkit.backporting.values import fillers_of, statements_on
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.guards import asked_name
from patchkit.checks.meaning.reading.running import dotted, imported_from
from patchkit.checks.meaning.reading.signatures import Signature
from patchkit.checks.meaning.rules.calls import CALLED_ON_INSTANCE
from patchkit.checks.static.modules import files_for, module_name
from patchkit.syntax.runs import ALIKE, likeness, terms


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
                yield from shifted_callee(node, module, releases)
    yield from _old_homes(piece, module, releases)
    yield from shifted_callers(piece, module, releases)
    if piece.name:
        yield from statements_on(piece, releases)
        yield from fillers_of(piece, releases)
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
    piece = Piece(module.path, f"import {dotted(node)}")
    if piece in releases.named(*piece) and releases.parts(piece):
        yield Need(piece, f"used as `{dotted(node)}`")


def _member(owner: Definition, name: str, releases: Releases) -> Iterator[Need]:
    """All that binds a name which the base's module or class lacks, or a new override of it."""
    if (was := releases.in_base(owner)) is None:
        return
    why = f"used as `{owner.name}.{name}`" if owner.is_class else f"used as `{name}`"
    bindings = releases.new.names.members(owner, name)
    olds = releases.old.names.members(was, name)
    if olds and not (bindings and _is_other_import(olds[0], bindings[0])):
        holder = bindings[0].parent if bindings else None
        before = releases.in_base(holder) if holder and holder.is_class else None
        if before is None or name in before.members:
            return
        bindings = [each for each in bindings if each.parent is holder]
    for binding in bindings:
        yield from (Need(piece, why) for piece in releases.of(binding))
    if owner.is_class and any(each.scope is not each.parent for each in bindings):  # on `self`
        slots = releases.new.names.members(owner, "__slots__")
        yield from (Need(piece, why) for each in slots for piece in releases.of(each))
    elif bindings and not owner.is_class and name not in owner.members:
        stars = owner.members.get("*", ())
        yield from (Need(piece, why) for each in stars for piece in releases.of(each))
    change = releases.change(owner.path) if releases.differs(owner.path) else None
    if change and not owner.parent and "__getattr__" in owner.members:  # It may serve a table.
        entries = (each for each in change.spelt(name) if each.endswith("]"))
        yield from (Need(Piece(owner.path, each), why) for each in entries)


def _is_other_import(old: Definition, new: Definition) -> bool:
    """As `import regex as re` is to `import re`. One that has only moved is not."""
    short, long = sorted((old.imported, new.imported), key=len)
    is_renamed = short.rpartition(".")[2] != long.rpartition(".")[2]
    return bool(short) and (is_renamed or long == f"{short}.{short}")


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
    for name in [piece.name] if piece.name else module.members:
        for new in module.members.get(name, [])[-1:]:
            for old in moves(new, releases.new, releases.old):
                why = f"the old home of `{name}`"
                yield from (Need(each, why) for each in releases.named(old.path, name))


def moves(definition: Definition, own: Code, other: Code) -> Iterator[Definition]:
    """Where the other release has a class or function of `own`, if that is in another file."""
    name = definition.qualname
    if (definition.is_class or definition.is_function) and not _defines(
        other, definition.path, name
    ):
        for twin in other.defined_as(definition.name):
            if twin.qualname == name and not _defines(own, twin.path, name):
                words = (terms(ast.unparse(each.node)) for each in (definition, twin))
                yield from [twin] if likeness(*words) > ALIKE else []


def _defines(code: Code, path: str, name: str) -> bool:
    members = module.nested() if (module := code.module(path)) else ()
    return any(each.qualname == name and not each.imported for each in members)
