"""A sample of `make laws`, and proof that its checks can fail."""

from random import Random

import pytest
from click.testing import CliRunner

from benchmarks.laws import checks
from benchmarks.laws.__main__ import main
from benchmarks.laws.edits import KINDS, edited
from patchkit.edits import replace
from patchkit.syntax import splice_statements
from patchkit.syntax.document import Document

OLD = b'''\
from os import path, sep


def size(name, floor=0):
    """In bytes."""
    # A link counts as empty.
    if path.islink(name):
        return 0
    return max(path.getsize(name), floor)


def folder(name):
    return name + sep
'''


@pytest.mark.wheels
def test_a_sample_of_the_pinned_wheels():
    result = CliRunner().invoke(main, ["--sample", "30"])
    assert result.exit_code == 0, result.output
    assert ["files", "30"] in map(str.split, result.output.splitlines())


def test_every_kind_of_edit_is_made():
    assert {kind for seed in range(200) for kind in edited(OLD, Random(seed))[1]} == set(KINDS)


@pytest.mark.parametrize(
    ("holder", "name", "fault", "law"),
    [
        (Document, "encode", lambda self: self.text.encode(), 3),
        (splice_statements, "unit_near", lambda *_: "    ", 3),
        (replace, "_undo", lambda step, *_: step, 1),
    ],
)
def test_a_fault_in_the_engine_breaks_a_law(monkeypatch, holder, name, fault, law):
    new = OLD.replace(b"    return max(", b"    if floor:\n        return max(")
    for seed in range(8):
        checks.check("demo/a.py", OLD, new, Random(seed))
    monkeypatch.setattr(holder, name, fault)
    with pytest.raises(checks.BrokenLawError, match=f"law {law}"):
        for seed in range(8):
            checks.check("demo/a.py", OLD, new, Random(seed))
