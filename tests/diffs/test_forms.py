"""Every form in which git and GNU diff compare two folders is read whole, or named in an error."""

import re
import subprocess
import textwrap

import pytest

from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.placing import place
from patchkit.diffs.reader import read_diffs
from patchkit.errors import InputError
from patchkit.source import MemorySource
from tests.support.diffs import GIT_ENV
from tests.support.trees import write_files

ROWS = b"".join(b"row %d\n" % n + b"\n" * (n % 4 == 0) for n in range(30))
OLD = {
    "edited.txt": ROWS,
    "sub/top.txt": b"first\nsecond\nthird",
    "gone.txt": b"gone for good\n",
    "sub/moves.txt": ROWS.upper(),
}
CHANGES = {
    "edit": {
        "edited.txt": ROWS.replace(b"row 3\n", b"")
        .replace(b"row 14\n", b"row 14\nmore\n")
        .replace(b"row 26\n", b"- other\n\n"),
        "sub/top.txt": b"1st\nsecond\nthird",
    },
    "create": {"fresh/two words.txt": b"new\n"},
    "delete": {"gone.txt": None},
    "rename": {"sub/moves.txt": None, "moved.txt": ROWS.upper() + b"LAST\n"},
}
GIT = "git diff --no-index"


def diff_of(folder, command, old, new, inner, changes):
    files = {path: data for path, data in (OLD | changes).items() if data is not None}
    write_files(folder / old / inner, OLD)
    write_files(folder / new / inner, files)
    words = [*command.split(), old, new]
    return subprocess.run(words, cwd=folder, env=GIT_ENV, capture_output=True).stdout


def changed_by(diff):
    base = {f"demo/{path}": data for path, data in OLD.items()}
    [placed] = place([read_diffs(diff, "x.diff")], "demo", base)
    fit = AppliedDiff(placed.files, MemorySource(base))
    assert not (fit.misfits or placed.refused or placed.left_out)
    return {path.removeprefix("demo/"): data for path, data in fit.changed.items()}


@pytest.mark.parametrize("command", [GIT, f"{GIT} --no-prefix", "diff -ruN", "diff -rcN"])
@pytest.mark.parametrize(
    ("old", "new", "inner"),
    [
        ("old", "new", "demo"),
        ("a", "b", "python/demo"),
        ("x/1.0", "y/z/2.0", "demo"),
        ("demo.orig", "demo", ""),
        ("demo", "demo-new", ""),
        ("demo", "demo.new", "demo"),
        ("lib/demo", "work/demo", ""),
    ],
)
def test_two_folders(tmp_path, command, old, new, inner):
    everything = {path: data for each in CHANGES.values() for path, data in each.items()}
    unpaired = CHANGES["create"] | CHANGES["delete"]
    for number, changes in enumerate([everything, unpaired, CHANGES["rename"]]):
        diff = diff_of(tmp_path / str(number), command, old, new, inner, changes)
        assert changed_by(diff) == changes, diff.decode()


@pytest.mark.parametrize(
    "command",
    [
        f"{GIT} -U0",
        f"{GIT} --src-prefix=left/ --dst-prefix=the/right/",
        "diff -rN -U0",
        "diff -rN -C0 -p",
        "diff -rNu --suppress-blank-empty",
        "diff -rNc --suppress-blank-empty",
    ],
)
def test_other_options(tmp_path, command):
    changes = {path: data for each in CHANGES.values() for path, data in each.items()}
    diff = diff_of(tmp_path, command, "old", "new", "demo", changes)
    assert changed_by(diff) == changed_by(diff + b"   \n") == changes


def test_an_empty_file_under_prefixes_of_its_own(tmp_path):
    changes = {**CHANGES["edit"], "empty.txt": b""}
    command = f"{GIT} --src-prefix=x/ --dst-prefix=yy/"
    assert changed_by(diff_of(tmp_path, command, "old", "new", "demo", changes)) == changes


def test_hunks_may_share_their_context():
    diff = b"--- a/demo/sub/top.txt\n+++ b/demo/sub/top.txt\n@@ -1,2 +1,2 @@\n-first\n+1\n second\n"
    diff += b"@@ -2,2 +2,2 @@\n second\n-third\n\\ No newline at end of file\n+3\n"
    assert changed_by(diff) == {"sub/top.txt": b"1\nsecond\n3\n"}


def test_a_file_of_another_folder_is_not_taken_for_a_side():
    diff = b"--- a/demo/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone for good\n"
    diff += b"--- /dev/null\n+++ b/scripts/new.txt\n@@ -0,0 +1 @@\n+new\n"
    [placed] = place([read_diffs(diff, "x.diff")], "demo", ["demo/gone.txt"])
    assert [note.path for note in placed.left_out] == ["scripts/new.txt"]


FIRST = b"--- /dev/null\n+++ b/demo/new.txt\n@@ -0,0 +1 @@\n+new\n"


@pytest.mark.parametrize(
    ("command", "lead", "what"),
    [
        (GIT, "    ", "an indented diff"),
        ("diff -rc", "\t", "an indented diff"),
        ("diff -ru", "> ", "a quoted diff"),
        (f"{GIT} --color", "", "a diff in colour"),
        ("diff -r", "", "a diff without -u"),
        ("diff -re", "", "a script for an editor"),
        ("diff -rq", "", "a change that is named without its content"),
    ],
)
def test_a_second_diff_in_another_form_is_named(tmp_path, command, lead, what):
    second = diff_of(tmp_path, command, "old", "new", "demo", CHANGES["edit"])
    second = textwrap.indent(second.decode(), lead).encode()
    for diff in (FIRST + second, FIRST + b"\nAnd:\n\n" + second, second + FIRST):
        with pytest.raises(InputError, match=rf"x\.diff:\d+: this is {what}"):
            read_diffs(diff, "x.diff")


def test_a_commit_may_quote_a_diff_in_its_message():
    head = b"commit 1234567\nAuthor: T <t@example.com>\n\n    Fix\n\n    @@ -1 +1 @@\n\n"
    [diff] = read_diffs(head + FIRST, "x.diff")
    assert (diff.message.description, diff.warnings[0].path) == ("@@ -1 +1 @@", "x.diff:6")


@pytest.mark.parametrize("surplus", [1, 2, 3])
def test_context_past_the_counts_is_context(tmp_path, surplus):
    changes = {"edited.txt": CHANGES["edit"]["edited.txt"]}
    diff = diff_of(tmp_path, "diff -ru", "old", "new", "demo", changes)
    short = re.sub(rb"(?<=,)\d+", lambda count: b"%d" % (int(count[0]) - surplus), diff)
    assert changed_by(short) == changes


@pytest.mark.parametrize(("old", "new"), [(b"! - other\n", b""), (b"+ more\n", b"+ more\n+ x\n")])
def test_a_context_diff_is_held_to_its_counts(tmp_path, old, new):
    diff = diff_of(tmp_path, "diff -rc", "old", "new", "demo", CHANGES["edit"])
    with pytest.raises(InputError, match="broken diff"):
        read_diffs(diff.replace(old, new), "x.diff")
