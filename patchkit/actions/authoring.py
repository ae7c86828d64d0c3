"""What the commands that write specs share."""

from collections.abc import Sequence
from pathlib import Path

from patchkit.errors import InputError
from patchkit.plan.unwind import live_receipt, unwind
from patchkit.source import MemorySource, Source
from patchkit.spec.layout import CONTRACTS, REQUIREMENTS, normalise_target
from patchkit.spec.load import LOCAL, target_folder, writable_root
from patchkit.spec.model import Patch
from patchkit.spec.write import check_name
from patchkit.tree.folder import Tree


def unpatched(source: Source) -> Source:
    """A patched tree as it was before its patches."""
    receipt = live_receipt(source.read_receipt(), source) if isinstance(source, Tree) else None
    return MemorySource(unwind(receipt, source).original, source) if receipt else source


def folder_for(name: str, target: str, patches: Sequence[str | Path]) -> Path:
    """Where a new patch goes."""
    check_name(name)
    if name in (CONTRACTS, REQUIREMENTS):
        raise InputError(f"a target's {name} folder is not for a patch", "Choose another name.")
    root, normal = writable_root(target, patches), normalise_target(target)
    return (target_folder(root, normal) or root / normal) / name


def is_own(patch: Patch, patches: Sequence[str | Path]) -> bool:
    """Whether the patch may be rewritten: a shipped one may only where its folder was named."""
    roots = [Path(root) for root in patches if root != "shipped"] if patches else [LOCAL]
    return any(patch.folder.resolve().is_relative_to(root.resolve()) for root in roots)


def require_own(patch: Patch, target: str, patches: Sequence[str | Path]) -> None:
    if not is_own(patch, patches):
        folder = folder_for(patch.name, target, patches)
        raise InputError(
            f"{patch.name} is one of the shipped patches, which cannot be changed",
            f"Choose another name, or copy {patch.folder} to {folder} first.",
        )
