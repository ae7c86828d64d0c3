"""Functions whose body upstream takes out into another file."""

import threading
from pathlib import Path

import pytest

from patchkit import parallel
from tests.rebasing.test_other_files import ONLY_MERGING, changed, prepare

BODY = """\
        logits = batch.forward()
        accepted = batch.accept(logits)
        lengths = batch.count(accepted)
        batch.record(logits, accepted, self.steps)
        return accepted
"""
SHARED = "def run_verify(batch, steps):\n" + BODY.replace("self.", "").replace("        ", "    ")
CALL = "        return run_verify(batch, self.steps)\n"
IMPORT = "from demo.common import run_verify\n"
FIX = [["logits, accepted, ", "logits, accepted, lengths, "]]


def worker(name, body=BODY):
    return f"class {name}:\n    def verify(self, batch):\n{body}"


def callers(ours, **more):
    """Two workers whose method became one function."""
    theirs = {f"{n}.py": IMPORT + worker(n.title(), CALL) for n in ("eagle", "multi")}
    return {
        "base": {"eagle.py": worker("Eagle"), "multi.py": worker("Multi")},
        "ours": {f"{name}.py": change for name, change in ours.items()},
        "theirs": {**theirs, "common.py": SHARED, **{f"{n}.py": t for n, t in more.items()}},
    }


def logged(below):
    return [[f"        {below}", f"        print(logits)\n        {below}"]]


def part(ours, owner="Updater(self)"):
    """A method that went to a new class."""
    start = "class Runner:\n    def __init__(self):\n        self.steps = {}\n\n"
    return {
        "base": {"runner.py": start.format(1) + worker("X").partition("\n")[2]},
        "ours": {"runner.py": ours},
        "theirs": {"runner.py": start.format(owner), "updater.py": worker("Updater")},
    }


def test_a_change_to_every_caller_is_made_once(project):
    prepare(project, callers({"eagle": FIX, "multi": FIX}))
    report = project.run("upgrade", "--to", "2.0", *ONLY_MERGING, "--json").json
    edits = report["patches"][0]["edits"]
    assert [(edit["file"], edit["scope"], edit["state"]) for edit in edits] == [
        ("demo/eagle.py", "Eagle.verify", "merged"),
        ("demo/multi.py", "Multi.verify", "merged"),
    ]
    assert project.patched("2.0", "common.py") == changed({"": SHARED}, {"": FIX})[""]


def test_a_change_follows_a_method_to_a_new_part_of_its_class(project):
    prepare(project, part([*FIX, ["class Runner", "LIMIT = 8\n\n\nclass Runner"]]))
    project.run("upgrade", "--to", "2.0", *ONLY_MERGING)
    assert project.patched("2.0", "updater.py") == changed({"": worker("Updater")}, {"": FIX})[""]


SELF = [["count(accepted)", "count(accepted, self.limit)"]]
PARAMETER = [["batch):", "batch, n=1):"], ["forward()", "forward(n)"]]
GLOBAL = [["        lengths =", "        global LAST\n        LAST = logits\n        lengths ="]]
BATCH = [["count(accepted)", "count(accepted, batch.size)"]]
SUPER = [["count(accepted)", "count(accepted, super().size)"]]
POW = [["count(accepted)", "count(accepted, pow(2, 3, 5))"]]
RENAMED_IMPORT = "from demo.common import run_verify as check\n"
REFUSED = {
    "one caller of two": callers({"eagle": FIX}),
    "two callers in two ways": callers({"eagle": FIX, "multi": [["forward()", "forward(1)"]]}),
    "a new caller": callers({"eagle": FIX, "multi": FIX}, mtp=IMPORT + worker("Mtp", CALL)),
    "a user by another name": callers({"eagle": FIX, "multi": FIX}, mtp=RENAMED_IMPORT),
    "a use of self in a function": callers({"eagle": SELF, "multi": SELF}),
    "a new parameter": callers({"eagle": PARAMETER, "multi": PARAMETER}),
    "two callers at two places": callers(
        {"eagle": logged("accepted ="), "multi": logged("lengths =")}
    ),
    "a global of the old module": callers({"eagle": GLOBAL, "multi": GLOBAL}),
    "a parameter that gets another value": callers(
        {"eagle": BATCH, "multi": BATCH},
        multi=IMPORT + worker("Multi", CALL.replace("(batch", "(batch.draft")),
    ),
    "a call of super": callers({"eagle": SUPER, "multi": SUPER}),
    "a builtin that the new file hides": callers(
        {"eagle": POW, "multi": POW}, common="from math import pow\n" + SHARED
    ),
    "a second copy of the body": callers(
        {"eagle": FIX, "multi": FIX}, other=SHARED.replace("run_verify", "check")
    ),
    "a use of self in another class": part(SELF),
    "another attribute of self in another class": part([["self.steps)", "self.limit)"]]),
    "a class that the old one does not use": part(FIX, owner="2"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_a_conflict(project, name):
    prepare(project, REFUSED[name])
    report = project.run("upgrade", "--to", "2.0", *ONLY_MERGING, "--json", code=1).json
    assert {edit["state"] for edit in report["patches"][0]["edits"]} == {"conflict"}


def test_the_same_words_of_two_callers_must_mean_the_same(project):
    clamp = [["count(accepted)", "count(clamp(accepted))"]]
    case = callers({"eagle": clamp, "multi": [*clamp, ["(2)", "(3)"]]})
    case["base"] |= {"a.py": "clamp = min\n", "b.py": "clamp = max\n"}
    for side in ("base", "theirs"):
        for path, module in (("eagle.py", "a"), ("multi.py", "b"), ("common.py", "a")):
            if path in case[side]:
                case[side][path] = f"from demo.{module} import clamp\n" + case[side][path]
    size = "def size():\n    return read(2)\n"  # It moves along, so both files are carried as one.
    case["base"]["multi.py"] += size
    case["theirs"]["common.py"] += size
    prepare(project, case)
    report = project.run("upgrade", "--to", "2.0", *ONLY_MERGING, "--json", code=1).json
    states = [edit["state"] for edit in report["patches"][0]["edits"]]
    assert states.count("conflict") == 1


def test_files_that_are_carried_in_parallel_give_the_same(project, monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    case, others = callers({"eagle": FIX, "multi": FIX}), [f"other{n}.py" for n in range(20)]
    for path in others:
        case["base"][path] = f"def {path[:-3]}(job):\n    job.start()\n    job.wait(1, tries=2)\n"
        case["ours"][path], case["theirs"][path] = [["wait(1", "wait(5"]], [["=2", "=3"]]
    prepare(project, case)
    project.run("upgrade", "--to", "2.0", *ONLY_MERGING)
    assert project.patched("2.0", "common.py") == changed({"": SHARED}, {"": FIX})[""]
    assert all("wait(5, tries=3)" in Path("work/demo", path).read_text() for path in others)
