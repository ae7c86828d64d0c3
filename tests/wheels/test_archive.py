"""Wheels that are unsafe, too large or broken."""

import gc
import hashlib
import random
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from patchkit import limits
from patchkit.errors import InputError
from patchkit.spec.load import default_target
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import LocalWheel
from tests.support.wheels import build_wheel

RECORD = "demo-1.0.dist-info/RECORD"


@pytest.fixture(params=["on disk", "on an index"])
def opened(request, index):
    if request.param == "on disk":
        return LocalWheel
    return lambda path: WheelStore().release(default_target("demo"), "1.0")


@pytest.mark.parametrize("name", ["../x.py", "/x.py", "demo/../../x.py", "demo\\x.py", "C:/x.py"])
def test_a_member_outside_the_tree_is_refused(index, opened, name):
    with pytest.raises(InputError, match="outside the tree"):
        opened(index.publish(files={name: ""}))


@pytest.mark.parametrize(
    ("tampered", "message"),
    [
        ({"demo/a.py": "b"}, "does not have its hash"),
        ({"demo/a.py": "longer"}, "does not have its hash"),
        ({"demo/unlisted.py": ""}, "disagree on whether it holds 'demo/unlisted.py'"),
        ({RECORD: ""}, "does not list itself"),
        ({RECORD: "demo/a.py,md5=abc,1\n"}, "not sha256"),
        ({RECORD: b"\xff"}, "RECORD cannot be read"),
    ],
)
def test_a_wheel_that_disagrees_with_its_record_is_refused(index, opened, tampered, message):
    with pytest.raises(InputError, match=message):
        opened(index.publish(files={"demo/a.py": "a"}, tampered=tampered)).read("demo/a.py")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_WHEEL_MEMBERS", 3, "limit of 3 files"),
        ("MAX_WHEEL_BYTES", 100_000, "past its limit of 100,000"),
        ("MAX_WHEEL_DIRECTORY_BYTES", 100, "zip directory larger"),
        ("MAX_TEXT_BYTES", 100_000, "unpacks to"),  # leaves only the limit on expansion
    ],
)
def test_limits_hold_before_anything_is_unpacked(index, opened, monkeypatch, limit, value, message):
    wheel = index.publish(files={"demo/zeros": bytes(1_000_000)})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        opened(wheel)


def test_a_member_past_the_limit_is_unpacked_but_not_held_in_memory(index, opened, monkeypatch):
    wheel = opened(index.publish(files={"demo/big": bytes(2000)}))
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(InputError, match=r"'demo/big' .* larger than the limit"):
        wheel.read("demo/big")
    assert (WheelStore().unpacked(wheel) / "demo/big").stat().st_size == 2000


def test_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither stored nor deflated"):
        LocalWheel(build_wheel(tmp_path, compression=zipfile.ZIP_BZIP2))


def test_overlapping_members_are_refused(tmp_path):
    path = build_wheel(tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("demo/second.py", "")
        archive.getinfo("demo/second.py").header_offset = 0
    with pytest.raises(InputError, match="overlaps"):
        LocalWheel(path)


def test_paths_are_those_of_an_installed_tree(tmp_path):
    files = {
        "demo-1.0.data/purelib/demo/a.py": "a",
        "demo-1.0.data/scripts/run": "",
        "demo/patchkit-receipt.json": "",
        "demo/__pycache__/a.cpython-311.pyc": "",
    }
    wheel = LocalWheel(build_wheel(tmp_path, files=files))
    assert set(wheel.paths()) == {"demo/a.py"}
    assert wheel.read("demo/a.py") == b"a"


def test_damage_anywhere_gives_the_right_bytes_or_a_named_error(tmp_path):
    text = b"value = 1\n" * 20
    path = build_wheel(tmp_path, files={"demo/a.py": text})
    sound, chance, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(1500):
        data = bytearray(sound)
        at = chance.randrange(len(data))
        data[at : at + chance.choice([1, 1, 1, 4, 900])] = chance.randbytes(chance.choice([1, 4]))
        path.write_bytes(data)
        try:
            assert LocalWheel(path).read("demo/a.py") == text
        except InputError as error:
            assert path.name in error.message
            refused += 1
    assert refused > 500


@pytest.mark.parametrize("tampered", [{}, {RECORD: ""}, {"../x.py": ""}])
def test_no_file_stays_open_after_a_wheel_is_used_or_refused(index, opened, tampered):
    path = index.publish(files={"demo/a.py": "a"}, tampered=tampered)
    gc.collect()  # what other tests left behind must not count
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        for _ in ("from the index", "from the cache"):
            with suppress(InputError):
                opened(path).proven_pin()
        gc.collect()
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize("algorithm", ["sha384", "sha512", "sha3_256", "blake2b"])
def test_record_may_have_a_stronger_hash(index, opened, algorithm):
    path = index.publish(files={"demo/a.py": "a"}, algorithm=algorithm)
    for _ in ("from the index", "from the cache"):
        wheel = opened(path)
        assert wheel.read("demo/a.py") == b"a"
        assert wheel.sha256_of("demo/a.py") == hashlib.sha256(b"a").hexdigest()


def test_a_stronger_hash_is_checked_too(index, opened):
    path = index.publish(files={"demo/a.py": "a"}, tampered={"demo/a.py": "b"}, algorithm="sha512")
    with pytest.raises(InputError, match="does not have its hash"):
        opened(path).read("demo/a.py")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_name_without_the_utf8_flag_is_read(index, opened, encoding):
    stored = "demo/é.py".encode(encoding)
    stand_in = "x" * len(stored)
    flagged = zipfile.ZipFile(index.publish(files={"demo/é.py": "a"}))
    with flagged:
        members = {
            name.replace("demo/é.py", stand_in): flagged.read(name) for name in flagged.namelist()
        }
    path = Path(flagged.filename)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), stored))
    assert opened(path).read("demo/é.py") == b"a"
