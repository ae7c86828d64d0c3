"""What `status` and the Python API say about a tree."""

import pickle

import pytest

import patchkit
from tests.support.trees import CLIENT, LIMIT, TIMEOUT, Demo, snapshot, write_files


@pytest.fixture
def demo(tmp_path):
    demo = Demo.make(tmp_path)
    demo.patch("timeout", TIMEOUT)
    return demo


def digest(demo):
    return demo.run("status", "--json").expect(0).json["digest"]


def test_the_digest_follows_the_code_and_not_the_machine(demo, tmp_path):
    other, newer = Demo.make(tmp_path / "other"), Demo.make(tmp_path / "newer", version="1.1")
    other.patch("timeout", TIMEOUT)
    newer.patch("timeout", TIMEOUT)
    unpatched = digest(demo)
    assert digest(other) == unpatched != digest(newer)

    patched = demo.run("apply", "--json").json["digest"]
    other.run("apply")
    assert digest(demo) == digest(other) == patched != unpatched
    assert patched in demo.run("status").out

    other.write("demo/client.py", other.read("demo/client.py") + "# by hand\n")
    assert digest(other) not in (patched, unpatched)


def test_only_check_turns_a_conflict_into_an_exit_code(demo):
    demo.write("demo/client.py", CLIENT.replace("queue", "inbox"))
    assert "Not fully patched: 1 conflict." in demo.refuses("status", code=0).out
    demo.refuses("status", "--check")


def test_a_formatter_does_not_unpatch_a_tree(demo):
    demo.run("apply").expect(0)
    demo.write("demo/client.py", demo.read("demo/client.py").replace("=30", " = 30,"))
    demo.refuses("status", "--check", code=0)
    demo.refuses("apply", code=0)


@pytest.mark.parametrize(
    ("need", "warning"),
    [
        ("Some_Helper>=2.0", None),
        ("absent-helper; python_version < '3'", None),
        ("some-helper>=3", "limit needs some-helper>=3 at run time, but version 2.1 is installed"),
        ("absent-helper", "limit needs absent-helper at run time, but it is not installed"),
    ],
)
def test_a_package_that_a_patch_needs(demo, need, warning):
    write_files(demo.tree, {"some_helper-2.1.dist-info/METADATA": "Name: x\nVersion: 2.1\n"})
    demo.patch("limit", LIMIT, needs=[need])
    demo.patch("unused", LIMIT, needs=["absent-helper"], since="9")
    demo.lock()
    for command in ("apply", "status"):
        assert demo.run(command, "--json").expect(0).json["warnings"] == [warning] * bool(warning)


def test_the_api_applies_reports_and_reverts(demo, capsys):
    place = {"tree": str(demo.tree), "patches": [demo.patches]}
    original = snapshot(demo.tree)
    assert not patchkit.status("demo", **place).complete
    assert patchkit.apply("demo", **place).outcome == patchkit.Outcome.WRITTEN
    assert patchkit.status("demo", **place).complete
    assert patchkit.revert("demo", **place).location == demo.tree / "demo"
    assert snapshot(demo.tree) == original
    assert capsys.readouterr() == ("", "")


def test_the_api_cannot_be_ignored_when_it_refuses(demo):
    demo.write("demo/client.py", CLIENT.replace("queue", "inbox"))
    with pytest.raises(patchkit.RefusalError, match=r"timeout: .*Client\.wait") as caught:
        patchkit.apply("demo", tree=demo.tree, patches=[demo.patches])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.result.plan.patches[0].edits[0].conflict.cause == "missing-anchor"


def test_every_public_name_exists():
    assert all(hasattr(patchkit, name) for name in patchkit.__all__)
    assert not hasattr(patchkit, "other")
