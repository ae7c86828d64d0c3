"""Turn an edited tree into a patch."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.authoring import folder_for, require_own, unpatched
from patchkit.actions.builds import build_of, pins_for
from patchkit.actions.checking import as_written, check_fully
from patchkit.actions.lock import recorded, release_of
from patchkit.capturing.draft import Draft, laid_over, plan_of
from patchkit.capturing.layers import draft_among, patches_in
from patchkit.capturing.revise import files_of
from patchkit.capturing.seen import SeenEdits
from patchkit.capturing.survey import changed_aside, changed_files
from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.checks.static import Finding
from patchkit.errors import InputError, RefusalError
from patchkit.plan.model import PatchState
from patchkit.plan.selection import bound_state
from patchkit.progress import Progress, silent
from patchkit.source import MemorySource, Source, is_python
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import model_pins, pins_of, read_lock
from patchkit.spec.model import Either, Patch, PatchSet
from patchkit.spec.write import spec_text, write_patches
from patchkit.tree.folder import Tree, read_file
from patchkit.tree.locate import find_tree
from patchkit.tree.metadata import project_version
from patchkit.tree.record import record_file, recorded_hashes
from patchkit.wheels.store import Lookup, WheelStore
from patchkit.wheels.wheel import Wheel

_MANY_FILES = 50


class CaptureResult(Struct, frozen=True, kw_only=True):
    target: str
    base_version: str | None
    draft: Draft | None = None  # None if the tree holds nothing new
    is_update: bool = False
    is_pinned: bool = False
    written: bool = False
    spec_text: str = ""
    left_out: tuple[str, ...] = ()  # new files that look like backups
    checks: CheckResult = CheckResult()
    warnings: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures


def capture(
    name: str,
    target: str,
    *,
    tree: str | Path,
    base: str | Path | None = None,
    patches: Sequence[str | Path] = (),
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    summary: str | None = None,
    assume_version: str | None = None,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> CaptureResult:
    """Write what the tree has beyond the base and its patches as the patch `name`."""
    folder = folder_for(name, target, patches)
    patch_set = load_patch_set(target, patches, missing_ok=True)
    edited = find_tree(patch_set.target, Path(tree))
    store = WheelStore(progress, Lookup(assume_version=assume_version))
    opened = (
        store.open(patch_set, base) if base else _pinned(store, patch_set, edited, assume_version)
    )
    original = MemorySource({}, unpatched(opened), assume_version)
    patch = _patch_to_write(name, folder, patch_set, patches)
    live = [p for p in patch_set.patches if p.name != name and not bound_state(p, original.version)]
    if patch.edits and (state := bound_state(patch, original.version)):
        past = "past its `parked-at`" if state is PatchState.PARKED else "past its `fixed-in`"
        bound = "below its `since`" if state is PatchState.TOO_EARLY else past
        message = f"{name} is not for the base {original.version}, which is {bound}"
        raise InputError(message, "Give --base a release that it is for, or choose another name.")

    in_set = {name, *(p.name for p in patch_set.patches)}
    applied = patches_in(edited, edited.read_receipt(), live, in_set)
    stack = [*applied, patch] if patch.edits else applied
    expected = laid_over(original, patch_set, stack)
    touched = files_of([edit for other in stack for edit in other.edits])
    if isinstance(opened, Tree) and (receipt := opened.read_receipt()):
        touched.update(receipt.files)
    found, litter = changed_files(edited, expected, opened, touched, only, exclude)
    result = CaptureResult(
        target=patch_set.target.name,
        base_version=original.version,
        left_out=tuple(litter),
        warnings=tuple(changed_aside(edited, opened)),
    )
    if not found and (summary is None or not patch.edits):
        return result

    seen = SeenEdits(edited)
    for other in stack:  # Of another patch with no record, a conflict is taken for a further edit.
        if other is patch or seen.of(other.name) is not None:
            seen.refuse_newer_spec(other, expected, found)
    named = patch if summary is None else replace(patch, summary=summary)
    draft = draft_among(
        named, replace(patch_set, patches=tuple(applied)), original, found, progress
    )
    text, warnings = spec_text(draft.patch) if dry_run else "", list[str]()
    with progress("Checking", None) if len(found) > _MANY_FILES else nullcontext():
        proof = as_written(draft.proof, [draft.patch])
        checked = check_fully(proof, original, patch_set.target, checks=checks)
    if not dry_run:
        written_for = release_of(
            opened, replace(patch_set, patches=(draft.patch,)), assume_version, trusted=True
        )
        locked, warnings = recorded(patch_set, [draft.patch], store, [written_for])
        write_patches(locked)
        seen.record(draft.patch, found)
    unapplied = [p for p in live if p not in applied]
    return replace(
        result,
        draft=draft,
        is_update=bool(patch.edits),
        is_pinned=bool(read_lock(draft.patch.folder.parents[1])),
        written=not dry_run,
        spec_text=text,
        checks=checked,
        warnings=(
            *_warnings(draft, patch_set, unapplied, original),
            *(() if base or assume_version else _unproven_base(edited, target, original)),
            *result.warnings,
            *warnings,
            *waiver_warnings(checked),
        ),
    )


def _pinned(store: WheelStore, patch_set: PatchSet, tree: Tree, assumed: str | None) -> Source:
    """The pin that the tree came from, or the newest if it has no version.

    Against any other, upstream's changes would be captured.
    """
    name, version = patch_set.target.name, assumed or tree.version
    own = pins_of(patch_set)
    shipped = pins_of(load_patch_set(name, ["shipped"], missing_ok=True))
    same = (pins_for(tree, own, version) or pins_for(tree, shipped, version)) if version else []
    if not same and not own:
        pin = f"patchkit pin {name}=={version or 'VERSION'}"
        raise InputError(
            f"{name} has no pin to compare the tree with",
            f"Give --base a version or a folder, or run `{pin}`.",
        )
    if not version:
        newest = model_pins(own)
        return store.pinned(build_of(tree, newest, store))
    if not same:
        doubt = f"is {name} {version}, which is not pinned"
    elif not (doubt := _other_build(tree, wheel := store.pinned(build_of(tree, same, store)))):
        return wheel
    raise RefusalError(
        f"the tree {doubt}, so upstream's own changes could be taken for yours",
        "Give --base what the tree was before your edits: its wheel, an untouched copy, or its "
        "release.",
    )


def _unproven_base(tree: Tree, target: str, base: Source) -> list[str]:
    """A checkout keeps the version of the last release, and so says as little as no version."""
    is_checkout = any(project_version(folder, target) for folder in (tree.root, tree.root.parent))
    if tree.dist_info is not None or (tree.version and not is_checkout):
        return []
    return [
        f"nothing shows that the tree came from {target} {base.version}. If it did not, the patch "
        "has upstream's changes too: capture it again with --base."
    ]


def _other_build(tree: Tree, wheel: Wheel) -> str:
    """Why the tree may not come from the wheel, though it has the wheel's version."""
    if tree.dist_info is None:
        return ""
    receipt = tree.read_receipt()
    installed = recorded_hashes(read_file(record_file(tree.dist_info)) or b"")
    rewritten = receipt.files if receipt else {}  # `apply` gave these new rows
    modules = (p for p in tree.paths() if is_python(p) and p in installed and p not in rewritten)
    path = next((path for path in modules if installed[path] != wheel.sha256_of(path)), None)
    return f"was installed with another {path} than {wheel.title} has" if path else ""


def _patch_to_write(
    name: str, folder: Path, patch_set: PatchSet, roots: Sequence[str | Path]
) -> Patch:
    patch = next((patch for patch in patch_set.patches if patch.name == name), None)
    if patch:
        require_own(patch, patch_set.target.name, roots)
    return patch or Patch(name=name, summary=name.replace("-", " ").capitalize(), folder=folder)


def _warnings(
    draft: Draft, patch_set: PatchSet, unapplied: Sequence[Patch], base: Source
) -> Iterator[str]:
    """What will keep `apply` from giving the tree that was captured."""
    own = [p for p in patch_set.patches if p.folder.parent == draft.patch.folder.parent]
    below = [result.patch for result in draft.proof.patches]
    borrowed = [p.name for p in below if p.name not in {draft.patch.name, *(p.name for p in own)}]
    if borrowed:
        yield (
            f"the tree also has {', '.join(borrowed)}, from another folder of patches; to apply "
            "both folders, name both, as in --patches patches --patches shipped"
        )
    elif patch_set.patches and not own:
        yield (
            "this folder has none of the patches that were in use so far; to apply those too, "
            "name both folders, as in --patches patches --patches shipped"
        )
    if any(isinstance(edit, Either) for edit in draft.dropped):
        yield "an edit with several forms has changed for this release only; check the other forms"
    if sharing := [p for p in unapplied if files_of(p.edits) & files_of(draft.patch.edits)]:
        for result in plan_of(base, patch_set, [*below, *sharing]).patches:
            yield from (edit.conflict.message for edit in result.edits if edit.conflict)
