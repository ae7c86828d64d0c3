"""Packages that patched code uses at run time, and that its environment lacks."""

import sys
from collections.abc import Iterator
from pathlib import Path

from patchkit.plan.model import PatchState, Plan
from patchkit.tree.folder import Tree
from patchkit.tree.interpreter import OWN
from patchkit.tree.metadata import installed_version

_IN_USE = (PatchState.PENDING, PatchState.APPLIED, PatchState.PRESENT)


def unmet_needs(plan: Plan, tree: Tree) -> Iterator[str]:
    for result in plan.patches:
        for need in result.patch.needs if result.state in _IN_USE else ():
            if lack := _lack(need, tree):
                yield f"{result.patch.name} needs {need} at run time, but {lack}"


def _lack(need: str, tree: Tree) -> str | None:
    from packaging.requirements import Requirement

    requirement = Requirement(need)
    python = tree.environment.interpreter if tree.environment else OWN
    markers = {"python_version": "{}.{}".format(*python.version), "extra": ""}
    if requirement.marker and not requirement.marker.evaluate(markers):
        return None
    version = installed_version(requirement.name, _import_path(tree))
    if version is None:
        return "it is not installed"
    if not requirement.specifier.contains(version, prereleases=True):
        return f"version {version} is installed"
    return None


def _import_path(tree: Tree) -> tuple[Path, ...]:
    """Where the tree imports from. One that has no environment is taken to run in this one."""
    if tree.environment:
        return tree.environment.import_path
    if tree.root.name in ("site-packages", "dist-packages"):
        return (tree.root,)
    return (tree.root, *map(Path, sys.path))
