"""Start, continue or abort the whole move from one pinned release to the next."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.candidate import ProbeSettings
from patchkit.actions.rebase import anchored, anchored_roots
from patchkit.actions.upgrade_choices import Choices
from patchkit.actions.upgrade_result import UpgradeResult
from patchkit.actions.upgrade_run import UpgradeRun
from patchkit.errors import InputError
from patchkit.progress import Progress, silent
from patchkit.rebasing.release_tree import ReleaseTree, UpgradeState
from patchkit.rebasing.work import Job
from patchkit.spec.layout import normalise_target
from patchkit.spec.load import list_targets, writable_root


def upgrade(
    target: str,
    to: str | Path,
    *,
    patches: Sequence[str | Path] = (),
    assume_version: str | None = None,
    index_url: str = "",
    pre: bool = False,
    keep_pin: bool = False,
    theirs: Sequence[str] = (),
    park: Mapping[str, str] | None = None,
    checks: bool = True,
    probes: ProbeSettings | None = ProbeSettings(),  # noqa: B008
    dry_run: bool = False,
    progress: Progress = silent,
) -> UpgradeResult:
    """Merge, check, probe and pin; or if a person is needed, change nothing and fill the work tree.

    `theirs` holds `PATCH` or `PATCH:EDIT`, and `park` a reason for each patch to leave behind.
    """
    tree = ReleaseTree(writable_root(target, patches), normalise_target(target))
    if tree.is_under_way and not dry_run:
        if UpgradeRun(target, tree.state(), tree, progress).has_work():
            raise InputError(
                f"an upgrade is under way, with your work in {tree.folder}",
                "Finish it with --continue, or discard it with --abort.",
            )
        tree.remove()
    job = Job(
        to=anchored(to),
        patches=anchored_roots(patches),
        assume_version=assume_version,
        index_url=index_url,
        pre=pre,
    )
    run = UpgradeRun(target, UpgradeState(job=job, keep_pin=keep_pin), tree, progress)
    return run.finish(Choices(theirs, park or {}), checks, probes, dry_run)


def continue_upgrade(
    target: str | None = None,
    *,
    patches: Sequence[str | Path] = (),
    keep_pin: bool | None = None,
    theirs: Sequence[str] = (),
    park: Mapping[str, str] | None = None,
    into: Sequence[str] = (),
    both: Sequence[str] = (),
    checks: bool = True,
    probes: ProbeSettings | None = ProbeSettings(),  # noqa: B008
    dry_run: bool = False,
    progress: Progress = silent,
) -> UpgradeResult:
    """Take the work tree's changes into the patches, and go on.

    `into` holds `PATCH[:FILE]`, and `both` holds `PATCH[:EDIT]` to keep both sides' additions.
    """
    tree = _under_way(target, patches)
    if (state := tree.state()).importing:
        hint = f"Run `patchkit import --continue --target {tree.folder.name}`."
        raise InputError(f"the work tree {tree.folder} is that of an import", hint)
    state = state if keep_pin is None else replace(state, keep_pin=keep_pin)
    run = UpgradeRun(tree.folder.name, state, tree, progress)
    return run.finish(Choices(theirs, park or {}, into, both), checks, probes, dry_run)


def abort_upgrade(target: str | None = None, *, patches: Sequence[str | Path] = ()) -> Path:
    """Remove the work tree. The specs and the lock were never touched."""
    tree = _under_way(target, patches)
    tree.remove()
    return tree.folder


def _under_way(target: str | None, patches: Sequence[str | Path]) -> ReleaseTree:
    names = [normalise_target(target)] if target else list_targets(patches)
    trees = [ReleaseTree(writable_root(name, patches), name) for name in names]
    found = [tree for tree in trees if tree.is_under_way]
    if not found:
        hint = "Start one with --to, or give the same --target and --patches as when it began."
        raise InputError("no upgrade is under way", hint)
    if len(found) > 1:
        listed = " and ".join(tree.folder.name for tree in found)
        raise InputError(f"upgrades of {listed} are under way", "Say which with --target.")
    return found[0]
