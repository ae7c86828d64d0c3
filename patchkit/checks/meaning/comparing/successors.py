"""What upstream has plainly renamed or moved a lost name to.

A patch may be rewritten on this word, so any doubt gives no answer, and spelling never counts.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.checks.meaning.comparing.losses import counterpart, definitions_of, losses
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, Function
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import module_name


class Successor(NamedTuple):
    name: str = ""  # in place of the finding's subject
    module: str = ""  # in place of the module that it was taken from


def successor(finding: Finding, release: Patched, pin: Patched) -> Successor:
    """Owners go by name, so all that have the name must give one answer."""
    old, new = pin.before, release.before
    answers = set(_of_keyword(finding, old, new)) if finding.check == "calls" else set()
    if not answers:
        answers = {_of_member(loss.was, old, new) for loss in losses(finding, release, pin)}
    if not answers and finding.check == "imports":
        answers = set(_of_module(finding, old, new))
    return answers.pop() if len(answers) == 1 else Successor()


def renamed(was: Definition, old: Code, new: Code) -> Definition | None:
    """The one new member beside it that is the same thing, or has taken over all its uses."""
    home = was.parent and counterpart(was.parent, new)
    if not (was.parent and home) or was.imported or was.name in home.members:
        return None
    added = [
        same[0]
        for name, same in home.members.items()
        if _kind(same[0]) == _kind(was) and not old.names.members(was.parent, name)
    ]
    uses = list(gone_uses(was, old, new)) if added else []
    # Where two alike are gone, neither can claim the one that is new.
    others = (s[0] for n, s in was.parent.members.items() if n not in (was.name, *home.members))
    is_distinct = not _is_blank(was) and not any(_is_same(was, each) for each in others)

    def is_it(now: Definition) -> bool:
        followed = (_is_followed(path, row, was, now.name, old, new) for path, row in uses)
        if is_distinct and _is_same(was, now):
            return True
        return all(followed) and bool(uses or (_is_same(was, now) and _is_in_place(was, now)))

    found = list(filter(is_it, added))
    return found[0] if len(found) == 1 else None


def gone_uses(was: Definition, old: Code, new: Code) -> Iterator[tuple[str, bytes]]:
    """The rows of upstream's that used the name on the pin, and that their files have no more."""
    use = _use_of(was)
    own = was.parent.members[was.name] if was.parent else []
    for path in old.files_with(was.name):
        if not new.lines(path) or old.texts[path] == new.texts[path]:
            continue
        kept = set(map(bytes.strip, new.lines(path)))
        for line, row in enumerate(map(bytes.strip, old.lines(path)), 1):
            if row in kept or row.startswith((b"from ", b"import ")):
                continue
            is_own = path == was.path and any(line in each.lines for each in own)
            if not is_own and use.search(row.partition(b"#")[0]):
                yield path, row


def _use_of(was: Definition) -> re.Pattern[bytes]:
    start = rb"""(?<=[."'])""" if was.parent and was.parent.is_class else rb"(?<!\w)"
    return re.compile(rb"%s%s(?!\w)" % (start, re.escape(was.name.encode())))


def _is_followed(path: str, row: bytes, was: Definition, name: str, old: Code, new: Code) -> bool:
    """Whether the row is back with the new name, and nothing else changed."""
    anywhere = re.compile(rb"\b%s\b" % re.escape(was.name.encode()))
    forms = {pattern.sub(name.encode(), row) for pattern in (_use_of(was), anywhere)}
    before, after = (forms.intersection(map(bytes.strip, code.lines(path))) for code in (old, new))
    return bool(after - before)


def _kind(definition: Definition) -> object:
    return type(definition.node), definition.is_property


def _is_same(was: Definition, now: Definition) -> bool:
    if was.is_class or was.is_function:
        text = re.sub(rf"\b{re.escape(was.name)}\b", now.name, ast.unparse(was.node))
        named = ast.unparse(was.node).replace(f" {was.name}(", f" {now.name}(", 1)
        return ast.unparse(now.node) in (text, named)
    pairs = ((was.annotation, now.annotation), (was.value, now.value))
    is_shown = bool(was.annotation or was.value)
    return is_shown and all(_text(one) == _text(other) for one, other in pairs)


def _text(node: ast.AST | None) -> str:
    return ast.unparse(node) if node else ""


def _is_blank(definition: Definition) -> bool:
    """Whether its value or body is one that unrelated names share, such as `None` or `pass`."""
    if definition.is_class or definition.is_function:
        body = map(ast.unparse, vars(definition.node)["body"])
        return all(re.match(r"""pass$|\.\.\.$|raise |['"]""", each) for each in body)
    blank = r"|None|True|False|0|0\.0|''|\[\]|\{\}|[\w.]*\(\)|[\w.]*field\(default_factory=\w+\)"
    return re.fullmatch(blank, _text(definition.value)) is not None


def _is_in_place(was: Definition, now: Definition) -> bool:
    def neighbours(member: Definition) -> list[str]:
        names = ["", *(member.parent.members if member.parent else ()), ""]
        return names[names.index(member.name) - 1 :: 2][:2]

    return neighbours(was) == neighbours(now)


def _of_member(was: Definition, old: Code, new: Code) -> Successor:
    origin = old.names.origin(was)
    if origin is None or origin.name != was.name:
        return Successor()
    home = new.module(origin.path)
    stayed = home.members.get(origin.name, ()) if home and origin is not was else ()
    found = (new.names.origin(stayed[0]) if stayed else None), renamed(origin, old, new)
    answers = {each for each in (*found, _moved(origin, old, new)) if each}
    if len(answers) != 1:
        return Successor()
    now, module = answers.pop(), new.module(was.path)
    is_here = (was.parent and was.parent.is_class) or (module and now.name in module.members)
    return Successor(now.name * (now.name != was.name), "" if is_here else module_name(now.path))


def _moved(was: Definition, old: Code, new: Code) -> Definition | None:
    """Its one new definition in another module, if upstream's importers take that one now."""
    if was.parent is None or was.parent.is_class:
        return None
    found = [
        now
        for module in new.modules_with(was.name, r"(?:class |def |(?:^|\n)){}\b")
        for now in module.members.get(was.name, ())[:1]
        if _kind(now) == _kind(was)
        if not ((known := old.names.taken(module.name, was.name)) and not known.imported)
    ]
    if len(found) != 1:
        return None
    importers = (path for path in old.files_with(was.name) if was in _imported(path, was.name, old))
    taken = {each for path in importers for each in _imported(path, was.name, new)}
    is_plain = taken == {found[0]} if taken else _is_same(was, found[0]) and not _is_blank(was)
    return found[0] if is_plain else None


def _imported(path: str, name: str, code: Code) -> list[Definition | None]:
    """What the file's imports of this name come to, in any of its scopes."""
    items = (each for each in code.files.imports(path) if each["name"] == name)
    bindings = (code.names.taken(each["module"], name) for each in items)
    return [each and code.names.origin(each) for each in bindings]


def _of_module(finding: Finding, old: Code, new: Code) -> Iterator[Successor]:
    """A module has moved if every class and function of it has, to the same new one."""
    for owner in finding.owners:
        name = owner if owner == finding.subject else f"{owner}.{finding.subject}"
        if (was := old.names.module(name)) and new.lacks_module(name):
            defined = (s[0] for s in was.members.values() if s[0].is_class or s[0].is_function)
            homes = {now.path if (now := _moved(each, old, new)) else "" for each in defined}
            if len(homes) == 1 and (path := homes.pop()) and not old.module(path):
                package, _, last = (moved := module_name(path)).rpartition(".")
                in_parts = Successor(last * (last != finding.subject), package * (package != owner))
                yield Successor("", moved) if name == owner else in_parts


def _of_keyword(finding: Finding, old: Code, new: Code) -> Iterator[Successor]:
    """The new parameter at the same position, with the same annotation and default."""
    for owner in definitions_of(finding.owners, old):
        was = next(iter(old.names.members(owner, "__init__")), owner) if owner.is_class else owner
        now = counterpart(was, new) if finding.subject in was.members else None
        if now and isinstance(was.node, Function) and isinstance(now.node, Function):
            before, after = _parameters(was.node), _parameters(now.node)
            if finding.subject in before and finding.subject not in after:
                slot = before[finding.subject]
                same = (name for name in after if after[name] == slot and name not in before)
                yield Successor(next(same, ""))


def _parameters(function: Function) -> dict[str, tuple[int, str, str]]:
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    every = enumerate(zip([*positional, *args.kwonlyargs], defaults, strict=True))
    return {arg.arg: (n, _text(arg.annotation), _text(default)) for n, (arg, default) in every}
