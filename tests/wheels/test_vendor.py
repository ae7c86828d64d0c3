import errno
import hashlib
import itertools
import os
import py_compile
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.cli import patchkit
from tests.support.wheels import unpack_wheel
from tests.wheels.project import CORE, FILES, PATCHED, TIMEOUT, contents, identities, write_patch

TREE = ("--target", "demo", "--tree", "vendor")
OTHER = Path("vendor/demo/other.py")
DELETE_OTHER = f"""
[[edit]]
file = "demo/other.py"
sha256 = "{hashlib.sha256(FILES["demo/other.py"].encode()).hexdigest()}"
delete = true
"""


@pytest.fixture(autouse=True)
def released(index, empty_folder):
    files = {**FILES, "demo/run": "#!/bin/sh\n", "tools/beside.py": ""}
    wheel = index.publish(files=files, executable=["demo/run"])
    patchkit("pin", "demo==1.0").expect(0)
    write_patch()
    return wheel


def vendor(*flags):
    return patchkit("vendor", *TREE, *flags)


def vendored(folder="vendor"):
    return {path: data for path, data in contents(folder).items() if not path.startswith(".")}


def pin_second_release(index):
    index.publish(version="2.0", files={**FILES, "demo/core.py": f"{CORE}new = 1\n"})
    patchkit("pin", "demo==2.0").expect(0)


def test_the_tree_is_what_apply_makes_of_the_wheel(released):
    write_patch("more", "", {"demo/sub/new.py": "new = 1\n"})
    pristine = contents(unpack_wheel(released, "plain"))
    patchkit("apply", "--target", "demo", "--tree", "plain").expect(0)
    vendor().expect(0)
    assert vendored() == contents("plain")
    assert vendored()["demo/core.py"] == PATCHED.encode()
    assert os.access("vendor/demo/run", os.X_OK)
    patchkit("status", "--check", *TREE).expect(0)
    patchkit("revert", *TREE).expect(0)
    assert vendored() == pristine
    vendor().expect(0)
    vendor("--pristine").expect(0)
    assert vendored() == pristine
    assert not Path("vendor/demo/sub").exists()


def test_a_second_run_hashes_and_writes_nothing(index, monkeypatch):
    vendor().expect(0)
    before = identities("vendor")
    index.requests.clear()
    hashing = SimpleNamespace(sha256=lambda: pytest.fail("a file was hashed"))
    monkeypatch.setattr("patchkit.wheels.cache.hashlib", hashing)
    assert vendor("--json").expect(0).json["files_written"] == 0
    assert identities("vendor") == before
    assert index.requests == []


def test_a_changed_spec_rewrites_only_its_file_and_drops_its_bytecode():
    vendor().expect(0)
    bytecode = Path("vendor/demo/__pycache__/core.cpython-311.pyc")
    py_compile.compile("vendor/demo/core.py", bytecode)
    write_patch(edits=TIMEOUT.replace("30", "60"))
    assert vendor("--json").expect(0).json["files_written"] == 3  # with RECORD and the receipt
    assert "timeout=60" in Path("vendor/demo/core.py").read_text()
    assert not bytecode.exists()


EDITS = {
    "changed": (lambda: OTHER.write_text("other = 2\n"), "", {"demo/other.py": "other = 2\n"}),
    "deleted": (OTHER.unlink, DELETE_OTHER, {}),
    "created": (lambda: Path("vendor/demo/mine.py").write_text(""), "", {"demo/mine.py": ""}),
}


@pytest.mark.parametrize("kind", EDITS)
@pytest.mark.parametrize("flags", [("--pin", "1.0"), ("--pin", "1.0", "--pristine"), ()], ids=str)
def test_edits_are_kept_until_a_patch_holds_them(index, kind, flags):
    edit, spec, files = EDITS[kind]
    vendor().expect(0)
    pin_second_release(index)
    edit()
    before = identities("vendor")
    report = vendor("--json", *flags).expect(1).json
    assert report["uncaptured"] == list(files or ["demo/other.py"])
    assert "patchkit capture NAME" in vendor(*flags).expect(1).out
    assert identities("vendor") == before

    if kind == "changed":
        spec = DELETE_OTHER.replace("delete = true", "")
    write_patch("mine", f'fixed-in = "2.0"\n{spec}', files)
    vendor(*flags).expect(0)
    patchkit("vendor", "--target", "demo", "--tree", "fresh", *flags).expect(0)
    assert vendored() == vendored("fresh")


@pytest.mark.parametrize("by_hand", [False, True])
def test_what_apply_wrote_is_no_edit_unless_it_holds_one(by_hand):
    vendor("--pristine").expect(0)
    if by_hand:
        Path("vendor/demo/core.py").write_text(f"{CORE}mine = 1\n")
    patchkit("apply", *TREE).expect(0)
    write_patch(edits=TIMEOUT.replace("30", "60"))
    vendor().expect(1 if by_hand else 0)


def test_a_folder_that_vendor_did_not_fill_is_guarded_too(released):
    unpack_wheel(released, "vendor")
    OTHER.write_text("other = 2\n")
    assert vendor("--json").expect(1).json["uncaptured"] == ["demo/other.py"]
    assert not Path("vendor/.patchkit-vendor").exists()
    OTHER.write_text(FILES["demo/other.py"])
    vendor().expect(0)


def test_deleting_the_package_starts_afresh_and_editors_files_stay():
    vendor().expect(0)
    expected = vendored()
    shutil.rmtree("vendor/demo")
    vendor().expect(0)
    theirs = {"demo/.core.py.swp": b"", "demo/core.py~": b""}
    for path in theirs:
        Path("vendor", path).touch()
    vendor().expect(0)
    assert vendored() == expected | theirs


def test_two_targets_lie_side_by_side(index):
    index.publish("second")
    patchkit("pin", "second").expect(0)
    second = ("vendor", "--target", "second", "--tree", "vendor", "--json")
    patchkit(*second).expect(0)
    vendor().expect(0)
    pin_second_release(index)
    vendor().expect(0)
    assert patchkit(*second).expect(0).json["files_written"] == 0
    tops = {path.name for path in Path("vendor").glob("[a-z]*")}
    assert tops == {"demo", "demo-2.0.dist-info", "second", "second-1.0.dist-info"}


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        (TIMEOUT.replace("queue.get()", "queue.pop()"), "conflict"),
        (TIMEOUT.replace("30", "x"), "failed check"),
    ],
)
def test_patches_that_do_not_fit_leave_no_tree(edits, said):
    write_patch(edits=edits)
    assert said in vendor().expect(1).out
    assert not Path("vendor").exists()


def test_only_a_pin_is_vendored():
    assert "patchkit pin demo==2.0" in vendor("--pin", "2.0").expect(2).err


@pytest.mark.parametrize("then", ["1.0", "2.0"])
def test_a_run_that_fails_at_any_write_is_finished_by_the_next(index, monkeypatch, then):
    pin_second_release(index)
    patchkit("vendor", "--target", "demo", "--tree", "fresh", "--pin", then).expect(0)
    replace = os.replace
    for fatal in itertools.count():
        vendor("--pin", "1.0").expect(0)
        writes = itertools.count()

        def failing(*arguments, writes=writes, fatal=fatal):
            if next(writes) == fatal:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            if (run := vendor("--pin", "2.0")).code == 0:
                break
        assert "No space left" in run.expect(3).err
        vendor("--pin", then).expect(0)
        assert vendored() == vendored("fresh")
    assert fatal >= 7
