"""Wheels past the real limits, given to a process that has too little memory to take them in."""

import resource
import struct
import sys
import zipfile
import zlib
from functools import partial

import pytest

from patchkit import limits
from tests.support.cli import patchkit_process
from tests.support.wheels import build_wheel

MEMORY = 500_000_000
RECORD = "demo-1.0.dist-info/RECORD"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def with_gibibyte_of_zeros(folder, stated_size, name="demo/zeros"):
    deflate = zlib.compressobj(wbits=-15)
    block = deflate.compress(bytes(2**20)) + deflate.flush(zlib.Z_FULL_FLUSH)
    packed = block * 1024 + deflate.flush()
    files = {"demo/zeros": b"\0"}
    path = build_wheel(folder, files=files, tampered={name: packed}, compression=zipfile.ZIP_STORED)
    with zipfile.ZipFile(path, "a") as archive:
        entry = archive.getinfo(name)
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, stated_size
        archive.comment = b""  # makes zipfile write the directory again
    return path


def with_directory_of(folder, entries):
    """Its last record claims one entry. zipfile believes only the directory's size."""
    entry = b"PK\1\2" + bytes(24) + struct.pack("<H", 1) + bytes(16) + b"x"
    end = b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 1, 1, len(entry) * entries, 0, 0)
    path = build_wheel(folder)
    path.write_bytes(entry * entries + end)
    return path


def with_record_of(folder, rows):
    text = "".join(f"{number},sha256=AAAA,1\n" for number in range(rows))
    return build_wheel(folder, tampered={RECORD: text}, compression=zipfile.ZIP_STORED)


@pytest.mark.parametrize(
    ("make", "size", "said"),
    [
        (with_gibibyte_of_zeros, 2**30, "past its limit"),
        (with_gibibyte_of_zeros, 1, "is damaged"),
        (partial(with_gibibyte_of_zeros, name=RECORD), 1, "is damaged"),
        (with_directory_of, limits.MAX_WHEEL_DIRECTORY_BYTES // 47, "limit of 200,000 files"),
        (with_directory_of, limits.MAX_WHEEL_DIRECTORY_BYTES // 46, "zip directory larger"),
        (with_record_of, 2_500_000, "limit of 200,000 files"),
    ],
)
def test_a_wheel_past_a_limit_is_refused_in_little_memory(tmp_path, make, size, said):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    wheel = make(tmp_path, size)
    refused = patchkit_process("pin", wheel, cwd=tmp_path, preexec_fn=cap).expect(2)
    assert said in refused.err
    assert wheel.name in refused.err
    assert list(tmp_path.iterdir()) == [wheel]
