"""The kinds of drift. Each turns a split into a case, or returns None where it cannot."""

import ast
import keyword
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace

from benchmarks.drift.lines import NAME, lines_of
from benchmarks.drift.meaning import meaning, parse
from benchmarks.drift.splits import Case, Split

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
TRAP = "copied"

Function = ast.FunctionDef | ast.AsyncFunctionDef


def _enclosing(split: Split) -> tuple[Function, list[ast.stmt]] | None:
    """The target's function or method that holds the patch, and its siblings."""
    first = split.target_start
    last = first + split.patch.stop - split.patch.start
    block = parse(split.case.target).body
    while holding := [n for n in block if n.lineno <= first and last < (n.end_lineno or 0)]:
        node = holding[0]
        if isinstance(node, FUNCTIONS):
            return (node, block) if node.body[0].lineno <= first + 1 else None
        if not isinstance(node, ast.ClassDef):
            break
        block = node.body
    return None


def _span(node: ast.stmt) -> slice:
    top = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
    return slice(top - 1, node.end_lineno)


def _reformatted(split: Split) -> Case | None:
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=120"]
    command += ["--config", "format.skip-magic-trailing-comma=true", "-"]
    plain = split.case.target
    target = subprocess.run(command, input=plain, capture_output=True, text=True, check=True).stdout
    around = "".join(split.old[max(split.patch.start - 1, 0) : split.patch.stop + 1])
    if around in target or around not in plain or meaning(target) != meaning(plain):
        return None
    return replace(split.case, target=target)


def _reordered(split: Split) -> Case | None:
    if not (found := _enclosing(split)) or found[0] in found[1][-2:]:
        return None
    node, siblings = found
    lines, span, end = lines_of(split.case.target), _span(node), siblings[-1].end_lineno
    moved = [*lines[: span.start], *lines[span.stop : end], "\n", *lines[span], *lines[end:]]
    if meaning(target := "".join(moved)) != meaning(split.case.target):
        return None
    return replace(split.case, target=target)


def _gone(split: Split) -> Case | None:
    if not (found := _enclosing(split)) or len(found[1]) < 2:
        return None
    lines = lines_of(split.case.target)
    del lines[_span(found[0])]
    return replace(split.case, target="".join(lines), truth=None)


def _clash(split: Split) -> Case | None:
    if not _enclosing(split):
        return None
    kept = set(NAME.findall("".join(split.patch.lines)))
    lines, first = lines_of(split.case.target), split.target_start
    rows = range(first + 1, first + 1 + split.patch.stop - split.patch.start)
    for node in ast.walk(parse(split.case.target)):
        if isinstance(node, ast.Name) and node.lineno in rows and node.id not in kept:
            line = lines[node.lineno - 1]
            words = [w for w in NAME.findall(line.split("#")[0]) if not keyword.iskeyword(w)]
            end = node.end_col_offset
            if len(words) >= 3 and line.isascii() and line[node.col_offset : end] == node.id:
                lines[node.lineno - 1] = f"{line[:end]}_v2{line[end:]}"
                return replace(split.case, target="".join(lines), truth=None)
    return None


def _covering(nodes: Iterable[ast.AST], rows: slice) -> ast.stmt | None:
    """The first statement that has all of these rows."""
    for node in nodes:
        if isinstance(node, ast.stmt):
            own = _span(node)
            if own.start <= rows.start and rows.stop <= own.stop:
                return node
    return None


def _copied(split: Split) -> Case | None:
    """The patch's text still occurs exactly once, but in code that it was never meant for."""
    case, found = _clash(split), _enclosing(split)
    if case is None or found is None:
        return None
    function, top = found[0], split.target_start
    rows = slice(top, top + split.patch.stop - split.patch.start)
    steps = function.body[1:] if ast.get_docstring(function) else function.body
    original = _covering((n for n in ast.walk(function) if "body" not in n._fields), rows)
    # In a shorter function, the copy would be so near that it could pass for the original.
    if original is None or len(steps) < 4:
        return None
    is_early = _covering(steps[(len(steps) + 1) // 2 :], rows) is None
    far_end = steps[-1 if is_early else 0]
    copy = textwrap.dedent("".join(lines_of(split.case.target)[_span(original)]))
    branch = "if LEGACY_PATH:\n" + textwrap.indent(copy, "    ")
    lines, row = lines_of(case.target), _span(far_end).start
    target = "".join(
        [*lines[:row], textwrap.indent(branch, " " * far_end.col_offset), *lines[row:]]
    )
    return None if meaning(target) is None else replace(case, target=target)


KINDS: dict[str, Callable[[Split], Case | None]] = {
    "far": lambda s: s.case if s.gap > 3 else None,
    "near": lambda s: s.case if s.gap <= 3 else None,
    "adjacent": lambda s: s.case,
    "reformatted": _reformatted,
    "reordered": _reordered,
    "renamed": lambda s: s.case,
    "upstreamed": lambda s: replace(s.case, target=s.case.truth or ""),
    "clash": _clash,
    "gone": _gone,
    TRAP: _copied,
}
