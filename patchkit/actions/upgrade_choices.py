"""What a person decides by command during an upgrade."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchkit.errors import InputError
from patchkit.plan.selection import all_required
from patchkit.rebasing.markers import Dispute
from patchkit.spec.model import Patch, PatchSet
from patchkit.spec.toml import suggestion


class Choices(Struct, frozen=True):
    theirs: Sequence[str] = ()  # `PATCH`, `PATCH:3` or `PATCH:3,4`
    park: Mapping[str, str] = {}
    into: Sequence[str] = ()  # `PATCH` or `PATCH:FILE`
    both: Sequence[str] = ()  # as `theirs`

    def given_up(self, patch_set: PatchSet) -> dict[str, set[int] | None]:
        """For each patch the indexes of the edits that yield to upstream, or None for all."""
        return _edits("--theirs", self.theirs, patch_set)

    def kept_both(self, patch_set: PatchSet, disputes: Sequence[Dispute]) -> list[Dispute]:
        """The disputes of which both sides stay."""
        found, given_up = [], self.given_up(patch_set)
        for name, indexes in _edits("--both", self.both, patch_set).items():
            own = [dispute for dispute in disputes if dispute.patch == name]
            chosen = [d for d in own if indexes is None or indexes.intersection(d.indexes)]
            covered = {index for dispute in chosen for index in dispute.indexes}
            if not chosen or indexes not in (None, covered):
                labels = " ".join(dict.fromkeys(dispute.label for dispute in own)) or "none"
                hint = f"Name the edits as the markers do. {name} has: {labels}."
                raise InputError(f"--both does not name whole conflicts of {name}", hint)
            if name in given_up and covered & (given_up[name] or covered):
                raise InputError(f"--both and --theirs name the same edit of {name}", "Give one.")
            for dispute in (dispute for dispute in chosen if not dispute.is_between_additions):
                raise InputError(
                    f"--both needs two additions, and {dispute.label} changes code of the base",
                    f"Resolve it in {dispute.path} in the work tree.",
                )
            found += chosen
        return found

    def parked(self, patch_set: PatchSet) -> dict[str, str]:
        """The reason for each patch to park. One that requires a parked patch goes with it."""
        by_name = {patch.name: patch for patch in patch_set.patches}
        for name, reason in self.park.items():
            _named(name, patch_set)
            if not reason.strip():
                raise InputError(f"{name} cannot be parked without a reason", "Give it --reason.")
        return {
            name: f"it requires {min(below)}, which is parked"
            for name in by_name
            if (below := self.park.keys() & all_required(name, by_name))
        } | dict(self.park)

    def owners(self, carried: Sequence[str]) -> dict[str, str]:
        """The patch for the changes in each file, and under "" for those that nothing claims."""
        found = {path: name for name, _, path in (each.partition(":") for each in self.into)}
        for name in (name for name in found.values() if name not in carried):
            message = f"--into {name} names no patch that is in the work tree"
            raise InputError(message, suggestion(name, tuple(carried)))
        return found


def _edits(option: str, choices: Sequence[str], patch_set: PatchSet) -> dict[str, set[int] | None]:
    found: dict[str, set[int] | None] = {}
    for choice in choices:
        name, colon, numbers = choice.partition(":")
        count = len(_named(name, patch_set).edits)
        is_list = re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", numbers)
        indexes = {int(number) - 1 for number in numbers.split(",")} if is_list else set()
        if colon and not (indexes and indexes <= set(range(count))):
            hint = f"Give {name} for the whole patch, or {name}:1 to {name}:{count}."
            raise InputError(f"{option} {choice} names no edit", hint)
        earlier = found.get(name, set())
        found[name] = earlier | indexes if colon and earlier is not None else None
    return found


def _named(name: str, patch_set: PatchSet) -> Patch:
    if patch := next((patch for patch in patch_set.patches if patch.name == name), None):
        return patch
    names = tuple(patch.name for patch in patch_set.patches)
    raise InputError(
        f"{patch_set.target.name} has no patch named {name!r}", suggestion(name, names)
    )
