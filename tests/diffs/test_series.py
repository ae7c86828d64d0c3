"""Series of diffs, out through `export` and in through `import`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.placing import place
from patchkit.diffs.saved import read_saved
from patchkit.errors import InputError
from patchkit.source import MemorySource
from patchkit.spec.load import load_patch_set
from tests.support.authoring import project  # noqa: F401
from tests.support.diffs import Repository, git_diff
from tests.support.index import index  # noqa: F401
from tests.support.trees import write_files
from tests.wheels.project import CORE, TIMEOUT, contents

FILES = {"__init__.py": "", "core.py": CORE, "dos.txt": "a\r\nb\r\n"}
SUMMARY = (
    "[Bugfix] Don't wait for ever on a café's worker, " + "however long it takes, " * 3 + "ever"
)
SPECS = {
    "target.toml": 'checkout-folder = "python"\n',
    "timeout/patch.toml": f'summary = "{SUMMARY}"\nauthor = "Tésts, The <t@example.com>"\n'
    f"description = '''\nWorkers hang.\n\n  # so\n- we stop\n'''\n{TIMEOUT}",
    "Also_1/patch.toml": 'summary = "Longer"\nrequires = ["timeout"]\n'
    + TIMEOUT.replace("timeout=30", "timeout=60").replace("get()", "get(timeout=30)")
    + '[[edit]]\nfile = "demo/dos.txt"\nbefore = "b"\nafter = "c"\n',
    "Also_1/files/demo/empty.py": "",
}


def messages():
    patches = load_patch_set("demo").patches
    return sorted((p.summary, p.description, p.author) for p in patches)


def package(folder):
    return {path: data for path, data in contents(folder).items() if "patchkit" not in path}


@pytest.fixture
def exported(project):  # noqa: F811
    project.release("1.0", FILES, pin=True)
    write_files(Path("patches/demo"), SPECS)
    project.run("export", "--format", "series", "--out", "mails", "--no-checks")
    return project


def test_git_am_and_import_give_the_same_trees_authors_and_messages(exported, tmp_path):
    exported.vendor("--no-checks")
    tree, said = package("work/demo"), messages()
    assert Path("mails/series").read_text() == "0001-timeout.patch\n0002-Also_1.patch\n"
    checkout = Repository(tmp_path, {f"python/demo/{p}": data for p, data in FILES.items()})
    checkout.git("am", "--keep", "--keep-cr", *sorted(Path("mails").absolute().glob("*.patch")))
    assert package(checkout.tree / "python/demo") == tree
    Path("again.mbox").write_bytes(checkout.git("format-patch", "--stdout", "-2"))
    for given in ("again.mbox", "mails"):
        shutil.rmtree("patches/demo")
        Path("patches/demo").mkdir()
        exported.run("import", given, "--no-checks")
        exported.vendor("--no-checks")
        assert (package("work/demo"), messages()) == (tree, said)
    assert exported.spec("Also_1")["requires"] == ["timeout"]


def test_an_export_replaces_only_an_earlier_one(exported):
    words = "export", "--format", "series", "--no-checks", "--only", "timeout", "--out"
    piped = exported.run(*words, "-").out
    exported.run(*words, "mails")
    assert contents("mails") == {
        "0001-timeout.patch": piped.encode(),
        "series": b"0001-timeout.patch\n",
    }
    write_files(Path("theirs"), {"series": "fix\n"})
    assert "another series" in exported.run(*words, "theirs", code=2).err


def test_a_description_never_passes_for_the_diff(exported, tmp_path):
    quoted = "From: x\n---\n--- a/demo/dos.txt\n+++ b/demo/dos.txt\n@@ -1 +1 @@\n-a\n+z\nThe end."
    exported.spec_path("timeout").write_text(f"description = '''{quoted}'''\n{TIMEOUT}")
    words = "export", "--format", "series", "--no-checks", "--only", "timeout", "--out", "-"
    run = exported.run(*words)
    assert "quoted" in run.err
    checkout = Repository(tmp_path, {f"python/demo/{p}": data for p, data in FILES.items()})
    subprocess.run(["patch", "-p1"], input=run.out.encode(), cwd=checkout.tree, check=True)
    assert checkout.git("diff", "--name-only") == b"python/demo/core.py\n"
    [[diff]] = read_saved([write_files(tmp_path, {"x.patch": run.out}) / "x.patch"]).inputs
    assert len(diff.files) == 1 and diff.message.description.endswith("The end.")


def diff(old, new):
    return f"--- a/demo/a.txt\n+++ b/demo/a.txt\n@@ -1 +1 @@\n-{old}\n+{new}\n"


def result_of(given, files, reverse=False):
    saved, files = read_saved([given], reverse), dict(files)
    for placed in place(saved.inputs, "demo", files):
        fit = AppliedDiff(placed.files, MemorySource(files))
        assert not fit.misfits
        files = {path: data for path, data in (files | fit.changed).items() if data is not None}
    return files, saved.warnings


def test_a_series_gives_the_order_and_the_direction(tmp_path):
    series = "\ufeff# Ours\r\n\r\nz.diff -p1  # first\r\nsub/a -R\r\n#off.patch\r\n"
    write_files(tmp_path, {"series": series, "z.diff": diff(1, 2), "sub/a": diff(3, 2)})
    write_files(tmp_path, {"off.patch": diff(3, 4)})
    for given in (tmp_path, tmp_path / "series"):
        files, [warning] = result_of(given, {"demo/a.txt": b"1\n"})
        assert files == {"demo/a.txt": b"3\n"} and warning.endswith(": off.patch")
    assert result_of(tmp_path, files, reverse=True)[0] == {"demo/a.txt": b"1\n"}


def test_a_folder_goes_by_its_numbers(tmp_path):
    write_files(tmp_path, {"2-a.patch": diff(1, 2), "10-b.diff": diff(2, 3), "fix": diff(3, 4)})
    files, [warning] = result_of(tmp_path, {"demo/a.txt": b"1\n"})
    assert files == {"demo/a.txt": b"3\n"} and warning.endswith(": fix")


@pytest.mark.parametrize(
    ("series", "error"),
    [
        ("a.diff\nb.diff\n", "series:2: there is no file 'b.diff'"),
        ("a.diff -F3\n", "series:1: '-F3' is not an option"),
        ("a.diff\na.diff\n", "series:2: 'a.diff' is listed twice"),
        ("# a.diff\n", "lists no diff"),
    ],
)
def test_a_bad_series(tmp_path, series, error):
    with pytest.raises(InputError, match=error):
        read_saved([write_files(tmp_path, {"series": series, "a.diff": diff(1, 2)})])


def test_reverse_undoes_every_kind_of_change(tmp_path):
    rows = b"".join(b"row %d\n" % n for n in range(9))
    old = {"demo/a.txt": rows, "demo/b.txt": rows.upper(), "demo/gone.txt": b"gone\n"}
    new = {"demo/a.txt": rows + b"a\n", "demo/copy.txt": rows + b"c\n", "demo/new.txt": b"new\n"}
    new["demo/moved.txt"] = rows.upper() + b"M\n"
    write_files(tmp_path, {"x.diff": git_diff(tmp_path, old, new, "-C", "-C")})
    assert result_of(tmp_path / "x.diff", new, reverse=True)[0] == old


def test_a_reversed_commit_is_a_revert(tmp_path):
    write_files(tmp_path, {"x": "From: T <t@example.com>\nSubject: Fix\n\n" + diff(1, 2)})
    [[commit]] = read_saved([tmp_path / "x"], reverse=True).inputs
    assert (commit.message.summary, commit.message.author) == ('Revert "Fix"', "")
