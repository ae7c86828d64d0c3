"""Check: the attributes that the patches use are still there, where ty cannot tell.

That is a name given as a string, a variable that a module's `__getattr__` serves, and any attribute
of an object whose type ty does not know in full.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from patchkit.checks.meaning.comparing.history import changed, described
from patchkit.checks.meaning.comparing.losses import Loss
from patchkit.checks.meaning.comparing.ties import (
    INHERITED,
    has_foreign_base,
    is_tied,
    may_be_inherited,
)
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, is_enum, last_name
from patchkit.checks.meaning.reading.dependants import changed_interfaces, member_users
from patchkit.checks.meaning.reading.guards import asked_name, is_for_types, is_guarded, is_only_set
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules


class Use(NamedTuple):
    path: str
    line: int
    node: ast.AST
    scope: Definition
    held_by: ast.expr  # the object
    name: str
    owner: Definition | None  # its class or module, if that is known

    @property
    def holder(self) -> str:
        return ast.unparse(self.held_by)


def check_attributes(release: Patched, pin: Patched) -> Iterator[Finding]:
    on_pin = defaultdict(list)
    for use in _uses(pin):
        on_pin[use.holder, use.name].append(use)
    for use in _uses(release):
        was = _upstream_bindings(use, on_pin[use.holder, use.name], pin)
        now = _bindings(use, release.after)
        if any(not release.wrote(each) for each in now):
            if was and _became_method(was[0], now[0]):
                yield from _uncalled(
                    use, was[0], changed(was[0], now[0], release, pin), release.after
                )
            continue
        if use.owner and _serves_any_name(use.owner, release.after):
            continue
        if was and _overrides_another_package(was[0], pin.after):
            continue
        is_guess = not was
        if not (was and use.owner):
            was = [] if now else _vanished(use.name, release, pin)
        if was and not any(each.is_function for each in now):
            yield _lost(use, was, bool(now), is_guess, release, pin)


def _lost(
    use: Use,
    bindings: list[Definition],
    is_set: bool,
    is_guess: bool,
    release: Patched,
    pin: Patched,
) -> Finding:
    """The finding, which only warns where the member may be another package's."""
    ties = (d for d in bindings if is_tied(use.held_by, use.scope, d, release, pin.before))
    tied = next(ties, None) if is_guess and not use.owner else bindings[0]
    was = tied or bindings[0]
    upstream = described(Loss(was, use.owner), release, pin)
    finding = _missing(use, was, is_set, upstream, release.after)
    if tied is None:
        hint = f"Nothing shows what `{use.holder}` is. Annotate it, if it is the target's."
    elif may_be_inherited(was, pin.before, release.before):
        hint = INHERITED
    else:
        return finding
    return finding if finding.is_warning else replace(finding, is_warning=True, hint=hint)


def check_their_attributes(release: Patched) -> Iterator[Finding]:
    """Upstream's uses of a member that the patches take out of its class."""
    code = release.after
    for old, new in release.once(changed_interfaces):
        if new or not (old.parent and old.parent.is_class):
            continue
        for module in filter(None, map(code.module, member_users(old, code))):
            for node in code.nodes_with(module, f".{old.name}"):
                if isinstance(node, ast.Attribute) and node.attr == old.name:
                    value = code.names.value(node.value, scope := module.scope_at(node.lineno))
                    if value and _has_lost(owner := value.definition, old, code):
                        use = Use(
                            module.path, node.lineno, node, scope, node.value, old.name, owner
                        )
                        yield _missing(use, old, False, "", code)


def _has_lost(owner: Definition, old: Definition, code: Code) -> bool:
    lineage = {(cls.path, cls.qualname) for cls in code.names.lineage(owner)}
    had_it = old.parent is not None and (old.path, old.parent.qualname) in lineage
    is_served = _serves_any_name(owner, code) or _overrides_another_package(old, code)
    return had_it and not is_served and not code.names.members(owner, old.name)


def _uses(release: Patched) -> Iterator[Use]:
    names = release.after.names
    for module, nodes in release.our_nodes.items():
        for node in nodes:
            for part, holder, name, line in _asked(node, module, release.after):
                scope = module.scope_at(line)
                if not release.wrote_line(module.path, line) or names.is_foreign(holder, scope):
                    continue
                if not is_for_types(release.after, module.path, node):
                    value = names.value(holder, scope)
                    owner = value.definition if value and not value.definition.is_function else None
                    yield Use(module.path, line, part, scope, holder, name, owner)


def _asked(
    node: ast.AST, module: Definition, code: Code
) -> Iterator[tuple[ast.AST, ast.expr, str, int]]:
    """Each member that the node names: the part that does, the object, the name and the line."""
    if asked := asked_name(node):
        line = node.args[1].lineno if isinstance(node, ast.Call) else vars(node)["end_lineno"]
        yield node, *asked, line
    match node:
        case ast.Subscript(holder, ast.Constant(str() as name), ast.Load()):
            value = code.names.value(holder, module.scope_at(node.lineno))
            family = code.names.lineage(value.definition) if value and not value.is_instance else ()
            if any(is_enum(each.node) for each in family):
                yield node, holder, name, node.slice.lineno
        case ast.Call(callee, [holder], keywords) if last_name(callee) == "replace":
            if code.names.is_foreign(callee, module.scope_at(node.lineno)):  # as dataclasses is
                yield from ((each, holder, each.arg, each.lineno) for each in keywords if each.arg)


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
        # A mixin's `self` is one of the classes that it is mixed into.
        hosts = code.names.descendants(use.owner) if use.holder == "self" and not found else ()
        return found or [each for cls in hosts for each in code.names.members(cls, use.name)]
    if not _is_offered(use.owner, use.name, code):
        return []
    return found or [Definition(use.owner.path, use.name, use.owner.node, use.owner)]


def _is_offered(module: Definition, name: str, code: Code) -> bool:
    """`envs` declares its variables only for type checkers, and serves those of a table."""
    interface = code.files.interface(module.path)
    declared = module.members.get(name, ())
    if interface and name in interface["typing_names"] and any(d.annotation for d in declared):
        return _is_quoted(name, module, code)
    if interface and interface["makes_names"] and not code.names.members(module, name):
        return _is_quoted(name, module, code) or bool(code.names.module(f"{module.name}.{name}"))
    return Modules(code.files).offers(module.name, name)


def _is_quoted(name: str, module: Definition, code: Code) -> bool:
    nodes = code.nodes_with(module, name)
    return any(isinstance(node, ast.Constant) and node.value == name for node in nodes)


def _overrides_another_package(method: Definition, code: Code) -> bool:
    """Whether it shows that a base outside the target has the name too."""
    if not (method.is_method and method.parent):
        return False
    passes_on = f"super().{method.name}" in ast.unparse(method.node)
    is_alone = len(code.names.members(method.parent, method.name)) == 1
    is_override = passes_on or "override" in method.decorators
    return is_override and is_alone and has_foreign_base(method.parent, code)


def _serves_any_name(owner: Definition, code: Code) -> bool:
    return owner.is_class and bool(code.names.members(owner, "__getattr__"))


def _vanished(name: str, release: Patched, pin: Patched) -> list[Definition]:
    """The pin's attributes of this name, if nothing in the release has or uses one."""
    if any(hasattr(builtin, name) for builtin in (bytes, dict, float, int, list, set, str)):
        return []
    used = re.compile(rb"\.%s(?!\w)" % re.escape(name.encode()))
    if any(map(used.search, release.before.texts.values())) or _attributes(name, release.after):
        return []
    return _attributes(name, pin.before)


def _attributes(name: str, code: Code) -> list[Definition]:
    found = (each for module in code.modules_with(name) for each in module.nested())
    return [each for each in found if each.name == name and not each.imported]


def _became_method(was: Definition, now: Definition) -> bool:
    return now.is_method and not now.is_property and (was.is_property or not was.is_method)


def _uncalled(use: Use, was: Definition, upstream: str, code: Code) -> Iterator[Finding]:
    user = next(code.around(use.path, use.node))
    if isinstance(use.node, ast.Attribute) and getattr(user, "func", None) is not use.node:
        may_be_called_later = isinstance(user, ast.Call | ast.keyword | ast.Assign)
        message = f"`{use.holder}.{use.name}` is now a method, and is not called"
        yield _finding(use, was, message, upstream, may_be_called_later)


def _missing(use: Use, was: Definition, is_set_by_us: bool, upstream: str, code: Code) -> Finding:
    if is_set_by_us or is_only_set(code, use.path, use.node):
        message = f"only the patches set `{use.holder}.{use.name}`, and upstream does not read it"
        return _finding(use, was, message, upstream, True)
    owner = f"`{(use.owner or was.parent or was).name}`"
    holder = owner if use.owner else f"`{use.holder}` is taken for a {owner}, which"
    message = f"{holder} has no attribute `{use.name}`"
    if isinstance(use.node, ast.Call):
        message += f", so `{last_name(use.node)}` never finds it"
    is_expected = is_guarded(code, use.path, use.node, "AttributeError")
    return _finding(use, was, message, upstream, is_expected)


def _finding(use: Use, was: Definition, message: str, upstream: str, is_warning: bool) -> Finding:
    return Finding(
        check="attributes",
        file=use.path,
        line=use.line,
        subject=use.name,
        owners=tuple(dict.fromkeys(each.qualname for each in (use.owner, was.parent) if each)),
        message=message,
        upstream=upstream,
        is_warning=is_warning,
    )
