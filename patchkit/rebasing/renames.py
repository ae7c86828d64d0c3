"""Carrying into the patches' own code what upstream has plainly renamed or moved."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from patchkit.checks.static.finding import Finding
from patchkit.compat import without_warnings
from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Pending
from patchkit.rebasing.entries import Fate
from patchkit.rebasing.layers import Layer, stacked
from patchkit.rebasing.owners import Claims
from patchkit.rebasing.resolving import absorbed
from patchkit.source import Source
from patchkit.spec.model import Add, new_code, steps_of
from patchkit.syntax.document import Splice
from patchkit.syntax.lexer import UnreadableError, without_comments
from patchkit.syntax.members import Imported
from patchkit.syntax.runs import equal_pairs, rows_of

N = TypeVar("N", bound=ast.AST)

_SCOPES = (
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.Lambda,
    ast.ClassDef,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)


class Rename(Struct, frozen=True, order=True):
    """One name that a patch uses in one file, and what upstream has made of it."""

    patch: str
    file: str
    name: str
    renamed_to: str
    moved_to: str  # the module that has it now

    def is_in(self, layers: Sequence[Layer]) -> bool:
        """Whether its patch still has it. A person may have undone it, or parked the patch."""
        own = (layer for layer in layers if layer.name == self.patch)
        return any(_writes(layer, self.file, self.renamed_to or self.moved_to) for layer in own)


def _writes(layer: Layer, path: str, name: str) -> bool:
    steps = (step for edit in layer.carried for step in steps_of(edit) if step.file == path)
    return any(re.search(rf"\b{re.escape(name)}\b", new_code(step)) for step in steps)


def with_renames(
    release: Source, layers: Sequence[Layer], findings: Iterable[Finding]
) -> tuple[list[Layer], dict[Finding, Rename]]:
    """The layers with those findings mended that leave no doubt how. Raises `RefusalError`."""
    # A finding names only the last patch that wrote its line.
    plain = [
        f
        for f in findings
        if (f.renamed_to or f.moved_to)
        and [layer.name for layer in layers if _writes(layer, f.file, f.subject)] == [f.patch]
    ]
    merged, result, done = stacked(release, layers)[-1], list(layers), dict[Finding, Rename]()
    for path in dict.fromkeys(finding.file for finding in plain):
        with suppress(SyntaxError, UnreadableError):
            code = _PatchedCode(merged.file(path), merged.original(path))
            mended = code.mended([finding for finding in plain if finding.file == path])
            splices = set[Splice]()
            for name in dict.fromkeys(finding.patch for finding in mended):
                splices |= {s for f in mended if f.patch == name for s in mended[f]}
                changed, claims = (
                    {path: code.spliced(splices).data},
                    Claims({path: name}, frozenset()),
                )
                result = absorbed(release, result, (), changed, claims, lambda _: False)
            done |= {f: Rename(f.patch, path, f.subject, f.renamed_to, f.moved_to) for f in mended}
    return list(map(_as_merged, result, layers)), done


def _as_merged(new: Layer, old: Layer) -> Layer:
    """No person has resolved what has changed here, unless one had before."""
    by_person = {i for entry in old.entries if entry.fate is Fate.RESOLVED for i in entry.indexes}
    entries = (
        entry
        if entry in old.entries or by_person.intersection(entry.indexes)
        else replace(entry, fate=Fate.MERGED)
        for entry in new.entries
    )
    return replace(new, entries=tuple(entries))


class _PatchedCode:
    def __init__(self, file: File, original: File) -> None:
        self._file, self._original = file, original
        self._rows = rows_of(file.document.text)
        self._starts = list(accumulate(map(len, self._rows), initial=0))
        self._own = _own_lines(file, original)
        self._nodes = _nodes(file)

    def mended(self, findings: Sequence[Finding]) -> dict[Finding, list[Splice]]:
        """A name is carried in all its uses or in none, as no check may see one that is left."""
        found = {f: self._splices(f) if f.line in self._own else [] for f in findings}
        splices = sorted({splice for own in found.values() for splice in own})
        if any(first.end > second.start for first, second in pairwise(splices)):
            return {}
        result = self.spliced(splices)
        left = {f.subject for f in findings if not found[f] or self._is_left(f, result)}
        if left:
            return self.mended([finding for finding in findings if finding.subject not in left])
        return found

    def spliced(self, splices: Iterable[Splice]) -> File:
        document = self._file.document
        for splice in sorted(splices, reverse=True):
            document = document.spliced(splice)
        return File(self._file.path, document)

    def _is_left(self, finding: Finding, result: File) -> bool:
        """Whether our lines still have the old name as an attribute, or as text for `getattr`."""
        rows, name = rows_of(without_comments(result.document.text)), re.escape(finding.subject)
        use = re.compile(rf"""["']{name}["']""" + rf"|\.{name}\b" * (finding.check != "calls"))
        own = _own_lines(result, self._original) if finding.renamed_to else ()
        return any(use.search(rows[line - 1]) for line in own if line <= len(rows))

    def _splices(self, finding: Finding) -> list[Splice]:
        name, line, new = finding.subject, finding.line, finding.renamed_to
        for node in self._nodes:
            if isinstance(node, ast.ImportFrom) and _holds(node, line):
                aliases = [alias for alias in node.names if alias.name == name]
                return self._import(node, aliases[0], finding) if len(aliases) == 1 else []
        named = [node for node in self._nodes if _use_of(node) == (name, line)]
        if finding.check == "calls" and (keywords := _only(ast.keyword, named)):
            starts = [self._span(each)[0] for each in keywords]
            is_plain = new and len(starts) == 1
            return [Splice(starts[0], starts[0] + len(name), new)] if is_plain else []
        attributes, variables = _only(ast.Attribute, named), _only(ast.Name, named)
        if attributes and not (variables or finding.moved_to):
            is_one = len({ast.dump(each.value) for each in attributes}) == 1
            return [self._renamed(each, name, new) for each in attributes if is_one]
        return self._variables(variables, finding) if variables and not attributes else []

    def _variables(self, uses: Sequence[ast.Name], finding: Finding) -> list[Splice]:
        name, new = finding.subject, finding.renamed_to or finding.subject
        if any(self._is_shadowed(new, use) or not isinstance(use.ctx, ast.Load) for use in uses):
            return []
        splices = [self._renamed(use, name, new) for use in uses if new != name]
        if not finding.moved_to:
            return splices
        step = Add(file=self._file.path, code=Imported(finding.moved_to, new).code)
        result = evaluate(step, self._file)
        return [*splices, *result.splices] if isinstance(result, Pending) else []

    def _import(self, node: ast.ImportFrom, alias: ast.alias, finding: Finding) -> list[Splice]:
        """The import as upstream has it now. Uses get the new name too, if that is safe."""
        name, new = alias.name, finding.renamed_to or alias.name
        uses = [each for each in _only(ast.Name, self._nodes) if each.id == name]
        is_only_binding = sum(name in _bound(each) for each in self._nodes) == 1
        can_rename = not alias.asname and is_only_binding
        can_rename &= all(use.lineno in self._own for use in uses)
        can_rename &= not re.search(rf"(?<![\w.]){new}\b", self._file.document.text)
        bound = alias.asname or (None if can_rename or new == name else name)
        splices = [self._renamed(use, name, new) for use in uses if can_rename]
        imported = Imported(finding.moved_to, new, bound)
        if not finding.moved_to:
            return [*splices, Splice(*self._span(alias), imported.item)]
        if len(node.names) == 1:
            return [*splices, Splice(*self._span(node), imported.code)]
        start, end = self._span(node)
        indent = self._file.document.text[self._starts[node.lineno - 1] : start]
        below = self._starts[node.end_lineno or node.lineno]
        if (
            indent.strip()
            or without_comments(self._file.document.text[end:below]).strip(" ") != "\n"
        ):
            return []
        added = Splice(below, below, f"{indent}{imported.code}\n")
        return [*splices, self._removed(alias, node.names), added]

    def _removed(self, alias: ast.alias, names: Sequence[ast.alias]) -> Splice:
        (start, end), index = self._span(alias), names.index(alias)
        if index + 1 < len(names):
            return Splice(start, self._span(names[index + 1])[0], "")
        return Splice(self._span(names[index - 1])[1], end, "")

    def _is_shadowed(self, name: str, use: ast.Name) -> bool:
        """Whether a function or class around the use may have its own variable of that name."""
        scopes = (n for n in self._nodes if isinstance(n, _SCOPES) and _holds(n, use.lineno))
        return any(name in _bound(node) for scope in scopes for node in ast.walk(scope))

    def _renamed(self, node: ast.expr, old: str, new: str) -> Splice:
        end = self._span(node)[1]
        return Splice(end - len(old), end, new)

    def _span(self, node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:  # `ast` counts bytes
            return self._starts[line - 1] + len(self._rows[line - 1].encode()[:column].decode())

        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end


def _nodes(file: File) -> list[ast.AST]:
    with without_warnings():
        return list(ast.walk(ast.parse(file.document.text)))


def _only(kind: type[N], nodes: Iterable[ast.AST]) -> list[N]:
    return [node for node in nodes if isinstance(node, kind)]


def _own_lines(file: File, original: File) -> set[int]:
    new, old = (rows_of(each.document.text) for each in (file, original))
    return {row + 1 for row in set(range(len(new))).difference(dict(equal_pairs(new, old)))}


def _use_of(node: ast.AST) -> tuple[str | None, int | None] | None:
    """The name that it uses, and on which line."""
    if isinstance(node, ast.Attribute):
        return node.attr, node.end_lineno
    if isinstance(node, ast.keyword):
        return node.arg, node.lineno
    return (node.id, node.lineno) if isinstance(node, ast.Name) else None


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def _bound(node: ast.AST) -> Iterator[str | None]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, ast.alias):
        yield node.asname or node.name
    else:
        yield getattr(node, "name", None)  # of a definition, a handler or a pattern
