"""What the commands that write specs share."""

from patchkit.checks.static import Finding, check_plan
from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.source import Source
from patchkit.spec.model import PatchSet


def warnings_for(
    patch_set: PatchSet, base: Source, assume_version: str | None = None
) -> tuple[Finding, ...]:
    """What the static checks of `apply` would find."""
    planned = plan(patch_set, base, selection=Selection(assume_version=assume_version))
    return check_plan(planned, base, patch_set.target) if planned.ok else ()
