"""What upstream did, between the pin and the release, to the name that a finding is about."""

import ast
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, module_name
from patchkit.checks.meaning.reading.signatures import header
from patchkit.checks.static.finding import Finding


class Loss(NamedTuple):
    was: Definition  # on the pin
    home: Definition | None  # on the release: the module or class that no longer has it


def what_upstream_did(finding: Finding, release: Patched, pin: Patched) -> str:
    if lost := losses(finding, release, pin):
        return described(lost[0], release, pin)
    if finding.check == "imports" and (said := _lost_module(finding, release, pin)):
        return said
    for was in named_in(f"{finding.message} `{finding.subject}`", pin.before):
        now = counterpart(was, release.before)
        if now and (said := changed(was, now, release, pin)):
            return said
    was_there = finding.code.encode() in pin.before.files.read(finding.file)
    is_new = not was_there and not release.wrote_line(finding.file, finding.line)
    return f"This line is new in {release.version}" if is_new else ""


def losses(finding: Finding, release: Patched, pin: Patched) -> list[Loss]:
    """Where the finding's subject was on the pin and is no more, of the places that it names."""
    here = pin.before.module(finding.file) if finding.check == "names" else None
    lost = []
    others = finding.message.replace(f"`{finding.subject}`", "")
    for owner in [here] if here else named_in(others, pin.before):
        was = [] if owner.is_function else pin.before.names.members(owner, finding.subject)
        home = counterpart(owner, release.before) if was else None
        if was and not (home and release.before.names.members(home, finding.subject)):
            lost.append(Loss(was[0], home))
    return lost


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


def described(loss: Loss, release: Patched, pin: Patched) -> str:
    was, owner = loss.was, loss.was.parent
    if was.imported:
        return f"{was.path} imported `{was.imported}` in {pin.version}, and no longer does"
    name = was.qualname if owner and owner.parent else f"{module_name(was.path)}.{was.name}"
    said = f"`{name}` was in {pin.version} and is not in {release.version}"
    for new in release.before.defined_as(was.name):
        module = pin.before.module(new.path)
        if not (module and module.find(new.qualname)):
            return f"{said}; {new.path} now has `{new.qualname}`"
    home = (owner and counterpart(owner, release.before)) or loss.home
    nearest = _nearest(was, home) if home else None
    return f"{said}; the nearest is `{nearest.qualname}`" if nearest else said


def changed(was: Definition, now: Definition, release: Patched, pin: Patched) -> str:
    old, new = _outline(was, now), _outline(now, was)
    said = f"It was `{old}` in {pin.version} and is `{new}` in {release.version}"
    return "" if old == new else said


def _outline(definition: Definition, other: Definition) -> str:
    """All that its users rely on, in one line that shows how it differs from the other."""
    node = definition.node
    decorators = "".join(f"@{name} " for name in sorted(definition.decorators))
    if definition.is_function:
        returns = getattr(node, "returns", None)
        keyword = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
        result = f" -> {ast.unparse(returns)}" if returns else ""
        return f"{decorators}{keyword}{header(definition, other)}{result}"
    if isinstance(node, ast.ClassDef):
        return f"{decorators}class {node.name}({', '.join(map(ast.unparse, node.bases))})"
    return definition.qualname


def _nearest(was: Definition, home: Definition) -> Definition | None:
    """The one new name beside it that has its value, or else the most like it in spelling."""
    old = was.parent.members if was.parent else {}
    alike = {n: same[0] for n, same in home.members.items() if type(same[0].node) is type(was.node)}
    new = [name for name in alike if name not in old]
    same_value = [name for name in new if _body(alike[name]) == _body(was)]
    nearest = (
        _sole(same_value)
        or get_close_matches(was.name, new, n=1)
        or _sole(new)
        or get_close_matches(was.name, alike.keys() - {was.name}, n=1)
    )
    return alike[nearest[0]] if nearest else None


def _sole(names: list[str]) -> list[str]:
    return names if len(names) == 1 else []


def _body(definition: Definition) -> list[str]:
    parts: Iterable[ast.AST | None] = getattr(definition.node, "body", [definition.value])
    return [ast.dump(part) if part else definition.name for part in parts]


def named_in(message: str, code: Code) -> list[Definition]:
    """The modules, classes and functions that a message quotes."""
    quoted = " ".join(re.findall(r"`([^`]*)`", message))
    named: list[Definition] = []
    for dotted in dict.fromkeys(re.findall(r"[\w.]+", quoted)):
        first, _, rest = dotted.partition(".")
        if module := code.names.module(dotted):
            named.append(module)
        elif first:
            found = (each.find(rest) if rest else each for each in code.defined_as(first))
            named += filter(None, found)
    return named


def _lost_module(finding: Finding, release: Patched, pin: Patched) -> str:
    for name in re.findall(r"`([\w.]+)`", finding.message):
        if (was := pin.before.names.module(name)) and release.before.lacks_module(name):
            new = set(map(module_name, release.before.texts.keys() - pin.before.files.paths))
            homes = (
                counterpart(each, release.before)
                for each in was.nested()
                if each.is_class or each.is_function
            )
            moved = next((module_name(home.path) for home in homes if home), None)
            nearest = moved or next(iter(get_close_matches(name, new, n=1)), None)
            said = f"`{name}` was in {pin.version} and is not in {release.version}"
            return f"{said}; the nearest is `{nearest}`" if nearest else said
    return ""
