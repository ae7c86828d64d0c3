"""What a rebase has made of each patch."""

from pathlib import Path

from msgspec import Struct

from patchkit.checks.result import CheckResult
from patchkit.checks.static import Finding
from patchkit.compat import StrEnum
from patchkit.plan.model import Plan
from patchkit.rebasing.entries import Entry
from patchkit.rebasing.offers import Offer
from patchkit.spec.model import Patch


class RebaseState(StrEnum):
    UNCHANGED = "unchanged"
    REBASED = "rebased"
    ABSORBED = "absorbed"  # upstream has all of it
    CONFLICT = "conflict"
    WAITING = "waiting"  # for the conflicts of an earlier patch
    PARKED = "parked"
    LEFT_OUT = "left-out"  # by its bounds


class RebasedPatch(Struct, frozen=True, kw_only=True):
    old: Patch
    new: Patch
    verdict: RebaseState
    reason: str = ""
    entries: tuple[Entry, ...] = ()
    unresolved: tuple[Offer, ...] = ()
    spec_texts: tuple[str, str] | None = None  # before and after, if it changes

    @property
    def context_changed(self) -> bool:
        return self.new.context != self.old.context


class RebaseResult(Struct, frozen=True, kw_only=True):
    target: str
    base_version: str | None
    version: str | None
    patches: tuple[RebasedPatch, ...]
    work_tree: Path
    plan: Plan | None = None  # of the new specs on the new release, once nothing is unresolved
    checks: CheckResult = CheckResult()
    written: bool = False
    to: str | None = None  # the new release, if an index has it
    is_pinned: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def ok(self) -> bool:
        return self.plan is not None and self.plan.ok
