"""Reasons to think that an attribute which seems to be missing is there when the code runs."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.checks.meaning.code import Code, Patched
from patchkit.checks.meaning.definitions import Definition, last_name
from patchkit.checks.meaning.history import losses, named_in
from patchkit.checks.meaning.signatures import calls_in
from patchkit.checks.static.finding import Finding


def doubt(finding: Finding, release: Patched, pin: Patched) -> str | None:
    """Upstream may only have annotated a value, so that its type is known for the first time."""
    name, code = finding.subject, release.after
    owners = [each for each in named_in(finding.message, code) if each.is_class]
    is_lost = bool(losses(finding, release, pin))
    for module in (each for each in named_in(finding.message, code) if not each.parent):
        hook = module.find("__getattr__")
        if hook and any(last_name(call) == "getattr" for call in calls_in(hook.node)):
            return f"The `__getattr__` of `{module.name}` may pass it on."
    # Where a class has lost it, what set the name on the pin too must be about another class.
    known = {setter.code for setter in _set_from_outside(name, pin.after)} if is_lost else set()
    for setter in _set_from_outside(name, code):
        if setter.owner:
            may_be_it = any(setter.owner in code.names.lineage(each) for each in owners)
        else:
            may_be_it = not is_lost or any(setter.path in code.files_with(o.name) for o in owners)
        if may_be_it and setter.code not in known:
            return f"{setter.path}:{setter.line} sets an attribute of that name."
    for cls in (each for owner in owners if not is_lost for each in code.names.descendants(owner)):
        if code.names.members(cls, name):
            return f"The subclass `{cls.name}` has it."
    return None


class _Setter(NamedTuple):
    path: str
    line: int
    code: str
    owner: Definition | None  # the class of the object, if that is known


def _set_from_outside(name: str, code: Code) -> Iterator[_Setter]:
    """Each `other.name = ...` and `setattr(other, "name", ...)`."""
    for module in code.modules_with(name, r"""(?<!self)\.{}\s*[,:=]|["']{}["']\s*,"""):
        for node in code.nodes_with(module, name):
            match node:
                case ast.Attribute(holder, found, ast.Store()) if ast.unparse(holder) != "self":
                    pass
                case ast.Call(ast.Name("setattr"), [holder, ast.Constant(str() as found), *_]):
                    pass
                case _:
                    continue
            if found == name:
                value = code.names.value(holder, module.scope_at(node.lineno))
                owner = value.definition if value else None
                yield _Setter(module.path, node.lineno, ast.unparse(node), owner)
