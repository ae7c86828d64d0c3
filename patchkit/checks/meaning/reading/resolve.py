"""Follows names through imports, annotations and base classes, within the target.

ty does this better, but it keeps silent on strings, and on every class with a base from a package
that is not installed, such as `torch.nn.Module`. What cannot be followed is None.
"""

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from patchkit.checks.meaning.reading.definitions import Definition, last_name
from patchkit.checks.meaning.reading.running import dotted
from patchkit.checks.static.modules import files_for
from patchkit.checks.static.portable.syntax import parse

if TYPE_CHECKING:
    from patchkit.checks.meaning.reading.code import Code

_WRAPPERS = ("Optional", "Final", "ClassVar", "Annotated", "Union", "type", "Type")
_SEQUENCES = ("list", "set", "frozenset", "deque", "sequence", "iterable", "iterator", "collection")
_MAPPINGS = ("dict", "defaultdict", "ordereddict", "mapping")


class Value(NamedTuple):
    """A module, class or function, or an instance of a class."""

    definition: Definition
    is_instance: bool = False


class Resolver:
    def __init__(self, code: "Code") -> None:
        self._code = code
        self._values: dict[Definition, Value | None] = {}
        self._lineages: dict[Definition, list[Definition]] = {}

    def value(self, node: ast.expr, scope: Definition) -> Value | None:
        if dotted(node) in scope.unsteady:
            source = scope.comprehended.get(node)
            return self._element(source, scope) if source else None
        match node:
            case ast.Name(name):
                return self._agreed(self.bindings(name, scope))
            case ast.Attribute(holder, name):
                owner = self.value(holder, scope)
                return self._member_value(owner.definition, name) if owner else None
            case ast.Call(ast.Name("super")) if scope.is_method and scope.parent:
                bases = self.lineage(scope.parent)[1:]
                return Value(bases[0], True) if bases else None
            case ast.Call(callee) | ast.Await(ast.Call(callee)):
                return self._result(self.value(callee, scope))
            case ast.Subscript(container, index) if not isinstance(index, ast.Slice):
                return self._element(container, scope, by_key=True)
        return None

    def binders(self, node: ast.expr, scope: Definition) -> list[Definition]:
        """What binds a name or an attribute. An import stands for what it takes."""
        found: list[Definition] = []
        if isinstance(node, ast.Name):
            found = self.bindings(node.id, scope)
        elif isinstance(node, ast.Attribute) and (owner := self.value(node.value, scope)):
            found = (
                [] if owner.definition.is_function else self.members(owner.definition, node.attr)
            )
        return [self.origin(each) or each for each in found]

    def origin(self, binding: Definition) -> Definition | None:
        """The definition behind a chain of imports."""
        chain = [binding]
        while chain[-1].imported:
            found = self.taken(*chain[-1].imported.rpartition(".")[::2])
            if found is None or found in chain:
                return None
            chain.append(found)
        return chain[-1]

    def taken(self, module: str, name: str) -> Definition | None:
        """What `from module import name` finds there."""
        owner = self.module(module)
        return next(iter(self.members(owner, name)), None) if owner else None

    def bindings(self, name: str, scope: Definition) -> list[Definition]:
        """What binds a bare name in the nearest scope that has it."""
        outer = scope
        while outer.parent:
            if name in outer.members and (outer is scope or not outer.is_class):
                return outer.members[name]
            outer = outer.parent
        return self.members(outer, name)

    def members(self, owner: Definition, name: str) -> list[Definition]:
        """What binds `owner.name`, nearest class first."""
        holders = self.lineage(owner) if owner.is_class else self._with_starred(owner)
        found = (each for holder in holders for each in holder.members.get(name, ()))
        return [each for each in found if "overload" not in each.decorators]

    def lineage(self, cls: Definition) -> list[Definition]:
        """The class and those of its ancestors that the target defines, each before its bases."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]
            line = [each for base in self.bases(cls) if base for each in self.lineage(base)]
            self._lineages[cls] = list(dict.fromkeys(reversed([cls, *line])))[::-1]
        return self._lineages[cls]

    def bases(self, cls: Definition) -> Iterator[Definition | None]:
        for base in getattr(cls.node, "bases", ()):
            named = base.value if isinstance(base, ast.Subscript) else base
            found = self.value(named, cls.parent or cls)
            yield found.definition if found and found.definition.is_class else None

    def descendants(self, cls: Definition) -> list[Definition]:
        family = [cls]
        for base in family:
            for module in self._code.modules_with(base.name, r"class [^()\s]+\([^)]*{}|{} as "):
                classes = (each for each in module.nested() if each.is_class)
                family += (c for c in classes if c not in family and base in self.bases(c))
        return family[1:]

    def is_foreign(self, node: ast.expr, scope: Definition) -> bool:
        """Whether the expression starts from another package, or a value of one of its types."""
        while isinstance(node, ast.Attribute | ast.Call):
            node = node.value if isinstance(node, ast.Attribute) else node.func
        bindings = self.bindings(node.id, scope) if isinstance(node, ast.Name) else []
        declared = (dotted(b.annotation).partition(".")[0] for b in bindings if b.annotation)
        types = (b for name in declared if name != "Any" for b in self.bindings(name, scope))
        imported = (each.imported for each in (*bindings, *types) if each.imported)
        return not all(map(self._code.files.is_of_target, imported))

    def _with_starred(self, module: Definition) -> list[Definition]:
        """The module, and those whose names it takes with `import *`."""
        modules = [module]
        for each in modules:
            stars = (star.imported.removesuffix(".*") for star in each.members.get("*", ()))
            modules += (m for m in map(self.module, stars) if m and m not in modules)
        return modules

    def _member_value(self, owner: Definition, name: str) -> Value | None:
        found = self._agreed(self.members(owner, name)) if not owner.is_function else None
        submodule = None if found or owner.parent else self.module(f"{owner.name}.{name}")
        return Value(submodule) if submodule else found

    def _agreed(self, bindings: list[Definition]) -> Value | None:
        """The value of the first that is declared, or else the one that all have but None."""
        declared = [each for each in bindings if each.annotation or each.is_function]
        set_ = (each for each in bindings if not isinstance(each.value, ast.Constant))
        values = set(map(self._value_of, declared[:1] or set_))
        return values.pop() if len(values) == 1 else None

    def _value_of(self, binding: Definition) -> Value | None:
        if binding not in self._values:
            self._values[binding] = None  # ends a circle
            self._values[binding] = self._follow(binding)
        return self._values[binding]

    def _follow(self, binding: Definition) -> Value | None:
        owner, scope = binding.parent, binding.scope
        if binding.is_property:
            return self._result(Value(binding))
        if binding.is_class or binding.is_function or not owner or not scope:
            return Value(binding)
        if binding.imported:
            package, _, name = binding.imported.rpartition(".")
            module = self.module(package)
            whole = self.module(binding.imported)
            found = self._member_value(module, name) if module else None
            return found or (Value(whole) if whole else None)
        if binding.annotation:
            return self._instance(binding.annotation, scope)
        is_self = owner.is_method and next(iter(owner.members)) == binding.name
        if is_self and owner.parent and "staticmethod" not in owner.decorators:
            return Value(owner.parent, "classmethod" not in owner.decorators)
        if binding.iterated:
            return self._element(binding.iterated, scope)
        return self.value(binding.value, scope) if binding.value else None

    def _element(self, node: ast.expr, scope: Definition, by_key: bool = False) -> Value | None:
        """What a loop takes from a container that is declared, or with `by_key`, an index."""
        match node:
            case ast.Call(ast.Attribute(mapping, "values")):
                return self._element(mapping, scope, by_key=True)
            case ast.Call(ast.Name("list" | "sorted" | "reversed"), [inner, *_]):
                return self._element(inner, scope)
        is_known = dotted(node) not in scope.unsteady
        for binding in self.binders(node, scope) if is_known else ():
            if binding.annotation and binding.scope:
                item = _item_of(binding.annotation, by_key)
                return self._instance(item, binding.scope) if item else None
        return None

    def _result(self, callee: Value | None) -> Value | None:
        if callee is None or callee.is_instance:
            return None
        if callee.definition.is_class:
            return Value(callee.definition, True)
        returns, scope = getattr(callee.definition.node, "returns", None), callee.definition.scope
        return self._instance(returns, scope) if returns and scope else None

    def _instance(self, annotation: ast.expr, scope: Definition) -> Value | None:
        match annotation:
            case ast.Constant(str() as text):
                match parse(text.encode(errors="replace")):
                    case ast.Module([ast.Expr(inner)]):
                        return self._instance(inner, scope)
            case ast.BinOp(inner, _, ast.Constant(None)) | ast.BinOp(ast.Constant(None), _, inner):
                return self._instance(inner, scope)
            case ast.Subscript(generic, inner):
                return self._instance(inner if last_name(generic) in _WRAPPERS else generic, scope)
        found = self.value(annotation, scope)
        return Value(found.definition, True) if found and found.definition.is_class else None

    def module(self, name: str) -> Definition | None:
        paths = files_for(name) if self._code.files.is_of_target(name) else ()
        return next(filter(None, map(self._code.module, paths)), None)


def _item_of(annotation: ast.expr, by_key: bool) -> ast.expr | None:
    match annotation:
        case ast.BinOp(inner, _, ast.Constant(None)) | ast.Subscript(ast.Name("Optional"), inner):
            return _item_of(inner, by_key)
        case ast.Subscript(generic, ast.Tuple([item, ast.Constant(value)])) if value is Ellipsis:
            return item
        case ast.Subscript(generic, ast.Tuple([key, item])):
            return (item if by_key else key) if last_name(generic).lower() in _MAPPINGS else None
        case ast.Subscript(generic, item) if last_name(generic).lower() in _SEQUENCES:
            return item
    return None
