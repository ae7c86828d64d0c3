"""Check: a method still fits the one that it overrides, and the calls that are made to that one."""

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from patchkit.checks.meaning.comparing.history import described
from patchkit.checks.meaning.comparing.losses import Loss, counterpart
from patchkit.checks.meaning.comparing.ties import INHERITED, may_be_inherited
from patchkit.checks.meaning.reading.code import Call, Code, Patched, calls_among
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.signatures import Misfit, Signature, header
from patchkit.checks.meaning.rules.calls import callees, calls_of
from patchkit.checks.static.finding import Finding


def check_overrides(release: Patched) -> Iterator[Finding]:
    for method, base in dict.fromkeys(_pairs(release)):
        if _kind(method) != _kind(base):
            said = f"`{method.qualname}` is {_kind(method)}, and `{base.qualname}` {_kind(base)}"
            yield at(method, said, base)
        elif not method.is_property and not Signature.of(method).covers(Signature.of(base)):
            yield from _misfits(method, base, release)


def check_lost_bases(release: Patched, pin: Patched) -> Iterator[Finding]:
    """The patches' methods that overrode one of upstream's, and no longer override any."""
    for method in _our_methods(release):
        if overridden(method, release.after):
            continue
        old = counterpart(method, pin.after)
        if (was := old and overridden(old, pin.after)) and not pin.wrote(was):
            is_called = any(not _is_by_super(call) for call in calls_of(method, release.after))
            finding = at(
                method, f"`{method.qualname}` no longer overrides anything", was.parent or was
            )
            upstream = described(Loss(was, None), release, pin)
            hint = INHERITED if may_be_inherited(was, pin.before, release.before) else ""
            yield replace(finding, upstream=upstream, hint=hint, is_warning=is_called or bool(hint))


def overridden(method: Definition, code: Code) -> Definition | None:
    ancestors = code.names.lineage(method.parent)[1:] if method.parent else []
    found = (each for cls in ancestors for each in cls.members.get(method.name, ())[-1:])
    return next((each for each in found if each.is_function), None)


def at(definition: Definition, message: str, other: Definition, subject: str = "") -> Finding:
    """A finding at the definition, which does not go with the other."""
    return Finding(
        check="classes",
        file=definition.path,
        line=definition.line,
        subject=subject or definition.name,
        owners=(definition.qualname, other.qualname),
        message=message,
    )


def _our_methods(release: Patched) -> Iterator[Definition]:
    methods = (each for module in release.modules() for each in module.nested() if each.is_method)
    return (method for method in methods if _wrote_header(method, release))


def _wrote_header(method: Definition, release: Patched) -> bool:
    """Whether the patches write its header, or that of its class."""
    arguments = ast.walk(vars(method.node)["args"])
    lines = [method.line, (method.parent or method).line]
    lines += (node.lineno for node in arguments if isinstance(node, ast.arg))
    return any(release.wrote_line(method.path, line) for line in lines)


def _pairs(release: Patched) -> Iterator[tuple[Definition, Definition]]:
    """Each override with the method that it overrides, where the patches write either."""
    code = release.after
    for method in _our_methods(release):
        if base := overridden(method, code):
            yield method, base
        for cls in code.names.descendants(method.parent) if method.parent else ():
            own = cls.members.get(method.name, ())[-1:]
            yield from ((each, method) for each in own if each.is_function)


def _kind(method: Definition) -> str:
    if method.is_property:
        return "a property"
    is_generator = any(isinstance(node, ast.Yield) for node in ast.walk(method.node))
    is_async = isinstance(method.node, ast.AsyncFunctionDef) and not is_generator
    return "a coroutine" if is_async else "a plain method"


def _misfits(method: Definition, base: Definition, release: Patched) -> Iterator[Finding]:
    own, inherited, code = Signature.of(method), Signature.of(base), release.after
    is_constructor = method.name == "__init__"
    reasons: dict[str, Call] = {}
    for call in _calls(method, base, release):
        if _may_reach(call, method, code) and not inherited.misfit(call.node):
            if _never_fitted(call, method, release):
                continue
            misfit = own.misfit(call.node) or _swapped(call.node, own, inherited)
            reasons |= {misfit.reason: call} if misfit and misfit.reason not in reasons else {}
    fits = f"Make it take what `{header(base, method)}` takes."
    for reason, call in reasons.items():
        place = f"{call.scope.path}:{call.node.lineno}"
        said = f"`{method.qualname}` {reason}, so the call at {place} fails on it"
        causes = ((call.scope.path, call.node.lineno),)
        yield replace(at(method, said, base), hint=fits, causes=causes)
    takes_less = len(own.keywords) < len(inherited.keywords) and not own.takes_other_keywords
    if takes_less and not reasons and not is_constructor:
        said = f"`{header(method, base)}` takes less than `{header(base, method)}`"
        yield replace(at(method, said, base), is_warning=True)


def _swapped(call: ast.Call, own: Signature, inherited: Signature) -> Misfit | None:
    for _, mine, theirs in zip(call.args, own.positional, inherited.positional, strict=False):
        if mine != theirs and (mine in inherited.keywords or theirs in own.keywords):
            return Misfit("", f"takes `{mine}` where its base takes `{theirs}`")
    return None


def _may_reach(call: Call, method: Definition, code: Code) -> bool:
    callee = call.node.func
    holder = callee.value if isinstance(callee, ast.Attribute) else callee
    value = code.names.value(holder if last_name(callee) == method.name else callee, call.scope)
    family = code.names.lineage(method.parent) if method.parent else []
    return not _is_by_super(call) and (value is None or value.definition in family)


def _never_fitted(call: Call, method: Definition, release: Patched) -> bool:
    """Whether upstream's call does not fit upstream's own method, and so is for another class."""
    original = counterpart(method, release.before)
    if not (original and original.is_function) or release.touches(call.scope.path, call.node):
        return False
    return Signature.of(original).misfit(call.node) is not None


def _is_by_super(call: Call) -> bool:
    return last_name(getattr(call.node.func, "value", call.node)) == "super"


def _calls(method: Definition, base: Definition, release: Patched) -> Iterator[Call]:
    """The calls of the base. That upstream's own calls fit its own override is not in question."""
    code, is_patched = release.after, _wrote_header(method, release)
    if method.name != "__init__":
        named = (call for call in release.our_calls if last_name(call.node) == base.name)
        return (
            calls_of(base, code) if is_patched else (c for c in named if base in callees(c, code))
        )
    classes = [each.parent.name for each in (method, base) if each.parent and is_patched]
    modules = dict.fromkeys(each for name in classes for each in code.modules_with(name))
    calls = (call for module in modules for call in calls_among(ast.walk(module.node), module))
    return (
        call for call in (calls if is_patched else release.our_calls) if _is_indirect(call, code)
    )


def _is_indirect(call: Call, code: Code) -> bool:
    """Whether the callee is held in a variable or a table, as the class is in a factory."""
    held = code.names.bindings(getattr(call.node.func, "id", ""), call.scope)
    is_variable = any(isinstance(each.node, ast.Name | ast.arg) for each in held)
    return is_variable or isinstance(call.node.func, ast.Subscript | ast.Call)
