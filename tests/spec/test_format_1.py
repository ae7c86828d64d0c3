"""Files that format 1 wrote must open for ever. Never regenerate these fixtures."""

import shutil
from pathlib import Path

import pytest

from patchkit.spec.lock import read_lock
from tests.support.cli import patchkit

FROZEN = Path(__file__).parents[1] / "fixtures/format-1"


def sources(tree):
    files = (path for path in (tree / "demo").iterdir() if path.suffix in (".py", ".yaml"))
    return {path.name: path.read_text() for path in files}


def run(command, tree, *more):
    places = ["--tree", tree, "--patches", FROZEN / "patches"]
    return patchkit(command, "--target", "demo", *places, *more).expect(0)


def test_the_spec_gives_the_same_tree(tmp_path):
    tree = shutil.copytree(FROZEN / "original", tmp_path / "tree")
    run("apply", tree)
    assert sources(tree) == sources(FROZEN / "patched")


@pytest.mark.parametrize("mine", ["", "MINE = 1\n"], ids=["by hash", "by code"])
def test_the_receipt_is_understood(tmp_path, mine):
    tree = shutil.copytree(FROZEN / "patched", tmp_path / "tree")
    (tree / "demo/client.py").write_text(mine + sources(tree)["client.py"])
    patches = run("status", tree, "--check", "--json").json["patches"]
    assert [patch["state"] for patch in patches] == ["applied", "applied"]

    run("revert", tree, "--keep-edits")
    expected = sources(FROZEN / "original")
    assert sources(tree) == {**expected, "client.py": mine + expected["client.py"]}


def test_the_lock_is_understood():
    [pin] = read_lock(FROZEN / "patches")
    assert (pin.target, pin.version, pin.size) == ("demo", "1.0", 1234)
    assert (pin.sha256, pin.record_sha256) == ("a" * 64, "b" * 64)
