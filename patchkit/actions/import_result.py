"""What has become of each diff of an import."""

from pathlib import Path

from msgspec import Struct

from patchkit.capturing.draft import Draft
from patchkit.checks.result import CheckResult
from patchkit.checks.static import Finding
from patchkit.compat import StrEnum
from patchkit.diffs.notes import Misfit, Note
from patchkit.spec.model import Patch


class DiffState(StrEnum):
    IMPORTED = "imported"
    FITS = "fits"  # but another diff was refused, so nothing was written
    PRESENT = "present"  # the base, with the patches that the diff stands on, has every change
    LEFT_OUT = "left-out"  # it changes nothing that a patch can hold
    REFUSED = "refused"
    WAITING = "waiting"  # for the conflicts of an earlier diff to be resolved


class ImportedDiff(Struct, frozen=True, kw_only=True):
    origin: str
    name: str
    summary: str
    state: DiffState
    draft: Draft | None = None
    misfits: tuple[Misfit, ...] = ()
    merged: tuple[Misfit, ...] = ()  # what did not fit, and was merged or resolved
    present: tuple[Note, ...] = ()
    left_out: tuple[Note, ...] = ()
    warnings: tuple[Note, ...] = ()


class ImportResult(Struct, frozen=True, kw_only=True):
    target: str
    version: str | None  # of the base
    root: Path  # the folder of patches that is written to
    diffs: tuple[ImportedDiff, ...]
    checks: CheckResult = CheckResult()
    hides_shipped: bool = False  # the shipped patches were the default, and now `root` is
    warnings: tuple[str, ...] = ()
    work_tree: Path | None = None  # if conflicts wait there
    markers: tuple[tuple[Path, int], ...] = ()  # the file and line of each

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def ok(self) -> bool:
        """Whether every change is now in a patch, in the base, or listed as left out."""
        states = {diff.state for diff in self.diffs}
        return DiffState.REFUSED not in states and states != {DiffState.LEFT_OUT}

    @property
    def patches(self) -> list[Patch]:
        return [diff.draft.patch for diff in self.diffs if diff.draft]
