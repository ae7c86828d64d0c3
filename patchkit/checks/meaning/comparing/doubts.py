"""Reasons to think that a finding is no fault."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.checks.meaning.comparing.branches import guarding_test
from patchkit.checks.meaning.comparing.losses import counterpart, definitions_of, losses
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.guards import asked_name, is_only_set
from patchkit.checks.meaning.reading.signatures import calls_in
from patchkit.checks.static.finding import Finding

_MISSING = ("attributes", "calls")
_RAISING = (*_MISSING, "imports", "types")


def doubt(finding: Finding, release: Patched, pin: Patched) -> str | None:
    """Why the finding may be no fault, as a sentence."""
    if finding.check in _RAISING and (test := guarding_test(finding, release, pin)):
        return f"The condition at line {test.lineno} may keep {release.version} from this code."
    return _seems_missing(finding, release, pin) if finding.check in _MISSING else None


def _seems_missing(finding: Finding, release: Patched, pin: Patched) -> str | None:
    """Upstream may only have annotated a value, so that its type is known for the first time."""
    name, code = finding.subject, release.after
    if quoting := _newly_quoted_by(finding, release, pin):
        return f"`{quoting.qualname}` now has the name as a string, and may still accept it."
    if finding.check != "attributes":
        return None
    named = definitions_of(finding.owners, code)
    owners = [each for each in named if each.is_class]
    is_lost = bool(losses(finding, release, pin))
    for module in (each for each in named if not each.parent):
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


def _newly_quoted_by(finding: Finding, release: Patched, pin: Patched) -> Definition | None:
    """An alias, a decorator that maps old keywords and a loop of `setattr` all look like this."""

    def quotes(definition: Definition | None) -> bool:
        nodes = ast.walk(definition.node) if definition else ()
        return any(isinstance(n, ast.Constant) and n.value == finding.subject for n in nodes)

    owners = (each.removesuffix(".__init__") for each in finding.owners)
    for named in definitions_of(owners, release.before):
        if named.parent and quotes(named) and not quotes(counterpart(named, pin.before)):
            return named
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
            asked = asked_name(node)
            if asked and asked[1] == name and is_only_set(code, module.path, node):
                holder, line = asked[0], vars(node)["lineno"]
                if isinstance(node, ast.Call) or ast.unparse(holder) != "self":
                    value = code.names.value(holder, module.scope_at(line))
                    owner = value.definition if value else None
                    yield _Setter(module.path, line, ast.unparse(node), owner)
