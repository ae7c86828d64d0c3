"""What upstream did, between the pin and the release, to bring a finding about."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches

from patchkit.checks.meaning.comparing.changes import changes_in, new_in, quoted
from patchkit.checks.meaning.comparing.losses import Loss, counterpart, definitions_of, losses
from patchkit.checks.meaning.comparing.successors import renamed
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.meaning.reading.signatures import header
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import module_name


def what_upstream_did(finding: Finding, release: Patched, pin: Patched) -> str:
    untraced = f"The patched {pin.version} does not have this, and no change nearby shows why"
    return next(filter(None, _accounts(finding, release, pin)), untraced)


def _accounts(finding: Finding, release: Patched, pin: Patched) -> Iterator[str]:
    """From what is surely the cause to what is likely to be."""
    yield from (described(loss, release, pin) for loss in losses(finding, release, pin))
    if finding.check == "imports":
        yield _lost_module(finding, release, pin)
    yield from _changed_headers(definitions_of(finding.owners, release.before), release, pin)
    yield from _new_lines(finding, release, pin)
    used = list(dict.fromkeys(_used_on(finding.file, finding.line, release.after)))
    yield from _changed_headers(used, release, pin)
    owners = definitions_of(finding.owners, release.after)
    yield _changed_rows(finding, [*owners, *used], release, pin)


def _changed_headers(found: list[Definition], release: Patched, pin: Patched) -> Iterator[str]:
    for each in found:
        was, now = counterpart(each, pin.before), counterpart(each, release.before)
        yield changed(was, now, release, pin) if was and now else ""


def _new_lines(finding: Finding, release: Patched, pin: Patched) -> Iterator[str]:
    """The lines that it rests on, and that upstream has added."""
    for path, line in (place := (finding.file, finding.line), *finding.causes):
        row = release.after.row(path, line).strip()
        if path in release.before.files.paths and path not in pin.before.files.paths and not line:
            yield f"{path} is new in {release.version}"
        elif row and not release.wrote_line(path, line):
            old, new = ([*map(bytes.strip, each.before.lines(path))] for each in (pin, release))
            if row not in old or (
                new.count(row) > old.count(row) and _is_added(path, line, release, pin)
            ):
                said = new_in(quoted(row.decode(errors="replace")), path, release)
                yield f"This line is new in {release.version}" if (path, line) == place else said


def _is_added(path: str, line: int, release: Patched, pin: Patched) -> bool:
    original = release.original_line(path, line)
    return any(original in change.lines for change in changes_in(path, release, pin))


def _used_on(path: str, line: int, code: Code) -> Iterator[Definition]:
    """The classes and functions that the line names, also through the variables that it reads."""
    if (module := code.module(path)) is None:
        return
    scope, nodes = module.scope_at(line), [chain[0] for chain in module.nodes_on(line)]
    yield from code.names.lineage(scope) if scope.is_class else ()
    for node in nodes:
        if isinstance(node, ast.Name):
            values = (each.value for each in scope.members.get(node.id, ()) if each.value)
            nodes += (part for value in values for part in ast.walk(value) if part not in nodes)
        if isinstance(node, ast.expr):
            yield from (each for each in code.names.binders(node, scope) if each.is_function)
            if (value := code.names.value(node, scope)) and value.definition.parent:
                yield from code.names.lineage(value.definition)


def _changed_rows(finding: Finding, about: list[Definition], release: Patched, pin: Patched) -> str:
    """The change in the code that it rests on: first one that has its words, then the nearest."""
    places = [(each.path, each.lines) for each in about if each.parent]
    for path, line in (*finding.causes, (finding.file, finding.line)):
        if module := release.after.module(path):
            scope, whole = module.scope_at(line), range(1, len(release.after.lines(path)) + 1)
            places.append((path, scope.lines if scope.parent else whole))
    here = release.original_line(finding.file, finding.line)
    subject = set(re.findall(r"\w+", finding.subject)[-1:])
    # What a function gives back is all that a fault of a value's type can be about.
    words = subject | ({"return", "yield"} if finding.check == "types" else set())
    found = []
    for path, lines in dict.fromkeys(places):
        ends = [release.original_line(path, each) for each in (lines.start, lines.stop - 1)]
        changes = (
            c for c in changes_in(path, release, pin) if c.meets(range(ends[0], ends[1] + 1))
        )
        found += sorted(changes, key=lambda change: abs(change.lines.start - here))
    found += (each for each in changes_in(finding.file, release, pin) if each.has_any(subject))
    best = max(found, key=lambda change: change.has_any(words), default=None)
    return best.described(words, release, pin) if best else ""


def described(loss: Loss, release: Patched, pin: Patched) -> str:
    was, owner = loss.was, loss.was.parent
    if was.imported:
        return f"{was.path} imported `{was.imported}` in {pin.version}, and no longer does"
    name = was.qualname if owner and owner.parent else f"{module_name(was.path)}.{was.name}"
    said = f"`{name}` was in {pin.version} and is not in {release.version}"
    if plain := renamed(was, pin.before, release.before):
        return f"{said}; the nearest is `{plain.qualname}`"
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
    # The arguments of a class's decorator may freeze it. Those of a function's are seldom a cause.
    whole = map(ast.unparse, getattr(node, "decorator_list", ()))
    names = whole if definition.is_class else definition.decorators
    decorators = "".join(f"@{name} " for name in sorted(names))
    if definition.is_function:
        returns = getattr(node, "returns", None)
        keyword = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
        result = f" -> {ast.unparse(returns)}" if returns else ""
        return f"{decorators}{keyword}{header(definition, other)}{result}"
    if isinstance(node, ast.ClassDef):
        return f"{decorators}class {node.name}({', '.join(map(ast.unparse, node.bases))})"
    return definition.qualname


def _nearest(was: Definition, home: Definition) -> Definition | None:
    """A guess for a person: the name beside it that is most like it in spelling."""
    old = was.parent.members if was.parent else {}
    alike = {n: same[0] for n, same in home.members.items() if type(same[0].node) is type(was.node)}
    new = [name for name in alike if name not in old]
    nearest = (
        get_close_matches(was.name, new, n=1)
        or (new if len(new) == 1 else [])
        or get_close_matches(was.name, alike.keys() - {was.name}, n=1)
    )
    return alike[nearest[0]] if nearest else None


def _lost_module(finding: Finding, release: Patched, pin: Patched) -> str:
    for name in (*finding.owners, *(f"{each}.{finding.subject}" for each in finding.owners)):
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
