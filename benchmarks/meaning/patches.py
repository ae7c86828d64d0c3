"""The patches whose code the faults are planted under."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks.field import trees
from benchmarks.field.trees import Tree
from benchmarks.field.upgrades import UPGRADES
from benchmarks.meaning.project import Project
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import pins_of
from patchkit.wheels.store import WheelStore

TARGETS = ("vllm", "sglang")
STEPS = (("vllm", "0.24.0", "0.25.0"), ("sglang", "0.5.21", "0.5.22"))
PATCHES_OF_A_STEP = 3
FILES_IN_A_PATCH = 12


@dataclass(frozen=True)
class Sample:
    """The shipped patches of a pin, or else a diff, or else some of what changed in `newer`."""

    name: str
    target: str
    base: str
    diff: Path | None = None
    newer: str | None = None

    def project(self, folder: Path, base: Tree, chance: random.Random) -> Project:
        if not (self.diff or self.newer):
            return Project(folder, self.target, is_shipped=True)
        project = Project(folder, self.target)
        project.run("pin", f"{self.target}=={self.base}")
        if self.diff:
            project.run("import", self.diff, "--name", "field")
            return project
        new = files_of(self.target, self.newer)
        changed = sorted(path for path in base if new.get(path, base[path]) != base[path])
        paths = chance.sample(changed, min(FILES_IN_A_PATCH, len(changed)))
        edited = {f"{self.target}/__init__.py": ""} | {path: new[path] for path in paths}
        options = ["--base", self.base, "--no-checks", *(f"--only={path}" for path in paths)]
        project.run("capture", "change", "--tree", trees.write(folder / "edited", edited), *options)
        return project


def pins() -> Iterator[tuple[str, str]]:
    for target in TARGETS:
        yield from ((target, pin.version) for pin in pins_of(load_patch_set(target, ["shipped"])))


def samples(field: Path | None) -> Iterator[Sample]:
    for target, version in pins():
        yield Sample(f"shipped-{target}-{version}", target, version)
    for step in STEPS:
        yield from (_of_step(*step, number) for number in range(1, PATCHES_OF_A_STEP + 1))
    for each in UPGRADES if field else ():
        yield Sample(f"field-{each.name}", each.target, each.base, diff=each.diff_in(field))


def further_samples() -> Iterator[Sample]:
    """Without end, for a run that is short of faults."""
    return (_of_step(*step, number) for number in count(PATCHES_OF_A_STEP + 1) for step in STEPS)


def _of_step(target: str, old: str, new: str, number: int) -> Sample:
    return Sample(f"upstream-{target}-{new}-{number}", target, old, newer=new)


def files_of(target: str, version: str) -> Tree:
    """The release's Python files. Its compiled modules are there too, but empty."""
    wheel = WheelStore().open_wheel(load_patch_set(target, ["shipped"], missing_ok=True), version)
    paths = sorted(path for path in wheel.paths() if path.startswith(f"{target}/"))
    texts = [path for path in paths if path.endswith((".py", ".pyi"))]
    wheel.prefetch(texts)
    compiled = {path: "" for path in paths if path.endswith(".so")}
    return compiled | {path: trees.decoded(wheel.read(path) or b"") for path in texts}
