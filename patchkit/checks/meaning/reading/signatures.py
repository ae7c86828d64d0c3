"""Whether a function takes the arguments of a call."""

import ast
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from patchkit.checks.meaning.reading.definitions import Definition, Function, last_name

_LONG = 6  # parameters that fit in a message


class Misfit(NamedTuple):
    keyword: str  # the one at fault, if one is
    reason: str  # follows the function's name


class Signature(NamedTuple):
    """As a caller sees it, without `self`."""

    positional: tuple[str, ...]
    keywords: frozenset[str]
    required: frozenset[str]
    takes_more: bool
    takes_other_keywords: bool

    @classmethod
    def of(cls, function: Definition) -> "Signature":
        assert isinstance(function.node, Function)
        args = function.node.args
        positional = [arg.arg for arg in (*args.posonlyargs, *args.args)]
        is_bound = function.is_method and "staticmethod" not in function.decorators
        own = set(positional[:1] if is_bound else ())
        required = positional[: len(positional) - len(args.defaults)]
        required += (a.arg for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not d)
        return cls(
            tuple(name for name in positional if name not in own),
            frozenset(arg.arg for arg in (*args.args, *args.kwonlyargs)) - own,
            frozenset(required) - own,
            args.vararg is not None,
            args.kwarg is not None,
        )

    def misfit(self, call: ast.Call) -> Misfit | None:
        return next(self._misfits(call), None)

    def _misfits(self, call: ast.Call) -> Iterator[Misfit]:
        count = sum(not isinstance(arg, ast.Starred) for arg in call.args)
        named = [keyword.arg for keyword in call.keywords if keyword.arg]
        for name in named:
            if name not in self.keywords and not self.takes_other_keywords:
                yield Misfit(name, f"takes no keyword `{name}`")
            elif name in self.keywords and name in self.positional[:count]:
                yield Misfit(name, f"gets `{name}` twice")
        if count > len(self.positional) and not self.takes_more:
            yield Misfit("", f"does not take {count} positional arguments")
        if count == len(call.args) and len(named) == len(call.keywords):
            for name in sorted(self.required.difference(self.positional[:count], named)):
                yield Misfit("", f"needs the argument `{name}`")

    def covers(self, other: "Signature") -> bool:
        """Whether it takes every call that the other does, with the same meaning."""
        shared = min(len(self.positional), len(other.positional))
        return (
            self.positional[:shared] == other.positional[:shared]
            and (shared == len(other.positional) or self.takes_more)
            and (other.keywords <= self.keywords or self.takes_other_keywords)
            and self.required <= other.required
            and self.takes_more >= other.takes_more
            and self.takes_other_keywords >= other.takes_other_keywords
        )


def init_of_fields(lineage: list[Definition]) -> Definition | None:
    """The `__init__` that pydantic or msgspec makes of a class's fields."""
    bases = {last_name(base) for cls in lineage for base in getattr(cls.node, "bases", ())}
    if bases.isdisjoint(["BaseModel", "Struct"]):
        return None
    members = (same[0] for cls in reversed(lineage) for same in cls.members.values())
    fields = {each.name: each for each in members if each.annotation and each.scope is each.parent}
    taken = [f for f in fields.values() if f.annotation and last_name(f.annotation) != "ClassVar"]
    names = [each.name for each in taken if each.value is None and not each.name.startswith("_")]
    names += (f"{each.name}=0" for each in taken if each.value)
    node = ast.parse(f"def __init__(_, {', '.join(names)}): ...").body[0]
    return Definition(lineage[0].path, "__init__", node, lineage[0]) if names else None


def header(function: Definition, beside: Definition) -> str:
    """Such as `free(request, reason=...)`. A long one leaves out what the other has too."""
    words = _parameters(function)
    if len(words) > _LONG and beside.is_function:
        shared = _parameters(beside)
        words = [word for word, _ in groupby("..." if each in shared else each for each in words)]
    return f"{function.qualname}({', '.join(words)})"


def _parameters(function: Definition) -> list[str]:
    signature = Signature.of(function)
    later = sorted(signature.keywords.difference(signature.positional))
    names = [*signature.positional, *(["*"] if later or signature.takes_more else []), *later]
    words = [name if name in {"*", *signature.required} else f"{name}=..." for name in names]
    return [*words, "**"] if signature.takes_other_keywords else words


def calls_in(node: ast.AST) -> Iterator[ast.Call]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Call))
