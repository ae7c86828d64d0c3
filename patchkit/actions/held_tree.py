"""What `apply`, `status` and `revert` share: holding trees still, and writing to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from msgspec import Struct

from patchkit.actions.tree_result import Outcome, TreeResult
from patchkit.errors import os_errors
from patchkit.plan.model import Plan, Problem
from patchkit.progress import Progress
from patchkit.spec.model import Target
from patchkit.tree.folder import Tree
from patchkit.tree.journal import is_interrupted, recover
from patchkit.tree.locate import find_tree, keep_apart
from patchkit.tree.lock import locked

PathArgument = str | PathLike[str]


class HeldTree(Struct):
    tree: Tree
    warnings: list[str]

    def interruption(self) -> TreeResult | None:
        """The result for a half-written tree, whose files would only give false conflicts."""
        if not is_interrupted(self.tree):
            return None
        problem = Problem(
            "an earlier run was interrupted while it wrote to this tree",
            "`apply` and `revert` both recover from that, as their first step.",
        )
        name, version = self.tree.target.name, self.tree.version
        plan = Plan(target=name, version=version, patches=(), problems=(problem,))
        return TreeResult(outcome=Outcome.INTERRUPTED, location=self.tree.location, plan=plan)


def write(plans: Sequence[tuple[HeldTree, Plan]]) -> None:
    """Write every plan into its tree, as one change."""
    if not plans:
        return
    from patchkit.tree.write import write_plans

    write_plans([(held.tree, plan) for held, plan in plans])
    for held, _ in plans:
        if is_interrupted(held.tree):
            held.warnings.append("scratch files could not be removed; the next run removes them")


@contextmanager
def hold_trees(
    trees: Sequence[Tree], *, writing: bool, progress: Progress
) -> Iterator[list[HeldTree]]:
    """Lock the trees. In order to write, first end any write that was interrupted."""
    with locked(trees, exclusive=writing, progress=progress):
        recovered = [writing and recover(tree) for tree in trees]
        keep_apart(trees)
        yield [
            HeldTree(tree, ["recovered from an interrupted run"] if was else [])
            for tree, was in zip(trees, recovered, strict=True)
        ]


@contextmanager
def hold_tree(
    target: Target,
    tree: PathArgument | None,
    python: PathArgument | None,
    *,
    writing: bool,
    progress: Progress,
) -> Iterator[HeldTree]:
    """Find and hold one target's tree."""
    with os_errors():
        found = find_tree(target, as_path(tree), as_path(python))
        with hold_trees([found], writing=writing, progress=progress) as [held]:
            yield held


def as_path(given: PathArgument | None) -> Path | None:
    return None if given is None else Path(given)
