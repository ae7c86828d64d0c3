"""`patchkit import`, with each result compared byte for byte with what `git apply` gives."""

import base64
import quopri
import re
import shutil
import subprocess

import pytest

from patchkit.diffs import lines
from patchkit.spec.load import load_patch_set
from tests.support.cli import patchkit, patchkit_process
from tests.support.diffs import Repository, git_apply, git_diff
from tests.support.trees import TIMEOUT, snapshot, write_files, write_patch
from tests.support.wheels import build_wheel

CLIENT = """\
from demo.util import LIMIT


class Client:
    def wait(self):
        # Blocks.  \n\
        return self.queue.get()

    def limit(self):
        return LIMIT

    def close(self):
        self.queue.close()
        self.queue.join()

    def name(self):
        return "client"
"""
OLD = {
    "demo/__init__.py": "",
    "demo/client.py": CLIENT,
    "demo/util.py": "LIMIT = 1\n",
    "demo/sub/table.py": "".join(f"ROW_{n} = {n}\n" for n in range(12)),
}


def changed(files, before, after, path="demo/client.py"):
    assert before in files[path]
    return {**files, path: files[path].replace(before, after)}


NEW = changed(OLD, "get()", "get(timeout=30)")
NEWER = changed(NEW, "timeout=30", "timeout=60")
OTHER = changed(OLD, "LIMIT = 1", "LIMIT = 2", "demo/util.py")
DIFF = b"""\
--- a/demo/client.py
+++ b/demo/client.py
@@ -4,7 +4,7 @@
 class Client:
     def wait(self):
         # Blocks.  \n\
-        return self.queue.get()
+        return self.queue.get(timeout=30)
 \n\
     def limit(self):
         return LIMIT
"""


def encoded(files):
    return {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}


def contents(tree):
    files = (path for path in (tree / "demo").rglob("*") if path.is_file())
    found = {path.relative_to(tree).as_posix(): path.read_bytes() for path in files}
    return {path: data for path, data in found.items() if not re.search(r"receipt|\.pyc$", path)}


class Project:
    def __init__(self, folder, files=OLD):
        self.folder = folder
        self.base = write_files(folder / "base", files)
        self.patches = folder / "patches"
        self.flags = ("--target", "demo", "--patches", self.patches)

    def run(self, *diffs, flags=(), code=0):
        """Each diff is bytes, or a name and bytes. A refusal must write nothing."""
        saved = dict(diff if isinstance(diff, tuple) else ("fix.diff", diff) for diff in diffs)
        files = [write_files(self.folder, saved) / name for name in saved]
        before = snapshot(self.folder)
        result = patchkit("import", *files, *self.flags, "--base", self.base, *flags).expect(code)
        assert code == 0 or snapshot(self.folder) == before
        return result

    def specs(self):
        return {patch.name: patch for patch in load_patch_set("demo", [self.patches]).patches}

    def applied(self):
        tree = self._copy()
        patchkit("apply", *self.flags, "--tree", tree, "--no-checks").expect(0)
        return contents(tree)

    def by_git(self, *diffs, options=()):
        tree = self._copy()
        for diff in diffs:
            git_apply(tree, diff, *options).check_returncode()
        return contents(tree)

    def _copy(self):
        shutil.rmtree(self.folder / "copy", ignore_errors=True)
        return shutil.copytree(self.base, self.folder / "copy")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def moved(files, root):
    return {root + path.removeprefix("demo/"): data for path, data in files.items()}


@pytest.mark.parametrize(
    ("root", "options"),
    [
        ("demo/", ["-p1"]),
        ("python/demo/", ["-p2"]),
        ("", ["--directory=demo"]),
        ("usr/lib/python3/dist-packages/demo/", ["-p5"]),
        ("home/demo/src/demo/", ["-p4"]),
        ("demo/demo/", ["-p2"]),
    ],
)
def test_the_root_is_found(project, tmp_path, root, options):
    new = {**NEW, "demo/added.py": "A = 1\n", "demo/fresh/demo/deep.py": "B = 2\n"}
    diff = git_diff(tmp_path, moved(OLD, root), moved(new, root))
    project.run(diff)
    assert project.applied() == project.by_git(diff, options=options) == encoded(new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("demo/client.py", "demo/client.py"),
        ("./demo/client.py.orig\t2026-01-02 03:04:05", "./demo/client.py\t2026-01-02 03:04:06"),
        ("client.py", "client.py.new"),
        ("demo.orig/client.py", "demo/client.py"),
        ("/opt/venv/lib/python3.12/site-packages/demo/client.py", "/tmp/fixed.py"),
        ("i/demo/client.py", "w/demo/client.py"),
        ("a/demo/client.py  2026-01-02 03:04:05", "b/demo/client.py  2026-01-02 03:04:05"),
    ],
)
def test_the_two_names_of_a_plain_diff_are_one_file(project, old, new):
    project.run(f"--- {old}\n+++ {new}\n".encode() + DIFF[DIFF.index(b"@@") :])
    assert project.applied() == encoded(NEW)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("demo/fresh/demo/new.py", "demo/fresh/demo/new.py"),
        ("demo/demo/new.py", "demo/new.py"),
        ("home/demo/src/demo/new.py", "demo/new.py"),
        ("sub/new.py", "demo/sub/new.py"),
    ],
)
def test_the_root_of_a_diff_that_only_adds_a_file(project, name, path):
    project.run(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+A = 1\n".encode())
    assert project.applied() == encoded({**OLD, path: "A = 1\n"})


def test_diffs_from_two_roots_joined_in_one_file(project, tmp_path):
    project.run(DIFF + git_diff(tmp_path, moved(OLD, "lib/demo/"), moved(OTHER, "lib/demo/")))
    assert project.applied() == encoded({**NEW, "demo/util.py": "LIMIT = 2\n"})


def test_a_recursive_diff_of_two_folders(project, tmp_path):
    new = {**NEW, "demo/added.py": "A = 1\n"}
    del new["demo/util.py"]
    write_files(tmp_path / "new", {**new, "demo/__pycache__/client.cpython-312.pyc": b"\0"})

    def diff(options):
        command = ["diff", options, "base", "new"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).stdout

    project.run(diff("-ruN"))
    assert project.applied() == project.by_git(diff("-ruN")) == encoded(new)
    shutil.rmtree(project.patches)
    write_files(tmp_path / "new", {"demo/client.py.orig": CLIENT})
    [report] = project.run(diff("-ru"), flags=["--json"], code=1).json["diffs"]
    assert [misfit["file"] for misfit in report["misfits"]] == ["demo/added.py", "demo/util.py"]
    project.run(diff("-ru"), flags=["--exclude", "demo/added.py", "--exclude", "demo/util.py"])


@pytest.mark.parametrize(
    "words",
    [
        ("format-patch", "--stdout", "HEAD~2"),
        ("format-patch", "--stdout", "--cover-letter", "HEAD~2"),
        ("format-patch", "--stdout", "--attach", "HEAD~2"),
        ("log", "-p", "--reverse", "HEAD~2.."),
    ],
    ids=["mails", "cover letter", "attachments", "log"],
)
def test_each_commit_becomes_a_patch_named_by_its_subject(project, tmp_path, words):
    first = (
        "[Bugfix] Don't wait for ever on a café's worker, however long the queue has grown (#12)"
    )
    repository = Repository(tmp_path, OLD).commit(NEW, f"{first}\n\n- a list\n+ of changes")
    repository.commit({**NEW, "demo/util.py": "LIMIT = 2\n"}, "Raise the limit")
    diff = repository.git(*words)
    project.run(diff)
    specs = project.specs()
    assert {name: (spec.summary, spec.requires) for name, spec in specs.items()} == {
        "dont-wait-for-ever-on-a-cafes-worker-however": (first, ()),
        "raise-the-limit": ("Raise the limit", ()),
    }
    assert {(spec.since, spec.fixed_in) for spec in specs.values()} == {(None, None)}
    assert [spec.description for spec in specs.values()] == ["- a list\n+ of changes", ""]
    assert {spec.author for spec in specs.values()} == {"Tests <tests@example.com>"}
    assert project.applied() == project.by_git(diff)


def test_prose_gives_the_summary_and_the_file_gives_the_name(project):
    project.run(("0003-Short_Timeout.patch", b"# Give up after 30 s\n\nSee the thread.\n\n" + DIFF))
    assert project.specs()["short-timeout"].summary == "Give up after 30 s"
    assert project.applied() == project.by_git(DIFF)


MAIL = b"Subject: [PATCH v2 1/1] Fix\nContent-Transfer-Encoding: %s\n\n"
SAVED = {
    "crlf": DIFF.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + DIFF,
    "utf-16": DIFF.decode().replace("\n", "\r\n").encode("utf-16"),
    "no last newline": DIFF[:-1],
    "blanks stripped": re.sub(rb" +\n", b"\n", DIFF),
    "padded": b"".join(line.ljust(60) + b"\n" for line in [*DIFF.splitlines(), b"-- "]) + b"\n",
    "blank lines around": b"\n\n" + DIFF + b"\n \n\n",
    "fenced": b"Try this:\n\n```diff\n" + DIFF + b"```\n\n- it works\n- for me\n",
    "signature": DIFF + b"-- \n2.39.5\n\n",
    "stripped signature": DIFF + b"--\n- sent from a phone\n",
    "quoted-printable": MAIL % b"quoted-printable" + quopri.encodestring(DIFF),
    "base64": MAIL % b"base64" + base64.encodebytes(DIFF),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_diff_as_people_save_it_gives_the_same_patch(project, form):
    project.run(SAVED[form])
    assert list(project.specs()) == ["fix"]
    assert project.applied() == project.by_git(DIFF)


def test_diffs_saved_on_two_systems_and_joined(project):
    added = b"--- /dev/null\n+++ b/demo/new.py\n@@ -0,0 +1 @@\n+A = 1\n"
    project.run(DIFF + added.replace(b"\n", b"\r\n"))
    assert project.applied() == project.by_git(DIFF, added)


@pytest.mark.parametrize("ends", [b"\n", b"\r\n"])
def test_a_file_keeps_its_crlf_however_the_diff_was_saved(tmp_path, ends):
    old, new = ({p: text.replace("\n", "\r\n") for p, text in each.items()} for each in (OLD, NEW))
    project = Project(tmp_path, old)
    project.run(re.sub(rb"\r?\n", ends, git_diff(tmp_path, old, new)))
    assert project.applied() == encoded(new)


@pytest.mark.parametrize("options", [["-M"], ["-C", "-C"], ["--no-renames"], ["-B", "-M"]])
def test_line_ends_odd_names_and_files_that_come_go_and_move(tmp_path, options):
    table = OLD["demo/sub/table.py"]
    old = {
        **OLD,
        "demo/dos.py": "A = 1\r\nB = 2\r\n",
        "demo/gains.py": "A = 1\nB = 2",
        "demo/loses.txt": "a\nb\n",
        "demo/latin.py": b"# coding: latin-1\nA = '\xe9'\n\x0c\nB = 'x'\n",
        'demo/caf\xe9 "1".txt': "one\n",
        "demo/two words.txt": "one\n",
        "demo/gone.py": "GONE = True\n",
        "demo/kept as is.txt": "moves unchanged\n",
    }
    new = {
        **OLD,
        "demo/dos.py": "A = 1\r\nB = 3\r\n",
        "demo/gains.py": "A = 1\nB = 2\n",
        "demo/loses.txt": "a\nc",
        "demo/latin.py": b"# coding: latin-1\nA = '\xe8'\n\x0c\nB = 'x'\n",
        'demo/caf\xe9 "1".txt': "two\n",
        "demo/two words.txt": "two\n",
        "demo/n\xe9w/moved.py": table.replace("= 5", "= 50"),
        "demo/sub/kept.txt": "moves unchanged\n",
        "demo/copy.py": CLIENT + "COPY = True\n",
        "demo/client.py": NEW["demo/client.py"],
        "demo/an empty file.py": "",
    }
    del new["demo/sub/table.py"]
    project, diff = Project(tmp_path, old), git_diff(tmp_path, old, new, *options)
    project.run(diff)
    assert project.applied() == project.by_git(diff) == encoded(new)


def test_tests_and_docs_are_listed_and_left_out(project, tmp_path):
    around = {"tests/util.py": "1\n", "tests/demo/client.py": "1\n", "util.py": "1\n"}
    after = dict.fromkeys([*around, "docs/demo/new.md", "tests/kernel.cu", "ci/demo/x"], "2\n")
    diff = git_diff(tmp_path, OLD | around, NEW | after)
    result = project.run(diff)
    assert all(path in result.out for path in after)
    assert project.applied() == project.by_git(diff, options=["--include=demo/*"]) == encoded(NEW)


def test_one_commit_of_a_series_may_touch_only_tests(project, tmp_path):
    repository = Repository(tmp_path, OLD).commit(NEW, "Fix")
    mails = repository.commit({**NEW, "tests/util.py": ""}, "Test").git("log", "-p", "-2")
    reports = project.run(mails, flags=["--json"]).json["diffs"]
    assert [(r["name"], r["state"]) for r in reports] == [("test", "left-out"), ("fix", "imported")]


@pytest.mark.parametrize("name", ["tests/util.py", "other/client.py", "../client.py"])
def test_a_diff_with_no_file_of_the_target_is_not_passed_over(project, name):
    stray = DIFF.replace(b"demo/client.py", name.encode())
    result = project.run(DIFF, ("stray.diff", stray), code=2)
    assert "stray.diff" in result.err and "--file" in result.err


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("csrc/attention.cu", "1\n", "2\n", "compiled source"),
        ("csrc/generate.py", "1\n", "2\n", "compiled source"),
        ("CMakeLists.txt", "1\n", "2\n", "compiled source"),
        ("demo/fast.pyx", "1\n", "2\n", "compiled source"),
        ("demo/new.cpp", None, "2\n", "compiled source"),
        ("demo/blob.bin", b"\0one", b"\0two", "binary"),
        ("demo/README.md", "1\n", "2\n", "no such file"),
    ],
)
def test_what_no_patch_can_hold_is_refused_until_excluded(project, tmp_path, path, old, new, cause):
    diff = git_diff(tmp_path, OLD | ({path: old} if old else {}), NEW | {path: new}, "--binary")
    refusal = project.run(diff, code=1).out
    assert cause in refusal and f"--exclude {path}" in refusal
    assert path in project.run(diff, flags=["--exclude", path]).out
    assert project.applied() == encoded(NEW)


def test_kernels_that_the_wheel_ships_are_imported(tmp_path):
    old, new = OLD | {"demo/a.cu": "1\n"}, OLD | {"demo/a.cu": "2\n", "demo/b.cu": "3\n"}
    project = Project(tmp_path, old)
    project.run(git_diff(tmp_path, old, new | {"csrc/x/c.cu": ""}), flags=["--exclude", "csrc"])
    assert project.applied() == encoded(new)


def test_modes_and_links(project):
    mode = b"diff --git a/demo/util.py b/demo/util.py\nold mode 100644\nnew mode 100755\n"
    link = b"diff --git a/demo/l b/demo/l\nnew file mode 120000\n--- /dev/null\n+++ b/demo/l\n"
    assert "symbolic link" in project.run(link + b"@@ -0,0 +1 @@\n+util.py\n", code=1).out
    assert "only its mode changes" in project.run(mode, code=1).out
    both = mode.replace(b"util", b"client") + DIFF
    text = project.run(mode + both).out
    assert "util.py: only its mode" in text and "client.py: a patch does not carry" in text
    assert project.applied() == encoded(NEW)


@pytest.mark.parametrize(
    ("diff", "error"),
    [
        (DIFF.replace(b"-4,7 +4,7", b"-4,8 +4,8"), "fix.diff:3: broken diff: the hunk's header"),
        (DIFF.replace(b"-4,7 +4,7", b"-4,3 +4,3"), "goes on at line 7"),
        (DIFF + b"\n+    extra = 1\n", "goes on at line 13"),
        (DIFF.replace(b"-4,7 +4,7", b"..."), "fix.diff:3: broken diff: this is not a hunk header"),
        (DIFF + b"@@\n-a\n+b\n", "fix.diff:12: broken diff: this is not a hunk header"),
        (DIFF[: DIFF.index(b"@@")], "fix.diff:1: broken diff: no hunk follows"),
        (DIFF + b"diff --git a/demo/x b/demo/x\nindex 12ab..34cd 100644\n", ":12: broken diff"),
        (DIFF + b"And then:\n" + DIFF[DIFF.index(b"@@") :], "fix.diff:13: broken diff: other text"),
        (DIFF.replace(b"demo/", b"demo/../../"), "not a plain path inside the package"),
        (b"<html>Not Found</html>\n", "fix.diff holds no unified diff"),
        (b"", "fix.diff holds no unified diff"),
        (b"\n" * (lines.MAX_DIFF_LINES + 1), "fix.diff is past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_diff_is_exit_2(project, diff, error):
    assert error in project.run(diff, code=2).err


def test_endless_input_is_refused(project):
    result = patchkit("import", "/dev/zero", *project.flags, "--base", project.base).expect(2)
    assert "past the limit of 64 MiB" in result.err


def test_every_hunk_that_does_not_fit_is_shown_with_the_nearest_lines(tmp_path):
    drifted = changed(OLD, "self.queue.get()", "self.inbox.get()")
    drifted = changed(drifted, "class Client", "X = 1\n\n\nclass Client")
    project = Project(tmp_path, changed(drifted, "= 1", "= 3", "demo/util.py"))
    table = git_diff(tmp_path, OLD, changed(OLD, "= 5", "= 50", "demo/sub/table.py"))
    diffs = [("fits.diff", table), DIFF, ("limit.diff", git_diff(tmp_path, OLD, OTHER))]
    text = project.run(*diffs, code=1).out
    assert "fix.diff:3" in text and "demo/client.py:7" in text and "limit.diff:5" in text
    assert re.search(r"\+ +return self\.inbox\.get\(\)\n +\^{5}\n", text)
    report = project.run(*diffs, flags=["--json"], code=1).json
    assert [diff["state"] for diff in report["diffs"]] == ["fits", "refused", "refused"]
    [misfit] = report["diffs"][1]["misfits"]
    assert (misfit["diff_line"], misfit["nearest"]["line"]) == (3, 7)


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        (
            b"--- /dev/null\n+++ b/demo/util.py\n@@ -0,0 +1 @@\n+X = 1\n",
            "exists with other content",
        ),
        (b"--- /dev/null\n+++ b/demo/sub\n@@ -0,0 +1 @@\n+x\n", "A file and a folder"),
        (b"--- /dev/null\n+++ b/demo/util.py/x\n@@ -0,0 +1 @@\n+x\n", "A file and a folder"),
        (b"diff --git a/demo/util.py b/demo/util.py\ndeleted file mode 100644\n", "holds more"),
        (b"diff --git a/demo/util.py b/u\nrename from demo/util.py\nrename to u\n", "only one of"),
        (DIFF.replace(b"client.py", b"table.py"), "It has demo/sub/table.py"),
        (DIFF + DIFF[DIFF.index(b"@@") :].replace(b"30", b"31"), "overlaps an earlier hunk"),
        (DIFF[: DIFF.index(b"30)") + 4].replace(b",7", b",4"), "not at its end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_misfits_say_their_cause(project, diff, cause):
    assert cause in project.run(diff, code=1).out


def test_a_diff_on_top_of_another_requires_it_and_no_other(project, tmp_path):
    second, other = git_diff(tmp_path, NEW, NEWER), git_diff(tmp_path, OLD, OTHER)
    project.run(("z.diff", DIFF), ("other.diff", other), ("a.diff", second))
    requires = {name: spec.requires for name, spec in project.specs().items()}
    assert requires == {"z": (), "other": (), "a": ("z",)}
    assert project.applied() == project.by_git(DIFF, other, second)


def test_a_diff_on_top_of_patches_in_the_folder(project, tmp_path):
    edit = {
        "file": "demo/client.py",
        "scope": "Client.name",
        "before": '"client"',
        "after": '"mine"',
    }
    write_patch(project.patches, "name", edit)
    project.run(DIFF)
    project.run(("longer.diff", git_diff(tmp_path, NEW, NEWER)))
    assert project.specs()["longer"].requires == ("fix",)
    assert project.applied() == encoded(changed(NEWER, '"client"', '"mine"'))


def test_a_patched_tree_as_the_base_is_read_without_its_patches(project, tmp_path):
    project.run(DIFF)
    patchkit("apply", *project.flags, "--tree", project.base).expect(0)
    project.run(("longer.diff", git_diff(tmp_path, NEW, NEWER)))
    assert project.specs()["longer"].requires == ("fix",)


def test_a_patch_that_is_not_for_this_release_is_not_stood_on(project, tmp_path):
    write_patch(project.patches, "timeout", TIMEOUT, fixed_in="2.0")
    diff = git_diff(tmp_path, NEW, NEWER)
    assert "--assume-version" in project.run(diff, code=2).err
    project.run(diff, flags=["--assume-version", "2.0"], code=1)
    project.run(diff, flags=["--assume-version", "1.0"])
    assert (project.specs()["fix"].requires, project.specs()["fix"].fixed_in) == (
        ("timeout",),
        None,
    )


def test_two_diffs_that_each_fit_only_the_base(project, tmp_path):
    neighbour = git_diff(tmp_path, OLD, changed(OLD, "return LIMIT", "return LIMIT + 1"))
    project.run(DIFF, ("neighbour.diff", neighbour))
    assert project.applied() == encoded(changed(NEW, "return LIMIT", "return LIMIT + 1"))


def test_two_diffs_that_change_the_same_code_are_refused(project):
    clashing = ("clashing.diff", DIFF.replace(b"30", b"5"))
    assert "not beside the other patches" in project.run(DIFF, clashing, code=1).out
    project.run(DIFF)
    assert "not beside the other patches" in project.run(clashing, code=1).out


def test_what_upstream_has_is_said_and_never_reversed(tmp_path):
    project = Project(tmp_path, NEW)
    [report] = project.run(DIFF, flags=["--json"]).json["diffs"]
    assert report["state"] == "present" and not project.patches.exists()
    both = changed(NEW, '"client"', '"mine"')
    assert "demo/client.py: hunk 1 of 2" in project.run(git_diff(tmp_path, OLD, both)).out
    assert project.applied() == encoded(both)


ONE_MORE = b"--- a/demo/a.txt\n+++ b/demo/a.txt\n@@ -2,2 +2,3 @@\n a\n+b\n b\n"


def test_a_hunk_that_may_have_been_made_already_warns(tmp_path):
    project = Project(tmp_path, {**OLD, "demo/a.txt": "x\na\nb\nb\n"})
    assert "at line 2 already" in project.run(ONE_MORE).out
    assert project.applied() == project.by_git(ONE_MORE)


def test_a_hunk_with_several_places_goes_only_where_its_number_says(tmp_path):
    project = Project(tmp_path, {**OLD, "demo/a.txt": "x\ny\na\nb\nz\na\nb\n"})
    assert "several places, the nearest at line 3" in project.run(ONE_MORE, code=1).out
    project.run(ONE_MORE.replace(b"-2,2 +2,3", b"-6,2 +6,3"))
    assert project.applied()["demo/a.txt"] == b"x\ny\na\nb\nz\na\nb\nb\n"


def test_a_series_that_upstream_has_merged(tmp_path):
    newest = {**NEWER, "demo/moved.py": NEWER["demo/sub/table.py"], "demo/new.py": "A = 1\n"}
    del newest["demo/sub/table.py"], newest["demo/util.py"]
    project = Project(tmp_path, newest)
    mails = (
        Repository(tmp_path, OLD).commit(NEW).commit(newest).git("format-patch", "--stdout", "-2")
    )
    reports = project.run(mails, flags=["--json"]).json["diffs"]
    assert [report["state"] for report in reports] == ["present", "present"]
    [report] = project.run(git_diff(tmp_path, OLD, newest), flags=["--json"]).json["diffs"]
    assert len(report["present"]) == 4 and not project.patches.exists()


@pytest.mark.parametrize("file", ["demo/client.py", "client.py", "python/demo/client.py"])
def test_hunks_without_a_file_header_need_the_file(project, file):
    hunks = b"demo 1.0 to 1.1\n\ndemo/client.py\n\n" + DIFF[DIFF.index(b"@@") :]
    assert "fix.diff:5: this hunk has no file header" in project.run(hunks, code=2).err
    project.run(hunks, flags=["--file", file])
    assert project.applied() == project.by_git(DIFF)


def test_file_also_renames_the_only_file_of_a_diff(project, tmp_path):
    flags = ["--file", "demo/client.py"]
    assert "several" in project.run(DIFF + git_diff(tmp_path, OLD, OTHER), flags=flags, code=2).err
    project.run(DIFF.replace(b"demo/client.py", b"scratch.py"), flags=flags)
    assert project.applied() == encoded(NEW)


def test_names_are_numbered_and_no_patch_is_overwritten(project, tmp_path):
    other = ("other.diff", git_diff(tmp_path, OLD, OTHER))
    project.run(DIFF, other, flags=["--name", "mine"])
    assert list(project.specs()) == ["mine-1", "mine-2"]
    table = git_diff(tmp_path, OLD, changed(OLD, "= 5", "= 50", "demo/sub/table.py"))
    assert "--name" in project.run(table, flags=["--name", "mine-2"], code=2).err
    for name in ("../up", "contracts", ""):
        project.run(table, flags=["--name", name], code=2)


def test_static_checks_only_warn(project):
    result = project.run(DIFF.replace(b"30", b"UNKNOWN"))
    assert "warning" in result.out and "UNKNOWN" in result.out
    assert list(project.specs()) == ["fix"]


def test_text_from_a_diff_stays_text(project):
    subject = "[red]Fix[/red] ::error %0A | '''\\"
    result = project.run(f"Subject: {subject}\x1b\n\n".encode() + DIFF)
    assert subject in result.out and "\x1b" not in result.out
    assert [spec.summary for spec in project.specs().values()] == [subject]


def test_standard_input_a_wheel_as_the_base_and_no_git(project, tmp_path):
    wheel = build_wheel(tmp_path / "dist", files=OLD)
    words = ["import", "-", "--target", "demo", "--base", wheel]
    patchkit_process(*words, input=DIFF.decode(), cwd=tmp_path, env={"PATH": ""}).expect(0)
    assert list(project.specs()) == ["client"]
    assert project.applied() == encoded(NEW)
