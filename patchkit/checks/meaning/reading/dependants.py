"""What the patches change that code in other files may rely on."""

import ast
from collections.abc import Iterator

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, Function, statements
from patchkit.checks.meaning.reading.signatures import Signature


def changed_interfaces(release: Patched) -> Iterator[tuple[Definition, Definition | None]]:
    """Upstream's definitions that the patches remove or narrow, each with what is left of it."""
    for path in (*release.review.written, *release.review.deleted):
        before, after = release.before.module(path), release.after.module(path)
        for qualname in dict.fromkeys(each.qualname for each in before.nested()) if before else ():
            old, new = before and before.find(qualname), after and after.find(qualname)
            if old and not old.imported and (new is None or _is_narrowed(old, new)):
                yield old, new


def dependants(release: Patched) -> set[str]:
    """The files in which the patches may cause a fault. All of vLLM would take ty 20 s."""
    paths = set(release.review.written)
    for old, new in release.once(changed_interfaces):
        paths.update(_affected(old, new, release.after))
    return {path for path in paths if path.endswith(".py")}


def member_users(member: Definition, code: Code) -> list[str]:
    """The files that have `.name`, and name its class or a subclass, as a known type takes."""
    module = code.module(member.path)
    cls = module and member.parent and module.find(member.parent.qualname)
    family = [cls, *code.names.descendants(cls)] if cls else []
    paths = {path for each in family for path in code.files_with(each.name)}
    return sorted(path for path in paths if f".{member.name}".encode() in code.texts[path])


def _affected(old: Definition, new: Definition | None, code: Code) -> Iterator[str]:
    is_special = old.name.startswith("__") and old.name.endswith("__")
    name = old.parent.name if is_special and old.parent else old.name
    if new and _kind(old) == _kind(new) and (old.name == "__init__" or not is_special):
        yield from (module.path for module in _refused_callers(old, new, name, code))
    elif old.parent and old.parent.is_class and not is_special:
        yield from member_users(old, code)
    else:
        # That an import of a name which is gone fails is for the static check to find.
        used = name if new or is_special else f".{name}"
        yield from (path for path in code.files_with(name) if used.encode() in code.texts[path])


def _refused_callers(
    old: Definition, new: Definition, name: str, code: Code
) -> Iterator[Definition]:
    yield from code.modules_with(name, "{} as ")
    cls = new if new.is_class else new.parent if new.name == "__init__" else None
    for each in [cls, *code.names.descendants(cls)] if cls else ():
        yield from code.modules_with(each.name, r"(?<!\w){}\(")  # defines a subclass, or builds one
    for module in code.modules_with(name, r"{}\(") if cls is None else ():
        was, now = Signature.of(old), Signature.of(new)
        calls = (call.node for call in code.calls(module, name))
        if any(now.misfit(call) and not was.misfit(call) for call in calls):
            yield module


def _is_narrowed(old: Definition, new: Definition) -> bool:
    if _kind(old) != _kind(new):
        return True
    if isinstance(old.node, ast.ClassDef) and isinstance(new.node, ast.ClassDef):
        fields, more = _fields(old.node), _fields(new.node)
        return more[: len(fields)] != fields or not all(d for _, d in more[len(fields) :])
    return old.is_function and not Signature.of(new).covers(Signature.of(old))


def _kind(definition: Definition) -> object:
    """All that any use of it may rely on, which is more than its arguments."""
    node = definition.node
    if isinstance(node, ast.ClassDef):
        return definition.decorators, list(map(ast.unparse, node.bases))
    if isinstance(node, Function):
        return definition.decorators, type(node), _shapes(node)
    return None


def _shapes(function: Function) -> set[str | int]:
    """What it is declared to return, and the lengths of the tuples that it does."""
    results = (each.value for each in statements(function.body) if isinstance(each, ast.Return))
    lengths = (len(result.elts) for result in results if isinstance(result, ast.Tuple))
    return {*lengths, ast.unparse(function.returns) if function.returns else ""}


def _fields(cls: ast.ClassDef) -> list[tuple[str, bool]]:
    """Each annotated name, and whether it has a default."""
    annotated = (each for each in cls.body if isinstance(each, ast.AnnAssign))
    return [(ast.unparse(each.target), each.value is not None) for each in annotated]
