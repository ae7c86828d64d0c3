"""Check: a class has all that its bases expect of it."""

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.signatures import calls_in
from patchkit.checks.meaning.rules.calls import calls_of
from patchkit.checks.meaning.rules.overrides import at
from patchkit.checks.static.finding import Finding


def check_subclasses(release: Patched) -> Iterator[Finding]:
    code = release.after
    for module in release.modules():
        for each in filter(release.wrote, module.nested()):
            if each.is_class and not code.names.descendants(each):
                inherited = (m for cls in code.names.lineage(each)[1:] for m in cls.nested())
                yield from _unimplemented(each, list(filter(_is_abstract, inherited)), code)
            elif each.is_method and each.parent and _is_abstract(each):
                for cls in code.names.descendants(each.parent):
                    yield from _unimplemented(cls, [each], code)
            elif each.is_method and each.parent and each.name == "__init__":
                yield from _never_set(each, each.parent, code)


def _is_abstract(method: Definition) -> bool:
    body = getattr(method.node, "body", [None]) if method.is_method else [None]
    statements = [each for each in body if not isinstance(each, ast.Expr)]
    match statements:
        case [ast.Raise(error)] if error and last_name(error) == "NotImplementedError":
            return True
    return "abstractmethod" in method.decorators


def _unimplemented(cls: Definition, methods: list[Definition], code: Code) -> Iterator[Finding]:
    if any("abstractmethod" in member.decorators for member in cls.nested()):
        return
    for method in methods:
        if not method.parent or code.names.members(cls, method.name)[:1] != [method]:
            continue
        said = f"`{cls.name}` does not implement `{method.qualname}`"
        finding = replace(at(cls, said, method, method.name), causes=((method.path, method.line),))
        if "abstractmethod" in method.decorators:
            yield finding
        elif any(calls_of(method, code)):
            # One that raises NotImplementedError is optional if another class does without it too.
            others = (each for each in code.names.descendants(method.parent) if each is not cls)
            if not any(code.names.members(each, method.name)[0] is method for each in others):
                why = "which raises NotImplementedError, and is called"
                yield replace(finding, message=f"{said}, {why}")


def _never_set(init: Definition, cls: Definition, code: Code) -> Iterator[Finding]:
    """An `__init__` that does not call its base's must set what the inherited methods read."""
    if any(last_name(call) == "__init__" for call in calls_in(init.node)):
        return
    inherited = (each for base in code.names.lineage(cls)[1:] for each in base.nested())
    readers = {
        node.attr: method
        for method in inherited
        if method.is_method and code.names.members(cls, method.name)[:1] == [method]
        for node in ast.walk(method.node)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
    }
    for name, reader in readers.items():
        setters = [each.scope for each in code.names.members(cls, name) if each.scope]
        if init not in setters and {each.name for each in setters} == {"__init__"}:
            said = f"`{init.qualname}` does not call its base's, and so never sets `{name}`"
            finding = at(init, f"{said}, which `{reader.qualname}` reads", reader, name)
            causes = tuple((each.path, each.line) for each in code.names.members(cls, name))
            yield replace(finding, causes=causes)
