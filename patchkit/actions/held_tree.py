"""What `apply`, `status` and `revert` share: holding a tree still, and writing to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from msgspec import Struct

from patchkit.actions.tree_result import Outcome, TreeResult
from patchkit.errors import from_os_error
from patchkit.plan.model import Plan, Problem
from patchkit.progress import Progress
from patchkit.spec.model import Target
from patchkit.tree.folder import Tree
from patchkit.tree.journal import is_interrupted, recover
from patchkit.tree.locate import find_tree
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

    def write(self, plan: Plan) -> None:
        from patchkit.tree.write import write_plan

        write_plan(self.tree, plan)
        if is_interrupted(self.tree):
            self.warnings.append("scratch files could not be removed; the next run removes them")


@contextmanager
def hold_tree(
    target: Target,
    tree: PathArgument | None,
    python: PathArgument | None,
    *,
    writing: bool,
    progress: Progress,
) -> Iterator[HeldTree]:
    """Find and lock the tree. In order to write, first end any write that was interrupted."""
    try:
        found = find_tree(target, _path(tree), _path(python))
        with locked(found, exclusive=writing, progress=progress):
            recovered = writing and recover(found)
            yield HeldTree(found, ["recovered from an interrupted run"] if recovered else [])
    except OSError as error:
        raise from_os_error(error) from error


def _path(given: PathArgument | None) -> Path | None:
    return None if given is None else Path(given)
