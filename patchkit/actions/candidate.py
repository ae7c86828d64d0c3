"""One release on its way through `verify` or `gate`: plan, check, probe."""

import re
import shutil
from collections.abc import Callable, Sequence
from email.parser import BytesHeaderParser
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.assessment import Fit, PatchFit, ReleaseResult
from patchkit.actions.checking import Baseline, check_fully
from patchkit.actions.fit import fits_of
from patchkit.checks.probes.environment import environment_python
from patchkit.checks.probes.model import Proof, Verdict
from patchkit.checks.probes.prove import contract_files, prove
from patchkit.checks.probes.requirements import ordinary_requirements, probe_requirements
from patchkit.checks.probes.runner import Bench
from patchkit.checks.probes.stacks import Stacks, with_requirements
from patchkit.edits.guide import Guide
from patchkit.edits.result import Cause, Conflict
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, SurroundingsError
from patchkit.merging.follow import Follower
from patchkit.plan.model import EditState, PatchState, Problem, Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import is_for
from patchkit.progress import Progress
from patchkit.rebasing.patch import Carrier
from patchkit.source import MemorySource, Source
from patchkit.spec.layout import CONTRACTS, REQUIREMENTS, normalise_target
from patchkit.spec.model import PatchSet
from patchkit.tree.folder import Tree
from patchkit.tree.unpatched import originals_of
from patchkit.wheels.cache import cache_root
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

DEFAULT_TIMEOUT = 900.0


class ProbeSettings(Struct, frozen=True, kw_only=True):
    python: Path | None = None  # None builds an environment
    timeout: float = DEFAULT_TIMEOUT  # seconds for one run of pytest
    jobs: int = 1  # runs side by side


class CandidateRelease:
    """`only` may hold the word `contracts` beside the names of patches.

    A pin under `verify` must need its patches; an upgrade under `gate` may have outgrown them.
    """

    def __init__(
        self,
        patch_set: PatchSet,
        release: Wheel | Tree,
        only: Sequence[str] = (),
        assume_version: str | None = None,
        *,
        is_upgrade: bool = False,
    ) -> None:
        self._is_upgrade = is_upgrade
        self.patch_set = patch_set
        self.release = release
        self._only, self._is_version_given = only, assume_version is not None
        self._originals = originals_of(release) if isinstance(release, Tree) else {}
        self.source = MemorySource(self._originals, release, assume_version)
        needed = with_requirements(patch_set, set(only) - {CONTRACTS})
        # Contracts are about the fully patched release.
        chosen = () if CONTRACTS in only and needed <= self._names else tuple(sorted(needed))
        selection = Selection(only=chosen, skip_parked=True, assume_version=assume_version)
        self.plan = plan(patch_set, self.source, selection=selection)
        self._stacks = Stacks(patch_set, self.source, self.plan)
        self.contracts = contract_files(patch_set) if not only or CONTRACTS in only else ()
        if CONTRACTS in only and not self.contracts:
            raise InputError(f"{patch_set.target.name} has no contracts")

    @property
    def label(self) -> str:
        """Its version, with the name of its build where that has several."""
        build = self.release.label.partition(":")[2] if isinstance(self.release, Wheel) else ""
        return f"{self.plan.version or ''}:{build}".rstrip(":")

    @property
    def _names(self) -> set[str]:
        return {patch.name for patch in self.patch_set.patches}

    @property
    def requires_dist(self) -> tuple[str, ...] | None:
        """None for a folder without metadata."""
        if isinstance(self.release, Wheel):
            return self.release.requires_dist
        if self.release.dist_info is None or not (self.release.dist_info / "METADATA").is_file():
            return None
        headers = BytesHeaderParser().parsebytes((self.release.dist_info / "METADATA").read_bytes())
        return tuple(map(str, headers.get_all("Requires-Dist", ())))

    def merge_with(self, base: Source) -> None:
        """Refuse each edit that `apply` would take, though merging it gives something else."""
        old, new = Workspace(base), Workspace(self.source)
        base.prefetch(file.path for file in self.plan.files)
        follower, results = Follower(base, self.source), []
        for result in self.plan.patches:
            patch, guide, edits = result.patch, Guide.of(result.patch), list(result.edits)
            if edits and is_for(patch, base.version):
                for index, reason, place in Carrier(patch, old, new, follower).disagreements():
                    message = f"the edit fits, but merged with {base.version} as its base, {reason}"
                    conflict = Conflict(Cause.MISPLACED, message, "", (place,))
                    edits[index] = replace(
                        edits[index],
                        state=EditState.CONFLICT,
                        conflict=edits[index].conflict or conflict,
                    )
                    result = replace(result, state=PatchState.CONFLICT, edits=tuple(edits))
            old.make(patch.edits if is_for(patch, base.version) else (), guide)
            new.make(patch.edits if edits else (), guide)
            results.append(result)
        self.plan = replace(self.plan, patches=tuple(results))
        self._stacks = Stacks(self.patch_set, self.source, self.plan)

    def checked(self, base: Baseline | None = None, *, checks: bool) -> ReleaseResult:
        """All that can be said without running anything."""
        # A conflict in one patch must not hide a fault in another.
        fitting = self.plan if self.plan.ok else self._stacks.plan(self._stacks.fitting)
        target, release = self.patch_set.target, self.release
        return ReleaseResult(
            plan=self.plan,
            is_upgrade=self._is_upgrade,
            origin=release.title if isinstance(release, Wheel) else release.location,
            build=self.label.partition(":")[2],
            address=release.address if isinstance(release, Wheel) else "",
            index=release.index if isinstance(release, Wheel) else "",
            is_release=release.is_release if isinstance(release, Wheel) else self._is_version_given,
            base=base.source.version if base else None,
            patches=fits_of(self.plan, self.source, base.source if base else None),
            checks=check_fully(fitting, self.source, target, base, checks=checks),
            unchecked=()
            if checks
            else ("names, imports and meaning of the patched code (--no-checks)",),
        )

    def probed(
        self,
        result: ReleaseResult,
        wanted: Callable[[PatchFit], bool],
        settings: ProbeSettings,
        store: WheelStore,
        progress: Progress,
    ) -> ReleaseResult:
        """The result with proofs of the wanted patches and of the contracts."""
        patches = [
            patch.result
            for patch in result.patches
            if patch.fit not in (Fit.TOO_EARLY, Fit.SKIPPED, Fit.PARKED)
            and (not self._only or patch.name in self._only)
            and wanted(patch)
        ]
        try:
            proofs, contracts = prove(
                patches,
                self.contracts,
                self._stacks,
                lambda: self.bench(settings, store, progress),
                pinned=not self._is_upgrade,
                progress=progress,
            )
        except SurroundingsError as error:
            return replace(result, failure=Problem(error.message, error.hint))
        by_name = {proof.name: self._with_missing_package(proof, settings) for proof in proofs}
        return replace(
            result,
            patches=tuple(replace(each, proof=by_name.get(each.name)) for each in result.patches),
            contracts=tuple(self._with_missing_package(proof, settings) for proof in contracts),
        )

    def bench(self, settings: ProbeSettings, store: WheelStore, progress: Progress) -> Bench:
        cache, version = cache_root() / "probes", self.plan.version or ""
        if settings.python is None:
            requirements = probe_requirements(self.patch_set, version, self.requires_dist or ())
            python = environment_python(requirements, cache, progress)
        elif found := shutil.which(settings.python):
            python = Path(found)
        else:
            hint = "Give --probe-python an interpreter that has pytest."
            raise InputError(f"{settings.python} is not a program", hint)
        return Bench(
            target=self.patch_set.target,
            version=version,
            files=_files(self.release, store),
            originals=self._originals,
            python=python,
            cache=cache,
            timeout=settings.timeout,
            jobs=settings.jobs,
        )

    def _with_missing_package(self, proof: Proof, settings: ProbeSettings) -> Proof:
        """Name the requirement that a probe lacked, and where it belongs."""
        missing = re.search(r"No module named '?([A-Za-z][\w]*[A-Za-z0-9])", proof.message)
        if proof.verdict != Verdict.COULD_NOT_RUN or proof.hint or not missing:
            return proof
        if missing[1] == self.patch_set.target.import_name:
            return replace(proof, hint="The probe must learn where this release keeps that code.")
        line = ordinary_requirements(self.requires_dist or ()).get(normalise_target(missing[1]))
        what = f"The release requires `{line}`: add it" if line else f"Add what holds {missing[1]}"
        file = f"{REQUIREMENTS}/{self.plan.version or 'VERSION'}.txt"
        where = f"of {settings.python}" if settings.python else f"that {file} can list in full"
        return replace(proof, hint=f"{what} to the environment {where}.")


def _files(release: Wheel | Tree, store: WheelStore) -> dict[str, Path]:
    if isinstance(release, Wheel):
        root = store.unpacked(release)
        return {path: root / path for path in release.names}
    metadata = release.dist_info.rglob("*") if release.dist_info else ()
    files = {path: release.on_disk(path) for path in release.paths()}
    files |= {file.relative_to(release.root).as_posix(): file for file in metadata}
    return {path: file for path, file in files.items() if file.is_file()}
