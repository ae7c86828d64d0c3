"""`gate` says whether a release can be upgraded to, and what that takes."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from patchkit.actions.assessment import Assessment, Fit, PatchFit, ReleaseResult
from patchkit.actions.candidate import CandidateRelease, ProbeSettings
from patchkit.actions.checking import Baseline
from patchkit.checks.probes.model import Verdict
from patchkit.checks.probes.requirements import ordinary_requirements
from patchkit.errors import InputError
from patchkit.plan.model import PatchState
from patchkit.plan.selection import bound_state, known_version
from patchkit.progress import Progress, silent
from patchkit.spec.builds import public
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import Pin, model_pins, most_alike, nearest_pin, pins_of
from patchkit.spec.model import PatchSet
from patchkit.tree.folder import Tree
from patchkit.wheels.address import read_address
from patchkit.wheels.store import Lookup, WheelStore
from patchkit.wheels.wheel import Wheel

_RANGE = re.compile(r"(?P<first>\d[\w.!+]*?)\.\.(?P<last>[\w.!+]*)")


def gate(
    target: str,
    to: str | Path | Sequence[str | Path],
    *,
    patches: Sequence[str | Path] = (),
    only: Sequence[str] = (),
    assume_version: str | None = None,
    index_url: str = "",
    pre: bool = False,
    checks: bool = True,
    probes: ProbeSettings | None = ProbeSettings(),  # noqa: B008
    progress: Progress = silent,
) -> Assessment:
    """Each of `to` is a version, `latest`, a range (`0.25.0..latest`), a path or a URL."""
    patch_set = load_patch_set(target, patches)
    store = WheelStore(
        progress, Lookup(index_url=index_url, pre=pre, assume_version=assume_version)
    )
    given = [to] if isinstance(to, str | Path) else to
    names = dict.fromkeys(name for each in given for name in _expanded(each, patch_set, store))
    if not names or (assume_version and len(names) > 1):
        hint = "Give at least one --to, and with --assume-version exactly one."
        raise InputError(f"{len(names)} releases were named", hint)

    # A range meets its pins in order, so one at a time is enough to hold in memory.
    baseline = lru_cache(1)(lambda pin: Baseline(patch_set, store.pinned(pin)))

    # The quick part comes first for all, so that a bad argument never costs a probe run.
    checked: list[tuple[CandidateRelease, ReleaseResult]] = []
    with progress(f"Planning the patches of {patch_set.target.name}", len(names)) as advance:
        for name in names:
            for release in _builds(name, patch_set, store):
                if checked and checks:
                    gc.collect()  # the last release's parsed code is large, and full of cycles
                each = CandidateRelease(patch_set, release, only, assume_version, is_upgrade=True)
                checked.append((each, _compared(each, store, baseline, checks)))
            advance(1)
    checked.sort(key=lambda pair: _age(pair[1].plan.version))
    releases = [_probed(*pair, probes, store, progress) for pair in checked]
    return Assessment(
        command="gate",
        releases=tuple(_with_regressions(r, releases[n:]) for n, r in enumerate(releases, 1)),
        patch_folders=patch_set.roots,
        traffic=store.traffic,
    )


class MergedGate:
    """Gates specs that have just been merged, and are not written yet. `baseline` has the old."""

    def __init__(
        self, patch_set: PatchSet, release: Wheel, baseline: Baseline, *, checks: bool
    ) -> None:
        self._candidate = candidate = CandidateRelease(patch_set, release, is_upgrade=True)
        result = candidate.checked(baseline, checks=checks)
        self.checked = _with_requirements(result, candidate, baseline)

    def probed(
        self, probes: ProbeSettings | None, store: WheelStore, progress: Progress
    ) -> Assessment:
        return Assessment(
            command="gate",
            releases=(_probed(self._candidate, self.checked, probes, store, progress),),
            patch_folders=self._candidate.patch_set.roots,
            traffic=store.traffic,
        )


def _expanded(to: str | Path, patch_set: PatchSet, store: WheelStore) -> Iterator[str | Path]:
    name, like = patch_set.target.name, next(iter(model_pins(pins_of(patch_set))), None)
    if isinstance(to, Path) or not (ends := _RANGE.fullmatch(to)):
        yield store.latest(name, like) if to == "latest" else to
        return
    try:
        first = public(ends["first"])
        last = None if ends["last"] in ("", "latest") else public(ends["last"])
    except InvalidVersion:
        raise InputError(f"{to!r} is not a range", "Give one such as 0.25.0..0.30.0.") from None
    if last is not None and last < first:
        raise InputError(f"the range {to} runs backwards", f"Give {last}..{first}.")
    versions = store.versions(name, like)
    inside = [v for v in versions if first <= Version(v) and (last is None or Version(v) <= last)]
    if not inside:
        hint = f"The index has {versions[0]} to {versions[-1]}." if versions else ""
        raise InputError(f"{name} has no release in {to}", hint)
    yield from inside


def _builds(name: str | Path, patch_set: PatchSet, store: WheelStore) -> Iterable[Wheel | Tree]:
    """A release is gated once for each build that is pinned."""
    if (address := read_address(name)).kind == "release":
        return store.open_builds(patch_set, address)
    release = store.open(patch_set, name)
    assert isinstance(release, Wheel | Tree)
    return [release]


def _with_regressions(release: ReleaseResult, later: Sequence[ReleaseResult]) -> ReleaseResult:
    absorbed = {patch.name for patch in release.patches if patch.absorbed}
    regressions = {
        patch.name: other.label
        for other in reversed(later)
        for patch in other.patches
        if patch.name in absorbed and not patch.absorbed and patch.verdict != Verdict.COULD_NOT_RUN
    }
    return replace(release, regressions=regressions)


def _age(version: str | None) -> tuple[bool, Version]:
    """A folder of unknown version is most likely a checkout that is newer than any release."""
    known = known_version(version)
    return known is None, known or Version("0")


def _pin_below(candidate: CandidateRelease) -> Pin | None:
    version = candidate.plan.version if known_version(candidate.plan.version) else None
    pins, release = model_pins(pins_of(candidate.patch_set), version), candidate.release
    if not pins or (version and not nearest_pin(candidate.patch_set, version)):
        return None
    return most_alike(pins, release.known_pin()) if isinstance(release, Wheel) else pins[0]


def _compared(
    candidate: CandidateRelease,
    store: WheelStore,
    baseline: Callable[[Pin], Baseline],
    checks: bool,
) -> ReleaseResult:
    pin = _pin_below(candidate) or next(iter(pins_of(candidate.patch_set)), None)
    if pin is None:
        return _not_checked(candidate.checked(checks=checks), "what upstream changed (no pin)")
    base = baseline(pin)
    candidate.merge_with(base.source)
    return _with_requirements(candidate.checked(base, checks=checks), candidate, base)


def _with_requirements(
    result: ReleaseResult, candidate: CandidateRelease, base: Baseline
) -> ReleaseResult:
    assert isinstance(base.source, Wheel)
    if candidate.requires_dist is None:
        return _not_checked(result, "new requirements (the folder has no metadata)")
    known = ordinary_requirements(base.source.requires_dist)
    required = ordinary_requirements(candidate.requires_dist)
    added = [line for name in required.keys() - known for line in required[name].splitlines()]
    without_markers = {line.partition(";")[0].strip() for line in added}
    return replace(result, new_requirements=tuple(sorted(without_markers, key=str.lower)))


def _probed(
    candidate: CandidateRelease,
    result: ReleaseResult,
    probes: ProbeSettings | None,
    store: WheelStore,
    progress: Progress,
) -> ReleaseResult:
    pin = _pin_below(candidate)

    def wanted(patch: PatchFit) -> bool:
        """A `fixed-in` is put to the test by the upgrade that crosses it."""
        on_pin = bound_state(patch.result.patch, pin.version) if pin else None
        return patch.fit != Fit.FIXED_UPSTREAM or on_pin != PatchState.FIXED_UPSTREAM

    if probes is not None:
        return candidate.probed(result, wanted, probes, store, progress)
    fits = [patch.fit for patch in result.patches if wanted(patch)]
    questions = {
        "whether the patches work and are still needed": True,
        "whether each `fixed-in` is true": Fit.FIXED_UPSTREAM in fits,
        "the contracts": bool(candidate.contracts),
    }
    open_questions = "; ".join(question for question, is_open in questions.items() if is_open)
    return _not_checked(result, f"{open_questions} (--no-probes)")


def _not_checked(result: ReleaseResult, what: str) -> ReleaseResult:
    return replace(result, unchecked=(*result.unchecked, what))
