"""The laws, for one file and another version of it."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

from benchmarks.laws.layouts import FORMATTERS, SAVINGS, indentation, statements, syntax
from patchkit.capturing.file import capture_file
from patchkit.plan.model import Plan
from patchkit.plan.planner import plan
from patchkit.plan.receipt import Receipt, decode_receipt, encode_receipt
from patchkit.plan.revert import plan_revert
from patchkit.source import MemorySource
from patchkit.spec.load import load_patch
from patchkit.spec.model import Patch, PatchSet, ReplaceText, Step, Target, WholeFile
from patchkit.spec.write import write_patches

_HAND_EDIT = b"\n# A later edit by hand.\n"


class BrokenLawError(Exception):
    pass


def require(holds: object, law: int, what: str, planned: Plan | None = None) -> None:
    if not holds:
        edits = [edit for patch in planned.patches for edit in patch.edits] if planned else []
        details = [
            f"edit {e.index + 1}: {e.conflict.message if e.conflict else e.state}" for e in edits
        ]
        details += [problem.message for problem in planned.problems] if planned else []
        raise BrokenLawError("\n  ".join([f"law {law}: {what}", *details]))


class Trial:
    """A patch of one file, and the planner at work on any version of that file."""

    def __init__(self, path: str, steps: Sequence[Step]) -> None:
        self._path, package = path, path.partition("/")[0]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "edits")
            write_patches([Patch(name="edits", summary="Edits", edits=tuple(steps), folder=folder)])
            patch = load_patch(folder)
            self.spec = patch.spec_path.read_bytes()
        self._patches = PatchSet(Target(name=package, import_name=package), (patch,))

    def plan(self, data: bytes, earlier: Plan | None = None) -> Plan:
        return plan(self._patches, MemorySource({self._path: data}), earlier and _receipt(earlier))

    def revert(self, data: bytes, earlier: Plan, keep_edits: bool = False) -> Plan:
        return plan_revert(_receipt(earlier), MemorySource({self._path: data}), keep_edits)


def _receipt(planned: Plan) -> Receipt | None:
    return planned.receipt and decode_receipt(encode_receipt(planned.receipt), "the receipt")


def _result(planned: Plan) -> bytes | None:
    return planned.files[0].patched if planned.ok else None


def _states(planned: Plan) -> list[str]:
    return [edit.state for edit in planned.patches[0].edits]


def check(path: str, old: bytes, new: bytes, chance: Random) -> Counter[str]:
    """Raises `BrokenLawError`, or counts what was checked."""
    captured = capture_file(path, old, new)
    counts = Counter({"edits in the specs": len(captured.steps)})
    counts["files that fell back to text or to the whole file"] = bool(captured.fallback)
    trial = Trial(path, captured.steps)
    first = trial.plan(old)
    require(_result(first) == new, 6, "the captured patch gives other bytes", first)
    _repeats_and_reverts(trial, first, old, new)
    if not any(isinstance(step, WholeFile) for step in captured.steps):
        _survives_a_hand_edit(trial, first, old, new)
        if b"\n" in old and b"\r" not in old and not old.startswith(b"\xef\xbb\xbf"):
            name, saved = chance.choice(list(SAVINGS.items()))
            other = trial.plan(saved(old))
            require(_result(other) == saved(new), 3, f"with {name}, other bytes result", other)
            counts["files also patched with CRLF or a BOM"] = 1
    by_syntax = [step for step in captured.steps if not isinstance(step, ReplaceText | WholeFile)]
    if by_syntax and not captured.fallback:  # whose text edits the others could not do without
        _ignores_layout(Trial(path, by_syntax), old, chance.choice(list(FORMATTERS)))
        counts["files also patched after reformatting"] = 1
    return counts


def _repeats_and_reverts(trial: Trial, first: Plan, old: bytes, new: bytes) -> None:
    second = trial.plan(new, first)
    is_still = _result(second) == new and second.receipt == first.receipt
    require(is_still, 1, "a second run writes", second)
    bare = trial.plan(new)
    require(set(_states(bare)) == {"present"}, 1, "without the receipt, it is not present", bare)
    back = trial.revert(new, first)
    require(_result(back) == old, 2, "revert gives other bytes", back)


def _survives_a_hand_edit(trial: Trial, first: Plan, old: bytes, new: bytes) -> None:
    """With its hash changed, the file's code has to show what is applied and how to undo it."""
    again = trial.plan(new + _HAND_EDIT, first)
    require(_result(again) == new + _HAND_EDIT, 1, "after a hand edit, a run writes", again)
    back = trial.revert(new + _HAND_EDIT, first, keep_edits=True)
    require(back.ok, 2, "after a hand edit, revert refuses", back)
    is_same = syntax(_result(back), sort_imports=True) == syntax(old, sort_imports=True)
    require(is_same, 2, "after a hand edit, revert gives other code")
    require(_HAND_EDIT.strip() in _result(back), 2, "revert loses a hand edit")


def _ignores_layout(trial: Trial, old: bytes, formatter: str) -> None:
    reformat, by = FORMATTERS[formatter], f"formatted by {formatter}"
    relaid = reformat(old)
    plain, other = trial.plan(old), trial.plan(relaid)
    require(_states(other) == _states(plain), 4, f"{by}, the states differ", other)
    if not plain.ok:
        return
    new, result = _result(plain), _result(other)
    require(syntax(result) == syntax(new), 4, f"{by}, other code results")
    relaid_new = reformat(new)
    for earlier in (None, plain):
        seen = trial.plan(relaid_new, earlier)
        is_same = _states(seen) == _states(trial.plan(new, earlier)) and not seen.changes
        require(is_same, 4, f"{by} once patched, the states differ", seen)

    olds, kept = statements(old), statements(result)
    changed = Counter(olds) - Counter(statements(new))
    untouched = [
        text
        for was, text in zip(olds, statements(relaid), strict=True)
        if was not in changed and was.partition(b"\n")[0] not in trial.spec  # or it was moved
    ]
    for text in untouched:
        require(text in kept, 3, f"{by}, an untouched statement changes: {text}")
    if any(b":\n" in text for text in untouched):  # A block has stayed to show the indentation.
        require(indentation(result) <= indentation(relaid), 3, f"{by}, the indentation differs")
