import random
import re

import pytest

from patchkit.errors import InputError
from patchkit.spec import lock
from patchkit.spec.lock import Pin, find_pin, nearest_pin, pins_of, read_lock, write_lock
from patchkit.spec.model import PatchSet, Target


def pin(version, target="demo", digit="a"):
    wheel = f"{target}-{version}-py3-none-any.whl"
    hashes = {"sha256": digit * 64, "record_sha256": "b" * 64}
    return Pin(target=target, version=version, wheel=wheel, size=10, **hashes)


def patch_set(*roots):
    return PatchSet(Target(name="demo", import_name="demo"), (), roots)


@pytest.fixture
def path(tmp_path):
    write_lock(tmp_path, [pin("1.10"), pin("2.0", "other"), pin("1.9")])
    return tmp_path / "patchkit.lock"


def test_pins_come_back_in_order_however_the_file_was_saved(path):
    expected = (pin("1.9"), pin("1.10"), pin("2.0", "other"))
    assert read_lock(path.parent) == expected
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_lock(path.parent) == expected


def test_the_last_pin_can_be_dropped(path):
    write_lock(path.parent, [])
    assert read_lock(path.parent) == ()


def test_locks_of_several_folders_are_joined_and_the_first_counts(path, tmp_path):
    write_lock(tmp_path / "mine", [pin("1.9", digit="c"), pin("3.0")])
    joined = patch_set(tmp_path / "no lock", tmp_path / "mine", path.parent)
    assert pins_of(joined) == (pin("1.9", digit="c"), pin("1.10"), pin("3.0"))
    assert (find_pin(joined), find_pin(joined, "1.10.0")) == (pin("3.0"), pin("1.10"))
    assert (nearest_pin(joined, "2.5"), nearest_pin(joined, "1.0")) == (pin("1.10"), None)


def test_a_missing_pin_says_how_to_make_it(path, tmp_path):
    with pytest.raises(InputError, match="demo has no pin"):
        find_pin(patch_set(tmp_path / "no lock"))
    with pytest.raises(InputError, match=r"pinned at 1\.9, 1\.10, not at 7") as caught:
        find_pin(patch_set(path.parent), "7")
    assert "patchkit pin demo==7" in caught.value.hint


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2\nnew = true", "has lock format 2"),
        ("format = 1", "", "missing required field `format`"),
        ("format = 1", "<<<<<<< HEAD", "line 2"),
        ("format = 1", "format = " + "[" * 5000, "damaged"),
        ("format = 1", "format = " + "9" * 5000, "damaged"),
        ("size = 10", 'mirror = "x"\nsize = 10', "unknown field `mirror`"),
        ("size = 10", "size = -1", "size"),
        ("aaaa", "../a", "sha256"),
        ('"demo-1.9', '"../demo-1.9', "wheel"),
        ('version = "1.9"', 'version = "1.8"', "is not a wheel of 'demo' 1.8"),
        ('version = "1.9"', 'version = "new"', "Invalid version"),
        ("1.10", "1.9", "pinned twice"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_lock_is_named_with_the_cause(path, old, new, cause):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{re.escape(str(path))}.*{re.escape(cause)}"):
        read_lock(path.parent)


def test_a_huge_lock_is_refused(path, monkeypatch):
    monkeypatch.setattr(lock, "MAX_SPEC_BYTES", 100)
    with pytest.raises(InputError, match="larger than"):
        read_lock(path.parent)


VALUES = [b"1", b"true", b"nan", b'""', b"[]", b"{}", b"[[1]]", b"1979-05-27", b'"\\u0000"']
VALUES += [b'"a-1-b.whl"', b'"demo-1.9-.-.-..whl"', b'"1e9"', b"0x" + b"f" * 5000, b"\xff"]


def mutated(data, chance):
    lines = data.splitlines(keepends=True)
    at = chance.randrange(len(lines))
    column = chance.randrange(len(lines[at]))
    lines[at] = chance.choice(
        [
            b"",
            chance.choice(lines),
            lines[at][:column],
            lines[at][:column] + chance.randbytes(1) + lines[at][column + 1 :],
            lines[at].partition(b"=")[0] + b"= " + chance.choice(VALUES) + b"\n",
        ]
    )
    return b"".join(lines)


@pytest.mark.parametrize("seed", range(3))
def test_fuzzed_locks_are_usable_or_refused_by_name(path, seed):
    sound, chance, refused = path.read_bytes(), random.Random(seed), 0
    for _ in range(600):
        data = sound
        for _ in range(chance.randint(1, 3)):
            data = mutated(data, chance)
        path.write_bytes(data)
        try:
            pins = pins_of(patch_set(path.parent))
        except InputError as error:
            assert re.match(rf"{re.escape(str(path))} (is damaged: .|has lock format)", str(error))
            refused += 1
        else:
            write_lock(path.parent, pins)
            assert read_lock(path.parent) == pins
    assert 300 < refused < 600
