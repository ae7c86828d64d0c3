"""Code that a condition keeps for other releases: by version, by a flag, or by looking first."""

import ast
import re
from collections.abc import Iterator

from patchkit.checks.meaning.comparing.losses import counterpart, definitions_of
from patchkit.checks.meaning.reading.code import Patched
from patchkit.checks.meaning.reading.conditions import Condition, conditions
from patchkit.checks.meaning.reading.definitions import Definition, last_name, statements
from patchkit.checks.meaning.reading.guards import asked_name, has_answer
from patchkit.checks.meaning.reading.running import dotted
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.portable.interface import is_version_name
from patchkit.plan.selection import known_version

_READS_PARAMETERS = {"signature", "getfullargspec", "co_varnames", "fields", "__dataclass_fields__"}
_READS_PARAMETERS |= {"model_fields", "__struct_fields__", "_fields"}


def guarding_test(finding: Finding, release: Patched, pin: Patched) -> ast.expr | None:
    """A condition that may keep this release from every use of the subject on the line."""
    code, asker = release.after, _Asker(finding, release, pin)
    if (module := code.module(finding.file)) is None:
        return None
    chains = [chain for chain in module.nodes_on(finding.line) if hasattr(chain[0], "lineno")]
    uses = [chain for chain in chains if _name_of(chain[0]) == finding.subject]
    innermost = [max(chains, key=len)] if chains else []
    tests = [
        next((c.test for c in conditions(chain) if asker.may_fail(c, module, set())), None)
        for chain in uses or innermost
    ]
    return tests[0] if tests and all(tests) else None


def _name_of(node: ast.AST) -> str:
    return node.arg or "" if isinstance(node, ast.keyword) else last_name(node)


class _Asker:
    def __init__(self, finding: Finding, release: Patched, pin: Patched) -> None:
        self._finding, self._release, self._pin = finding, release, pin
        self._names = release.after.names

    def may_fail(self, condition: Condition, module: Definition, seen: set[Definition]) -> bool:
        """Whether it asks about the release, and is not known to be met by this one."""
        test, wanted = condition
        scope = module.scope_at(test.lineno)
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self.may_fail(Condition(inner, not wanted), module, seen)
            case ast.BoolOp(_, values):
                return any(self.may_fail(Condition(each, wanted), module, seen) for each in values)
        parts = list(self._parts(test, scope, set()))
        if any(self._is_version(part, where) for part, where in parts):
            if isinstance(test, ast.Compare) or not self._values(test, scope):
                return self._compared(test) != wanted
        elif any(self._looks_first(part, where) for part, where in parts):
            return True
        for binding, value in self._values(test, scope):
            if binding not in seen:
                seen.add(binding)
                home = self._release.after.module(binding.path) or module
                if self._is_flipped(binding, wanted) or self.may_fail(
                    Condition(value, wanted), home, seen
                ):
                    return True
        return False

    def _values(self, node: ast.AST, scope: Definition) -> list[tuple[Definition, ast.expr]]:
        """What a variable is set to, or what a function that is called gives back."""
        named = node.func if isinstance(node, ast.Call) else node
        bindings = self._names.binders(named, scope) if isinstance(named, ast.expr) else []
        found = [(each, each.value) for each in bindings if each.value and named is node]
        for function in (each for each in bindings if each.is_function):
            results = (s for s in statements(vars(function.node)["body"]) if type(s) is ast.Return)
            if named is not node or function.is_property:
                found += ((function, each.value) for each in results if each.value)
        return found

    def _parts(
        self, node: ast.expr, scope: Definition, seen: set[Definition]
    ) -> Iterator[tuple[ast.AST, Definition]]:
        """All that the expression is made of, also through the variables that the patches set."""
        for part in ast.walk(node):
            yield part, scope
            for binding, value in self._values(part, scope):
                if binding not in seen and self._release.wrote(binding):
                    seen.add(binding)
                    inner = binding if binding.is_function else binding.scope
                    yield from self._parts(value, inner or scope, seen)

    def _is_version(self, node: ast.AST, scope: Definition) -> bool:
        """The target's own, and not that of Python, a dependency or some object."""
        package = scope.path.partition("/")[0]
        match node:
            case ast.Call(callee, [ast.Constant(name)]):
                return last_name(callee) == "version" and name == package
            case ast.Name() | ast.Attribute() if is_version_name(last_name(node), package):
                is_global = dotted(node).partition(".")[0] not in ("", "self")
                return is_global and not self._names.is_foreign(node, scope)
        return False

    def _compared(self, test: ast.expr) -> bool | None:
        """`version < literal` or `version >= literal` on this release. None for anything else."""
        match test:
            case ast.Compare(left, [ast.Lt() | ast.GtE() as operator], [right]):
                is_part = re.search(r"\[\d+\]|\.(major|minor|micro)", ast.unparse(left))
                numbers = re.fullmatch(r"\D*(\d+(?:(?:\.|, )\d+)+)\W*", ast.unparse(right))
                own = known_version(self._release.version)
                bound = known_version(numbers[1].replace(", ", ".")) if numbers else None
                if own and bound and not is_part:
                    return (own < bound) == isinstance(operator, ast.Lt)
        return None

    def _looks_first(self, node: ast.AST, scope: Definition) -> bool:
        """Whether it reads a signature, or asks for a name that only one of the releases has."""
        if last_name(node) in _READS_PARAMETERS:
            return self._finding.check == "calls"
        if not (has_answer(node) and (asked := asked_name(node))):
            return False
        value, name = self._names.value(asked[0], scope), asked[1]
        is_same_object = f"{ast.unparse(asked[0])}." in self._finding.code
        guessed = self._finding.owners if is_same_object else ()
        for owner in [value.definition] if value else definitions_of(guessed, self._pin.before):
            sides = ((each.before, counterpart(owner, each.before)) for each in self._releases)
            if len({bool(found and code.names.members(found, name)) for code, found in sides}) > 1:
                return True
        return False

    @property
    def _releases(self) -> tuple[Patched, Patched]:
        return self._pin, self._release

    def _is_flipped(self, binding: Definition, wanted: bool) -> bool:
        """Whether it is a constant that upstream has turned. A field's default may be overruled."""
        is_constant = binding.name.isupper() or not binding.annotation
        if not (is_constant and isinstance(binding.value, ast.Constant) and binding.parent):
            return False
        home = counterpart(binding.parent, self._pin.before)
        was = home and home.find(binding.name)
        if binding.scope is not binding.parent or not (was and isinstance(was.value, ast.Constant)):
            return False
        return bool(was.value.value) == wanted != bool(binding.value.value)
