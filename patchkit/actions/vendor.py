"""Put a pinned wheel into a folder, patched or as released, to read, run and edit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from patchkit.actions.patched_wheel import CheckedPlan, checked_plan
from patchkit.capturing.draft import plan_of
from patchkit.capturing.layers import patches_in
from patchkit.capturing.seen import forget_captures
from patchkit.diffs.commits import commits_of
from patchkit.errors import InputError, RefusalError
from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.progress import Progress, silent
from patchkit.rebasing.branch import PatchBranch
from patchkit.source import sha256
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import Pin, find_pin
from patchkit.spec.model import PatchSet
from patchkit.tree.locate import find_tree
from patchkit.wheels.cache import cache_root, locked
from patchkit.wheels.folder import Overlay, digests, hashes
from patchkit.wheels.repack import patched_overlay
from patchkit.wheels.store import WheelStore
from patchkit.wheels.vendored import Digests, VendoredFolder


class VendorResult(Struct, frozen=True, kw_only=True):
    patch_set: PatchSet
    pin: Pin
    tree: Path
    checked: CheckedPlan | None  # None where no patch was to be applied
    uncaptured: tuple[str, ...] = ()  # the edited files that stopped the command
    written: int = 0
    commits: int | None = None  # on top of the release, if the folder is a repository
    is_rebuilt: bool = False  # whether those were made anew

    @property
    def ok(self) -> bool:
        return not self.uncaptured and (self.checked is None or self.checked.ok)


def vendor(
    target: str,
    tree: Path,
    *,
    patches: Sequence[str | Path] = (),
    pin: str | None = None,
    pristine: bool = False,
    git: bool = False,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    checks: bool = True,
    progress: Progress = silent,
) -> VendorResult:
    if pristine and (only or skip):
        raise InputError("--pristine applies no patch, so it takes neither --only nor --skip")
    patch_set = load_patch_set(target, patches)
    chosen = find_pin(patch_set, pin)
    branch, store = PatchBranch(tree, patch_set.target) if git else None, WheelStore(progress)
    wheel = store.pinned(chosen)
    checked = None
    if not pristine and (patch_set.patches or only or skip):
        selection = Selection(only=tuple(only), skip=tuple(skip))
        checked = checked_plan(patch_set, wheel, selection, checks)
    result = partial(VendorResult, patch_set=patch_set, pin=chosen, tree=tree, checked=checked)
    if checked and not checked.ok:
        return result()
    overlay: Overlay = {}
    commits = commits_of(checked.plan, wheel) if checked and git else []
    if checked:  # A receipt would be wrong after the first `git checkout`.
        planned = checked.plan
        overlay = (
            planned.patched_files if git else patched_overlay(wheel, planned, patch_set.target)
        )
    with locked(cache_root() / "locks" / sha256(bytes(tree.resolve()))):
        folder = VendoredFolder(tree, patch_set.target)
        states = partial(_reproducible, patch_set, store, tree, _committed(branch, store))
        if edits := folder.edits(chosen, digests(wheel, overlay), states):
            return result(uncaptured=tuple(edits))
        forget_captures(tree, patch_set.target)
        written = folder.fill(chosen, wheel, overlay, progress)
        if branch is None:
            return result(written=written)
        if branch.note is None:
            branch.create(chosen)
        is_rebuilt = branch.rebuild(chosen, wheel, commits)
        return result(written=written, commits=len(commits), is_rebuilt=is_rebuilt)


def _committed(branch: PatchBranch | None, store: WheelStore) -> Digests:
    """What the repository holds. It is refused if making it anew would lose anything."""
    if branch is None or branch.note is None or not branch.note.head:
        return {}
    branch.refuse_unfinished()
    branch.refuse_uncaptured(branch.note)
    files = branch.patched_files(branch.note)
    return {**digests(store.pinned(branch.note.pin), {}), **hashes(files)}


def _reproducible(
    patch_set: PatchSet, store: WheelStore, tree: Path, committed: Digests, pin: Pin
) -> Iterator[Digests]:
    """What git has, what `revert` leaves in the folder, what the specs give, what `apply` has left,
    and what those patches give that were captured from it."""
    yield committed
    wheel = store.pinned(pin)
    yield digests(wheel, {})
    if (planned := plan(patch_set, wheel, None, Selection(skip_parked=True))).ok:
        yield hashes({file.path: file.original for file in planned.changes})
        yield hashes(planned.patched_files)
    with suppress(InputError, RefusalError):  # no package, say: then nothing vouches
        found = find_tree(patch_set.target, tree)
        if receipt := found.read_receipt():
            yield {
                path: file.patched_sha256
                for path, file in receipt.files.items()
                if file.original_sha256 == wheel.sha256_of(path)
            }
        held = patches_in(found, None, patch_set.patches, ())
        yield hashes(plan_of(wheel, patch_set, held).patched_files)
