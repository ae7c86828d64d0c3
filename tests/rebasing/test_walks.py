"""Seeded random walks through an upgrade, against a model of what every line should come to.

Each patch sets a value in two functions. Upstream changes some of those, and renames others.
"""

import random
from pathlib import Path

import pytest

import patchkit as api
from patchkit.actions.patched_wheel import checked_plan
from patchkit.plan.model import Selection
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import find_pin
from patchkit.wheels.store import WheelStore
from tests.support.cli import patchkit
from tests.support.kills import killed_at
from tests.support.trees import snapshot
from tests.support.upgrading import MARKERS, WORK, pins, resolve

EDITS = [(patch, number) for patch in "abc" for number in (1, 2)]
PLAIN = dict.fromkeys(EDITS, "0")
OURS = dict.fromkeys(EDITS, "1")
MOST_STEPS = 300


def line(edit, value):
    return f"    result = queue.take_{edit[0]}{edit[1]}(limit={value})\n"


def code(values, renamed=()):
    functions = [
        f"def {'run' if edit in renamed else 'do'}_{edit[0]}{edit[1]}(queue):\n"
        f"    queue.open_{edit[0]}{edit[1]}()\n{line(edit, value)}    return result\n"
        for edit, value in values.items()
    ]
    calls = [f"{'run' if edit in renamed else 'do'}_{edit[0]}{edit[1]}" for edit in values]
    return "\n\n".join([*functions, f"STEPS = [{', '.join(calls)}]\n"])


def patched(version, skip=()):
    patch_set = load_patch_set("demo")
    wheel = WheelStore().pinned(find_pin(patch_set, version))
    planned = checked_plan(patch_set, wheel, Selection(skip=tuple(skip)), False).plan
    assert planned.ok or len(skip) == 3
    return (planned.patched_files.get("demo/core.py") or wheel.read("demo/core.py")).decode()


def committed():
    load_patch_set("demo")  # as any next run would
    return snapshot("patches/demo"), Path("patches/patchkit.lock").read_bytes()


class Walk:
    def __init__(self, chance, theirs, flags):
        self.chance, self.theirs, self.flags = chance, theirs, flags
        self.before = committed()
        self.forget()

    def forget(self):
        self.is_started, self.parked = False, set()
        self.wanted = {e: "1" if value == "0" else None for e, value in self.theirs.items()}

    @property
    def is_done(self):
        """Until it is, neither a spec nor the lock has changed."""
        return committed() != self.before

    def run(self, *words):
        """A command that may be killed. Giving it again must then lead on."""
        words = ["upgrade", "--target", "demo", "--no-checks", "--no-probes", *words]
        if self.chance.random() < 0.4:
            killed_at(self.chance.randrange(45), lambda: patchkit(*words))
            if self.is_done or (
                "--abort" in words and not Path(WORK.parent, ".demo.json").exists()
            ):
                return
        run = patchkit(*words, "--json")
        assert "error" not in run.json or "--abort" in words, run.text

    def step(self):
        if not self.is_started:
            self.run("--to", "2.0", *self.flags)
            self.is_started = True
            return
        text = (WORK / "demo/core.py").read_text()
        labels = [found["label"] for found in MARKERS.finditer(text)]
        open_ = [e for e, value in self.wanted.items() if not value and e[0] not in self.parked]
        assert labels == [f"{patch}:{number}" for patch, number in open_]
        moves = ["resolve"] * 5 + ["theirs", "theirs", "park", "abort"] if open_ else []
        move, edit = self.chance.choice([*moves, "continue"]), self.chance.choice(open_ or EDITS)
        label = f"{edit[0]}:{edit[1]}"
        if move == "resolve":
            self.wanted[edit] = self.chance.choice(["1", "2", str(self.chance.randrange(3, 99))])
            resolve(label, line(edit, self.wanted[edit]))
        elif move == "theirs":
            self.wanted[edit] = self.theirs[edit]
            self.run("--continue", "--theirs", label)
        elif move == "park":
            self.parked.add(edit[0])
            self.run("--continue", "--park", edit[0], "--reason", "Later")
        elif move == "abort":
            self.run("--abort")
            self.forget()
        else:
            self.run("--continue")


@pytest.mark.parametrize("flags", [(), ("--keep-pin",)], ids=["one pin", "two pins"])
@pytest.mark.parametrize("seed", range(5))
def test_every_walk_ends_with_every_spec_and_resolution(project, seed, flags):
    chance = random.Random(f"{seed}{flags}")
    project.release("1.0", {"core.py": code(PLAIN)}, pin=True)
    project.vendor("--pristine")
    for name in "abc":
        project.write("core.py", code({e: "1" if e[0] <= name else "0" for e in EDITS}))
        api.capture(name, "demo", tree="work", checks=False)
    theirs, renamed = {e: chance.choice("022") for e in EDITS}, chance.sample(EDITS, 2)
    project.release("2.0", {"core.py": code(theirs, renamed)})

    walk = Walk(chance, theirs, flags)
    for _ in range(MOST_STEPS):
        if walk.is_done:
            break
        walk.step()
    assert pins() == ["1.0"] * len(flags) + ["2.0"]
    wanted = {e: theirs[e] if e[0] in walk.parked else walk.wanted[e] for e in EDITS}
    assert patched("2.0", walk.parked) == code(wanted, renamed)
    for name in set("abc") - walk.parked:
        alone = {e: wanted[e] if e[0] == name else theirs[e] for e in EDITS}
        assert patched("2.0", set("abc") - {name}) == code(alone, renamed)
    if flags:
        assert patched("1.0") == code(OURS)
    for patch in load_patch_set("demo").patches:
        assert (patch.parked_at == "1.0") == (patch.name in walk.parked)
