"""Reasons to think that an attribute which seems to be missing is there when the code runs."""

import ast
import re
from collections.abc import Iterator

from patchkit.checks.meaning.code import Code, Patched
from patchkit.checks.meaning.guards import asked_name
from patchkit.checks.meaning.history import losses, named_in
from patchkit.checks.static.finding import Finding


def doubt(finding: Finding, release: Patched, pin: Patched) -> str | None:
    """Upstream may only have annotated a value, so that its type is known for the first time."""
    name, code = finding.subject, release.after
    is_lost = bool(losses(finding, release, pin))
    # Where a class has lost it, what set the name on the pin too must be about another class.
    known = {text for _, text in _set_from_outside(name, pin.after)} if is_lost else set()
    for place, text in _set_from_outside(name, code):
        if text not in known:
            return f"{place} sets an attribute of that name."
    owners = [] if is_lost else [each for each in named_in(finding, code) if each.is_class]
    for cls in (each for owner in owners for each in code.names.descendants(owner)):
        if code.names.members(cls, name):
            return f"The subclass `{cls.name}` has it."
    return None


def _set_from_outside(name: str, code: Code) -> Iterator[tuple[str, str]]:
    """The place and the code of each `other.name = ...` and `setattr(other, "name", ...)`."""
    for module in code.modules_with(name, r"""(?<!self)\.{}\s*[,:=]|["']{}["']\s*,"""):
        for node in code.nodes_with(module, name):
            match node:
                case ast.Attribute(holder, found, ast.Store()) if found == name:
                    is_set = not re.fullmatch("self|cls", ast.unparse(holder))
                case ast.Call(ast.Name("setattr")):
                    is_set = (asked_name(node) or (None, ""))[1] == name
                case _:
                    continue
            if is_set:
                yield f"{module.path}:{node.lineno}", ast.unparse(node)
