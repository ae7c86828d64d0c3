"""What the names of a module stand for."""

from typing import NamedTuple

from patchkit.checks.static.modules import module_name
from patchkit.edits.file import File
from patchkit.syntax.members import Imported, imports_of, members_named, other_bindings
from patchkit.syntax.scopes import module_scope


class Binding(NamedTuple):
    target: str  # a dotted path
    code: str = ""  # if the module defines it itself


def binding_of(file: File, name: str) -> Binding | None:
    document = file.document
    scope, statements = module_scope(document), document.statements
    for member in members_named(document, scope, name):
        code = "\n".join(statement.code for statement in statements[member.first : member.stop])
        return Binding(f"{module_name(file.path)}.{name}", code)
    for index in other_bindings(document, scope, name):
        for imported in imports_of(statements[index]):
            if imported.binds == name:
                return Binding(target_of(imported, file.path))
    return None


def target_of(imported: Imported, path: str) -> str:
    """The dotted path of what it imports into that file."""
    module = imported.module.lstrip(".")
    dots = len(imported.module) - len(module)
    package = path.split("/")[:-dots] if dots else []
    return ".".join(filter(None, [*package, module, imported.name]))
