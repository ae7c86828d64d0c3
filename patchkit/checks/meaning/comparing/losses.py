"""Finds what a finding is about in either release, and where upstream has taken it away."""

from collections.abc import Iterable
from typing import NamedTuple

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.static.finding import Finding


class Loss(NamedTuple):
    was: Definition  # on the pin
    home: Definition | None  # on the release: the module or class that no longer has it


def losses(finding: Finding, release: Patched, pin: Patched) -> list[Loss]:
    """Where the finding's subject was on the pin and is no more, of its owners."""
    lost = []
    for owner in definitions_of(finding.owners, pin.before):
        was = [] if owner.is_function else pin.before.names.members(owner, finding.subject)
        home = counterpart(owner, release.before) if was else None
        if was and not (home and release.before.names.members(home, finding.subject)):
            lost.append(Loss(was[0], home))
    return lost


def definitions_of(names: Iterable[str], code: Code) -> list[Definition]:
    """The modules, classes and functions that have these dotted names."""
    named: list[Definition] = []
    for dotted in dict.fromkeys(names):
        first, _, rest = dotted.partition(".")
        if module := code.names.module(dotted):
            named.append(module)
        elif first:
            found = (each.find(rest) if rest else each for each in code.defined_as(first))
            named += filter(None, found)
    return named


def counterpart(definition: Definition, code: Code) -> Definition | None:
    """The same module, class or function in another release, wherever it has moved."""
    module = code.module(definition.path)
    if definition.parent is None:
        return module
    found = module and module.find(definition.qualname)
    if found and not found.imported:
        return found
    moved = [d for d in code.defined_as(definition.name) if d.qualname == definition.qualname]
    return moved[0] if len(moved) == 1 else None
