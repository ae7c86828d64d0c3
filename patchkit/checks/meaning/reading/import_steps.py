"""What a module does while it is imported, as far as it matters to other modules.

A cycle may run through a thousand files, so the bodies of functions are cut out before parsing.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from patchkit.checks.meaning.reading.running import (
    catches,
    dotted,
    evaluates_annotations,
    imported_from,
    names_bound,
    parts_run,
)
from patchkit.checks.static.portable.interface import makes_names
from patchkit.checks.static.portable.syntax import parse
from patchkit.compat import regex

ANY_NAME = "*"  # bound by a module that has names which reading cannot find

# A header, which may take several rows, and then the rows that are deeper, blank or comments.
_FUNCTION = regex.compile(
    rb"\n(?P<indent>[ \t]*+)(?P<header>(?:async )?def (?:.*+\n(?=\1[ \t)\]]))*?[^#\n]*:)"
    rb"(?P<body>[ \t]*+(?:#.*+)?\r?(?:\n\1[ \t].*+|\n[ \t]*+(?:#.*+)?\r?(?=\n))++)"
)
_GLOBAL = re.compile(rb"\n[ \t]+global ([\w, ]+)")
_IMPORT_ERRORS = ("ImportError", "Exception", "BaseException")


class Step(NamedTuple):
    kind: Literal["import", "from", "use", "bind", "try"]
    line: int = 0
    module: str = ""  # what `import` and `from` load, and what `bind` gives the name to
    name: str = ""  # what `from` takes, or the `a.b.c` that `use` reads
    bound: str = ""
    body: tuple["Step", ...] = ()  # of `try`, which goes on after an error


UNKNOWN = (Step("bind", bound=ANY_NAME),)


@lru_cache(maxsize=4096)  # most files are the same without the patches, and on the pin
def steps_of(path: str, data: bytes) -> tuple[Step, ...]:
    tree = parse(_FUNCTION.sub(_without_body, data))
    if isinstance(tree, tuple):  # a string of several lines looked like code
        tree = parse(data)
    if isinstance(tree, tuple):
        return UNKNOWN
    # A function may set these at any time.
    early = re.findall(r"\w+", b" ".join(_GLOBAL.findall(data)).decode())
    if makes_names(data):
        early.append(ANY_NAME)
    reader = _Reader(path, evaluates_annotations(tree))
    return (*(Step("bind", bound=name) for name in early), *reader.steps(tree.body, None))


def flat(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield from flat(step.body) if step.kind == "try" else [step]


def _without_body(found: re.Match[bytes]) -> bytes:
    return b"\n%s%s 0%s" % (found["indent"], found["header"], b"\n" * found["body"].count(b"\n"))


class _Reader:
    def __init__(self, path: str, annotations: bool) -> None:
        self._path, self._annotations = path, annotations
        self._top = path.partition("/")[0]
        self._imported: set[str] = set()  # the names that may stand for a module of the target

    def steps(self, nodes: Iterable[ast.AST], in_class: set[str] | None) -> Iterator[Step]:
        """`in_class` gathers the names of a class's body, which are not the module's."""
        pending = [*nodes][::-1]
        while pending:
            for step in self._own_steps(pending.pop(), pending, in_class):
                if in_class is None:
                    yield step
                elif step.kind != "use" or step.name.partition(".")[0] not in in_class:
                    in_class.add(step.bound)
                    if step.kind != "bind":
                        yield step._replace(bound="")

    def _own_steps(
        self, node: ast.AST, pending: list[ast.AST], in_class: set[str] | None
    ) -> Iterable[Step]:
        """The steps of one node. Its parts that are left to read go on `pending`."""
        match node:
            case ast.Constant() | ast.Name(_, ast.Load()):
                return ()
            case ast.Import() | ast.ImportFrom():
                return self._imports(node)
            case ast.Attribute(_, _, ast.Load()) if name := dotted(node):
                is_imported = name.partition(".")[0] in self._imported
                return [Step("use", node.lineno, name=name)] if is_imported else []
            case ast.Try() | ast.With() if catches(node, *_IMPORT_ERRORS):
                handlers = getattr(node, "handlers", [])
                pending += reversed(getattr(node, "finalbody", []))
                body = tuple(self.steps([*node.body, *getattr(node, "orelse", [])], in_class))
                either = flat([*body, *self.steps(handlers, in_class)])
                return [Step("try", body=body), *(Step("bind", bound=s.bound) for s in either)]
            case ast.ClassDef():
                head = self.steps(parts_run(node, self._annotations), in_class)
                return [*head, *self.steps(node.body, set()), Step("bind", bound=node.name)]
        pending += reversed(parts_run(node, self._annotations))
        return [Step("bind", bound=name) for name in names_bound(node)]

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[Step]:
        for alias in node.names:
            [bound] = names_bound(alias)
            is_plain = isinstance(node, ast.Import)
            module = alias.name if isinstance(node, ast.Import) else imported_from(node, self._path)
            if module.partition(".")[0] != self._top:
                yield Step("bind", bound=bound)
                continue
            self._imported.add(bound)
            if is_plain:
                yield Step("import", alias.lineno, module)
                yield Step("bind", module=module if alias.asname else bound, bound=bound)
            else:
                yield Step("from", alias.lineno, module, alias.name, bound)
