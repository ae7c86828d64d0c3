"""A real release's change, as hunks with no file header."""

import pytest

from patchkit.plan.planner import plan
from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore
from tests.support.cli import patchkit
from tests.support.diffs import git_diff

PATH = "sglang/srt/entrypoints/openai/serving_chat.py"


@pytest.mark.wheels
def test_headerless_hunks_give_the_next_releases_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = load_patch_set("sglang", ["shipped"])
    old, new = (WheelStore().open(shipped, version) for version in ("0.4.10.post2", "0.5.0rc0"))
    diff = git_diff(tmp_path, {PATH: old.read(PATH)}, {PATH: new.read(PATH)})
    (tmp_path / "harmony.txt").write_bytes(diff[diff.index(b"@@ -") :])
    flags = ["--target", "sglang", "--base", "0.4.10.post2"]
    result = patchkit("import", tmp_path / "harmony.txt", "--file", PATH, *flags).expect(0)
    assert "harmony_utils" in result.out  # a warning: the module comes with another diff
    assert "in place of the shipped patches" in result.out
    planned = plan(load_patch_set("sglang", [tmp_path / "patches"]), old)
    assert planned.ok and planned.patched_files == {PATH: new.read(PATH)}
