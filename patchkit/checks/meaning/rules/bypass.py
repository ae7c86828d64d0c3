"""Check: the patched code is still the code that runs. Reading cannot be sure, so this warns."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from patchkit.checks.meaning.comparing.losses import counterpart
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.users import is_used, users
from patchkit.checks.static.finding import Finding
from patchkit.syntax.runs import ALIKE


def check_bypassed(release: Patched, pin: Patched) -> Iterator[Finding]:
    patched = dict(_patched(release))
    copies = _copies([each for each in patched if each.is_function], release)
    for definition, line in patched.items():
        for message, upstream in _bypasses(definition, copies[definition], release, pin):
            yield Finding(
                check="bypass",
                file=definition.path,
                line=line,
                subject=definition.name,
                message=message,
                upstream=upstream,
                hint="Patch the code that runs now too, unless the patch is not for it.",
                is_warning=True,
            )


def _bypasses(
    definition: Definition, copies: list[Definition], release: Patched, pin: Patched
) -> Iterator[tuple[str, str]]:
    name, code = f"the patched `{definition.qualname}`", release.after
    if definition.is_method and _lost_users(definition.parent, release, pin):
        return  # its class has the finding
    if unused := _lost_users(definition, release, pin):
        successors = _in_place_of(unused, release, pin) or _new_and_used(copies, release, pin)
        said = f"`{unused.qualname}` had users in {pin.version} and has none in {release.version}"
        instead = f"; {_listed(successors)} is used instead" if successors else ""
        yield f"{name} no longer runs", said + instead
        return
    if not definition.is_function:
        return
    overrides = _new_and_used(list(_overrides(definition, code)), release, pin)
    if overrides:
        said = f"{_listed(overrides)} is new in {release.version}, and does not call it"
        yield f"{name} does not run for every subclass", said
    twins = [*copies, *_namesakes(definition, code)]
    if twins := _new_and_used([each for each in twins if each not in overrides], release, pin):
        yield (
            f"{name} has a twin without the patch",
            f"{_listed(twins)} is new in {release.version}",
        )


def _patched(release: Patched) -> Iterator[tuple[Definition, int]]:
    """The functions and classes that the patches change, each with a line that shows it."""
    for module in release.modules():
        before = release.before.module(module.path)
        for each in module.nested():
            old = before and before.find(each.qualname)
            is_scope = each.is_class or each.is_function
            if module.find(each.qualname) is not each:
                continue  # an overload, or a getter
            if is_scope and (not old or _body(old, release.before) != _body(each, release.after)):
                ours = (line for line in each.lines if release.wrote_line(each.path, line))
                yield each, next(ours, each.line)


def _lost_users(start: Definition | None, release: Patched, pin: Patched) -> Definition | None:
    """A definition that has lost its users, if `start` is that or is used only through such ones.

    Users are followed within one file: every chain of callers would mean parsing the whole target.
    """
    cause, chain = None, [start] if start and start.parent else []
    for each in chain:
        if lost := next((d for d in (each, each.parent) if d and _is_left(d, release, pin)), None):
            cause = cause or lost
            continue
        if each.name.endswith("__") or not is_used(each, release.after):
            return None
        for user in users(each, release.after):
            if user.path != each.path or user.parent is None:
                return None
            chain += [] if user in chain else [user]
    return cause


def _is_left(definition: Definition, release: Patched, pin: Patched) -> bool:
    """Whether it had users on the pin, and has none now."""
    if definition.parent is None or is_used(definition, release.after):
        return False
    old = counterpart(definition, pin.after)
    return old is not None and is_used(old, pin.after)


def _in_place_of(unused: Definition, release: Patched, pin: Patched) -> list[Definition]:
    """What its former users name now and did not before: the one that is most like it."""
    old, found = counterpart(unused, pin.after), list[Definition]()
    for user in dict.fromkeys(users(old, pin.after)) if old else ():
        if now := counterpart(user, release.after):
            known = {(each.path, each.qualname) for each in _named_by(user, pin.after)}
            named = _named_by(now, release.after)
            found += (each for each in named if (each.path, each.qualname) not in known)
    alike = [each for each in found if each.is_class == unused.is_class]
    return sorted(dict.fromkeys(alike), key=lambda each: -_likeness(each, unused))[:1]


def _likeness(one: Definition, other: Definition) -> float:
    shared = len(one.members.keys() & other.members.keys())
    return SequenceMatcher(None, one.name, other.name).ratio() + shared / (len(other.members) or 1)


def _named_by(scope: Definition, code: Code) -> Iterator[Definition]:
    for node in ast.walk(scope.node):
        if isinstance(node, ast.Name | ast.Attribute) and scope.scope_at(node.lineno) is scope:
            value = code.names.value(node, scope)
            if value and not value.is_instance and value.definition.parent:
                yield value.definition
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            word = re.split("[.:]", node.value)[-1]
            is_own = word.isidentifier() and scope.scope_at(node.lineno) is scope
            yield from code.defined_as(word) if is_own else ()


def _overrides(method: Definition, code: Code) -> Iterator[Definition]:
    """Those that do not pass the call on."""
    for cls in code.names.descendants(method.parent) if method.is_method and method.parent else ():
        for override in cls.members.get(method.name, ())[-1:]:
            attributes = (n for n in ast.walk(override.node) if isinstance(n, ast.Attribute))
            passed = (n.attr == method.name and last_name(n.value) != "self" for n in attributes)
            if override.is_function and not any(passed):
                yield override


def _namesakes(function: Definition, code: Code) -> Iterator[Definition]:
    """Such as `RunnerV2.limit` for `Runner.limit`, and `limit_v2` for `limit`."""
    owner = function.parent
    if owner is None or function.name == "__init__":
        return
    stem = function.name.strip("_")
    for name, same in owner.members.items():
        is_like = name != function.name and re.fullmatch(rf"_*{stem}_\w+|\w+_{stem}", name)
        if is_like and same[-1].is_function and _parameters(same[-1]) == _parameters(function):
            yield same[-1]
    for name, path in code.classes if owner.is_class else ():
        if owner.name in name and f"def {function.name}(".encode() in code.texts[path]:
            module = code.module(path)
            cls = module and module.find(name)
            if cls and owner not in code.names.lineage(cls):
                yield from (each for each in cls.members.get(function.name, ()) if each.is_function)


def _parameters(function: Definition) -> list[str]:
    return [name for name, same in function.members.items() if isinstance(same[0].node, ast.arg)]


def _copies(functions: list[Definition], release: Patched) -> dict[Definition, list[Definition]]:
    """For each, the other functions that share most of their rows with upstream's version of it."""
    rows, owners, copies = {}, defaultdict(list), defaultdict(list)
    for function in functions:
        module = release.before.module(function.path)
        if old := module and module.find(function.qualname):
            rows[function] = set(_body(old, release.before))
            for row in rows[function]:
                owners[row].append(function)
    for path, text in release.after.texts.items() if rows else ():
        shared = owners.keys() & map(bytes.strip, text.splitlines())
        for function, count in Counter(each for row in shared for each in owners[row]).items():
            module = release.after.module(path) if count > ALIKE * len(rows[function]) else None
            for other in module.nested() if module else ():
                if other.is_function and other not in rows:
                    theirs = set(_body(other, release.after))
                    if len(theirs & rows[function]) > ALIKE * len(theirs | rows[function]):
                        copies[function].append(other)
    return copies


def _new_and_used(found: list[Definition], release: Patched, pin: Patched) -> list[Definition]:
    """Those that the pin does not have, that are used, and that the patches leave as they are."""
    return [
        each
        for each in dict.fromkeys(found)
        if not any(release.wrote_line(each.path, line) for line in each.lines)
        if not _was_on_pin(each, release, pin)
        if _is_in_use(each, release, pin)
    ]


def _is_in_use(function: Definition, release: Patched, pin: Patched) -> bool:
    """A method of a new class is in use if that class is."""
    owner = function.parent
    is_class_new = owner and owner.is_class and not _was_on_pin(owner, release, pin)
    return is_used(owner if owner and is_class_new else function, release.after)


def _was_on_pin(definition: Definition, release: Patched, pin: Patched) -> bool:
    """A definition of that name elsewhere counts if it has left that place."""
    old = counterpart(definition, pin.before)
    if old is None or old.path == definition.path:
        return old is not None
    module = release.before.module(old.path)
    stayed = module and module.find(old.qualname)
    return not stayed or bool(stayed.imported)


def _body(definition: Definition, code: Code) -> list[bytes]:
    rows = code.lines(definition.path)[definition.line - 1 : definition.lines.stop - 1]
    return list(filter(None, map(bytes.strip, rows)))


def _listed(definitions: list[Definition]) -> str:
    first, more = definitions[0], len(definitions) - 1
    return f"`{first.qualname}` in {first.path}" + (f" (and {more} more)" if more else "")
