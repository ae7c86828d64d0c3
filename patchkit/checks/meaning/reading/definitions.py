"""What one file defines: its module, classes, functions, parameters, variables and imports."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from patchkit.checks.meaning.reading.running import dotted, imported_from, names_bound

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(eq=False)
class Definition:
    """One binding of a name. An attribute that a method sets on `self` belongs to the class."""

    path: str
    name: str
    node: ast.AST
    parent: "Definition | None" = None  # None for a module
    scope: "Definition | None" = None  # where its annotation and value are evaluated
    annotation: ast.expr | None = None
    value: ast.expr | None = None
    imported: str = ""  # the dotted name that an import binds it to
    iterated: ast.expr | None = None  # what a loop takes it from

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)

    @property
    def is_method(self) -> bool:
        return self.is_function and self.parent is not None and self.parent.is_class

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    @cached_property
    def lines(self) -> range:
        return range(self.line, getattr(self.node, "end_lineno", 0) + 1)

    @property
    def qualname(self) -> str:
        """Its name within the file. A module has its dotted name."""
        is_nested = self.parent and self.parent.parent
        return f"{self.parent.qualname}.{self.name}" if self.parent and is_nested else self.name

    @property
    def decorators(self) -> set[str]:
        return set(map(last_name, getattr(self.node, "decorator_list", ())))

    @property
    def is_property(self) -> bool:
        return any(name.endswith(("property", "setter")) for name in self.decorators)

    @cached_property
    def members(self) -> dict[str, list["Definition"]]:
        members = defaultdict(list)
        for member in self._bindings():
            members[member.name].append(member)
        return dict(members)

    def nodes_on(self, line: int) -> Iterator[tuple[ast.AST, ...]]:
        """Each node that spans the line, followed by those that hold it.

        Walking whole files instead would take most of a check's time.
        """
        pending: list[tuple[ast.AST, ...]] = [(self.node,)]
        while pending:
            yield (chain := pending.pop())
            inner = ast.iter_child_nodes(chain[0])
            pending += ((child, *chain) for child in inner if _spans(child, line))

    @cached_property
    def unsteady(self) -> set[str]:
        """What may be another thing in one part of a function than its bindings say.

        That is what `isinstance` tests, and the variables of comprehensions, lambdas and the like.
        """
        found: set[str] = set()
        for node in ast.walk(self.node) if self.is_function else ():
            match node:
                case ast.Call(ast.Name("isinstance"), [tested, _]):
                    found.add(dotted(tested))
                case ast.comprehension(target) | ast.NamedExpr(target):
                    found.update(name for part in ast.walk(target) for name in names_bound(part))
                case ast.Lambda(arguments):
                    found.update(arg.arg for arg in arguments.args)
                case ast.ExceptHandler() | ast.MatchAs():
                    found.update(names_bound(node))
        return found - {""}

    @cached_property
    def comprehended(self) -> dict[ast.AST, ast.expr]:
        """For each use of a comprehension's variable, what that is taken from."""
        found: dict[ast.AST, ast.expr] = {}
        for node in ast.walk(self.node):
            for loop in getattr(node, "generators", ()):
                name, source = dotted(loop.target), set(ast.walk(loop.iter))
                uses = (n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id == name)
                found |= {use: loop.iter for use in uses if use not in source}
        return found

    def nested(self) -> Iterator["Definition"]:
        """The members of a module or class, and those of the classes in it."""
        for member in (each for same in self.members.values() for each in same):
            yield member
            if member.is_class:
                yield from member.nested()

    def find(self, qualname: str) -> "Definition | None":
        found = self
        for name in qualname.split("."):
            if name not in found.members:
                return None
            found = found.members[name][-1]
        return found

    def scope_at(self, line: int) -> "Definition":
        """The innermost function or class that holds the line."""
        return next((inner.scope_at(line) for inner in self._scopes if line in inner.lines), self)

    @cached_property
    def _scopes(self) -> list["Definition"]:
        members = (each for same in self.members.values() for each in same)
        return [member for member in members if member.is_class or member.is_function]

    def _bindings(self) -> Iterator["Definition"]:
        if isinstance(self.node, Function):
            for arg in parameters(self.node):
                yield Definition(self.path, arg.arg, arg, self, self.parent, arg.annotation)
        for statement in statements(getattr(self.node, "body", ())):
            if isinstance(statement, Function | ast.ClassDef):
                defined = Definition(self.path, statement.name, statement, self, self)
                yield defined
                yield from defined._set_on_self() if defined.is_method else ()
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                yield from self._imports(statement)
            for target, annotation, value in _assigned(statement):
                if isinstance(target, ast.Name):
                    bound = Definition(self.path, target.id, target, self, self, annotation, value)
                    if isinstance(statement, ast.For) and statement.target is target:
                        bound.iterated = statement.iter
                    yield bound

    def _set_on_self(self) -> Iterator["Definition"]:
        assert isinstance(self.node, Function)
        own = [arg.arg for arg in parameters(self.node)[:1]]
        for statement in statements(self.node.body):
            if name := _registered(statement, own):
                yield Definition(self.path, name, statement, self.parent, self)
            for target, annotation, value in _assigned(statement):
                match target:
                    case ast.Attribute(ast.Name(holder), name) if holder in own:
                        yield Definition(
                            self.path, name, target, self.parent, self, annotation, value
                        )

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator["Definition"]:
        for alias in node.names:
            [name] = names_bound(alias)
            imported = alias.name if alias.asname else name
            if isinstance(node, ast.ImportFrom):
                imported = f"{imported_from(node, self.path)}.{alias.name}"
            yield Definition(self.path, name, alias, self, self, imported=imported)


def last_name(node: ast.AST) -> str:
    """The name that an expression ends in: `c` for `a.b.c`, `a.c(1)` and `c[int]`."""
    match node:
        case ast.Call(inner) | ast.Subscript(inner) | ast.Await(inner):
            return last_name(inner)
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""


def is_enum(node: ast.AST) -> bool:
    return any(last_name(base).endswith(("Enum", "Flag")) for base in getattr(node, "bases", ()))


def parameters(node: Function) -> list[ast.arg]:
    args = node.args
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [arg for arg in every if arg]


def statements(block: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """The statements of a block and its inner blocks, without the insides of what it defines."""
    for node in block:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Function | ast.ClassDef):
            for field in ("body", "handlers", "cases", "orelse", "finalbody"):
                yield from statements(getattr(node, field, ()))


def _spans(node: ast.AST, line: int) -> bool:
    spot = vars(node)
    if "lineno" not in spot:
        return bool(spot)  # such as a list of parameters, but no operator
    first = spot["decorator_list"][0].lineno if spot.get("decorator_list") else spot["lineno"]
    return bool(first <= line <= spot["end_lineno"])


def _registered(statement: ast.stmt, own: list[str]) -> str:
    """The attribute that `setattr(self, "name", ...)` or torch's `register_buffer` sets."""
    match statement:
        case ast.Expr(
            ast.Call(ast.Name("setattr"), [ast.Name(holder), ast.Constant(str() as name), *_])
            | ast.Call(
                ast.Attribute(ast.Name(holder), "register_buffer" | "register_parameter"),
                [ast.Constant(str() as name), *_],
            )
        ) if holder in own:
            return name
    return ""


def _assigned(statement: ast.stmt) -> list[tuple[ast.AST, ast.expr | None, ast.expr | None]]:
    """Each target, with its annotation and value where the statement shows them."""
    value: ast.expr | None = None
    match statement:
        case ast.AnnAssign(target, annotation, value):
            return [(target, annotation, value)]
        case ast.Assign(targets, value):
            pass
        case ast.For(target) | ast.AsyncFor(target):
            targets = [target]
        case ast.With(items) | ast.AsyncWith(items):
            targets = [item.optional_vars for item in items if item.optional_vars]
        case _:
            return []
    return [
        (part, None, value if part is target else None)
        for target in targets
        for part in ast.walk(target)
        if isinstance(getattr(part, "ctx", None), ast.Store)
    ]
