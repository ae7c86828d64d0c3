"""Arguments that are passed by position, to parameters or fields that have changed places.

Such a call still fits, so the checks pass it, but it means another thing.
"""

import ast
import math
from collections.abc import Iterator

from patchkit.backporting.grafting import ORDER
from patchkit.backporting.releases import Need, Piece, Releases
from patchkit.checks.meaning.reading.code import Call, Code
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.signatures import Signature
from patchkit.checks.meaning.rules.calls import calls_of

_NO_SHIFT = math.inf


def shifted_callee(call: ast.Call, module: Definition, releases: Releases) -> Iterator[Need]:
    """For a call of the later release: what gives its callee the order that it has there."""
    callee = call.args and releases.new.names.value(call.func, module.scope_at(call.lineno))
    if (
        callee
        and not callee.is_instance
        and len(call.args) > _first_shift(callee.definition, releases)
    ):
        why = f"`{callee.definition.qualname}` takes its arguments in another order"
        for each in _signature_of(callee.definition, releases.new):
            holder = each.parent.qualname if each.parent and not each.is_function else ""
            pieces = releases.fields(each.path, holder) if holder else releases.of(each)
            yield from (Need(piece, why) for piece in pieces)


def shifted_callers(piece: Piece, module: Definition, releases: Releases) -> Iterator[Need]:
    """The base's calls of what the piece gives another order."""
    outer, _, own = piece.name.rpartition(".")
    is_in_both = releases.parts(piece) and releases.parts(piece, in_old=True)
    builds = own in ("__init__", ORDER) or (
        not is_in_both and piece in releases.fields(piece.path, outer)
    )
    names = [piece.name, outer] if builds else [piece.name]
    for callee in filter(None, map(module.find, names)) if piece.name else module.nested():
        shift = _first_shift(callee, releases)
        if shift < _NO_SHIFT and (was := releases.in_base(callee)):
            why = f"passes arguments to `{callee.qualname}` by position"
            for node, scope in _calls(was, releases.old):
                callers = releases.at(scope.path, node.lineno, in_old=True)
                yield from (Need(each, why) for each in callers if len(node.args) > shift)


def _first_shift(callee: Definition, releases: Releases) -> float:
    """The first position that another parameter has taken. A new name alone is no shift."""
    if (was := releases.in_base(callee)) is None:
        return _NO_SHIFT
    old, new = _positional(was, releases.old), _positional(callee, releases.new)
    places = ((old.index(name), new.index(name)) for name in old if name in new)
    return min((min(i, j) for i, j in places if i != j), default=_NO_SHIFT)


def _positional(callee: Definition, code: Code) -> list[str]:
    sources = _signature_of(callee, code)
    names = (Signature.of(each).positional if each.is_function else [each.name] for each in sources)
    return list(dict.fromkeys(name for each in names for name in each))


def _signature_of(callee: Definition, code: Code) -> list[Definition]:
    """A function itself; of a class, its `__init__` or else its fields."""
    if not callee.is_class:
        return [callee] if callee.is_function else []
    inits = [each for each in code.names.members(callee, "__init__") if each.is_function]
    members = (same[0] for c in reversed(code.names.lineage(callee)) for same in c.members.values())
    declared = (each for each in members if each.scope is each.parent)
    return inits[:1] or [
        each for each in declared if each.annotation and last_name(each.annotation) != "ClassVar"
    ]


def _calls(callee: Definition, code: Code) -> Iterator[Call]:
    if callee.is_function:
        yield from calls_of(callee, code)
        return
    for cls in (callee, *code.names.descendants(callee)):
        for module in code.modules_with(cls.name):
            for call in (*code.calls(module, cls.name), *code.calls(module, "cls")):
                value = code.names.value(call.node.func, call.scope)
                yield from [call] if value and value.definition is cls else []
