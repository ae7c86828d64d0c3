"""Check: calls fit their functions, where ty does not know which function is called."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from patchkit.checks.meaning.comparing.history import changed
from patchkit.checks.meaning.reading.code import Call, Code, Patched, calls_among
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.dependants import changed_interfaces
from patchkit.checks.meaning.reading.guards import is_guarded
from patchkit.checks.meaning.reading.signatures import Misfit, Signature, init_of_fields
from patchkit.checks.static.finding import Finding

CALLED_ON_INSTANCE = ("__call__", "forward")  # torch's modules pass a call on to the second
_BOUND_TO_NO_INSTANCE = ("classmethod", "staticmethod")


def check_our_calls(release: Patched, pin: Patched) -> Iterator[Finding]:
    """The patches' calls of a function whose parameters upstream has changed."""
    on_pin = defaultdict(list)
    for call in pin.our_calls:
        on_pin[ast.unparse(call.node.func)].append(call)
    for call in release.our_calls:
        earlier = on_pin[ast.unparse(call.node.func)]
        if finding := next(_broken(call, earlier, release, pin), None):
            yield finding


def check_their_calls(release: Patched) -> Iterator[Finding]:
    """Upstream's calls of a function whose parameters the patches change."""
    for old, new in release.once(changed_interfaces):
        # ty finds the calls of a constructor.
        if not (new and old.is_function and new.is_function) or old.name == "__init__":
            continue
        for call in calls_of(new, release.after):
            misfit = Signature.of(new).misfit(call.node)
            if misfit and not Signature.of(old).misfit(call.node):
                others = callees(call, release.after)
                is_unsure = any(not Signature.of(each).misfit(call.node) for each in others)
                if not is_unsure:
                    yield _finding(call, new, misfit, release.after)


def callees(call: Call, code: Code) -> Iterable[Definition]:
    """The function that is called, or where that is unknown, every method of the name."""
    callee = call.node.func
    if known := _known_callee(call, code):
        return [known]
    if not isinstance(callee, ast.Attribute) or code.names.is_foreign(callee, call.scope):
        return []
    is_unknown = code.names.value(callee.value, call.scope) is None
    return (each for each in code.defined_as(callee.attr) if each.is_method) if is_unknown else []


def calls_of(function: Definition, code: Code) -> Iterator[Call]:
    """The calls that may reach a function."""
    for module in code.modules_with(function.name, r"(?<!def ){}\("):
        calls = code.calls(module, function.name)
        yield from (call for call in calls if function in callees(call, code))
    if function.parent and function.name in CALLED_ON_INSTANCE:
        for module in code.modules_with(function.parent.name):
            calls = calls_among(ast.walk(module.node), module)
            calls = (call for call in calls if last_name(call.node) != function.name)
            yield from (call for call in calls if _known_callee(call, code) is function)


def _known_callee(call: Call, code: Code) -> Definition | None:
    callee = call.node.func
    if (value := code.names.value(callee, call.scope)) is None:
        return None
    if value.definition.is_function:
        holder = isinstance(callee, ast.Attribute) and code.names.value(callee.value, call.scope)
        is_unbound = holder and holder.definition.is_class and not holder.is_instance
        passes_self = is_unbound and value.definition.decorators.isdisjoint(_BOUND_TO_NO_INSTANCE)
        return None if passes_self else value.definition
    hooks = CALLED_ON_INSTANCE if value.is_instance else ("__init__",)
    methods = (each for name in hooks for each in code.names.members(value.definition, name))
    method = next((each for each in methods if each.is_function), None)
    if value.is_instance:
        return method
    lineage = code.names.lineage(value.definition)
    if any(each.decorators for each in lineage):
        return None  # a decorator may write its `__init__`, and ty knows those that do
    return method or init_of_fields(lineage)


def _broken(call: Call, earlier: list[Call], release: Patched, pin: Patched) -> Iterator[Finding]:
    """A call is broken if a function that took it on the pin refuses it, and none takes it."""
    if not earlier or not all(_misfit(call.node, each) for each in callees(call, release.after)):
        return
    now = {each.qualname: each for each in callees(call, release.after)}
    for old in earlier if now else ():
        is_known = _known_callee(old, pin.after) and _known_callee(call, release.after)
        for was in callees(old, pin.after):
            name = next(iter(now)) if is_known else was.qualname
            if name not in now or Signature.of(was).misfit(call.node):
                continue
            refusal = Signature.of(now[name]).misfit(call.node)
            swallowed = None if _misfit(call.node, was) else _misfit(call.node, now[name])
            if misfit := refusal or swallowed:
                finding = _finding(call, now[name], misfit, release.after)
                upstream = changed(was, now[name], release, pin)
                is_warning = finding.is_warning or not refusal
                yield replace(finding, upstream=upstream, is_warning=is_warning)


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
        owners=(function.qualname, function.qualname.removesuffix(".__init__")),
        message=f"`{function.qualname}` {misfit.reason}",
        is_warning=is_guarded(code, path, call.node, "TypeError"),
    )
