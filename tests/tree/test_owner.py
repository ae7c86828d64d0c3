"""Forks under another name, and what `revert` finds without a target's settings."""

import shutil

import pytest

from tests.support.cli import patchkit
from tests.support.trees import FILES, LIMIT, Demo, assert_record_agrees, snapshot, write_files
from tests.support.wheels import build_wheel, unpack_wheel

CHANGED = {"demo/client.py": "FORKED = True\n"}


def install(demo, name, version, files):
    unpack_wheel(build_wheel(demo.tree.parent / "dist", name, version, files), demo.tree)


@pytest.mark.parametrize("name", ["a-fork", "demo-rocm"])
@pytest.mark.parametrize(
    "files",
    [
        {**FILES, **CHANGED},
        {**FILES, "demo/rocm.py": ""},
        {**FILES, "demo/util.py": "LIMIT = 1  # the only difference is in the patched file\n"},
        {"demo/__init__.py": "", "demo/util.py": "LIMIT = 1\n", **CHANGED},
    ],
    ids=["changed", "added", "patched", "fewer"],
)
def test_a_fork_over_a_stale_dist_info_gives_the_version(tmp_path, name, files):
    demo = Demo.make(tmp_path)
    install(demo, name, "2.0", files)
    demo.patch("limit", LIMIT, since="2.0")
    original, stale = snapshot(demo.tree), demo.read("demo-1.0.dist-info/RECORD")
    assert demo.run("apply", "--json").expect(0).json["version"] == "2.0"
    assert demo.read("demo-1.0.dist-info/RECORD") == stale
    assert "patchkit-receipt" in demo.read(f"{name.replace('-', '_')}-2.0.dist-info/RECORD")
    demo.run("status", "--check").expect(0)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


def test_upstream_over_a_stale_fork_gives_the_version(tmp_path):
    demo = Demo.make(tmp_path)
    install(demo, "demo-rocm", "2.0", {**FILES, **CHANGED, "demo/rocm.py": ""})
    install(demo, "demo", "1.0", FILES)
    demo.patch("limit", LIMIT)
    assert demo.run("apply", "--json").expect(0).json["version"] == "1.0"


def test_a_target_names_the_forks_that_no_record_would_show(tmp_path):
    demo = Demo(tmp_path / "checkout", tmp_path / "patches")
    project = '[project]\nname = "Demo_ROCm"\nversion = "2.0"\n'
    write_files(demo.tree, {**FILES, "pyproject.toml": project})
    demo.patch("limit", LIMIT, since="2.0")
    demo.refuses("apply", code=2)
    write_files(demo.patches, {"demo/target.toml": 'provided-by = ["demo-rocm>=1"]'})
    assert "`provided-by` holds" in demo.refuses("apply", code=2).err
    write_files(demo.patches, {"demo/target.toml": 'provided-by = ["demo.rocm"]'})
    assert demo.run("apply", "--json").expect(0).json["version"] == "2.0"


def test_a_named_fork_of_a_namespace_package_gets_the_receipt_in_its_record(tmp_path):
    demo = Demo(tmp_path / "tree", tmp_path / "patches")
    install(demo, "fork", "2.0", {"demo/util.py": "LIMIT = 1\n"})
    demo.patch("limit", LIMIT, since="2.0")
    write_files(demo.patches, {"demo/target.toml": 'provided-by = ["fork"]'})
    demo.run("apply").expect(0)
    assert "patchkit-receipt" in demo.read("fork-2.0.dist-info/RECORD")


@pytest.mark.parametrize("damage", ["import-name = [", 'colour = "red"', None])
def test_the_receipt_is_enough_to_revert_a_checkout(tmp_path, damage):
    demo = Demo(tmp_path / "checkout", tmp_path / "patches")
    files = {"lib/__init__.py": "", "lib/util.py": "LIMIT = 1\n", "lib/v.py": '__version__ = "3"'}
    write_files(demo.tree / "python", files)
    original = snapshot(demo.tree)
    demo.patch("limit", {**LIMIT, "file": "lib/util.py"})
    settings = 'import-name = "lib"\ncheckout-folder = "python"\nversion-files = ["lib/v.py"]'
    write_files(demo.patches, {"demo/target.toml": settings})
    demo.run("apply").expect(0)
    if damage is None:
        shutil.rmtree(demo.patches / "demo")
    else:
        write_files(demo.patches, {"demo/target.toml": damage})
    assert ("receipt alone" in demo.run("revert").expect(0).out) == bool(damage)
    assert snapshot(demo.tree) == original


def test_nothing_in_the_folder_of_patches_stops_revert(tmp_path):
    demo = Demo.make(tmp_path)
    original = snapshot(demo.tree)
    demo.patch("limit", LIMIT)
    demo.run("apply").expect(0)
    assert_record_agrees(demo.tree)
    broken = ("demo/target.toml", "demo/limit/patch.toml", "demo/stray.patch", "patchkit.lock")
    write_files(demo.patches, dict.fromkeys(broken, "<<<<<<<"))
    patchkit(*demo.args("revert")).expect(0)
    assert snapshot(demo.tree) == original
