"""Whatever a tree's bookkeeping holds, a command gives a verdict or names the file at fault."""

import json
import py_compile
import random
import shutil

import pytest

from patchkit.source import sha256
from patchkit.tree.files import scratch
from tests.support.trees import FILES, LIMIT, TIMEOUT, Demo, snapshot

RECEIPT = "demo/patchkit-receipt.json"
VALUES = [
    None,
    True,
    -1,
    2**70,
    "",
    ".",
    "..",
    "/",
    "\0",
    "é" * 300,
    "demo",
    "demo/util.py/x",
    [],
    {},
]
BYTES = [
    b'"',
    b",",
    b"\r",
    b"\n",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b'\n"a"\rb',
    b'\n"' + b"x" * 200_000,
]


@pytest.fixture
def demo(tmp_path):
    """Patched so that the receipt has every optional part."""
    demo = Demo.make(tmp_path)
    (demo.tree / "demo/empty").mkdir()
    (demo.tree / "demo/util.py").rename(demo.tree / "demo/real.py")
    (demo.tree / "demo/util.py").symlink_to("real.py")
    py_compile.compile(demo.tree / "demo/client.py")
    gone = {"file": "demo/old/legacy.py", "delete": True}
    gone["sha256"] = sha256(FILES[gone["file"]].encode())
    demo.patch("all", TIMEOUT, LIMIT, gone, files={"demo/empty/new.py": ""})
    demo.run("apply").expect(0)
    return demo


def variations(value):
    """The JSON value, with one part after another replaced by each odd one."""
    yield from VALUES
    if isinstance(value, dict):
        yield from ({**value, key: odd} for key in value for odd in variations(value[key]))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], odd, *value[at + 1 :]] for odd in variations(item))


def survives(demo, file, contents):
    """`demo.run` itself fails the test on an unexpected exception."""
    sound = shutil.copytree(demo.tree, demo.tree.with_name("sound"), symlinks=True)
    for data in contents:
        file.write_bytes(data)
        before = snapshot(demo.tree)
        result = demo.run("revert")
        assert result.code != 2 or file.name in result.err, data
        if snapshot(demo.tree) != before:
            assert result.code == 0, data
            shutil.rmtree(demo.tree)
            shutil.copytree(sound, demo.tree, symlinks=True)


def test_odd_values_in_what_revert_restores(demo):
    receipt = json.loads(demo.read(RECEIPT))
    assert receipt["restore"].keys() == {"rows", "modes", "links", "empty_folders", "bytecode"}
    odd = ({**receipt, "restore": part} for part in variations(receipt["restore"]))
    survives(demo, demo.tree / RECEIPT, (json.dumps(each).encode() for each in odd))


def test_odd_values_in_a_journal(demo):
    entry = {"path": "demo/absent.py", "existed": False, "new_sha256": None}
    journal = {"dist_info": "demo-1.0.dist-info", "entries": [entry]}
    journal |= {"new_folders": ["demo/absent"], "kept_folders": ["demo/empty"]}
    contents = (json.dumps(each).encode() for each in variations(journal))
    survives(demo, scratch(demo.tree / RECEIPT, "undo"), contents)


@pytest.mark.parametrize("name", ["RECORD", "METADATA"])
def test_odd_bytes_in_the_installers_files(demo, name):
    file = demo.tree / "demo-1.0.dist-info" / name
    sound, chance = file.read_bytes(), random.Random(0)
    places = [0, len(sound), chance.randrange(len(sound))]
    survives(demo, file, (sound[:at] + odd + sound[at:] for at in places for odd in BYTES))
