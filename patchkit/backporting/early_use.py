"""Names that a module uses, through a call, before its import has bound them.

The static checks see only a direct use. Pieces stay in the base's order, so a backport can bring
about the other kind.
"""

import ast
from collections.abc import Iterator

from patchkit.backporting.releases import Files, Releases
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.meaning.reading.running import running
from patchkit.checks.static import Finding
from patchkit.source import MemorySource, is_python

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


def early_uses(files: Files, releases: Releases) -> Iterator[Finding]:
    """One that either release has too is on a branch that never runs."""
    patched = releases.code_of(MemorySource(files, releases.base))
    base = releases.code_of(releases.base)
    for path in filter(is_python, files):
        found = _too_early(path, patched)
        known = {*_too_early(path, base), *_too_early(path, releases.new)} if found else set()
        for name in (name for name in found if name not in known):
            message = f"this line runs code that uses `{name}`, which is defined further down"
            finding = Finding(
                check="names", file=path, line=found[name], subject=name, message=message
            )
            yield patched.quoted(finding)


def _too_early(path: str, code: Code) -> dict[str, int]:
    """Each name, with the line at which the import gets to it."""
    found: dict[str, int] = {}
    if (module := code.module(path)) is None:
        return found
    for line, callee in _calls(module, code):
        reached = [callee]
        for function in reached:
            reached += (each for _, each in _calls(function, code) if each not in reached)
            for node in running(vars(function.node)["body"]):
                if isinstance(node, ast.Name) and node.id in module.members:
                    first = code.names.bindings(node.id, function)[0]
                    if first.parent is module and first.line > line:
                        found.setdefault(node.id, line)
    return found


def _calls(scope: Definition, code: Code) -> Iterator[tuple[int, Definition]]:
    """The functions of the same file that its body calls, each with the line."""
    for node in running(vars(scope.node)["body"]):
        if isinstance(node, ast.ClassDef):
            inner = scope.scope_at(node.lineno)
            yield from _calls(inner, code) if inner.node is node else ()
        called = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ())
        for each in called:
            value = code.names.value(each, scope)
            if value and value.definition.path == scope.path:
                callee = value.definition
                inits = (m for name in _CONSTRUCTORS for m in callee.members.get(name, ()))
                functions = inits if callee.is_class else [callee]
                yield from ((each.lineno, f) for f in functions if f.is_function)
