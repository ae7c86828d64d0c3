"""`vendor --git` and `capture --git`, with the real git in between."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import patchkit
from tests.support.trees import write_files
from tests.wheels.project import CORE, TIMEOUT, contents

FILES = {"core.py": CORE, "util.py": "LIMIT = 1\n", "lib.so": b"\0a"}
LIMIT = '[[edit]]\nfile = "demo/util.py"\nbefore = "LIMIT = 1"\nafter = "LIMIT = 2"\n'
SPECS = {
    "limit/patch.toml": f"description = '''\n# Why  \n\n\nSo.\n'''\nauthor = 'T. Jr.'\n{LIMIT}",
    "limit/test_probe.py": "def test(): ...\n",
    "timeout/patch.toml": 'summary = "Wait"\nsince = "1.0"\nrequires = ["limit"]\n'
    f"# Hangs.{TIMEOUT}",
    "timeout/test_probe.py": "def test(): ...\n",
    "too-early/patch.toml": f'since = "2.0"\n{LIMIT}',
}


def git(*words, editor="true"):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
    command, env["GIT_SEQUENCE_EDITOR"] = ["git", "-C", "work", *identity, *words], editor
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def rebase(todo):
    """`todo` is what to do with which of the commits, such as "pick 2, squash 1"."""
    commits = ["", *git("rev-list", "--reverse", "upstream..").split()]
    rows = (step.split() for step in todo.split(", "))
    Path("todo").write_text("".join(f"{verb} {commits[int(n)]}\n" for verb, n in rows))
    git("rebase", "-i", "upstream", editor="cp ../todo")


@pytest.fixture(autouse=True)
def stack(project):
    project.release("1.0", FILES, pin=True)
    write_files(Path("patches/demo"), SPECS)
    project.run("lock")
    project.run("vendor", "--git", "--tree", "work", "--no-checks")


def capture(*more, code=0):
    words = "capture", "--git", "--target", "demo", "--tree", "work", "--no-checks", *more
    before, run = contents("patches"), patchkit(*words).expect(code)
    assert code == 0 or contents("patches") == before
    return run


def states(*more):
    return {each["name"]: each["state"] for each in capture("--json", *more).json["commits"]}


def assert_is_reproduced(project):
    tree = git("rev-parse", "HEAD^{tree}")
    project.run("vendor", "--git", "--tree", "work", "--no-checks")
    assert (git("rev-parse", "HEAD^{tree}"), git("status", "--porcelain")) == (tree, "")


def test_untouched_commits_change_no_byte_wherever_they_stand(project):
    before = contents("patches")
    assert git("log", "--format=%s").split("\n") == ["Wait", "limit", "demo 1.0", ""]
    assert "Nothing to do" in project.run("vendor", "--git", "--tree", "work", "--no-checks").out
    assert "Nothing to do" in capture().out
    rebase("pick 2, pick 1")
    assert states() == {"timeout": "unchanged", "limit": "unchanged"}
    assert contents("patches") == before


def test_a_mode_that_no_patch_can_carry_is_named():
    Path("work/demo/run.sh").write_text("true\n")
    git("add", "demo/run.sh")
    git("update-index", "--chmod=+x", "demo/run.sh")
    Path("work/demo/run.sh").chmod(0o755)
    git("commit", "-m", "Add a script")
    [warning] = capture("--json").json["warnings"]
    assert warning.endswith("(Add a script): a patch does not carry the new mode of demo/run.sh")


def test_edited_reworded_and_new_commits(project):
    before = contents("patches")
    project.edit("core.py", "=30", "=60")
    git("commit", "-a", "--amend", "-m", "Wait longer\n\nWorkers are slow.")
    project.edit("util.py", "2", "3")
    git("commit", "-am", "[Core] Raise it again")
    assert "Workers are slow." in capture("--dry-run").out
    assert contents("patches") == before
    assert states() == {"limit": "unchanged", "timeout": "updated", "raise-it-again": "new"}
    spec, new = project.spec("timeout"), project.spec("raise-it-again")
    assert (spec["summary"], spec["description"]) == ("Wait longer", "Workers are slow.")
    assert spec["since"] == "1.0" and "# Hangs." in project.spec_path("timeout").read_text()
    assert (new["author"], new["requires"]) == ("Tests <tests@example.com>", ["limit"])
    assert contents("patches").keys() >= before.keys()
    git("commit", "--amend", "-m", "Raise it once more")
    assert states()["raise-it-again"] == "reworded"
    assert_is_reproduced(project)
    project.run("lock", "--check")


def test_a_squashed_patch_goes_only_on_request_and_a_commit_can_be_split(project):
    rebase("pick 2, squash 1")
    assert "--prune" in capture(code=1).err
    assert "limit had another `since` than timeout" in capture("--prune").out
    assert "requires" not in project.spec("timeout") and not Path("patches/demo/limit").exists()
    git("reset", "upstream")
    git("commit", "-m", "Two\n\nPatch-Name: two", "demo/util.py")
    git("commit", "-am", "Wait")
    assert states() == {"two": "new", "timeout": "updated"}
    assert [edit["file"] for edit in project.spec("timeout")["edit"]] == ["demo/core.py"]
    assert_is_reproduced(project)


def test_a_newer_spec_is_never_undone(project):
    project.edit("util.py", "2", "2\nMORE = 1")
    git("commit", "-am", "More")
    project.spec_path("timeout").write_text(SPECS["timeout/patch.toml"].replace("30", "45"))
    assert "would undo" in capture(code=1).err
    words = "vendor", "--git", "--tree", "work", "--no-checks"
    project.write("new.py", "")
    git("stash", "-u")
    assert "git branch" in project.run(*words, code=1).err
    git("branch", "mine")
    project.run(*words)
    git("cherry-pick", "mine")
    assert states() == {"limit": "unchanged", "timeout": "unchanged", "more": "new"}
    assert "timeout=45" in project.read("core.py")


def test_what_no_patch_would_hold_is_refused(project):
    project.write("new.py", "NEW = 1\n")
    assert "not committed" in capture(code=1).err
    assert "not committed" in project.run("vendor", "--git", "--tree", "work", code=1).err
    git("add", "-A")
    git("commit", "--fixup", "HEAD")
    assert "--autosquash" in capture(code=1).err
    write_files(Path("work"), {"tests/test_new.py": "\n"})
    git("add", "-A")
    git("commit", "--amend", "-m", "New")
    assert "tests/test_new.py" in capture(code=1).err
    rebase("edit 1, pick 2")
    assert "middle of a rebase" in capture("--prune", code=1).err


def test_another_repository_is_left_alone_and_only_these_options_need_git(project, monkeypatch):
    Path("work/.git/patchkit").unlink()
    assert "did not make" in project.run("vendor", "--git", "--tree", "work", code=2).err
    assert "no NAME" in capture("name", code=2).err
    monkeypatch.setenv("PATH", "")
    assert "needs git" in project.run("vendor", "--git", "--tree", "new", code=3).err
    project.run("export", "--format", "series", "--out", "mails", "--no-checks")
    assert not Path("new").exists()
