"""Seeded edits to real files, in any number."""

import ast
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

Edit = dict[str, str]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def possible_edits(tree: Path, path: str) -> list[Edit]:
    """One for each function that allows it, in a seeded order: `x = f()` becomes `x = [f()][0]`."""
    source = (tree / path).read_text()
    lines = source.encode().split(b"\n")

    def text(node: ast.expr | ast.stmt) -> str:
        return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()

    edits = []
    for scope, function in _functions(ast.parse(source).body):
        calls = Counter(ast.dump(node) for node in ast.walk(function) if isinstance(node, ast.Call))
        for node in function.body:
            is_short = isinstance(node, ast.Assign) and node.lineno == node.end_lineno
            if is_short and calls[ast.dump(node.value)] == 1:
                before, value = text(node), text(node.value)
                after = f"[{value}][0]".join(before.rsplit(value, 1))
                edits.append({"file": path, "scope": scope, "before": before, "after": after})
                break
    random.Random(path).shuffle(edits)
    return edits


def edits_over_files(tree: Path, package: str, files: int) -> list[list[Edit]]:
    """Four possible edits for each of a seeded sample of files, from the smallest file up."""
    paths = sorted(str(file.relative_to(tree)) for file in (tree / package).rglob("*.py"))
    random.Random(0).shuffle(paths)
    usable = (edits[:4] for path in paths if len(edits := possible_edits(tree, path)) >= 4)
    sample = [next(usable) for _ in range(files)]
    return sorted(sample, key=lambda edits: (tree / edits[0]["file"]).stat().st_size)


def ten_edits_in_three_files(files: Sequence[Sequence[Edit]]) -> list[Edit]:
    return [edit for number, edits in enumerate(files) for edit in edits[: 3 + (number % 3 == 0)]]


def write_patches(folder: Path, target: str, edits: Sequence[Edit], each: int) -> Path:
    """`each` is the number of edits in one patch."""
    for start in range(0, len(edits), each):
        spec = folder / target / f"from-{start:04}" / "patch.toml"
        spec.parent.mkdir(parents=True)
        share = edits[start : start + each]
        spec.write_text(tomlkit.dumps({"summary": "Generated edits", "edit": share}))
    return folder


def _functions(block: Sequence[ast.stmt], outer: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Functions and methods that their dotted name is enough to find."""
    names = Counter(getattr(node, "name", None) for node in block)
    for node in block:
        if isinstance(node, ast.ClassDef) and names[node.name] == 1:
            yield from _functions(node.body, f"{outer}{node.name}.")
        elif isinstance(node, _FUNCTIONS) and names[node.name] == 1:
            yield outer + node.name, node
