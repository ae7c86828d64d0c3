"""`import --merge`: hunks that do not fit are merged where that is sure, and else resolved."""

import difflib
from pathlib import Path

import pytest

from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.merged import MergedDiff
from patchkit.diffs.reader import read_diffs
from patchkit.source import MemorySource
from tests.support.authoring import project  # noqa: F401
from tests.support.cli import patchkit
from tests.support.index import index  # noqa: F401
from tests.support.trees import write_files
from tests.support.upgrading import MARKERS, WORK, changed, edit, resolve

BASE = """\
def wait(queue):
    queue.open()
    queue.lock()
    queue.check()
    answer = queue.get()
    queue.count()
    queue.unlock()
    return answer


def name(queue):
    return queue.name
"""
TIMEOUT = "get()", "get(30)"
LOG = "    answer =", "    log(queue)\n    answer ="
APPEND = "answer\n\n", "answer\n\n    # The end of wait.\n\n"
STALE = "open()", "open(True)"
COPY = BASE.replace("wait", "peek").partition("def name")[0]


def diff(old, new, path="core.py", heading=""):
    names = f"a/demo/{path}", f"b/demo/{path}"
    rows = difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names)
    return "".join(rows).replace(" @@\n", f" @@ {heading}\n")


def merged(text, theirs):
    [parsed] = read_diffs(text.encode(), "x.diff")
    source = MemorySource({"demo/core.py": theirs.encode()})
    fit = AppliedDiff(parsed.files, source)
    assert fit.misfits
    return MergedDiff(parsed.files, fit, source)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("ours", [TIMEOUT, LOG, ("    answer = queue.get()\n", "")])
@pytest.mark.parametrize(
    "theirs", [STALE, ("    queue.unlock()\n", "    queue.a()\n    queue.b()\n")]
)
def test_stale_context_merges(ours, theirs, end):
    result = merged(diff(BASE, changed(BASE, ours)), changed(BASE, theirs).replace("\n", end))
    expected = changed(BASE, ours, theirs).replace("\n", end)
    assert (result.changed, result.clashes) == ({"demo/core.py": expected.encode()}, [])


def test_a_change_that_the_release_has_is_not_made_twice():
    result = merged(diff(BASE, changed(BASE, LOG)), changed(BASE, LOG, STALE))
    assert (result.changed, result.clashes) == ({}, [])


@pytest.mark.parametrize(
    ("ours", "theirs", "heading"),
    [
        (TIMEOUT, changed(BASE, ("get()", "take()")), ""),
        (TIMEOUT, changed(BASE, ("check()", "test()")), ""),
        (LOG, changed(BASE, ("    answer =", "    queue.sync()\n    answer =")), ""),
        (TIMEOUT, changed(COPY + BASE, STALE), ""),
        (TIMEOUT, changed(COPY, STALE) + changed(BASE, ("queue.get()", "(\n  take()\n)")), ""),
        (TIMEOUT, changed(COPY, STALE) + "def wait(queue):\n    pass\n", "def wait(queue):"),
        (
            ("lock()\n    queue.c", "lock(1)\n    queue.c"),
            COPY + "def wait(queue):\n    pass\n",
            "",
        ),
        (TIMEOUT, "OTHER = 1\n", ""),
        (APPEND, changed(BASE, ("def name", "def new():\n    pass\n\n\ndef name")), ""),
    ],
    ids=[
        "line",
        "neighbour",
        "gap",
        "two alike",
        "a copy",
        "other function",
        "name",
        "gone",
        "block",
    ],
)
def test_nothing_is_placed_by_a_guess(ours, theirs, heading):
    result = merged(diff(BASE, changed(BASE, ours), heading=heading), theirs)
    assert (result.changed, len(result.clashes)) == ({}, 1)


def test_only_the_disputed_part_of_a_hunk_is_a_clash():
    ours = changed(BASE, ("    queue.lock()", "    queue.lock(1)"), ("unlock()", "unlock(1)"))
    result = merged(diff(BASE, ours), changed(BASE, ("unlock()", "unlock(force=True)")))
    [clash] = result.clashes
    assert b"queue.lock(1)" in result.changed["demo/core.py"]
    assert (clash.ours, clash.theirs) == (
        b"    queue.unlock(1)\n",
        b"    queue.unlock(force=True)\n",
    )


def run(project, *words, code=0):  # noqa: F811
    return project.run("import", *words, "--no-checks", code=code)


def test_what_is_not_exact_is_shown_and_needs_the_flag(project):  # noqa: F811
    project.release("1.0", {"core.py": changed(BASE, STALE)}, pin=True)
    Path("fix.diff").write_text(diff(BASE, changed(BASE, TIMEOUT)))
    assert "--merge puts it at line 5" in run(project, "fix.diff", code=1).out
    report = run(project, "fix.diff", "--merge").out
    assert "merged: demo/core.py:5" in report and "queue.open(True)" in report
    assert project.patched("1.0", "core.py") == changed(BASE, STALE, TIMEOUT)


def test_a_series_stops_at_each_conflict_and_is_written_at_the_end(project):  # noqa: F811
    release = changed(BASE, ("get()", "take()"))
    project.release("1.0", {"core.py": release, "new.py": "NEW = 1\n"}, pin=True)
    renamed = changed(BASE, (".name", ".title"))
    series = {
        "01-title.diff": diff(BASE, renamed),
        "02-timeout.diff": "Wait less\n\n" + diff(renamed, changed(renamed, TIMEOUT)),
        "03-moved.diff": diff("NEW = 1\n", "NEW = 2\n", "old.py"),
    }
    report = run(project, write_files(Path("diffs"), series), "--merge", "--json", code=1).json
    assert [each["state"] for each in report["diffs"]] == ["fits", "refused", "waiting"]
    assert report["markers"] == [{"path": str(WORK.absolute() / "demo/core.py"), "line": 5}]
    sides = MARKERS.search((WORK / "demo/core.py").read_text())
    assert [sides[side].split(".")[1] for side in ("ours", "base", "theirs")] == [
        "get(30)\n",
        "get()\n",
        "take()\n",
    ]
    assert "--no-checks" in report["next"][0]
    assert "core.py:5 still has" in run(project, "--continue", code=1).err
    assert "import --continue" in patchkit("upgrade", "--continue").expect(2).err
    project.run("upgrade", "--to", "1.0", code=2)
    assert "under way" in run(project, "diffs", "--merge", code=2).err

    resolve("timeout:1", "    answer = queue.take(30)\n")
    assert "demo/old.py:1" in run(project, "--continue", code=1).out
    assert not project.spec_path("title").exists()
    (WORK / "demo/old.py").unlink()
    edit("new.py", ("1", "2"))
    run(project, "--continue")
    assert not WORK.parent.exists() and project.spec("timeout")["summary"] == "Wait less"
    assert [each["file"] for each in project.spec("moved")["edit"]] == ["demo/new.py"]
    assert project.patched("1.0", "core.py") == changed(renamed, ("get()", "take(30)"))


def test_abort_leaves_nothing(project):  # noqa: F811
    project.release("1.0", {"core.py": BASE}, pin=True)
    Path("new.diff").write_text("--- /dev/null\n+++ b/demo/core.py\n@@ -0,0 +1 @@\n+A = 1\n")
    run(project, "new.diff", "--merge", code=1)
    assert MARKERS.fullmatch((WORK / "demo/core.py").read_text())["theirs"] == BASE
    run(project, "--abort")
    assert not WORK.parent.exists() and "no import" in run(project, "--continue", code=2).err
