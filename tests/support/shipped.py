"""Copies of the shipped patches, rearranged to run their probes where `verify` would not."""

import ast
import shutil
from collections.abc import Iterable
from pathlib import Path

from pyflakes.checker import Checker
from pyflakes.messages import UnusedImport

import patchkit
from patchkit.checks.probes.model import Proof
from patchkit.plan.model import Plan

PATCHES = Path(__file__).parents[2] / "patches"


def new_unused_imports(plan: Plan) -> list[str]:
    def unused(code: bytes | None) -> set[str]:
        messages = Checker(ast.parse(code or b"")).messages
        return {each.message_args[0] for each in messages if isinstance(each, UnusedImport)}

    return [name for file in plan.changes for name in unused(file.patched) - unused(file.original)]


def copy_patches(folder: Path, target: str) -> Path:
    """Copy a target's patches into `folder`, with the lock, and return the target's folder."""
    shutil.copytree(PATCHES / target, folder / target)
    shutil.copy(PATCHES / "patchkit.lock", folder)
    return folder / target


def replace_contracts(target_folder: Path, files: Iterable[Path]) -> None:
    """A contract is the one kind of test that runs on any release, whatever its patches."""
    contracts = target_folder / "contracts"
    shutil.rmtree(contracts)
    contracts.mkdir()
    for file in files:
        shutil.copy(file, contracts / f"test_{file.parent.name.replace('-', '_')}.py")


def run_contracts(target_folder: Path, version: str) -> tuple[Proof, ...]:
    """Run the folder's contracts on a release, with all the folder's patches that it gets."""
    roots = [target_folder.parent]
    (release,) = patchkit.gate(
        target_folder.name, version, patches=roots, only=["contracts"]
    ).releases
    assert release.failure is None
    return release.contracts
