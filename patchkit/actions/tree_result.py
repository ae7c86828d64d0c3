"""What `apply`, `status` and `revert` return."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from patchkit.compat import StrEnum
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.source import sha256
from patchkit.tree.folder import Tree

if TYPE_CHECKING:
    from patchkit.checks.static import Finding


class Outcome(StrEnum):
    WRITTEN = "written"
    UNCHANGED = "unchanged"  # the tree is already as it should be
    PENDING = "pending"  # there is something to write, and this run only looked
    REFUSED = "refused"
    INTERRUPTED = "interrupted"  # an earlier write has not ended, and this run only looked


class TreeResult(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    location: Path  # the package's folder, or the single module
    plan: Plan
    patch_folders: tuple[Path, ...] = ()
    findings: tuple["Finding", ...] = ()
    waived: tuple["Finding", ...] = ()
    warnings: tuple[str, ...] = ()
    digest: str | None = None  # of the tree as this run leaves it

    @property
    def complete(self) -> bool:
        """Whether the tree is now as asked: fully patched, or after `revert` fully restored."""
        return self.outcome in (Outcome.WRITTEN, Outcome.UNCHANGED)

    @property
    def is_writable(self) -> bool:
        return self.outcome not in (Outcome.REFUSED, Outcome.INTERRUPTED)

    def as_written(self) -> "TreeResult":
        return replace(self, outcome=Outcome.WRITTEN) if self.outcome == Outcome.PENDING else self


class TreeRefusalError(RefusalError):
    """Nothing was written, to any target of the run.

    `results` has one for each, with every reason as data. `result` is the first that was refused.
    """

    def __init__(self, *results: TreeResult) -> None:
        places = " or ".join(str(result.location) for result in results)
        reasons = [reason for result in results for reason in _reasons(result)]
        super().__init__("\n".join([f"nothing was written to {places}", *reasons]))
        self.args = results  # so that it can be pickled, and cross from a worker to its parent
        self.results = results
        self.result = next((each for each in results if not each.is_writable), results[0])


def refuse_unless_writable(results: Sequence[TreeResult]) -> None:
    if not all(result.is_writable for result in results):
        raise TreeRefusalError(*results)


def _reasons(result: TreeResult) -> list[str]:
    plan = result.plan
    return [
        *(
            f"{p.patch.name}: {e.conflict.message}"
            for p in plan.patches
            for e in p.edits
            if e.conflict
        ),
        *(problem.message for problem in plan.problems),
        *(f"{found.file}:{found.line}: {found.message}" for found in result.findings),
    ]


def digest_of(tree: Tree, plan: Plan, *, written: bool = False) -> str:
    """The same wherever the release, and the files that the patches concern, are the same."""
    lines = [f"{plan.target} {tree.version}"]
    for file in sorted(plan.files, key=lambda file: file.path):
        data = file.patched if written else file.current
        lines.append(f"{'-' if data is None else sha256(data)} {file.path}")
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
