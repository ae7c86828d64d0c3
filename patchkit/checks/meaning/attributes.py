"""Check: the attributes that the patches use are still there, where ty cannot tell.

That is a name given as a string, a variable that a module's `__getattr__` serves, and any attribute
of an object whose type ty does not know in full.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.checks.meaning.code import Code, Patched
from patchkit.checks.meaning.definitions import Definition, last_name
from patchkit.checks.meaning.guards import asked_name, is_for_types, is_guarded
from patchkit.checks.meaning.history import Loss, changed, described
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules


class Use(NamedTuple):
    path: str
    line: int
    node: ast.AST
    holder: str  # the code of the object
    name: str
    owner: Definition | None  # its class or module, if that is known


def check_attributes(release: Patched, pin: Patched) -> Iterator[Finding]:
    on_pin = defaultdict(list)
    for use in _uses(pin):
        on_pin[use.holder, use.name].append(use)
    for use in _uses(release):
        was = _upstream_bindings(use, on_pin[use.holder, use.name], pin)
        now = _bindings(use, release.after)
        if any(not release.wrote(each) for each in now):
            if was and not _is_called(use, release.after) and _became_method(was[0], now[0]):
                message = f"`{use.holder}.{use.name}` is now a method, and is not called"
                yield _finding(use, message, changed(was[0], now[0], release, pin), False)
            continue
        if use.owner and _serves_any_name(use.owner, release.after):
            continue
        if not (was and use.owner):
            was = [] if now else _vanished(use.name, release, pin)
        if was and not any(each.is_function for each in now):
            upstream = described(Loss(was[0], use.owner), release, pin)
            yield _missing(use, was[0], bool(now), upstream, release)


def _uses(release: Patched) -> Iterator[Use]:
    names = release.after.names
    for module in release.modules():
        for node in release.our_nodes[module]:
            asked = (node.value, node.attr) if isinstance(node, ast.Attribute) else asked_name(node)
            if not asked or not release.is_ours(module.path, line := vars(node)["end_lineno"]):
                continue
            (holder, name), scope = asked, module.scope_at(line)
            if names.is_foreign(holder, scope) or is_for_types(release.after, module.path, node):
                continue
            value = names.value(holder, scope)
            owner = value.definition if value and not value.definition.is_function else None
            yield Use(module.path, line, node, ast.unparse(holder), name, owner)


def _upstream_bindings(use: Use, alike: list[Use], pin: Patched) -> list[Definition]:
    """What the same use meant on the pin. Uses that read alike may be of different classes."""
    name = use.owner and use.owner.name
    same = [each for each in alike if each.owner and each.owner.name == name] or alike
    found = [[d for d in _bindings(each, pin.after) if not pin.wrote(d)] for each in same]
    return found[0] if found and all(found) else []


def _bindings(use: Use, code: Code) -> list[Definition]:
    if use.owner is None:
        return []
    found = code.names.members(use.owner, use.name)
    if use.owner.is_class:
        return found
    served = Definition(use.owner.path, use.name, use.owner.node, use.owner)
    return found or [served] if _is_offered(use.owner, use.name, code) else []


def _is_offered(module: Definition, name: str, code: Code) -> bool:
    """`envs` declares its variables only for type checkers, and serves those of a table."""
    interface = code.files.interface(module.path)
    if interface and name in interface["typing_names"] and "__getattr__" in module.members:
        return _is_quoted(name, module, code)
    if interface and interface["makes_names"] and not code.names.members(module, name):
        return _is_quoted(name, module, code) or bool(code.names.module(f"{module.name}.{name}"))
    return Modules(code.files).offers(module.name, name)


def _is_quoted(name: str, module: Definition, code: Code) -> bool:
    nodes = code.nodes_with(module, name)
    return any(isinstance(node, ast.Constant) and node.value == name for node in nodes)


def _serves_any_name(owner: Definition, code: Code) -> bool:
    return owner.is_class and bool(code.names.members(owner, "__getattr__"))


def _vanished(name: str, release: Patched, pin: Patched) -> list[Definition]:
    """The pin's attributes of this name, if nothing in the release has or uses one."""
    used = re.compile(rb"\.%s\b" % re.escape(name.encode()))
    if any(map(used.search, release.before.texts.values())) or _attributes(name, release.after):
        return []
    return _attributes(name, pin.before)


def _attributes(name: str, code: Code) -> list[Definition]:
    found = (each for module in code.modules_with(name) for each in module.nested())
    return [each for each in found if each.name == name and not each.imported]


def _became_method(was: Definition, now: Definition) -> bool:
    return [each.is_method and not each.is_property for each in (was, now)] == [False, True]


def _is_called(use: Use, code: Code) -> bool:
    is_asked = isinstance(use.node, ast.Call)
    return is_asked or getattr(next(code.around(use.path, use.node)), "func", None) is use.node


def _missing(use: Use, was: Definition, is_ours: bool, upstream: str, release: Patched) -> Finding:
    node, owner = use.node, use.owner or was.parent or was
    message = f"`{owner.name}` has no attribute `{use.name}`"
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    is_read = isinstance(next(release.after.around(use.path, node)), ast.AugAssign)
    is_asked = isinstance(node, ast.Call)
    if is_ours or (is_target and not is_read) or (is_asked and last_name(node) == "setattr"):
        message = f"only the patches set `{use.holder}.{use.name}`, and upstream does not read it"
        return _finding(use, message, upstream, True)
    if isinstance(node, ast.Call):
        has_answer = last_name(node) == "hasattr" or len(node.args) > 2
        ending = f", so `{last_name(node)}` never finds it"
        return _finding(use, message + ending, upstream, has_answer)
    return _finding(use, message, upstream, is_guarded(release.after, use.path, node, use.name))


def _finding(use: Use, message: str, upstream: str, is_warning: bool) -> Finding:
    return Finding(
        check="attributes",
        file=use.path,
        line=use.line,
        subject=use.name,
        message=message,
        upstream=upstream,
        is_warning=is_warning,
    )
