"""The ways in which applying a patch goes wrong, each from the command line to the disk."""

import runpy
import shutil

import pytest

from patchkit.source import sha256
from tests.support.cli import patchkit
from tests.support.trees import (
    CLIENT,
    FILES,
    LIMIT,
    TIMEOUT,
    Demo,
    assert_record_agrees,
    identities,
    snapshot,
    write_files,
)

PATCHED_CLIENT = CLIENT.replace("get()", "get(timeout=30)")


@pytest.fixture
def demo(tmp_path):
    return Demo.make(tmp_path)


def states(result):
    return {p["name"]: [edit["state"] for edit in p["edits"]] for p in result.json["patches"]}


def conflicts(result):
    return [e["conflict"] for p in result.json["patches"] for e in p["edits"] if e["conflict"]]


def test_apply_twice_then_revert(demo):
    gone = {"file": "demo/old/legacy.py", "delete": True}
    gone["sha256"] = sha256(FILES[gone["file"]].encode())
    demo.patch("all-kinds", TIMEOUT, gone, files={"demo/new/deep/extra.py": "X = 1\n"})
    original = snapshot(demo.tree)
    demo.refuses("status", "--check")

    assert "Changed 3 files" in demo.run("apply").expect(0).out
    assert demo.read("demo/client.py") == PATCHED_CLIENT
    assert not (demo.tree / "demo/old").exists()
    assert_record_agrees(demo.tree)

    written = identities(demo.tree)
    assert "Nothing to do" in demo.run("apply").expect(0).out
    assert "Fully patched" in demo.run("status", "--check").expect(0).out
    assert identities(demo.tree) == written

    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original
    assert "Nothing to do" in demo.run("revert").expect(0).out


def test_a_missing_anchor_shows_the_nearest_code(demo):
    demo.write("demo/client.py", CLIENT.replace("queue", "inbox"))
    spec = demo.patch("timeout", TIMEOUT)
    out = demo.refuses("apply").out
    assert f"{spec}:3" in out
    assert "demo/client.py:6 in Client.wait" in out
    lines = out.splitlines()
    found = next(line for line in lines if line.startswith("    + ") and "inbox" in line)
    assert lines[lines.index(found) + 1] == " " * found.index("inbox") + "^^^^^"
    assert lines[-1].startswith("  $ patchkit rebase --target demo ")


def test_an_anchor_that_matches_twice_shows_both_places(demo):
    twice = "self.queue.get()\n        return self.queue.get()"
    demo.write("demo/client.py", CLIENT.replace("return self.queue.get()", twice))
    demo.patch("timeout", TIMEOUT)
    out = demo.refuses("apply").out
    assert "demo/client.py:6" in out
    assert "demo/client.py:7" in out


@pytest.mark.parametrize(
    "body",
    [
        "pass  # self.queue.get()",
        '"""self.queue.get()"""',
        "pass\n\n    def other(self):\n        return self.queue.get()",
    ],
)
def test_the_anchor_in_a_comment_a_docstring_or_another_function_is_no_match(demo, body):
    demo.write("demo/client.py", CLIENT.replace("return self.queue.get()", body))
    demo.patch("timeout", TIMEOUT)
    [conflict] = conflicts(demo.refuses("apply", "--json"))
    assert conflict["cause"] == "missing-anchor"


def test_code_that_moved_is_named_but_not_followed(demo):
    demo.write("demo/client.py", CLIENT.replace("def wait", "def receive"))
    demo.patch("timeout", TIMEOUT)
    assert "moved to  demo/client.py:6 in Client.receive" in demo.refuses("apply").out


def test_both_the_old_and_the_new_code_is_ambiguous(demo):
    both = "self.queue.get(timeout=30)\n        return self.queue.get()"
    demo.write("demo/client.py", CLIENT.replace("return self.queue.get()", both))
    demo.patch("timeout", TIMEOUT)
    [conflict] = conflicts(demo.refuses("apply", "--json"))
    assert conflict["cause"] == "ambiguous"


def test_one_misfit_stops_every_file_and_all_conflicts_are_reported(demo):
    absent = {"file": "demo/old/legacy.py", "before": "OTHER = 1", "after": "OTHER = 2"}
    demo.patch("three", TIMEOUT, LIMIT, absent)
    demo.patch("more", {**absent, "file": "demo/gone.py"})
    assert states(demo.refuses("apply", "--json")) == {
        "three": ["pending", "pending", "conflict"],
        "more": ["conflict"],
    }
    assert "Refused: 2 conflicts. Nothing was written." in demo.refuses("apply").out


def test_edits_that_upstream_has_are_named_and_survive_revert(tmp_path):
    demo = Demo.make(tmp_path, {"demo/util.py": "LIMIT = 2\n"})
    demo.patch("partly", TIMEOUT, LIMIT)
    original = snapshot(demo.tree)
    assert "edit 2  present" in demo.run("apply").expect(0).out
    assert states(demo.run("status", "--json")) == {"partly": ["applied", "present"]}
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


@pytest.mark.parametrize("header", [{}, {"fixed_in": "1.0"}])
def test_a_patch_that_upstream_has_wholly_writes_nothing(tmp_path, header):
    demo = Demo.make(tmp_path, {"demo/util.py": "LIMIT = 2\n"})
    demo.patch("merged", LIMIT, **header)
    before = identities(demo.tree)
    assert ("fixed upstream" if header else "present") in demo.run("apply").expect(0).out
    demo.run("status", "--check").expect(0)
    assert identities(demo.tree) == before


def test_two_patches_on_the_same_code_need_requires(demo):
    further = {**TIMEOUT, "before": TIMEOUT["after"], "after": "self.queue.get(timeout=5)"}
    demo.patch("first", TIMEOUT)
    demo.patch("second", further)
    result = demo.refuses("apply", "--json")
    assert states(result)["second"] == ["conflict"]
    assert "first" in conflicts(result)[0]["message"]

    demo.patch("second", further, requires=["first"])
    demo.run("apply").expect(0)
    assert "timeout=5" in demo.read("demo/client.py")
    assert demo.run("apply", "--json").json["outcome"] == "unchanged"


def test_a_changed_spec_brings_the_tree_to_the_new_form(demo):
    original = snapshot(demo.tree)
    demo.patch("timeout", TIMEOUT, LIMIT, files={"demo/extra/one.py": ""})
    demo.run("apply").expect(0)
    demo.patch("timeout", {**TIMEOUT, "after": "self.queue.get(timeout=5)"})
    shutil.rmtree(demo.patches / "demo/timeout/files")
    demo.refuses("status", "--check")

    demo.run("apply").expect(0)
    assert demo.read("demo/client.py") == CLIENT.replace("get()", "get(timeout=5)")
    assert demo.read("demo/util.py") == "LIMIT = 1\n"
    assert not (demo.tree / "demo/extra").exists()
    assert_record_agrees(demo.tree)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


def test_a_patch_that_the_set_lacks_goes_only_with_prune(demo):
    demo.patch("timeout", TIMEOUT)
    spec = demo.patch("limit", LIMIT)
    demo.run("apply").expect(0)
    demo.run("apply", "--skip", "limit").expect(0)
    demo.run("apply", "--only", "timeout").expect(0)
    shutil.rmtree(spec.parent)
    assert demo.refuses("apply").out.endswith(" --prune\n")
    assert demo.read("demo/util.py") == "LIMIT = 2\n"

    assert "pruned   limit" in demo.run("apply", "--prune").expect(0).out
    assert demo.read("demo/util.py") == "LIMIT = 1\n"
    assert demo.read("demo/client.py") == PATCHED_CLIENT


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("first_command", ["apply", "revert"])
def test_a_receipt_that_outlived_its_install_misleads_nothing(tmp_path, version, first_command):
    demo = Demo.make(tmp_path)
    demo.patch("timeout", TIMEOUT)
    demo.run("apply").expect(0)
    shutil.rmtree(demo.tree / "demo-1.0.dist-info")
    files = {"demo/client.py": CLIENT + ("NEW = 1\n" if version == "2.0" else "")}
    Demo.make(tmp_path, files, version)

    demo.refuses("status", "--check")
    demo.run(first_command).expect(0)
    assert ("timeout=30" in demo.read("demo/client.py")) == (first_command == "apply")
    assert_record_agrees(demo.tree)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == snapshot(Demo.make(tmp_path / "fresh", files, version).tree)


def test_revert_refuses_to_lose_an_edit_by_hand(demo):
    demo.patch("timeout", TIMEOUT)
    demo.run("apply").expect(0)
    demo.write("demo/client.py", PATCHED_CLIENT + "MINE = 1\n")
    out = demo.refuses("revert").out
    assert "demo/client.py" in out
    assert out.endswith(" --keep-edits\n")

    demo.run("apply").expect(0)
    demo.run("revert", "--keep-edits").expect(0)
    assert demo.read("demo/client.py") == CLIENT + "MINE = 1\n"
    assert "patchkit" not in demo.read("demo-1.0.dist-info/RECORD")


def test_revert_needs_no_specs(demo):
    original = snapshot(demo.tree)
    demo.patch("timeout", TIMEOUT)
    demo.run("apply").expect(0)
    shutil.rmtree(demo.patches)
    assert (
        "-        return self.queue.get(timeout=30)"
        in demo.refuses("revert", "--dry-run", code=0).out
    )
    patchkit("revert", "--target", "demo", "--tree", demo.tree).expect(0)
    assert snapshot(demo.tree) == original


@pytest.mark.parametrize(("value", "state"), [("(LIMIT)", "present"), ("0", "conflict")])
def test_an_added_method_whose_name_exists(demo, value, state):
    add = {"file": "demo/client.py", "scope": "Client", "add": f"def limit(self): return {value}"}
    demo.patch("method", add)
    assert states(demo.refuses("apply", "--json", code=state == "conflict")) == {"method": [state]}


@pytest.mark.parametrize(("text", "state"), [("LIMIT = 1\n", "present"), ("X = 1\n", "conflict")])
def test_a_new_file_that_exists(demo, text, state):
    demo.patch("file", files={"demo/util.py": text})
    assert states(demo.refuses("apply", "--json", code=state == "conflict")) == {"file": [state]}


@pytest.mark.parametrize(
    ("edit", "named", "code_unchecked"),
    [
        ({"file": "demo/client.py", "add": "from demo.util import ABSENT"}, "ABSENT", 0),
        ({**TIMEOUT, "after": "self.queue.get(timeout=SECONDS)"}, "SECONDS", 0),
        ({**TIMEOUT, "after": "self.queue.get(timeout=1, timeout=2)"}, "repeated", 1),
    ],
)
def test_a_patch_that_breaks_the_code_is_refused(demo, edit, named, code_unchecked):
    spec = demo.patch("broken", LIMIT, edit)
    out = demo.refuses("apply").out
    assert named in out
    assert f"{spec}:8" in out
    demo.run("apply", "--no-checks").expect(code_unchecked)


def test_faults_that_upstream_has_are_not_ours(tmp_path):
    faulty = CLIENT + "from demo.util import ABSENT\nprint(undefined)\n"
    demo = Demo.make(tmp_path, {"demo/client.py": faulty})
    demo.patch("timeout", TIMEOUT)
    demo.run("apply").expect(0)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
        lambda text: text.rstrip().encode(),
        lambda text: text.encode(),
    ],
    ids=["crlf", "bom", "tabs", "coding", "no-last-newline", "non-ascii"],
)
def test_the_way_that_a_file_is_saved_is_kept(tmp_path, save):
    before = "def run(ok):\n    note = 'é'; step(1)\n    return note\n"
    after = "def run(ok):\n    note = 'é'; step(2)\n    if ok:\n        step(3)\n    return note\n"
    head = "step = print\n"
    demo = Demo.make(tmp_path, {"demo/run.py": save(head + before)})
    place = {"file": "demo/run.py", "scope": "run"}
    demo.patch(
        "steps",
        {**place, "before": "step(1)", "after": "step(2)"},
        {**place, "before": "return note", "after": "if ok:\n    step(3)\nreturn note"},
    )
    original = snapshot(demo.tree)
    demo.run("apply").expect(0)
    assert (demo.tree / "demo/run.py").read_bytes() == save(head + after)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


def test_a_string_in_new_code_keeps_its_value(demo):
    demo.write("demo/run.py", "class Job:\n    def text(self):\n        return None\n")
    after = 'text = """a\n  b\n"""\nreturn text'
    demo.patch(
        "text",
        {"file": "demo/run.py", "scope": "Job.text", "before": "return None", "after": after},
    )
    demo.run("apply").expect(0)
    assert runpy.run_path(demo.tree / "demo/run.py")["Job"]().text() == "a\n  b\n"


def test_a_sum_in_place_of_a_factor_stays_one_factor(demo):
    demo.write("demo/run.py", "RESULT = abs(-1) * 10\n")
    demo.patch("sum", {"file": "demo/run.py", "before": "abs(-1)", "after": "2 + 3"})
    demo.run("apply").expect(0)
    assert runpy.run_path(demo.tree / "demo/run.py")["RESULT"] == 50


def test_a_spec_with_crlf_and_a_bom_and_a_target_in_capitals(tmp_path):
    clean, messy = Demo.make(tmp_path / "clean"), Demo.make(tmp_path / "messy")
    clean.patch("timeout", TIMEOUT)
    spec = messy.patch("timeout", TIMEOUT)
    spec.write_bytes(spec.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    clean.run("apply").expect(0)
    messy.run("apply", "--target", "DeMo").expect(0)
    assert snapshot(messy.tree) == snapshot(clean.tree)


@pytest.mark.parametrize("path", ["../x.py", "{folder}/x.py", "demo/../../x.py"])
def test_a_path_outside_the_tree_is_refused(demo, tmp_path, path):
    write_files(tmp_path, {"x.py": "LIMIT = 1\n"})
    demo.patch("outside", {**LIMIT, "file": path.format(folder=tmp_path)})
    demo.refuses("apply", code=2)
    assert (tmp_path / "x.py").read_text() == "LIMIT = 1\n"


@pytest.mark.parametrize("path", ["demo/patchkit-receipt.json", "demo-1.0.dist-info/NOTES"])
def test_a_patch_cannot_write_metadata(demo, path):
    demo.patch("metadata", files={path: "{}"})
    assert path in demo.refuses("apply", code=2).err


def test_a_run_with_no_patch_for_this_release_is_refused(demo):
    demo.patch("later", TIMEOUT, since="2.0")
    assert "too early" in demo.refuses("apply").out


def test_a_bound_needs_a_version(demo):
    shutil.rmtree(demo.tree / "demo-1.0.dist-info")
    original = snapshot(demo.tree)
    demo.patch("bounded", TIMEOUT, since="1.0")
    assert "--assume-version" in demo.refuses("apply", code=2).err
    demo.run("apply", "--assume-version", "1.0").expect(0)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


def test_a_damaged_receipt_is_named(demo):
    demo.patch("timeout", TIMEOUT)
    demo.write("demo/patchkit-receipt.json", "{")
    for command in ("apply", "status", "revert"):
        assert "patchkit-receipt.json is damaged" in demo.refuses(command, code=2).err
