"""A tree as it was before its patches, which must not pass for upstream's code."""

from patchkit.errors import RefusalError
from patchkit.plan.revert import plan_revert
from patchkit.tree.folder import Tree
from patchkit.tree.journal import is_interrupted


def originals_of(tree: Tree) -> dict[str, bytes | None]:
    """The files that `revert` would write."""
    if is_interrupted(tree):
        message = f"an earlier run was interrupted while it wrote to {tree.location}"
        raise RefusalError(message, "Run `patchkit apply` or `patchkit revert` on it first.")
    if (receipt := tree.read_receipt()) is None:
        return {}
    undoing = plan_revert(receipt, tree, keep_edits=True)
    if undoing.problems:
        raise RefusalError(undoing.problems[0].message, undoing.problems[0].hint)
    return undoing.patched_files
