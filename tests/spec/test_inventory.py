"""No file of a folder of patches, and no argument, is skipped in silence."""

import os
from pathlib import Path

import pytest

from patchkit.cli.main import group
from tests.support.cli import patchkit
from tests.support.trees import write_files
from tests.wheels.project import CORE, FILES, PATCHED, TIMEOUT, write_patch

SPEC, DIFF = f'summary = "s"\n{TIMEOUT}', "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
APPLY = ("apply", "--target", "demo", "--tree", "site")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(Path("site"), FILES)
    write_patch()


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("demo/fix.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/notice-fix.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/fix.patch", DIFF, "patchkit import patches/demo/fix.patch --target demo"),
        ("demo/fix.txt", DIFF, "patchkit import"),
        ("fix.diff", DIFF, "patchkit import"),
        ("demo/fix.py", "print()", "a patch is a folder"),
        ("demo/fix/Patch.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/fix/patch.toml.txt", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/group/fix/patch.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/harness/fix/patch.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("demo/fix/files/demo/new.py", "", "it goes beside a patch.toml"),
        ("demo/files/demo/prompt.txt", "", "patches/demo/NAME/files"),
        ("demo/timeout/CMakeLists.txt", "", "goes under files/"),
        ("demo/timeout/pyproject.toml", "", "goes under files/"),
        ("demo/timeout/requirements/cuda.txt", "", "goes under files/"),
        ("my-fix/patch.toml", SPEC, "into a target's folder"),
        ("_off/fix/patch.toml", SPEC, "patches/demo/NAME/patch.toml"),
        ("dmeo/fix/patch.toml", SPEC, "move it to patches/demo"),
        ("target.toml", "", "it goes in patches/demo"),
        ("demo/patchkit.lock", "", "it goes in patches"),
        ("demo/timeout/more.toml", TIMEOUT, "patches/demo/NAME/patch.toml"),
        ("demo/timeout/Files/demo/new.py", "", "patches/demo/timeout/files"),
        ("demo/timeout/demo/new.py", "", "patches/demo/timeout/files"),
        ("demo/timeout/probe.py", "", "A probe is test_*.py"),
        ("demo/contracts/generate.py", "", "A probe is test_*.py"),
        ("demo/probe-requirements/1.0.in", "", "VERSION.txt"),
    ],
)
def test_a_stray_is_named_with_its_place(path, text, advice):
    write_files(Path("patches"), {path: text})
    run = patchkit(*APPLY).expect(2)
    assert advice in run.err
    assert any(f"patches/{each} would" in run.err for each in (path, *Path(path).parents))
    assert Path("site/demo/core.py").read_text() == CORE


def test_what_is_used_or_harmless():
    notes = ["README.md", "demo/notes.txt", "docs/guide.md", ".old/fix.patch", "demo/.DS_Store"]
    notes += ["patch.schema.json"]
    backups = ["demo/timeout/patch.toml~", "demo/timeout/patch.toml.orig"]
    used = {
        "demo/timeout/test_probe.py": "import helper, shared\n",
        "demo/timeout/helper.py": "open('cases/a.json')\n",
        "demo/timeout/cases/a.json": "{}",
        "demo/shared.py": "",
        "demo/harness/model.py": "",
        "demo-fork/target.toml": 'import-name = "demo"',
        "demo-fork/fix/patch.toml": SPEC,
    }
    write_files(Path("patches"), dict.fromkeys(notes, "") | dict.fromkeys(backups, SPEC) | used)
    patchkit(*APPLY).expect(0)
    assert Path("site/demo/core.py").read_text() == PATCHED


def test_a_module_of_the_target_is_no_helper_of_a_probe():
    write_files(Path("patches/demo/timeout"), {"new.py": "", "test_probe.py": "import demo.new"})
    assert "new.py would be skipped" in patchkit(*APPLY).expect(2).err


def test_all_names_a_patched_target_that_has_no_folder():
    write_files(Path("site"), {"other/__init__.py": ""})
    write_files(Path("base/other/new"), {"patch.toml": 'summary = "s"', "files/other/new.py": ""})
    patchkit("apply", "--all", "--tree", "site", "--patches", "base").expect(0)
    assert "other is patched too" in patchkit("apply", "--all", "--tree", "site").expect(0).out


def test_a_layer_cannot_undo_what_a_lower_one_found_in_the_code():
    Path("site/demo/core.py").write_text(PATCHED)
    write_patch("more", "", {"demo/more.py": ""})
    patchkit(*APPLY).expect(0)
    undoing = SPEC.replace("get(timeout=30)", "pop()").replace("get()", "get(timeout=30)")
    write_files(Path("top/demo/undo"), {"patch.toml": undoing})
    run = patchkit(*APPLY, "--patches", "top", "--layer", "top").expect(1)
    assert "undo changes the code of timeout" in run.out


def test_a_stray_comes_before_the_shipped_patches():
    write_files(Path("patches"), {"my-fix/patch.toml": SPEC})
    assert "my-fix" in patchkit("apply", "--target", "vllm", "--tree", "site").expect(2).err


def test_a_stray_diff_can_be_imported_where_it_lies():
    diff = "--- a/demo/other.py\n+++ b/demo/other.py\n@@ -1 +1 @@\n-other = 1\n+other = 2\n"
    Path("patches/demo/two.patch").write_text(diff)
    patchkit("import", "patches/demo/two.patch", "--target", "demo", "--base", "site").expect(0)


@pytest.mark.parametrize("folder", ["timeout/files/demo", "timeout", "contracts"])
def test_a_folder_that_cannot_be_read(monkeypatch, folder):
    write_patch(files={"demo/new.py": ""})
    Path("patches/demo/contracts").mkdir()
    iterdir = Path.iterdir

    def guarded(path):  # Modes mean nothing to root.
        if path == Path("patches/demo", folder):
            raise PermissionError(13, os.strerror(13), str(path))
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", guarded)
    assert folder in patchkit(*APPLY).expect(3).err


def single_options():
    for name in group.list_commands(None):
        for option in group.get_command(None, name).params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                yield name, option.opts[0]


def test_no_option_keeps_only_its_last_value():
    for name, flag in single_options():
        assert "takes one value" in patchkit(name, flag, "a", f"{flag}=b").expect(2).err
    assert "contradict" in patchkit("upgrade", "--keep-pin", "--drop-pin").expect(2).err
    assert "not both" in patchkit(*APPLY, "--all").expect(2).err
    patchkit(*APPLY, "--tree", "site", "--json", "--json").expect(0)
