"""Whether a lost member is the one that the patch meant, where no type says so."""

import ast
import re
from collections.abc import Iterator

from patchkit.checks.meaning.comparing.successors import gone_uses, renamed
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.dependants import member_users

INHERITED = "A base class from another package may still have it."
_EMPTY_BASES = {"object", "ABC", "Generic", "Protocol", "Enum", "NamedTuple", "Struct"}


def is_tied(
    holder: ast.expr, scope: Definition, was: Definition, release: Patched, pin: Code
) -> bool:
    """Whether more than the member's name says that the object is of the class that lost it."""
    code, owner, word = release.after, was.parent, last_name(holder)
    values = [each.value for each in code.names.binders(holder, scope)]
    if not owner or (values and all(v and _is_built_elsewhere(v, scope, code) for v in values)):
        return False
    family = [owner, *pin.names.descendants(owner)] if owner.is_class else [owner]
    names = {each.name.rpartition(".")[2] for each in family}
    return (
        any(_is_named_after(word, name) for name in names)
        or _shows_it(word, was.name, names, pin)
        or any(pin.names.members(owner, each) for each in _others(holder, scope, was.name))
        or any(cls.name in names for cls in _passed(holder, scope, code))
    )


def may_be_inherited(was: Definition, old: Code, new: Code) -> bool:
    """Whether a lost method may have been an override of one in another package.

    It was not if upstream renamed it, or had to give up its own uses of it.
    """
    if not (was.is_method and was.parent) or not has_foreign_base(was.parent, old):
        return False
    users = member_users(was, old)
    has_given_up = any(path in users for path, _ in gone_uses(was, old, new))
    still_uses = any(f".{was.name}(".encode() in new.files.read(path) for path in users)
    return not (renamed(was, old, new) or (has_given_up and not still_uses))


def has_foreign_base(cls: Definition, code: Code) -> bool:
    return any(
        found is None and last_name(base) not in _EMPTY_BASES
        for each in code.names.lineage(cls)
        for base, found in zip(getattr(each.node, "bases", ()), code.names.bases(each), strict=True)
    )


def _is_built_elsewhere(value: ast.expr, scope: Definition, code: Code) -> bool:
    """Another package's function may give back one of the target's objects; its class cannot."""
    return last_name(value)[:1].isupper() and code.names.is_foreign(value, scope)


def _is_named_after(word: str, name: str) -> bool:
    """Such as `req`, `requests` or `new_request` for a `ChatRequest`."""
    parts = [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    last = word.lower().rstrip("_0123456789").rpartition("_")[2].removesuffix("s")
    return len(last) > 1 and any(part.startswith(last) for part in parts)


def _shows_it(word: str, member: str, classes: set[str], code: Code) -> bool:
    """Whether upstream reads the member from an object of this name, or declares one as such."""
    names = "|".join(map(re.escape, classes))
    shown = rf"(?<!\w){word}(?:\[[^]]*\]|\(\))?\.{member}\b"
    shown += rf"|(?<!\w){word}(?::[^=\n]*?| = |\([^()]*\) -> [^:\n]*?)\b(?:{names})\b"
    pattern = re.compile(shown.encode())
    paths = {path for name in (member, *classes) for path in code.files_with(name)}
    return bool(word) and any(pattern.search(code.texts[path]) for path in paths)


def _others(holder: ast.expr, scope: Definition, name: str) -> Iterator[str]:
    """The other attributes that are read from the same object."""
    text = ast.unparse(holder)
    is_shared = text.startswith("self.") and scope.parent
    for node in ast.walk((scope.parent if is_shared and scope.parent else scope).node):
        if (
            isinstance(node, ast.Attribute)
            and node.attr != name
            and ast.unparse(node.value) == text
        ):
            yield node.attr


def _passed(holder: ast.expr, scope: Definition, code: Code) -> Iterator[Definition]:
    """The classes of what callers pass to the function whose parameter the object is."""
    for binding in code.names.binders(holder, scope):
        if isinstance(binding.value, ast.Name) and binding.scope:  # as in `self.x = x`
            binding = binding.scope.members.get(binding.value.id, [binding])[0]
        if isinstance(binding.node, ast.arg) and (function := binding.parent):
            is_constructor = function.name == "__init__" and function.parent
            name = function.parent.name if is_constructor and function.parent else function.name
            for module in code.modules_with(name, r"{}\("):
                for call in code.calls(module, name):
                    given = (*call.node.args, *(each.value for each in call.node.keywords))
                    values = (code.names.value(each, call.scope) for each in given)
                    yield from (each.definition for each in values if each)
