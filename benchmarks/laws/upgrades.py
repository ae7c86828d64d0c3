"""Law 7: when `apply` succeeds with context, its result equals a clean three-way merge."""

from collections import Counter
from difflib import unified_diff
from random import Random

from benchmarks.laws.checks import BrokenLawError
from benchmarks.laws.edits import edited
from patchkit.capturing.file import capture_file
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Follower
from patchkit.placement.context import Base
from patchkit.plan.planner import plan
from patchkit.rebasing.contexts import Release, with_context
from patchkit.rebasing.patch import Carrier
from patchkit.source import MemorySource
from patchkit.spec.model import Patch, PatchSet, Target

_ROWS = 20  # Both sides edit within so many rows, or they would hardly ever meet.
_RELEASES = 5


def check_upgrades(path: str, old: bytes, chance: Random) -> Counter[str]:
    """One random patch on its base, and on random releases of which one starts from the patch."""
    first = chance.randint(1, max(old.count(b"\n") - _ROWS, 1))
    rows = range(first, first + _ROWS)
    ours = edited(old, chance, rows)[0]
    patch = with_base(
        Patch(name="edits", edits=tuple(capture_file(path, old, ours).steps)), path, old
    )
    counts = Counter({"upgrades of a random patch": _RELEASES})
    starts = ours, *[old] * (_RELEASES - 2)
    for theirs in (old, *(edited(start, chance, rows)[0] for start in starts)):
        try:
            result = upgraded(patch, path, old, theirs)
        except BrokenLawError as error:
            sides = (_diff(old, side, name) for name, side in (("ours", ours), ("theirs", theirs)))
            raise BrokenLawError("\n".join([str(error), *sides])) from error
        counts["upgrades that apply took, and the merge bore out"] += result is not None
    return counts


def with_base(patch: Patch, path: str, base: bytes) -> Patch:
    patch, left_out = with_context(
        patch, {}, [Release(Base("1"), MemorySource({path: base}), True)]
    )
    if left_out:
        raise BrokenLawError(f"law 7: no context was written: {left_out[0].reason}")
    return patch


def upgraded(patch: Patch, path: str, base: bytes, theirs: bytes) -> bytes | None:
    """What `apply` makes of their file, or None if it refuses. Raises if the merge differs."""
    old, new = MemorySource({path: base}), MemorySource({path: theirs})
    package = path.partition("/")[0]
    planned = plan(PatchSet(Target(name=package, import_name=package), (patch,)), new)
    if not planned.ok:
        return None
    carrier = Carrier(patch, Workspace(old), Workspace(new), Follower(old, new))
    for index, reason, _ in carrier.disagreements():
        raise BrokenLawError(f"law 7: apply takes {patch.edits[index]}, but {reason}")
    return planned.files[0].patched


def _diff(old: bytes, new: bytes, name: str) -> str:
    rows = (data.decode(errors="replace").splitlines(keepends=True) for data in (old, new))
    return "".join(unified_diff(*rows, "base", name))
