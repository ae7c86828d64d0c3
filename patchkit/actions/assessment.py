"""What `verify` and `gate` return: how every patch fares on every release."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchkit.checks.probes.model import Proof, Verdict
from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.checks.static import Finding
from patchkit.compat import StrEnum
from patchkit.plan.model import EditResult, PatchResult, Plan, Problem
from patchkit.plan.selection import known_version
from patchkit.spec.context import context_warnings
from patchkit.spec.load import SHIPPED
from patchkit.wheels.indexes import Traffic


class Fit(StrEnum):
    """What the code says of an edit or of a patch. The probe has a say of its own."""

    APPLIES = "applies"
    SCOPE_CHANGED = "scope-changed"  # applies, to code that upstream changed since the pin
    UPSTREAM = "upstream"
    PARTLY_UPSTREAM = "partly-upstream"
    CONFLICT = "conflict"
    MOVED = "moved"
    GONE = "gone"
    FIXED_UPSTREAM = "fixed-upstream"  # by `fixed-in`
    TOO_EARLY = "too-early"  # by `since`
    PARKED = "parked"
    SKIPPED = "skipped"

    @property
    def is_conflict(self) -> bool:
        return self in (Fit.CONFLICT, Fit.MOVED, Fit.GONE)


class ScopeChange(Struct, frozen=True):
    """Upstream's change to the code around an edit."""

    file: str
    scope: str
    diff: str  # the hunks of a unified diff


class EditFit(Struct, frozen=True):
    result: EditResult
    fit: Fit
    changes: tuple[ScopeChange, ...] = ()


class PatchFit(Struct, frozen=True):
    result: PatchResult
    fit: Fit
    edits: tuple[EditFit, ...] = ()
    proof: Proof | None = None  # None where the probe was not run

    @property
    def name(self) -> str:
        return self.result.patch.name

    @property
    def verdict(self) -> Verdict | None:
        return self.proof.verdict if self.proof else None

    @property
    def absorbed(self) -> bool:
        """Whether the release does without the patch. The probe overrules the code."""
        if self.verdict in (None, Verdict.NO_PROBE):
            return self.fit in (Fit.UPSTREAM, Fit.FIXED_UPSTREAM)
        return self.verdict in (Verdict.HOLDS, Verdict.NOT_NEEDED, Verdict.HARMFUL)

    @property
    def broken(self) -> bool:
        return self.fit.is_conflict or bool(self.verdict and self.verdict.exit_code == 1)


class DifferingFile(Struct, frozen=True):
    """A file of an installed tree that is not the pinned wheel's, with the patches applied."""

    path: str
    kind: Literal["unpatched", "changed", "missing", "extra"]


class InstalledTree(Struct, frozen=True):
    location: Path
    compared: int  # files
    differences: tuple[DifferingFile, ...]


class ReleaseResult(Struct, frozen=True, kw_only=True):
    plan: Plan
    origin: str | Path  # the wheel's name, or the folder
    build: str = ""  # where the version has several
    address: str = ""  # how a command line names it again, unless it is a folder
    index: str = ""  # if it is not on the usual ones
    is_release: bool = True  # else its code may be newer than its version, as a commit's
    patches: tuple[PatchFit, ...]
    is_upgrade: bool = False  # else it is a pin under `verify`
    base: str | None = None  # the pin that it was compared with
    checks: CheckResult = CheckResult()
    contracts: tuple[Proof, ...] = ()
    new_requirements: tuple[str, ...] = ()  # those that the base does not have
    installed: InstalledTree | None = None
    unchecked: tuple[str, ...] = ()
    failure: Problem | None = None  # why no probe could start
    regressions: dict[str, str] = {}  # for a patch that it absorbs, a later release that needs it

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def label(self) -> str:
        return f"{self.plan.version or self.origin}:{self.build}".rstrip(":")

    @property
    def exit_code(self) -> int:
        proofs = [*(patch.proof for patch in self.patches if patch.proof), *self.contracts]
        differs = self.installed and self.installed.differences
        refused = 1 if not self.plan.ok or self.findings or differs else 0
        return _worst([refused, 3 if self.failure else 0, *(p.verdict.exit_code for p in proofs)])

    def fixed_in_line(self, patch: PatchFit) -> str | None:
        """The line that would retire a patch which this release has absorbed."""
        version = known_version(self.plan.version)
        # That a pin has the change says nothing of the builds before it, so `verify` is silent.
        retirable = self.is_upgrade and patch.absorbed and patch.fit != Fit.FIXED_UPSTREAM
        retirable &= self.is_release and patch.name not in self.regressions
        # A shipped patch that is in the code already asks nothing of its user.
        if patch.fit == Fit.UPSTREAM and patch.result.patch.spec_path.is_relative_to(SHIPPED):
            return None
        # A bound below the pin would take the patch off the pin too.
        if not retirable or not version or version < (known_version(self.base) or version):
            return None
        return f'fixed-in = "{version}"'


class Milestones(Struct, frozen=True):
    """The first of the releases that breaks a patch or contract, and that absorbs it."""

    name: str
    breaks: str | None
    absorbed: str | None


class Assessment(Struct, frozen=True, kw_only=True):
    command: Literal["verify", "gate"]
    releases: tuple[ReleaseResult, ...]  # of one target oldest first
    patch_folders: tuple[Path, ...]
    traffic: Traffic
    idle_edits: tuple[str, ...] = ()  # warnings of those that change nothing on any pin
    build_differences: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return _worst(release.exit_code for release in self.releases)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def warnings(self) -> list[str]:
        plans = [release.plan for release in self.releases]
        specs = (patch for plan in plans for patch in plan.specs)
        contexts = context_warnings(specs, {plan.target for plan in plans})
        waivers = waiver_warnings(*(release.checks for release in self.releases))
        return [*contexts, *self.idle_edits, *self.build_differences, *waivers]

    @property
    def milestones(self) -> tuple[Milestones, ...]:
        breaks: dict[str, str] = {}
        absorbed: dict[str, str] = {}
        for release in self.releases if self.command == "gate" else ():
            broken = [patch.name for patch in release.patches if patch.broken]
            broken += (finding.patch for finding in release.findings if finding.patch)
            broken += (proof.name for proof in release.contracts if proof.verdict.exit_code == 1)
            for name in broken:
                breaks.setdefault(name, release.label)
            for name in (patch.name for patch in release.patches if patch.absorbed):
                absorbed.setdefault(name, release.label)
        names = sorted({*breaks, *absorbed})
        return tuple(Milestones(name, breaks.get(name), absorbed.get(name)) for name in names)


def _worst(codes: Iterable[int]) -> int:
    """A known failure outranks what could not be found out: running again would not mend it."""
    return min(filter(None, codes), default=0)
