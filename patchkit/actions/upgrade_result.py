"""How far an upgrade has come."""

from pathlib import Path

from msgspec import Struct

from patchkit.actions.assessment import Assessment
from patchkit.actions.rebase_result import RebasedPatch
from patchkit.plan.model import Problem
from patchkit.rebasing.advice import Advice
from patchkit.rebasing.markers import Dispute
from patchkit.rebasing.renames import Rename


class UpgradeConflict(Struct, frozen=True):
    """One pair of markers in the work tree."""

    dispute: Dispute
    rows: range  # of its file, counted from 1
    reason: str
    advice: Advice


class UpgradeResult(Struct, frozen=True, kw_only=True):
    target: str
    base_version: str
    version: str
    address: str = ""  # how a command line names it again
    index: str = ""  # if it is not on the usual ones
    patches: tuple[RebasedPatch, ...]
    work_tree: Path | None = None  # if the upgrade has stopped, and is not a dry run
    conflicts: tuple[UpgradeConflict, ...] = ()
    renames: tuple[Rename, ...] = ()  # of upstream's, which were carried into the patches
    problem: Problem | None = None  # why the specs cannot be written
    gate: Assessment | None = None  # of the new specs, once they can be
    added_pin: str | None = None
    dropped_pin: str | None = None
    written: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return self.gate.exit_code if self.gate else 1

    @property
    def ok(self) -> bool:
        return self.exit_code == 0
