"""`patchkit capture`, from the command line."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import patchkit as api
from tests.support.trees import snapshot, write_files, write_patch
from tests.support.wheels import build_wheel, unpack_wheel

CORE = """\
def wait(queue):
    answer = queue.get()
    return answer


def close(queue):
    queue.flush_pending()
"""
FILES = {"core.py": CORE, "util.py": "LIMIT = 1\n", "data.txt": "one two\n", "lib.so": b"\0a"}
TIMEOUT = "core.py", "get()", "get(timeout=30)"
FORCE = "core.py", "pending()", "pending(force=True)"


@pytest.fixture(autouse=True)
def vendored(project):
    project.release("1.0", FILES, pin=True)
    project.vendor("--pristine")


def package():
    files = snapshot("work/demo", bytecode=False)
    return {path: entry for path, entry in files.items() if "patchkit" not in path}


def assert_is_reproduced(project):
    edited = package()
    project.vendor()
    assert package() == edited


def test_edited_new_and_deleted_files_come_back(project):
    project.edit(*TIMEOUT)
    project.edit("data.txt", "two", "three")
    project.write("extra/new.py", "NEW = 1\n")
    Path("work/demo/util.py").unlink()
    report = project.capture("all", "--summary", "Change it all", "--json").json["patch"]
    assert (report["edits"], report["fallbacks"]) == (4, [])
    assert project.spec("all")["summary"] == "Change it all"
    assert Path("patches/demo/all/files/demo/extra/new.py").read_text() == "NEW = 1\n"
    assert_is_reproduced(project)


def test_nothing_is_written_for_a_dry_run_or_for_litter(project):
    before = snapshot("patches")
    for litter in ("core.py~", "core.py.orig", ".core.py.swp", "__pycache__/core.cpython-311.pyc"):
        project.write(litter, b"\0")
    assert "Nothing to capture" in project.capture("timeout").out
    project.edit(*TIMEOUT)
    assert "get(timeout=30)" in project.capture("timeout", "--dry-run").out
    assert snapshot("patches") == before


def test_a_changed_binary_is_refused_unless_excluded(project):
    project.edit(*TIMEOUT)
    project.write("lib.so", b"\0b")
    assert "demo/lib.so" in project.capture("timeout", code=1).text
    assert not project.spec_path("timeout").exists()
    project.capture("timeout", "--exclude", "*.so")


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_patched_tree_gives_only_its_new_changes(project, has_receipt):
    project.edit(*TIMEOUT)
    project.capture("timeout")
    if has_receipt:
        project.vendor()
    project.edit(*FORCE)
    project.capture("force")
    spec = project.spec("force")
    assert [edit["scope"] for edit in spec["edit"]] == ["close"]
    assert "requires" not in spec
    assert_is_reproduced(project)


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_change_to_another_patchs_code_requires_it(project, has_receipt):
    project.edit(*TIMEOUT)
    project.capture("timeout")
    if has_receipt:
        project.vendor()
    project.edit("core.py", "=30", "=30, block=True")
    project.capture("block")
    assert project.spec("block")["requires"] == ["timeout"]
    assert_is_reproduced(project)


def test_an_update_keeps_summary_bounds_and_comments(project):
    project.edit(*TIMEOUT)
    project.edit("util.py", "1", "2")
    project.write("new.py", "NEW = 1\n")
    project.capture("mine", "--summary", "Mine")
    spec = project.spec_path("mine")
    text = spec.read_text().replace('"Mine"', '"Mine"  # why\nsince = "1.0"')
    spec.write_text(text.replace("[[edit]]", "# Workers hang.\n[[edit]]", 1))
    (probe := spec.with_name("test_probe.py")).write_text("def test(): ...\n")

    project.vendor()
    project.edit("core.py", "=30", "=60")
    project.edit(*FORCE)
    project.edit("util.py", "2", "1")
    Path("work/demo/new.py").unlink()
    assert project.capture("mine", "--json").json["updated"]

    text = spec.read_text()
    assert text.startswith('summary = "Mine"  # why\nsince = "1.0"\n')
    assert '# Workers hang.\n[[edit]]\nfile = "demo/core.py"\nscope = "wait"' in text
    assert ("=30" in text, "util.py" in text, probe.exists()) == (False, False, True)
    assert_is_reproduced(project)


def test_an_update_leaves_out_the_patches_that_require_it(project):
    project.edit(*TIMEOUT)
    project.capture("timeout")
    project.edit("core.py", "=30", "=30, block=True")
    project.capture("block")
    project.vendor()
    project.edit(*FORCE)
    project.capture("timeout")
    assert "block" not in project.spec_path("timeout").read_text()
    assert_is_reproduced(project)


def test_only_backports_one_file_of_a_newer_release(project):
    project.release("2.0", {**FILES, "util.py": "LIMIT = 2\n", "core.py": "", "lib.so": b"\0b"})
    shutil.unpack_archive(next(project.index.folder.glob("*2.0*")), "new", "zip")
    project.run("capture", "limit", "--tree", "new", "--base", "1.0", "--only", "util.py")
    assert project.patched("1.0", "util.py") == "LIMIT = 2\n"
    assert project.read("core.py") == CORE


def test_failed_checks_only_warn(project):
    project.edit("core.py", "get()", "get(missing)")
    assert "missing" in project.capture("broken", "--json").json["findings"][0]["message"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["../out"], "cannot be the name"),
        (["contracts"], "not for a patch"),
        (["fine", "--only", "nowhere.py"], "names no file"),
    ],
)
def test_bad_usage_writes_nothing(project, words, cause):
    project.edit(*TIMEOUT)
    before = snapshot(".")
    assert cause in project.capture(*words, code=2).text
    assert snapshot(".") == before


def test_the_python_api(project):
    project.edit(*TIMEOUT)
    assert api.capture("timeout", "demo", tree="work").written
    assert_is_reproduced(project)


def test_a_script_run_on_a_pristine_copy(project):
    """The way that docs/import.md gives for scripts."""
    script = "import demo.core as c, pathlib as p; f = p.Path(c.__file__)\n"
    script += "f.write_text(f.read_text().replace('get()', 'get(timeout=30)'))"
    subprocess.run([sys.executable, "-c", script], env={"PYTHONPATH": "work"}, check=True)
    project.capture("timeout")
    assert "timeout=30" in project.patched("1.0", "core.py")


def test_a_name_is_not_updated_from_a_tree_that_lacks_its_patch(project):
    project.edit(*TIMEOUT)
    project.capture("mine")
    before = snapshot("patches")
    project.vendor("--pristine")
    project.edit(*FORCE)
    assert "would be lost" in project.capture("mine", code=1).text
    assert snapshot("patches") == before


@pytest.mark.parametrize("name", ["new.py", "newer.py"])
def test_work_on_the_patch_itself_is_not_overwritten(project, name):
    project.write("new.py", "NEW = 1\n")
    project.capture("mine")
    project.vendor()
    (by_hand := Path("patches/demo/mine/files/demo", name)).write_text("NEW = 2\n")
    project.edit(*FORCE)
    assert "patchkit apply" in project.capture("mine", code=1).text
    project.run("apply", "--tree", "work")
    project.capture("mine")
    assert by_hand.read_text() == "NEW = 2\n"


def test_one_change_can_be_captured_again_and_again(project):
    project.edit(*TIMEOUT)
    project.capture("mine")
    for old, new in (("=30", "=40"), ("=40", "=50")):
        project.edit("core.py", old, new)
        assert "replaced or took out 1 edit" in project.capture("mine").out
    assert_is_reproduced(project)


def test_a_change_that_must_follow_a_dependant_is_refused(project):
    project.edit(*TIMEOUT)
    project.capture("first")
    add = {"file": "demo/core.py", "add": "def second():\n    pass\n"}
    write_patch(Path("patches"), "second", add, requires=["first"])
    project.vendor()
    project.write("core.py", project.read("core.py") + "\n\ndef third():\n    pass\n")
    assert "requires" in project.capture("first", code=1).text


def test_vendor_knows_captured_edits_after_another_patch_to_their_file(project):
    project.edit(*TIMEOUT)
    project.capture("timeout")
    edit = {"file": "demo/core.py", "scope": "close", "append": "queue.close()"}
    write_patch(Path("patches"), "close", edit)
    project.run("vendor", "--tree", "work")
    assert all(code in project.read("core.py") for code in ("timeout=30", "queue.close()"))


def test_backups_are_listed_and_left_out(project):
    project.edit(*TIMEOUT)
    for name in ("core.py.bak", "core.py_v1", "core.pyi"):
        project.write(name, CORE)
    report = project.capture("timeout", "--json").json
    assert report["left_out"] == ["demo/core.py.bak", "demo/core.py_v1"]
    assert report["patch"]["files"] == ["demo/core.py", "demo/core.pyi"]
    assert "demo/core.py.bak" in project.capture("other").out
    Path("work/demo/core.py_v1").unlink()
    project.run("vendor", "--tree", "work")
    assert project.capture("kept", "--only", "core.py.bak", "--json").json["written"]


@pytest.mark.parametrize("name", ["mine", "other"])
@pytest.mark.parametrize("pulled", ["changed", "added", "removed"])
def test_a_spec_that_changed_after_the_tree_was_made_is_not_undone(project, name, pulled):
    wait = {"file": "demo/core.py", "scope": "wait", "before": "queue.get()"}
    wait["after"] = "queue.get(1)"
    close = {"file": "demo/core.py", "scope": "close", "prepend": "queue.stop()"}
    write_patch(Path("patches"), "mine", wait, close)
    project.vendor()
    newer = {
        "changed": [wait | {"after": "queue.get(2)"}, close],
        "added": [wait, close, {"file": "demo/core.py", "add": "NEW = 1"}],
        "removed": [close],
    }
    write_patch(Path("patches"), "mine", *newer[pulled])
    project.edit(*FORCE)
    assert "patchkit apply" in project.capture(name, code=1).text
    project.run("apply", "--tree", "work")
    project.capture(name)
    project.vendor()
    expected = {"changed": "get(2)", "added": "NEW = 1", "removed": "get()"}[pulled]
    assert expected in project.read("core.py") and "force=True" in project.read("core.py")


@pytest.mark.parametrize("more", [{}, {"pyproject.toml": 'project={name="demo",version="1.0"}'}])
def test_a_tree_that_cannot_show_its_release_is_compared_with_the_pin(project, more):
    files = {f"demo/{p}": data for p, data in {**FILES, "util.py": "LIMIT = 2\n"}.items()}
    write_files(Path("new"), files | more)
    assert "again with --base" in project.run("capture", "mine", "--tree", "new").text
    assert project.spec_path("mine").exists()


@pytest.mark.parametrize("version", ["1.1.dev5+g12ab", "1.0"])
def test_a_tree_that_is_not_the_pin_needs_a_base(project, tmp_path, version):
    files = {f"demo/{p}": data for p, data in {**FILES, "util.py": "LIMIT = 2\n"}.items()}
    unpack_wheel(build_wheel(tmp_path, version=version, files=files), "new")
    assert "--base" in project.run("capture", "mine", "--tree", "new", code=1).err
    assert not project.spec_path("mine").exists()
