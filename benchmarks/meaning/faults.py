"""Plants faults under one patch, and asks the gate about them."""

import difflib
import gc
import random
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from benchmarks.field import trees
from benchmarks.field.trees import Tree
from benchmarks.meaning.patches import Sample, files_of
from benchmarks.meaning.planting import Fault, UnsureError, fault_for, planted
from benchmarks.meaning.project import Json, described, fits
from benchmarks.meaning.release import Release
from benchmarks.meaning.uses import uses_of

CAUGHT, WARNED, MISSED, UNFIT = "fails the gate", "only warned of", "missed", "edit stops fitting"


@dataclass
class Score:
    name: str
    verdicts: list[tuple[Fault, str, str]] = field(default_factory=list)  # with the finding
    unsure: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # failing findings that name no fault


def score(sample: Sample, seed: int, count: int) -> Score:
    chance, result = random.Random(f"{seed} {sample.name}"), Score(sample.name)
    gc.disable()  # it would walk the syntax trees again and again
    base, release = _read(sample.target, sample.base)
    with tempfile.TemporaryDirectory() as scratch:
        trial = _Trial(sample, base, Path(scratch), chance, result)
        uses = uses_of(release, trial.patched)
        chance.shuffle(uses)
        faults: dict[str, Fault] = {}  # by name, which is how findings are told apart
        for use in uses:
            is_wanted = len(faults) < count and use.name not in faults
            try:
                if is_wanted and (fault := fault_for(use, release, chance)):
                    faults[use.name] = fault
            except UnsureError:
                result.unsure.append(use.name)
        unfit = list(trial.unfit([*faults.values()]))
        result.verdicts += ((fault, UNFIT, "") for fault in unfit)
        result.verdicts += trial.judge([fault for fault in faults.values() if fault not in unfit])
    gc.enable()
    return result


@lru_cache(maxsize=1)
def _read(target: str, version: str) -> tuple[Tree, Release]:
    files = files_of(target, version)
    return files, Release(files)


class _Trial:
    def __init__(
        self, sample: Sample, base: Tree, folder: Path, chance: random.Random, result: Score
    ) -> None:
        self.base, self._result = base, result
        self._project = sample.project(folder, self.base, chance)
        self._tree = trees.write(folder / "release", self.base)
        self._version = ["--assume-version", sample.base]
        self._project.run("apply", "--tree", self._tree, *self._version, "--no-checks")
        files = trees.read(self._tree, sample.target)
        self.patched = {path: text for path, text in files.items() if text != self.base.get(path)}
        self._project.run("revert", "--tree", self._tree)
        self._near = {p: _beside_changes(base.get(p, ""), t) for p, t in self.patched.items()}

    @contextmanager
    def _with(self, faults: Iterable[Fault]) -> Iterator[None]:
        changed = planted(self.base, faults)
        self._write(changed)
        yield
        self._write({path: self.base.get(path) for path in changed})

    def _write(self, files: dict[str, str | None]) -> None:
        trees.write(self._tree, {path: text for path, text in files.items() if text is not None})
        for file in (self._tree / path for path, text in files.items() if text is None):
            file.unlink()
            while not any((file := file.parent).iterdir()):  # it would be a namespace package
                file.rmdir()

    def _files_at_risk(self, fault: Fault) -> set[str]:
        return {path for path, _ in fault.moved if path in self._near} | {
            path
            for path, start, *_ in fault.edits
            if path in self._near and self.base[path].count("\n", 0, start) in self._near[path]
        }

    def unfit(self, faults: list[Fault]) -> Iterator[Fault]:
        """The faults that stop an edit by changing code beside it. `judge` finds any other.

        Those that do so in different files are tried together.
        """
        waiting = {fault: files for fault in faults if (files := self._files_at_risk(fault))}
        while waiting:
            together: dict[Fault, set[str]] = {}
            for fault, files in list(waiting.items()):
                if all(map(files.isdisjoint, together.values())):
                    together[fault] = waiting.pop(fault)
            with self._with(together):
                status = self._project.run(
                    "status", "--tree", self._tree, *self._version, codes=(0, 1)
                )
            refused = {e["file"] for p in status["patches"] for e in p["edits"] if e["conflict"]}
            yield from (fault for fault, files in together.items() if files & refused)

    def judge(self, faults: list[Fault]) -> Iterator[tuple[Fault, str, str]]:
        if not faults:
            return
        with self._with(faults):
            [report] = self._project.gate("--to", self._tree, *self._version)
        if not fits(report):
            if len(faults) == 1:
                yield faults[0], UNFIT, ""
            else:
                yield from (*self.judge(faults[::2]), *self.judge(faults[1::2]))
            return
        failing, warnings = report["findings"], report["check_warnings"]
        assert report["exit_code"] == 1 or not failing
        strays = (each for each in failing if not any(_naming(f, [each]) for f in faults))
        self._result.strays += map(described, strays)
        left = [fault for fault in faults if not _naming(fault, failing)]
        names = " ".join(fault.use.name for fault in left)
        print(f"{self._result.name}: of {len(faults)} faults, left: {names}", file=sys.stderr)
        yield from ((f, CAUGHT, _naming(f, failing)) for f in faults if f not in left)
        # A renamed class hides that its method is renamed too, and that method its keyword.
        if len(left) < len(faults):
            yield from self.judge(left)
            return
        # It does so even where it is missed itself.
        owners = {fault.use.name for fault in left}
        hidden = [fault for fault in left if fault.use.owner in owners - {fault.use.name}]
        if len(hidden) < len(left):
            left = [fault for fault in left if fault not in hidden]
            yield from self.judge(hidden)
        for fault in left:
            warning = _naming(fault, warnings)
            yield fault, WARNED if warning else MISSED, warning


def _beside_changes(old: str, new: str) -> set[int]:
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"))
    changes = (opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal")
    return {line for _, start, end, *_ in changes for line in range(start - 4, end + 4)}


def _naming(fault: Fault, findings: list[Json]) -> str:
    """The first finding that is about the fault's old or new name, or nothing."""
    owner, name = fault.use.owner, fault.use.name
    for finding in findings:
        is_subject = re.split(r"\W", finding["name"] or "")[-1] == name
        is_subject |= fault.kind == "module" and f"{owner}.{name}" in finding["message"]
        said = re.findall(r"\w+", finding["message"])
        # The release has the name until the fault is planted, so only this can be an older finding.
        is_older = "twice" in finding["message"]
        # A call with the old keyword also lacks the new one, which the real release never has.
        if (is_subject and name in said and not is_older) or fault.new_name in said:
            return described(finding)
    return ""
