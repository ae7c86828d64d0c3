"""Finding the copy of a target that a command should work on. The target is never imported."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.errors import InputError, NotFoundError
from patchkit.plan.receipt import decode_receipt
from patchkit.spec.model import Target
from patchkit.tree.folder import Tree, read_file
from patchkit.tree.interpreter import OWN, Environment, Interpreter, inspect_environment
from patchkit.tree.layout import RECEIPT_NAME, own_receipt_path, package_path
from patchkit.tree.owner import dist_infos
from patchkit.tree.record import patched_package, record_file

_DEEPEST_RECEIPT = 3  # in folders, as for python/megatron/core


def find_tree(target: Target, tree: Path | None = None, python: Path | None = None) -> Tree:
    """The target in the folder `tree`, or as `python` would import it, or as the active
    environment would."""
    if tree is not None and python is not None:
        raise InputError("--tree and --python each name a copy of the target", "Give only one.")
    if tree is not None:
        target = _as_patched(target, [tree, tree.resolve().parent])
        return Tree(target, _in_folder(target, tree))
    tried = []
    for candidate in [python] if python else _active_interpreters():
        environment = inspect_environment(candidate, target.import_name.partition(".")[0])
        if location := _imported_from(target, environment):
            return Tree(target, location, environment)
        if (patched := _as_patched(target, environment.import_path)) != target:
            return find_tree(patched, python=candidate)
        tried.append(environment.interpreter.executable)
    raise NotFoundError(
        f"{target.name} is not installed for {' or '.join(tried) or 'any Python on PATH'}",
        "Activate the environment that holds it, or pass --python EXE or --tree DIR.",
    )


def patched_trees(tree: Path | None, python: Path | None) -> list[Tree]:
    """Every package with a receipt, in the folder `tree` or in the environment."""
    environments = (
        () if tree else map(inspect_environment, [python] if python else _active_interpreters())
    )
    searches = [(None, [tree.resolve()])] if tree else ((e, e.import_path) for e in environments)
    for environment, roots in searches:
        files = {
            file
            for root in roots
            for depth in range(_DEEPEST_RECEIPT + 1)
            for file in root.glob("*/" * depth + f"*{RECEIPT_NAME}")
        }
        trees = (_tree_of(file, environment) for file in sorted(files))
        # An import path may also hold environments, and copies that are never imported.
        if found := [t for t in trees if t and (tree or t.root in map(Path.resolve, roots))]:
            return list({t.on_disk(t.receipt_path): t for t in found}.values())
    return []


def keep_apart(trees: Sequence[Tree]) -> None:
    """Give each tree a receipt of its own, where several lie in one namespace package."""
    owners: dict[Path, str] = {}
    for tree in sorted(trees, key=lambda tree: tree.target.name) if len(trees) > 1 else ():
        name = tree.target.name
        other = owners.setdefault(tree.on_disk(tree.receipt_path), name)
        if other != name and not tree.is_shared_with(other):
            hint = "Keep one target, and list the other in `provided-by` of its target.toml."
            raise InputError(f"{other} and {name} are the same package, {tree.location}", hint)
        if other != name:
            tree.receipt_path = own_receipt_path(tree.target)


def _tree_of(file: Path, environment: Environment | None) -> Tree | None:
    """The tree of a receipt, whose paths show where they start."""
    receipt, folder = decode_receipt(file.read_bytes(), str(file)), file.parent.resolve()
    module = folder / f"{file.name.partition('.')[0]}.py"
    is_module = any(module.as_posix().endswith(f"/{path}") for path in receipt.files)
    location = module if is_module and file.name != RECEIPT_NAME else folder
    for root in location.parents:
        path = location.relative_to(root).as_posix()
        if any(each == path or each.startswith(f"{path}/") for each in receipt.files):
            import_name = path.removesuffix(".py").replace("/", ".")
            return Tree(Target(name=receipt.target, import_name=import_name), location, environment)
    return None


def interpreter_of(tree: Tree) -> Interpreter | None:
    """The Python that runs this tree: the one that found it, or the owner of its site-packages."""
    if tree.environment:
        return tree.environment.interpreter
    named = re.fullmatch(r"python(3)\.(\d+)t?", tree.root.parent.name)
    if named is None:
        return None
    if (int(named[1]), int(named[2])) == OWN.version:
        return OWN
    executable = tree.root.parent.parent.parent / "bin" / named[0]
    return inspect_environment(executable).interpreter if executable.is_file() else None


def _as_patched(target: Target, roots: Iterable[Path]) -> Target:
    """The target under the import name that an installed receipt shows, if its own is not there."""
    for info in (info for root in roots for info in dist_infos(root, target.distributions)):
        if not (info.parent / package_path(target)).exists():
            record = read_file(record_file(info)) or b""
            if import_name := patched_package(record, target.name):
                return replace(target, import_name=import_name)
    return target


def _in_folder(target: Target, given: Path) -> Path:
    folder, package = given.resolve(), package_path(target)
    itself = [folder] if folder.as_posix().endswith(f"/{package}") else []
    roots = [folder / target.checkout_folder, folder, folder / "src", folder / "python"]
    inside = [root / package for root in roots]
    # As for Python itself, a folder without __init__.py is the last resort. A checkout is often
    # named like its package, so there `itself` comes last.
    places = [
        *(place for place in itself + inside if (place / "__init__.py").is_file()),
        *(file for root in roots if (file := root / f"{package}.py").is_file()),
        *(place for place in inside + itself if place.is_dir()),
    ]
    if places:
        return places[0]
    hint = "Give --tree the folder that holds the package, the package itself, or a checkout."
    if (folder / "bin" / "python").exists():
        hint = f"For an environment, use --python {given / 'bin' / 'python'}."
    raise NotFoundError(f"there is no package {target.import_name} in {given}", hint)


def _imported_from(target: Target, environment: Environment) -> Path | None:
    below = target.import_name.split(".")[1:]
    # Of the folders of a namespace package, ours is the one beside our metadata.
    beside = [top for top in environment.locations if dist_infos(top.parent, target.distributions)]
    for top in (*beside, *environment.locations):
        place = top.joinpath(*below)
        for location in (place, place.parent / f"{place.name}.py"):
            if location.is_dir() or (location.suffix == ".py" and location.is_file()):
                # The last part may be a link into an installer's cache, which is not ours to edit.
                return location.parent.resolve() / location.name
    return None


def _active_interpreters() -> Iterator[Path]:
    """An activated environment, then patchkit's own, then the one that `python` would start."""
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    python = Path(activated or "", "bin", "python")
    if activated and python.is_file():
        yield python
    own, is_tool = Path(sys.executable), _is_tool_environment(Path(sys.prefix))
    if not is_tool and python.parent != own.parent:
        yield own
    if not activated:
        # uvx puts its own environment first on PATH.
        folders = (f for f in map(Path, os.get_exec_path()) if not (is_tool and f == own.parent))
        files = (folder / name for folder in folders for name in ("python", "python3"))
        if (found := next(filter(Path.is_file, files), None)) and found.parent != own.parent:
            yield found


def _is_tool_environment(prefix: Path) -> bool:
    """Whether uvx, `uv tool` or pipx made this environment just to hold patchkit."""
    in_uv_cache = prefix.resolve().parent.name.startswith("archive-v")
    markers = ("uv-receipt.toml", "pipx_metadata.json")
    return in_uv_cache or any((prefix / marker).exists() for marker in markers)
