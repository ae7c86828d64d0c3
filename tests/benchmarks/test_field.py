"""The field benchmark, on a made-up package and diff."""

import difflib
import shlex
import sys

import pytest

from benchmarks.field import __main__ as field
from benchmarks.field import by_git, by_patchkit, compare
from benchmarks.field.markers import hunks, with_theirs
from benchmarks.field.upgrades import Repository, Upgrade
from tests.support.cli import COMMAND

PATH = "demo/core.py"
BASE = """\
def start(port):
    return serve(port, workers=1, backlog=8)


def name():
    return "demo"


def limit():
    return 10
"""
OURS = BASE.replace("workers=1", "workers=4").replace("return 10", "return 20")
NEW = BASE.replace("backlog=8", "backlog=64").replace("return 10", "return 30")
UPGRADE = Upgrade(Repository("someone/fork", "0" * 40), "demo.patch", "demo", "1.0", "2.0")


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["field", str(tmp_path), *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            field.main()
        return stop.value.code

    script = tmp_path / "patchkit"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(by_patchkit, "PATCHKIT", str(script))
    monkeypatch.setattr(field, "UPGRADES", [UPGRADE])
    return run


def test_lists_what_only_patchkit_merges(run, index, tmp_path, monkeypatch, capsys):
    by_git._git(tmp_path, "version")  # skips the test where git is not installed
    for version, text in (("1.0", BASE), ("2.0", NEW)):
        index.publish("demo", version, {"demo/__init__.py": "", PATH: text})
    sides = (text.splitlines(keepends=True) for text in (BASE, OURS))
    diff = difflib.unified_diff(*sides, f"a/python/{PATH}", f"b/python/{PATH}")
    (tmp_path / "fork").mkdir()
    (tmp_path / "fork/demo.patch").write_text("".join(diff))

    assert run("--keep", tmp_path / "kept") == 0
    out = capsys.readouterr().out
    assert "| fork-demo-1.0 | 2.0 | 1 (4) | 2 (8) | 1 | 0 | 0 |" in out
    for arguments in ("1, backlog=8", "4, backlog=8", "1, backlog=64", "4, backlog=64"):
        assert f"workers={arguments}" in out
    assert "return 20" not in out
    assert (tmp_path / "kept/fork-demo-1.0/marked" / PATH).exists()

    monkeypatch.delattr(by_git, "merge")  # the second run has git's side from the cache
    assert run("--only", "fork") == 0
    assert capsys.readouterr().out == out


def test_says_what_to_check_out(run, capsys):
    assert run() == 2
    assert f"Check out someone/fork at commit {'0' * 40}" in capsys.readouterr().err


def test_lists_a_conflict_of_git_that_patchkit_merges_in_part():
    new = {PATH: "a = 2\nb = 2\n"}
    git = list(
        hunks(PATH, "<<<<<<< a\na = 3\nb = 3\n=======\na = 2\nb = 2\n>>>>>>> b\n", new[PATH])
    )
    marked = "a = 5\n<<<<<<< a\nb = 3\n=======\nb = 2\n>>>>>>> b\n"
    carried = list(compare.carried(new, {PATH: with_theirs(marked)}))
    assert compare.merged_by_patchkit(git, list(hunks(PATH, marked, new[PATH])), carried) == git
    assert compare.merged_by_patchkit(git, git, []) == []


@pytest.mark.parametrize("has_conflict", [False, True])
@pytest.mark.parametrize(("name", "listed"), [("'demo'  # ours", {}), ("0", {PATH: [range(5, 6)]})])
def test_clean_merges_differ_by_code_and_not_by_layout(has_conflict, name, listed):
    marked = NEW.replace("    return 30\n", "<<<<<<< a\n=======\n    return 30\n>>>>>>> b\n")
    known = list(hunks(PATH, marked, NEW)) if has_conflict else []
    result = (NEW.replace("30", "20") if has_conflict else NEW).replace('"demo"', name)
    assert compare.merged_differently({PATH: NEW}, {PATH: NEW}, {PATH: result}, known) == listed
