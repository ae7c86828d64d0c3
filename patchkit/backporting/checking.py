"""The checks of a backport, with the later release as the place where its code is known to work."""

from msgspec.structs import replace

from patchkit.backporting.releases import Files, Releases
from patchkit.checks.meaning import Patched, check_meaning
from patchkit.checks.meaning.comparing.surplus import inherited
from patchkit.checks.static import Finding, check_plan
from patchkit.plan.model import Plan, PlannedFile
from patchkit.source import Source


def findings_of(files: Files, releases: Releases, *, checks: bool = True) -> list[Finding]:
    """What is wrong with the base once it has these files. Static faults come first, and alone."""
    base, package = releases.base, releases.target.import_name
    planned = _plan({path: base.read(path) for path in files}, files, base, releases)
    static = check_plan(planned, base, releases.target, compile_only=not checks)
    if static or not checks:
        return list(static)
    # As `gate` does, but backwards: what the same code also adds to the later release is no fault.
    without = {path: _without(path, data, releases) for path, data in files.items()}
    whole = {path: releases.later.read(path) for path in files}
    upstream = _plan(without, whole, releases.later, releases)
    later = Patched(upstream, releases.later, package, releases.parsed)
    found = check_meaning(Patched(planned, base, package, releases.parsed), later)
    ours = (each for each in found if each.upstream != inherited(later))
    ours = (each for each in ours if each.check != "bypass" or _is_added(each, releases))
    # What upstream did is worded for an upgrade, and time runs the other way here.
    return [replace(each, upstream="", renamed_to="", moved_to="") for each in ours]


def _is_added(finding: Finding, releases: Releases) -> bool:
    """Whether it is about a new definition. A new file comes whole, used or not."""
    module = releases.code_of(releases.base).module(finding.file)
    return module is not None and module.find(finding.scope) is None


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
