"""What the patches change that code in other files may rely on."""

import ast
from collections.abc import Iterator

from patchkit.checks.meaning.code import Patched
from patchkit.checks.meaning.definitions import Definition, Function, statements
from patchkit.checks.meaning.signatures import Signature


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
    names = {called_as(old) for old, _ in changed_interfaces(release)}
    users = (path for name in names for path in release.after.files_with(name))
    return {*release.review.written, *(path for path in users if path.endswith(".py"))}


def called_as(definition: Definition) -> str:
    """The word that users of a definition have to write. For `__init__`, that is the class."""
    is_special = definition.name.startswith("__") and definition.name.endswith("__")
    return definition.parent.name if is_special and definition.parent else definition.name


def _is_narrowed(old: Definition, new: Definition) -> bool:
    if type(old.node) is not type(new.node):
        return any(each.is_class or each.is_function for each in (old, new))
    if old.decorators != new.decorators:
        return True
    if isinstance(old.node, Function) and isinstance(new.node, Function):
        is_same_result = _shapes(old.node) == _shapes(new.node)
        return not (is_same_result and Signature.of(new).covers(Signature.of(old)))
    if isinstance(old.node, ast.ClassDef) and isinstance(new.node, ast.ClassDef):
        fields, more = _fields(old.node), _fields(new.node)
        is_extended = more[: len(fields)] == fields and all(d for _, d in more[len(fields) :])
        bases = [set(map(ast.unparse, node.bases)) for node in (old.node, new.node)]
        return not (is_extended and bases[0] <= bases[1])
    return False


def _shapes(function: Function) -> set[str | int]:
    """What it is declared to return, and the lengths of the tuples that it does."""
    results = (each.value for each in statements(function.body) if isinstance(each, ast.Return))
    lengths = (len(result.elts) for result in results if isinstance(result, ast.Tuple))
    return {*lengths, ast.unparse(function.returns) if function.returns else ""}


def _fields(cls: ast.ClassDef) -> list[tuple[str, bool]]:
    """Each annotated name, and whether it has a default."""
    annotated = (each for each in cls.body if isinstance(each, ast.AnnAssign))
    return [(ast.unparse(each.target), each.value is not None) for each in annotated]
