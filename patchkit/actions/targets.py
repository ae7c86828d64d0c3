"""The targets of one run, and which of the run's options is for which."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.errors import InputError
from patchkit.plan.model import Selection
from patchkit.spec.layout import is_plain_name, normalise_target
from patchkit.spec.load import list_targets, load_patch_set, target_folder
from patchkit.spec.model import PatchSet
from patchkit.spec.toml import suggestion

Versions = str | Mapping[str, str] | None
"""The version to assume: that of the only target, or one for each target that needs it."""


class Job(Struct, frozen=True):
    patch_set: PatchSet
    selection: Selection


def jobs_for(
    targets: Sequence[str] | None,
    patches: Sequence[str | Path],
    selection: Selection,
    versions: Versions,
) -> list[Job]:
    """Without `targets`: every one that has patches, or with `only`, has one of those."""
    patch_sets = [load_patch_set(name, patches) for name in target_names(targets, patches)]
    if both := set(selection.only) & set(selection.skip):
        raise InputError(f"--only and --skip both name {min(both)}", "Leave one of them out.")
    known = tuple(patch.name for each in patch_sets for patch in each.patches)
    for name in (*selection.only, *selection.skip) if len(patch_sets) > 1 else ():
        if name not in known:
            raise InputError(f"no target has a patch named {name!r}", suggestion(name, known))
    jobs = []
    for patch_set in patch_sets:
        share = _share(selection, patch_set) if len(patch_sets) > 1 else selection
        is_left_out = bool(selection.only and not share.only)
        if targets is not None and is_left_out:
            message = f"--only names no patch of {patch_set.target.name}"
            raise InputError(message, "Name one, or leave that target out.")
        if targets is not None or (patch_set.patches and not is_left_out):
            jobs.append(Job(patch_set, share))
    if not jobs:
        raise InputError("no target has patches", "Give --patches the folder that holds them.")
    assumed = _by_target(versions, [job.patch_set.target.name for job in jobs])
    return [
        Job(job.patch_set, replace(job.selection, assume_version=version))
        for job, version in zip(jobs, assumed, strict=True)
    ]


def target_names(targets: Sequence[str] | None, patches: Sequence[str | Path]) -> list[str]:
    if isinstance(targets, str) or (targets is not None and not targets):
        raise InputError("`targets` is no list of targets", "Give a list of names, or None.")
    return list(dict.fromkeys(map(normalise_target, targets or list_targets(patches))))


def idle_folders(jobs: Sequence[Job]) -> list[str]:
    """A warning for each folder of patches that has nothing for this run, as an empty mount."""
    names = [job.patch_set.target.name for job in jobs]
    return [
        f"{root} has no folder for {' or '.join(names)}"
        for root in dict.fromkeys(root for job in jobs for root in job.patch_set.roots)
        if not any(target_folder(root, name) for name in names)
    ]


def check_layer(name: str | None) -> None:
    if name is not None and not is_plain_name(name):
        hint = "Use letters, digits and hyphens, such as site."
        raise InputError(f"{name!r} cannot be the name of a layer", hint)


def _share(selection: Selection, patch_set: PatchSet) -> Selection:
    names = {patch.name for patch in patch_set.patches}
    only, skip = (tuple(n for n in each if n in names) for each in (selection.only, selection.skip))
    return replace(selection, only=only, skip=skip)


def _by_target(versions: Versions, names: Sequence[str]) -> list[str | None]:
    if isinstance(versions, str):
        if len(names) > 1:
            hint = f"Say which target it is for, as in --assume-version {names[0]}=={versions}."
            raise InputError("one version cannot be that of several targets", hint)
        return [versions]
    given = {normalise_target(name): version for name, version in (versions or {}).items()}
    if unknown := given.keys() - set(names):
        message = f"--assume-version names {min(unknown)}, which is no target of this run"
        raise InputError(message, suggestion(min(unknown), tuple(names)))
    return [given.get(name) for name in names]
