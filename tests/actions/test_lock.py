"""`patchkit lock`, the other commands that write a context, and the warning for a lack of one."""

import json
import shutil
from pathlib import Path

import pytest

import patchkit as api
from tests.support.cli import patchkit
from tests.support.trees import LIMIT, identities, write_files, write_patch

CORE = """\
def wait(queue, log):
    log.started()
    answer = queue.get()
    log.finished()
    return answer
"""
PATCHED = CORE.replace("get()", "get(timeout=30)")
NEWER = CORE.replace("    return", "    log.flush()\n    return")
# Upstream changes the edit's statement, and leaves a copy of the old one in another block.
TRAP = CORE.replace("queue.get()", "queue.poll()").replace(
    "    return", "    if answer is None:\n        answer = queue.get()\n    return"
)
TIMEOUT = {
    "file": "demo/core.py",
    "scope": "wait",
    "before": "queue.get()",
    "after": "queue.get(timeout=30)",
}
DIFF = """\
--- a/demo/util.py
+++ b/demo/util.py
@@ -1 +1 @@
-LIMIT = 1
+LIMIT = 2
"""
FILES = {"core.py": CORE, "util.py": "LIMIT = 1\n"}
PATCHES = Path("patches")
CONTEXT = PATCHES / "demo/timeout/context.json"
WARNING = "without a current context"


@pytest.fixture(autouse=True)
def with_a_typed_spec(project, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    project.release("1.0", FILES, pin=True)
    write_patch(PATCHES, "timeout", TIMEOUT)
    tree_with(CORE)


def tree_with(core):
    shutil.rmtree("tree", ignore_errors=True)
    write_files(Path("tree/demo"), {"__init__.py": "", **FILES, "core.py": core})


def make_stale(project):
    project.run("lock")
    write_patch(PATCHES, "timeout", {**TIMEOUT, "after": "queue.get(timeout=60)"})


def bases(name="timeout"):
    context = json.loads((PATCHES / "demo" / name / "context.json").read_text())
    return [base["name"] for base in context["bases"]]


def test_lock_writes_the_context_and_leaves_the_spec(project):
    spec = identities(PATCHES)[project.spec_path("timeout")]
    assert project.run("lock").out == "demo\n  written  timeout  1.0\n"
    assert bases() == ["1.0"]
    assert "queue" not in CONTEXT.read_text()
    assert identities(PATCHES)[project.spec_path("timeout")] == spec


def test_a_second_run_changes_nothing(project):
    project.run("lock")
    before = identities(PATCHES)
    assert project.run("lock").out == "demo\n  current  timeout  1.0\n"
    project.run("lock", "--check")
    assert identities(PATCHES) == before


def test_with_the_context_apply_refuses_a_copy(project):
    tree_with(TRAP)
    project.run("apply", "--tree", "tree", "--dry-run")
    project.run("lock")
    assert "patchkit rebase" in project.run("apply", "--tree", "tree", code=1).out


def test_base_adds_a_release_that_is_not_pinned_and_it_stays(project):
    project.release("2.0", {**FILES, "core.py": NEWER})
    pins = (PATCHES / "patchkit.lock").read_text()
    project.run("lock", "--base", "2.0")
    assert bases() == ["1.0", "2.0"]
    project.run("lock", "--check")
    make_stale(project)
    project.run("lock")
    assert bases() == ["1.0", "2.0"]
    assert (PATCHES / "patchkit.lock").read_text() == pins


@pytest.mark.parametrize("core", [TRAP, "pass\n"], ids=["a copy", "no match"])
def test_a_base_that_the_patch_does_not_fit_is_refused(project, core):
    project.release("2.0", {**FILES, "core.py": core})
    before = identities(PATCHES)
    assert "patch.toml:3 does not fit 2.0" in project.run("lock", "--base", "2.0", code=1).err
    assert identities(PATCHES) == before


def test_without_a_pin_it_takes_a_base(project):
    api.drop_pin("demo==1.0")
    assert "--base" in project.run("lock", code=2).err
    project.run("lock", "--base", "tree")
    assert [name.split()[0] for name in bases()] == ["folder"]
    project.run("lock", "--check")


def test_a_changed_edit_that_no_release_shows_stays_stale(project):
    api.drop_pin("demo==1.0")
    write_patch(PATCHES, "timeout", TIMEOUT, LIMIT)
    project.run("lock", "--base", "tree")
    write_patch(PATCHES, "timeout", TIMEOUT, {**LIMIT, "after": "LIMIT = 3"})
    assert "--base" in project.run("lock", code=2).err
    assert "stale    timeout" in project.run("lock", "--check", code=1).out


def test_a_patch_that_is_for_no_pin_does_not_hold_up_the_others(project):
    write_patch(PATCHES, "retired", LIMIT, fixed_in="0.9")
    assert "warning: no pin is a release for retired" in project.run("lock").out
    assert bases() == ["1.0"]
    assert len(project.run("lock", "--check", "--json").json["warnings"]) == 1
    project.release("0.8", FILES)
    project.run("lock", "--base", "0.8")
    assert bases("retired") == ["0.8"]
    assert project.run("lock", "--check", "--json").json["warnings"] == []


@pytest.mark.parametrize("state", ["missing", "stale"])
def test_check_fails_and_writes_nothing(project, state):
    if state == "stale":
        make_stale(project)
    before = identities(PATCHES)
    out = project.run("lock", "--check", code=1).out
    assert f"{state:7}  timeout" in out
    assert "$ patchkit lock --target demo" in out
    report = project.run("lock", "--check", "--json", code=1).json
    assert (report["ok"], report["written"], report["patches"][0]["was"]) == (False, False, state)
    assert identities(PATCHES) == before
    project.run("lock")
    project.run("lock", "--check")


def test_check_needs_no_pin_to_see_that_a_context_is_missing(project):
    api.drop_pin("demo==1.0")
    assert "missing  timeout" in project.run("lock", "--check", code=1).out


def test_check_fails_for_a_pin_that_the_context_lacks(project):
    project.run("lock")
    old = CONTEXT.read_bytes()
    project.release("2.0", {**FILES, "core.py": NEWER}, pin=True)
    CONTEXT.write_bytes(old)
    assert "stale    timeout" in project.run("lock", "--check", code=1).out


def test_comments_summary_and_line_ends_of_a_spec_do_not_make_it_stale(project):
    project.run("lock")
    spec = project.spec_path("timeout")
    text = "# Workers hang.\n" + spec.read_text().replace("The timeout patch", "Wait less")
    spec.write_bytes(text.replace("\n", "\r\n").encode())
    assert "current  timeout" in project.run("lock", "--check").out


def test_the_json_of_every_target(project):
    write_patch(PATCHES, "extra", files={"demo/extra.py": ""})
    assert patchkit("lock", "--json").expect(0).json == {
        "format": 1,
        "ok": True,
        "exit_code": 0,
        "command": "lock",
        "written": True,
        "patches": [
            {"target": "demo", "name": "extra", "was": "current", "bases": []},
            {"target": "demo", "name": "timeout", "was": "missing", "bases": ["1.0"]},
        ],
        "warnings": [],
    }
    assert not (PATCHES / "demo/extra/context.json").exists()


def test_the_python_api():
    assert not api.lock("demo", check=True).ok
    assert api.lock("demo").written
    assert api.lock("demo", check=True).ok


def test_the_shipped_patches_are_not_written():
    run = patchkit("lock", "--target", "vllm", "--patches", "shipped").expect(2)
    assert "cannot be changed" in run.err


READERS = {
    "apply": ("--tree", "tree"),
    "status": ("--tree", "tree"),
    "gate": ("--to", "1.0..latest", "--no-probes"),
    "verify": ("--no-probes",),
    "vendor": ("--tree", "work"),
    "export": ("--format", "diff", "--out", "demo.diff"),
}
DAMAGES = {
    "empty": (lambda text: "", "is damaged"),
    "cut short": (lambda text: text[:-20], "is damaged"),
    "conflict markers": (lambda text: f"<<<<<<< HEAD\n{text}", "is damaged"),
    "a list": (lambda text: "[]", "is damaged"),
    "a record without its step": (lambda text: text.replace('"step"', '"stop"'), "is damaged"),
    "bad hashes": (lambda text: text.replace('"before":"', '"before":"x '), "is damaged"),
    "a newer format": (lambda text: '{"format": 2, "edits": {}}', "Upgrade patchkit"),
}


@pytest.mark.parametrize(("damage", "said"), DAMAGES.values(), ids=DAMAGES)
def test_a_context_that_cannot_be_read_is_a_clear_error(project, damage, said):
    project.run("lock")
    CONTEXT.write_text(damage(CONTEXT.read_text()))
    before = identities(PATCHES) | identities(Path("tree"))
    for command, words in {**READERS, "lock": (), "rebase": ("--to", "1.0")}.items():
        run = project.run(command, *words, code=2)
        assert str(CONTEXT) in run.err, command
        assert said in run.err, command
        assert "Traceback" not in run.text
    assert identities(PATCHES) | identities(Path("tree")) == before


def test_a_damaged_context_does_not_stop_a_revert(project):
    project.run("lock")
    project.run("apply", "--tree", "tree")
    CONTEXT.write_text("{")
    project.run("revert", "--tree", "tree")
    assert Path("tree/demo/core.py").read_text() == CORE


SAVES = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "a formatter": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode(),
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_a_context_as_another_program_saves_it(project, save):
    project.run("lock")
    CONTEXT.write_bytes(save(CONTEXT.read_text()))
    before = identities(PATCHES)
    project.run("lock", "--check")
    project.run("lock")
    patchkit("pin", "demo==1.0").expect(0)
    assert identities(PATCHES) == before

    assert project.run("apply", "--tree", "tree", "--json").json["warnings"] == []
    assert Path("tree/demo/core.py").read_text() == PATCHED
    tree_with(TRAP)
    project.run("apply", "--tree", "tree", code=1)


def test_pin_writes_the_context(project):
    project.release("2.0", {**FILES, "core.py": NEWER}, pin=True)
    assert bases() == ["1.0", "2.0"]
    project.run("lock", "--check")


def test_pin_warns_of_a_release_that_a_patch_does_not_fit(project):
    project.run("lock")
    project.release("2.0", {**FILES, "core.py": TRAP})
    [warning] = patchkit("pin", "demo==2.0", "--json").expect(0).json["warnings"]
    assert "does not fit 2.0" in warning
    assert f"warning: {warning}" in patchkit("pin", "demo==2.0").expect(0).out
    assert bases() == ["1.0"]


def test_a_damaged_context_does_not_stop_a_pin(project):
    CONTEXT.write_text("{")
    project.release("2.0", FILES)
    [warning] = patchkit("pin", "demo==2.0", "--json").expect(0).json["warnings"]
    assert "context.json is damaged" in warning


def capture_limit(project, *more):
    project.vendor("--pin", "1.0")
    project.edit("util.py", "1", "2")
    return project.capture("limit", *more)


def import_limit(project, *more):
    Path("limit.diff").write_text(DIFF)
    return project.run("import", "limit.diff", "--base", "1.0", *more)


@pytest.mark.parametrize("write", [capture_limit, import_limit])
def test_a_new_patch_gets_its_context_for_every_pin(project, write):
    project.release("2.0", {**FILES, "core.py": NEWER}, pin=True)
    assert write(project, "--json").json["warnings"] == []
    assert bases("limit") == ["1.0", "2.0"]
    project.run("lock", "--check")


@pytest.mark.parametrize("write", [capture_limit, import_limit])
def test_a_pin_that_a_new_patch_does_not_fit_is_a_warning(project, write):
    project.release("2.0", {**FILES, "util.py": "LIMIT = 5\n"}, pin=True)
    [warning] = write(project, "--json").json["warnings"]
    assert "does not fit 2.0" in warning
    assert bases("limit") == ["1.0"]
    shutil.rmtree(PATCHES / "demo/limit")
    assert f"warning: {warning}" in write(project).out


def test_capturing_again_keeps_the_context_current(project):
    project.run("lock")
    project.vendor()
    project.edit("core.py", "=30", "=60")
    project.capture("timeout")
    assert "current  timeout" in project.run("lock", "--check").out


def test_a_rebase_that_writes_only_the_context_says_so(project):
    project.release("2.0", {**FILES, "core.py": NEWER})
    out = project.run("rebase", "--to", "2.0", "--dry-run").out
    assert "Would record 2.0 in the context.json of 1 patch." in out
    assert not CONTEXT.exists()

    out = project.run("rebase", "--to", "2.0").out
    assert "Every patch fits as it is. Recorded 2.0 in the context.json of 1 patch.\n" in out
    assert WARNING not in out
    assert bases() == ["1.0", "2.0"]
    project.run("lock", "--check")
    assert "Every patch fits as it is.\n" in project.run("rebase", "--to", "2.0").out


def test_the_json_of_a_rebase_that_writes_only_the_context(project):
    project.release("2.0", {**FILES, "core.py": NEWER})
    for is_first in (True, False):
        report = project.run("rebase", "--to", "2.0", "--json").json
        [patch] = report["patches"]
        assert (patch["state"], report["warnings"]) == ("unchanged", [])
        assert patch["context_changed"] == report["written"] == is_first


def test_rebase_warns_of_another_pin_that_a_patch_does_not_fit(project):
    project.release("2.0", {**FILES, "core.py": NEWER})
    project.release("3.0", {**FILES, "core.py": "pass\n"}, pin=True)
    [warning] = project.run("rebase", "--to", "2.0", "--json").json["warnings"]
    assert "does not fit 3.0" in warning
    assert f"warning: {warning}" in project.run("rebase", "--to", "2.0").out


@pytest.mark.parametrize("command", READERS)
def test_a_lack_of_context_is_one_warning(project, command):
    project.release("2.0", {**FILES, "core.py": NEWER}, pin=True)
    make_stale(project)
    write_patch(PATCHES, "limit", LIMIT)

    [warning] = project.run(command, *READERS[command], "--json").json["warnings"]
    assert warning.endswith("limit (missing), timeout (stale). Run `patchkit lock --target demo`.")
    text = project.run(command, *READERS[command]).text
    assert (text.count(WARNING), text.count(f"warning: {warning}")) == (1, 1)

    project.run("lock")
    assert project.run(command, *READERS[command], "--json").json["warnings"] == []


@pytest.mark.parametrize("command", ["gate", "verify"])
def test_the_warning_in_markdown(project, command):
    project.release("2.0", {**FILES, "core.py": NEWER}, pin=True)
    make_stale(project)
    assert project.run(command, *READERS[command], "--markdown", "-").out.count(WARNING) == 1


def test_two_targets_share_the_warning(project):
    project.index.publish("other", files={"other/__init__.py": "", "other/core.py": CORE})
    patchkit("pin", "other==1.0").expect(0)
    write_patch(PATCHES, "second", {**TIMEOUT, "file": "other/core.py"}, target="other")
    [warning] = patchkit("verify", "--no-probes", "--json").expect(0).json["warnings"]
    assert warning.endswith("timeout (missing), second (missing). Run `patchkit lock`.")


def test_the_warning_stays_out_of_a_piped_diff(project):
    run = project.run("export", "--format", "diff", "--out", "-")
    assert (run.out.count(WARNING), run.err.count(WARNING)) == (0, 1)


def test_a_patch_that_is_left_out_needs_no_context(project):
    write_patch(PATCHES, "extra", files={"demo/extra.py": ""})
    report = project.run("apply", "--tree", "tree", "--skip", "timeout", "--json").json
    assert report["warnings"] == []
