"""A context of format 1 must mean the same for ever, under every Python. Never regenerate it."""

import shutil
from pathlib import Path

import pytest

from patchkit.placement.context import read_context
from patchkit.spec.load import load_patch
from tests.support.cli import patchkit

FROZEN = Path(__file__).parents[1] / "fixtures/context-1"


def test_the_same_code_has_the_same_records(tmp_path):
    patches = shutil.copytree(FROZEN / "patches", tmp_path / "patches")
    (patches / "demo/fix/context.json").unlink()
    patchkit(
        "lock", "--patches", patches, "--base", FROZEN / "original", "--target", "demo"
    ).expect(0)
    frozen, again = (
        read_context(load_patch(root / "demo/fix")) for root in (FROZEN / "patches", patches)
    )
    assert len(frozen.records) == 5
    assert again == frozen


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("pool.py", "job.collect()", "job.tidy()", 0),
        ("pool.py", "        budget = job", "        if job.old:\n            budget = job", 1),
        ("pool.py", "def drain", "def empty", 1),
        ("shapes.yaml", "rows: 8\nlarge:\n  rows: 64", "rows: 4\nlarge:\n  rows: 8", 1),
    ],
)
def test_it_still_decides(tmp_path, file, old, new, code):
    path = shutil.copytree(FROZEN / "original", tmp_path / "tree") / "demo" / file
    path.write_text(path.read_text().replace(old, new))
    places = "--tree", tmp_path / "tree", "--patches", FROZEN / "patches"
    run = patchkit("apply", "--target", "demo", *places, "--json").expect(code)
    assert run.json["warnings"] == []
    assert ('"misplaced"' in run.out) == bool(code)
