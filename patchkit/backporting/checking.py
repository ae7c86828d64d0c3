"""The checks of a backport, with the later release as the place where its code is known to work."""

from msgspec.structs import replace

from patchkit.backporting.early_use import early_uses
from patchkit.backporting.releases import Files, Releases
from patchkit.checks.meaning import Patched, check_meaning
from patchkit.checks.meaning.comparing.surplus import inherited
from patchkit.checks.static import Finding, check_plan
from patchkit.plan.model import Plan, PlannedFile
from patchkit.source import Source

_AS_UPSTREAM = "The release that this is taken from defines it twice too"


def findings_of(files: Files, releases: Releases, *, checks: bool = True) -> list[Finding]:
    """What is wrong with the base once it has these files. Static faults come first, and alone."""
    base, package = releases.base, releases.target.import_name
    planned = _plan({path: base.read(path) for path in files}, files, base, releases)
    static = check_plan(planned, base, releases.target, compile_only=not checks)
    faults = [each for each in static if not _is_upstreams_redefinition(each, releases)]
    if checks and not faults:
        faults += early_uses(files, releases)
    if faults or not checks:
        return faults
    # As `gate` does, but backwards: what the same code also adds to the later release is no fault.
    without = {path: _without(path, data, releases) for path, data in files.items()}
    whole = {path: releases.later.read(path) for path in files}
    upstream = _plan(without, whole, releases.later, releases)
    waived = [replace(each, is_warning=True, waived_because=_AS_UPSTREAM) for each in static]
    later = Patched(upstream, releases.later, package, parsed=releases.parsed)
    found = check_meaning(
        Patched(planned, base, package, parsed=releases.parsed), later, bypass=False
    )
    twice = {("duplicate", each.file, each.subject) for each in waived}
    ours = (each for each in found if each.upstream != inherited(later))
    ours = (each for each in ours if (each.check, each.file, each.subject) not in twice)
    # What upstream did is worded for an upgrade, and time runs the other way here.
    return [*waived, *(replace(each, upstream="", renamed_to="", moved_to="") for each in ours)]


def _is_upstreams_redefinition(finding: Finding, releases: Releases) -> bool:
    """The one static fault that raises nothing. The last definition wins, as it does upstream."""
    module = releases.new.module(finding.file)
    if module is None or not finding.message.endswith("defined twice"):
        return False
    outer = finding.scope.removesuffix(finding.subject).rstrip(".")
    scope = module.find(outer) if outer else module
    return scope is not None and len(scope.members.get(finding.subject, ())) > 1


def _without(path: str, data: bytes | None, releases: Releases) -> bytes | None:
    """The later release's file, less the pieces that the backport has."""
    old, new = releases.base.read(path), releases.later.read(path)
    taken, back = releases.between(path, old, data), releases.between(path, new, old)
    if data == new or taken is None or back is None:
        return old
    return back.grafted({piece for name in taken.pieces for piece in back.holding(name)})


def _plan(old: Files, new: Files, source: Source, releases: Releases) -> Plan:
    files = tuple(PlannedFile(path, old[path], old[path], new[path]) for path in sorted(new))
    return Plan(target=releases.target.name, version=source.version, patches=(), files=files)
