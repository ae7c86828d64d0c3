"""Check: calls fit their functions, where ty does not know which function is called."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from patchkit.checks.meaning.code import Code, Patched
from patchkit.checks.meaning.definitions import Definition, last_name
from patchkit.checks.meaning.guards import is_guarded
from patchkit.checks.meaning.history import changed
from patchkit.checks.meaning.interface import changed_interfaces
from patchkit.checks.meaning.signatures import Misfit, Signature, calls_in
from patchkit.checks.static.finding import Finding

# What calling a class or an instance runs. `forward` is what torch's modules pass a call on to.
CALLED_ON_CLASS, CALLED_ON_INSTANCE = ("__init__",), ("__call__", "forward")


class Call(NamedTuple):
    node: ast.Call
    scope: Definition


def check_our_calls(release: Patched, pin: Patched) -> Iterator[Finding]:
    """The patches' calls of a function whose parameters upstream has changed."""
    on_pin = defaultdict(list)
    for call in _our_calls(pin):
        on_pin[ast.unparse(call.node.func)].append(call)
    for call in _our_calls(release):
        earlier = on_pin[ast.unparse(call.node.func)]
        if finding := next(_broken(call, earlier, release, pin), None):
            yield finding


def check_their_calls(release: Patched) -> Iterator[Finding]:
    """Upstream's calls of a function whose parameters the patches change."""
    for old, new in changed_interfaces(release):
        if not (new and old.is_function and new.is_function):
            continue
        for call in calls_of(new, release.after):
            misfit = Signature.of(new).misfit(call.node)
            if misfit and not Signature.of(old).misfit(call.node):
                others = callees(call, release.after)
                is_unsure = any(not Signature.of(each).misfit(call.node) for each in others)
                if not is_unsure:
                    yield _finding(call, new, misfit, release.after)


def callees(call: Call, code: Code) -> list[Definition]:
    """The function that is called, or where that is unknown, every method of the name."""
    callee = call.node.func
    if known := _known_callee(call, code):
        return [known]
    if not isinstance(callee, ast.Attribute) or code.names.is_foreign(callee, call.scope):
        return []
    is_unknown = code.names.value(callee.value, call.scope) is None
    return [each for each in code.defined_as(callee.attr) if each.is_method] if is_unknown else []


def calls_of(function: Definition, code: Code) -> Iterator[Call]:
    """The calls that may reach a function."""
    owner = function.parent
    is_implicit = function.name in CALLED_ON_CLASS + CALLED_ON_INSTANCE
    modules = {*code.modules_with(function.name, r"{}\(")} if function.name != "__init__" else set()
    modules |= {*code.modules_with(owner.name)} if owner and is_implicit else set()
    for module in sorted(modules, key=lambda module: module.path):
        for node in calls_in(module.node):
            if is_implicit or last_name(node.func) == function.name:
                call = Call(node, module.scope_at(node.lineno))
                is_named = last_name(node.func) == function.name
                if function in (callees(call, code) if is_named else [_known_callee(call, code)]):
                    yield call


def _known_callee(call: Call, code: Code) -> Definition | None:
    callee = call.node.func
    if (value := code.names.value(callee, call.scope)) is None:
        return None
    if value.definition.is_function:
        holder = isinstance(callee, ast.Attribute) and code.names.value(callee.value, call.scope)
        is_unbound = holder and holder.definition.is_class and not holder.is_instance
        passes_self = is_unbound and not value.definition.decorators
        return None if passes_self else value.definition
    is_decorated = any(each.decorators for each in code.names.lineage(value.definition))
    if is_decorated and not value.is_instance:
        return None  # a decorator may write its `__init__`
    hooks = CALLED_ON_INSTANCE if value.is_instance else CALLED_ON_CLASS
    methods = (each for name in hooks for each in code.names.members(value.definition, name))
    return next((each for each in methods if each.is_function), None)


def _our_calls(release: Patched) -> Iterator[Call]:
    for module in release.modules():
        for node in calls_in(module.node):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            if any(release.is_ours(module.path, line) for line in lines):
                yield Call(node, module.scope_at(node.lineno))


def _broken(call: Call, earlier: list[Call], release: Patched, pin: Patched) -> Iterator[Finding]:
    """A call is broken if a function that took it on the pin refuses it, and none takes it."""
    now = {each.qualname: each for each in callees(call, release.after)} if earlier else {}
    misfits = {name: _misfit(call.node, function) for name, function in now.items()}
    if not now or not all(misfits.values()):
        return
    for old in earlier:
        is_known = _known_callee(old, pin.after) and _known_callee(call, release.after)
        for was in callees(old, pin.after):
            name = next(iter(now)) if is_known else was.qualname
            if (misfit := misfits.get(name)) and not _misfit(old.node, was):
                finding = _finding(call, now[name], misfit, release.after)
                is_swallowed = not Signature.of(now[name]).misfit(call.node)
                yield replace(
                    finding,
                    upstream=changed(was, now[name], release, pin),
                    is_warning=finding.is_warning or is_swallowed,
                )


def _misfit(call: ast.Call, function: Definition) -> Misfit | None:
    """`**kwargs` takes a keyword that was renamed, but most likely does nothing with it."""
    return Signature.of(function)._replace(takes_other_keywords=False).misfit(call)


def _finding(call: Call, function: Definition, misfit: Misfit, code: Code) -> Finding:
    path, keywords = call.scope.path, call.node.keywords
    return Finding(
        check="calls",
        file=path,
        line=next((k.lineno for k in keywords if k.arg == misfit.keyword), call.node.lineno),
        subject=misfit.keyword or last_name(call.node),
        message=f"`{function.qualname}` {misfit.reason}",
        is_warning=is_guarded(code, path, call.node, last_name(call.node)),
    )
