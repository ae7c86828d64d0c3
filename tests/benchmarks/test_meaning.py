"""The benchmark of meaning, on a made-up package and patch."""

import difflib
import random
import shlex
import subprocess
import sys

import pytest

from benchmarks.drift import tools
from benchmarks.field import trees
from benchmarks.field.upgrades import Repository, Upgrade
from benchmarks.meaning import alarms, faults
from benchmarks.meaning.patches import Sample
from benchmarks.meaning.planting import fault_for, planted
from benchmarks.meaning.release import Release
from benchmarks.meaning.uses import uses_of
from tests.support.cli import COMMAND

PATH = "demo/core.py"
BASE = {
    "demo/__init__.py": "",
    "demo/envs.py": 'TABLE = {\n    "PORT": 1,\n}\n__getattr__ = TABLE.__getitem__\n',
    "demo/extra.py": "SPARE = 1\n",
    "demo/parts.py": """\
import enum
from dataclasses import dataclass

from . import envs
from .extra import SPARE

UNUSED = 2

class Mode(enum.Enum):
    FAST = 1

@dataclass
class Job:
    cost: int = 0

class Shelf:
    def __init__(self):
        self.depth = SPARE + envs.PORT

def scaled(job: Job, factor=1):
    return job.cost * factor
""",
    PATH: """\
from demo import envs, parts
from demo.parts import Job, Mode, Shelf, scaled

class Pool:
    def __init__(self):
        self.depth = scaled(Job(cost=1), factor=Mode.FAST.value) + Shelf().depth

    def size(self):
        return self.depth

    def total(self, job):
        count = 0
        return count
""",
}
OURS = BASE[PATH].replace(
    "        return count",
    """\
        from demo.extra import SPARE
        count += self.depth + self.size() + job.cost + Mode.FAST.value
        count += scaled(job, factor=2) + envs.PORT + parts.UNUSED + SPARE + len("".strip())
        return count""",
)
KINDS = {
    "depth": "attribute",
    "size": "method",
    "cost": "field",
    "FAST": "enum member",
    "Mode": "class",
    "scaled": "function",
    "factor": "keyword",
    "PORT": "envs variable",
    "UNUSED": "constant",
    "SPARE": "constant",
    "extra": "module",
}
RELEASE = Release(BASE)
USES = uses_of(RELEASE, {PATH: OURS})
FAULTS = {use.name: f for use in USES if (f := fault_for(use, RELEASE, random.Random(0)))}


def error_of(files, folder):
    trees.write(folder, {path: text for path, text in files.items() if text is not None})
    code = "from demo.core import *; Pool().total(Job())"
    command = [sys.executable, "-SBc", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


def test_finds_what_the_patch_uses(tmp_path):
    assert error_of(BASE | {PATH: OURS}, tmp_path) == ""
    assert {name: fault.kind for name, fault in FAULTS.items()} == KINDS
    assert FAULTS["UNUSED"].change.startswith("removed")
    assert "1 other classes keep it" in FAULTS["depth"].change


@pytest.mark.parametrize("name", KINDS)
def test_a_fault_breaks_only_the_patch(name, tmp_path):
    files = BASE | planted(BASE, [FAULTS[name]])
    assert error_of(files, tmp_path / "upstream") == ""
    patched = files[PATH].replace(
        "        return count\n", OURS[OURS.index("        from demo.e") :]
    )
    assert name in error_of(files | {PATH: patched}, tmp_path / "patched").splitlines()[-1]


@pytest.fixture
def upgrade(index, tmp_path, monkeypatch):
    script = tmp_path / "patchkit"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(tools, "PATCHKIT", str(script))
    index.publish("demo", "1.0", BASE)
    sides = (text.splitlines(keepends=True) for text in (BASE[PATH], OURS))
    diff = "".join(difflib.unified_diff(*sides, f"a/{PATH}", f"b/{PATH}"))
    trees.write(tmp_path, {"fork/demo.patch": diff})
    return Upgrade(Repository("someone/fork", "0" * 40), "demo.patch", "demo", "1.0", "2.0")


def test_scores_each_fault_by_its_name(upgrade, tmp_path):
    score = faults.score(Sample("demo", "demo", "1.0", upgrade.diff_in(tmp_path)), seed=0, count=99)
    verdicts = {fault.use.name: (verdict, finding) for fault, verdict, finding in score.verdicts}
    assert verdicts.keys() == KINDS.keys()
    for name in ("size", "Mode", "FAST", "extra", "SPARE", "factor"):  # some hide others
        assert verdicts[name][0] == faults.CAUGHT and name in verdicts[name][1]


def test_lists_the_findings_of_an_upgrade(upgrade, index, tmp_path):
    index.publish("demo", "2.0", BASE | planted(BASE, [FAULTS["size"]]))
    found = alarms.of_field(upgrade, tmp_path)
    assert (found.fits, len(found.failing), found.of_conflicts) == (True, 1, [])
    assert "`size`" in found.failing[0]
