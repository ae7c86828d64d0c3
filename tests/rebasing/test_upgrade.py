"""`patchkit upgrade`, from the command line."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import patchkit as api
from tests.support.cli import patchkit
from tests.support.trees import snapshot, write_files
from tests.support.upgrading import MARKERS, WORK, changed, edit, pins, resolve, states

CORE = """\
LIMIT = 1
RETRIES = 1


def wait(queue, name):
    check(name)
    answer = queue.get(block=True)
    return answer


def ask(queue, question):
    queue.put(question)
    return wait(queue, question)


def check(name):
    assert name
"""
UTIL = "def fetch(items):\n    return items.pop()\n"
TIMEOUT = "block=True", "block=True, timeout=30"
THEIR_TIMEOUT = "block=True", "block=True, timeout=5"
PUT, THEIR_PUT = ("put(question", "put(question, 1"), ("put(question", "put(question, 2")
RENAMED = "wait(", "receive("
BOTH = "    answer = queue.get(block=True, timeout=60)\n"


@pytest.fixture(autouse=True)
def with_a_patch(project):
    project.release("1.0", {"core.py": CORE, "util.py": UTIL}, pin=True)
    project.vendor("--pristine")
    patch(project, "timeout", TIMEOUT)


def patch(project, name, *changes):
    project.write("core.py", changed(project.read("core.py"), *changes))
    project.capture(name, "--no-checks")


def release(project, *changes, version="2.0", **files):
    files = {"core": changed(CORE, *changes), "util": UTIL, **files}
    project.release(version, {f"{name}.py": text for name, text in files.items() if text})


def upgrade(project, *flags, to="2.0", code=0):
    return project.run("upgrade", "--to", to, "--no-checks", "--json", *flags, code=code).json


def resume(*flags, code=0):
    return patchkit("upgrade", "--continue", "--no-checks", "--json", *flags).expect(code).json


def patched(project, version, *flags, path="core.py"):
    project.vendor("--pin", version, *flags)
    return project.read(path)


def committed():
    return snapshot("patches/demo"), Path("patches/patchkit.lock").read_bytes()


def git(*words):
    done = subprocess.run(["git", *words], cwd=WORK, capture_output=True, text=True, check=True)
    return done.stdout


def test_one_command_moves_the_spec_the_pin_and_the_context(project):
    release(project, RENAMED)
    shown = project.run("upgrade", "--to", "latest").out
    assert "Upgraded: 1 spec rewritten, 2.0 pinned, the pin 1.0 dropped." in shown
    assert pins() == ["2.0"]
    assert [each["scope"] for each in project.spec("timeout")["edit"]] == ["receive"]
    assert '"1.0"' not in project.spec_path("timeout").with_name("context.json").read_text()
    project.run("lock", "--check")
    assert patched(project, "2.0") == changed(CORE, RENAMED, TIMEOUT)
    assert "at 2.0 already" in project.run("upgrade", "--to", "latest").out


def test_a_kept_pin_keeps_its_form_until_it_goes(project):
    release(project, RENAMED)
    upgrade(project, "--keep-pin")
    assert pins() == ["1.0", "2.0"]
    assert patched(project, "1.0") == changed(CORE, TIMEOUT)
    upgrade(project)
    assert pins() == ["2.0"]
    assert [each["scope"] for each in project.spec("timeout")["edit"]] == ["receive"]


def test_an_absorbed_patch_gets_its_fixed_in_and_an_absorbed_edit_goes(project):
    patch(project, "two", PUT, ("LIMIT = 1", "LIMIT = 2"))
    release(project, TIMEOUT, PUT)
    assert states(upgrade(project))["timeout"] == ["absorbed", "upstream"]
    assert project.spec("timeout")["fixed-in"] == "2.0"
    assert len(project.spec("two")["edit"]) == 1
    release(project, TIMEOUT, THEIR_PUT, version="3.0")
    upgrade(project, to="3.0")


@pytest.mark.parametrize(("change", "code"), [(RENAMED, 0), (THEIR_TIMEOUT, 1)])
def test_a_dry_run_writes_nothing(project, change, code):
    release(project, change)
    before = snapshot("patches")
    upgrade(project, "--dry-run", code=code)
    assert snapshot("patches") == before


def test_a_conflict_has_its_three_sides_its_place_and_its_commands(project):
    release(project, THEIR_TIMEOUT)
    before = committed()
    [conflict] = upgrade(project, "--markdown", "report.md", code=1)["conflicts"]
    line = "    answer = queue.get(block=True{})\n".format
    sides = [conflict[side] for side in ("base", "ours", "theirs")]
    assert sides == [line(""), line(", timeout=30"), line(", timeout=5")]
    rows = Path(conflict["path"]).read_text().splitlines(keepends=True)
    marked = "".join(rows[conflict["line"] - 1 : conflict["end_line"]])
    assert MARKERS.fullmatch(marked)
    assert marked in Path("report.md").read_text()
    assert (WORK / "demo/util.py").read_text() == UTIL
    assert resume(code=1)["conflicts"] == [conflict]
    assert committed() == before
    patchkit(*conflict["commands"]["theirs"][1:]).expect(0)
    assert project.spec("timeout")["fixed-in"] == "2.0"
    assert not WORK.parent.exists()


def test_git_has_the_three_stages(project, monkeypatch):
    patch(project, "put", PUT)
    release(project, THEIR_TIMEOUT)
    monkeypatch.setenv("GIT_INDEX_FILE", str(Path("elsewhere").absolute()))
    upgrade(project, code=1)
    monkeypatch.delenv("GIT_INDEX_FILE")
    assert git("status", "--porcelain") == "UU demo/core.py\n"
    stages = [git("show", f":{stage}:demo/core.py") for stage in (1, 2, 3)]
    assert stages == [changed(CORE, PUT, *side) for side in ([], [TIMEOUT], [THEIR_TIMEOUT])]
    assert git("show", "upstream:demo/core.py") == changed(CORE, THEIR_TIMEOUT)
    git("checkout", "--ours", "demo/core.py")
    resume()
    assert patched(project, "2.0") == changed(CORE, PUT, TIMEOUT)


def test_without_git_the_markers_are_enough(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    release(project, THEIR_TIMEOUT)
    assert not api.upgrade("demo", "2.0", checks=False).ok
    assert not (WORK / ".git").exists()
    resolve("timeout:1", BOTH)
    assert api.continue_upgrade(checks=False).written
    assert BOTH in patched(project, "2.0")


@pytest.mark.parametrize("at_once", [True, False], ids=["at once", "one by one"])
def test_every_patch_shows_its_conflict_at_once_and_gets_its_own_resolution(project, at_once):
    patch(project, "limit", ("LIMIT = 1", "LIMIT = 2"))
    patch(project, "retries", ("RETRIES = 1", "RETRIES = 2"))
    theirs = THEIR_TIMEOUT, ("LIMIT = 1", "LIMIT = 3"), ("RETRIES = 1", "RETRIES = 3")
    release(project, *theirs)
    labels = [f"{each['patch']}:1" for each in upgrade(project, code=1)["conflicts"]]
    assert labels == ["limit:1", "retries:1", "timeout:1"]
    for done, label in enumerate(labels, 1):
        resolve(label)
        if not at_once and done < 3:
            assert len(resume(code=1)["conflicts"]) == 3 - done
    resume()
    assert patched(project, "2.0", "--only", "retries") == changed(
        CORE, *theirs, ("RETRIES = 3", "RETRIES = 2")
    )
    assert patched(project, "2.0") == changed(CORE, TIMEOUT, (" = 1", " = 2"))


def test_a_dependant_waits_for_the_resolution(project):
    patch(project, "strict", ("timeout=30", "timeout=30, strict=True"))
    release(project, THEIR_TIMEOUT)
    assert states(upgrade(project, code=1))["strict"] == ["waiting"]
    resolve("timeout:1")
    resume()
    assert "timeout=30, strict=True" in patched(project, "2.0")


@pytest.mark.parametrize("flags", [(), ("--keep-pin",)], ids=["one pin", "two pins"])
def test_code_that_moved_is_changed_where_it_now_is(project, flags):
    release(project, ("answer = queue.get(block=True)", "import demo.util as answer"))
    upgrade(project, *flags, code=1)
    resolve("timeout:1", "{theirs}")
    edit("util.py", ("pop()", "pop(30)"))
    write_files(WORK, {"demo/core.py.orig": "litter", ".idea/workspace.xml": "litter"})
    assert states(resume()) == {"timeout": ["rebased", "resolved"]}
    assert "pop(30)" in patched(project, "2.0", path="util.py")
    assert not Path("work/demo/core.py.orig").exists()
    if flags:
        assert patched(project, "1.0") == changed(CORE, TIMEOUT)
        assert project.read("util.py") == UTIL


def test_a_hunk_in_a_file_that_is_gone_holds_only_the_change(project):
    release(project, core=None)
    [conflict] = upgrade(project, code=1)["conflicts"]
    assert (conflict["ours"].count("\n"), conflict["theirs"]) == (1, "")
    assert git("status", "--porcelain") == "UD demo/core.py\n"
    git("rm", "demo/core.py")
    write_files(WORK, {"demo/new.py": "TIMEOUT = 30\n"})
    (WORK / "demo/util.py").unlink()
    resume()
    assert patched(project, "2.0", path="new.py") == "TIMEOUT = 30\n"
    assert sorted(file.name for file in Path("work/demo").glob("*.py")) == ["__init__.py", "new.py"]


# A file in the base, with the patch, and in the new release. None is no such file.
FILES = {
    "both add it": ("new.py", None, b"A = 1\n", b"A = 2\n"),
    "we delete it": ("old.py", b"A = 1\n", None, b"A = 2\n"),
    "no last newline": ("a.yaml", b"a: 0\nb: 0", b"a: 0\nb: 1", b"a: 0\nb: 2"),
    "CRLF": ("a.py", *(b"A = 0\r\nB = %d\r\n" % n for n in range(3))),
    "Latin-1": ("a.txt", *(b"caf\xe9\n\nsize = %d\n" % n for n in range(3))),
}


@pytest.mark.parametrize("side", ["ours", "theirs"])
@pytest.mark.parametrize(("name", "base", "ours", "theirs"), FILES.values(), ids=FILES)
def test_either_side_of_any_kind_of_file_can_be_taken(project, name, base, ours, theirs, side):
    project.release("1.1", {"core.py": CORE} | ({name: base} if base else {}), pin=True)
    project.vendor("--pin", "1.1")
    file = Path("work/demo", name)
    file.write_bytes(ours) if ours else file.unlink()
    project.capture("file", "--no-checks")
    api.drop_pin("demo==1.0")
    project.release("2.0", {"core.py": CORE, name: theirs})
    assert len(upgrade(project, code=1)["conflicts"]) == 1
    wanted = ours if side == "ours" else theirs
    git("checkout", f"--{side}", f"demo/{name}") if wanted else git("rm", f"demo/{name}")
    resume()
    project.vendor()
    assert (file.read_bytes() if file.exists() else None) == wanted


def test_the_shipped_patches_are_not_upgraded(project):
    run = patchkit("upgrade", "--target", "vllm", "--to", "latest").expect(2)
    assert "shipped patches cannot be changed" in run.err


def test_a_change_that_two_patches_could_have_made_is_asked_about(project):
    patch(project, "put", PUT)
    release(project, THEIR_TIMEOUT, THEIR_PUT)
    upgrade(project, code=1)
    resolve("timeout:1")
    resolve("put:1")
    edit("util.py", ("pop()", "pop(0)"))
    assert "put or timeout" in resume(code=1)["error"]["message"]
    resume("--into", "put:demo/util.py")
    assert "pop(0)" in patched(project, "2.0", "--only", "put", path="util.py")


def test_a_change_to_another_patchs_code_goes_to_that_patch(project):
    patch(project, "put", PUT)
    release(project, THEIR_TIMEOUT)
    upgrade(project, code=1)
    resolve("timeout:1")
    edit("core.py", ("question, 1", "question, 7"))
    resume()
    assert patched(project, "2.0", "--only", "put") == changed(
        CORE, THEIR_TIMEOUT, ("put(question", "put(question, 7")
    )


SLIPS = {
    "half a conflict": ({"demo/core.py": f"{CORE}=======\n"}, "marker"),
    "bad syntax": ({"demo/core.py": "def (\n"}, "does not compile"),
    "outside the package": ({"notes.txt": "To do\n"}, "notes.txt"),
    "a binary": ({"demo/data.bin": "\0"}, "data.bin"),
}


@pytest.mark.parametrize(("files", "message"), SLIPS.values(), ids=SLIPS)
def test_a_slip_in_the_work_tree_is_refused_and_kept(project, files, message):
    release(project, THEIR_TIMEOUT)
    upgrade(project, code=1)
    write_files(WORK, files)
    before = snapshot("patches")
    assert message in resume(code=1)["error"]["message"]
    assert "--abort" in upgrade(project, code=2)["error"]["hint"]
    assert snapshot("patches") == before


def test_abort_leaves_nothing_and_a_lost_work_tree_comes_back(project):
    release(project, THEIR_TIMEOUT)
    before = snapshot("patches")
    first = upgrade(project, code=1)
    shutil.rmtree(WORK)
    assert resume(code=1) == first == upgrade(project, code=1)
    patchkit("upgrade", "--abort").expect(0)
    assert snapshot("patches") == before
    assert "no upgrade is under way" in resume(code=2)["error"]["message"]


@pytest.mark.parametrize("way", ["fix", "waive"])
def test_a_failed_check_stops_the_upgrade_and_is_no_dead_end(project, way):
    patch(project, "limit", ("put(question)", "put(question, LIMIT)"))
    release(project, ("LIMIT = 1", "MOST = 2"))
    before = committed()
    report = project.run("upgrade", "--to", "2.0", "--json", code=1).json
    assert [finding["patch"] for finding in report["gate"]["findings"]] == ["limit"]
    assert committed() == before
    if way == "fix":
        edit("core.py", ("LIMIT", "MOST"))
    else:
        waiver = '[[waive]]\ncheck = "names"\nfile = "demo/core.py"\nname = "LIMIT"\nreason = "R"\n'
        project.spec_path("limit").write_text(project.spec_path("limit").read_text() + waiver)
    project.run("upgrade", "--continue")
    assert ("question, MOST" in patched(project, "2.0")) == (way == "fix")


def test_a_failed_probe_stops_the_upgrade_until_the_code_is_mended(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    patch(project, "limit", ("LIMIT = 1", "LIMIT = 2"))
    probe = "from demo import core\n\ndef test_it():\n    assert core.LIMIT * core.RETRIES == 2\n"
    project.spec_path("limit").with_name("test_probe.py").write_text(probe)
    release(project, ("RETRIES = 1", "RETRIES = 4"))
    python = "--probe-python", sys.executable
    assert upgrade(project, *python, code=1)["gate"]["patches"][0]["probe"]["verdict"] == "fails"
    assert pins() == ["1.0"]
    edit("core.py", ("RETRIES = 4", "RETRIES = 1"))
    assert resume(*python)["gate"]["patches"][0]["probe"]["verdict"] == "proven"


def test_a_spec_that_changes_under_a_resolution_is_refused(project):
    patch(project, "put", PUT)
    release(project, THEIR_TIMEOUT, THEIR_PUT)
    upgrade(project, code=1)
    resolve("timeout:1", BOTH)
    resume(code=1)
    spec = project.spec_path("timeout")
    spec.write_text((text := spec.read_text()).replace("30", "31"))
    assert "Undo that" in resume(code=2)["error"]["hint"]
    spec.write_text(text)
    resume("--theirs", "put")
    assert BOTH in patched(project, "2.0")


@pytest.mark.parametrize("command", ["upgrade", "rebase"])
def test_an_edit_that_yields_to_upstream_stays_for_the_old_pin_alone(project, command):
    patch(project, "timeout", PUT)
    release(project, THEIR_TIMEOUT)
    if command == "upgrade":
        upgrade(project, "--keep-pin", "--theirs", "timeout:1")
    else:
        [file] = project.run("rebase", "--to", "2.0", "--json", code=1).json["unresolved"]
        Path(file).write_text(changed(CORE, THEIR_TIMEOUT, PUT))
        project.run("rebase", "--continue")
    assert [each.get("releases") for each in project.spec("timeout")["edit"]] == ["<2.0", None]
    assert "timeout=5" not in project.spec_path("timeout").read_text()
    project.run("gate", "--to", "2.0", "--no-checks")
    assert project.patched("2.0", "core.py") == changed(CORE, THEIR_TIMEOUT, PUT)
    assert patched(project, "1.0") == changed(CORE, TIMEOUT, PUT)
    project.run("lock", "--check")
    upgrade(project)
    assert [each["scope"] for each in project.spec("timeout")["edit"]] == ["ask"]


@pytest.mark.parametrize("command", ["upgrade", "rebase"])
def test_a_resolution_that_would_also_fit_the_old_pin_is_kept_from_it(project, command):
    release(project, THEIR_TIMEOUT)
    flags = ["--keep-pin"] * (command == "upgrade")
    [file] = project.run(command, "--to", "2.0", "--json", *flags, code=1).json["unresolved"]
    Path(file).write_text(changed(CORE, THEIR_TIMEOUT, PUT))
    project.run(command, "--continue", "--no-checks")
    assert project.patched("2.0", "core.py") == changed(CORE, THEIR_TIMEOUT, PUT)
    assert patched(project, "1.0") == changed(CORE, TIMEOUT)


def test_an_absorbed_edit_conflicts_only_while_a_pin_needs_it(project):
    patch(project, "timeout", PUT)
    release(project, TIMEOUT)
    upgrade(project, "--keep-pin")
    release(project, THEIR_TIMEOUT, version="3.0")
    [conflict] = upgrade(project, "--dry-run", to="3.0", code=1)["conflicts"]
    assert (conflict["likely"], conflict["upstream"][:24]) == ("theirs", "the base had this change")
    api.drop_pin("demo==1.0")
    upgrade(project, to="3.0")
    assert patched(project, "3.0") == changed(CORE, THEIR_TIMEOUT, PUT)
    assert len(project.spec("timeout")["edit"]) == 1


def test_the_likely_resolution_is_a_command_in_every_report(project):
    ours, theirs = (("return wait", f"queue.{c}\n    return wait") for c in ("a(1)", "b(2)"))
    patch(project, "my-call", ours)
    release(project, THEIR_TIMEOUT, theirs)
    shown = project.run("upgrade", "--to", "2.0", "--no-checks", "--markdown", "r.md", code=1).out
    assert "    upstream adds 1 line at the same place\n    likely: --both my-call:1\n" in shown
    for report in (shown, Path("r.md").read_text()):
        assert "--continue --both=my-call:1\n" in report
    for words, message in (
        (["--both", "timeout"], "needs two additions"),
        (["--both", "my-call", "--theirs", "my-call:1"], "the same edit"),
    ):
        assert message in resume(*words, code=2)["error"]["message"]
    other, call = resume(code=1)["conflicts"]
    assert (other["likely"], other["commands"]["likely"], other["commands"]["both"]) == (None,) * 3
    resolve("timeout:1", BOTH)
    patchkit(*call["commands"]["likely"][1:]).expect(0)
    assert BOTH in patched(project, "2.0")
    assert "    queue.b(2)\n    queue.a(1)\n    return wait" in project.read("core.py")


def test_a_rename_is_carried_and_shown_even_after_a_stop(project):
    patch(project, "limit", ("put(question)", "put(question, LIMIT, check)"))
    no_check = ("    check(name)\n", ""), ("def check(name):\n    assert name\n", "")
    release(project, ("LIMIT", "MOST"), *no_check)
    report = project.run("upgrade", "--to", "2.0", "--keep-pin", "--json", code=1).json
    assert [finding["name"] for finding in report["gate"]["findings"]] == ["check"]
    assert [(each["name"], each["renamed_to"]) for each in report["renames"]] == [("LIMIT", "MOST")]
    assert states(report)["limit"] == ["rebased", "merged"]
    edit("core.py", ("MOST, check", "MOST"))
    shown = project.run("upgrade", "--continue", "--no-checks").out
    assert "limit: `LIMIT` is now `MOST` (demo/core.py)" in shown
    assert "put(question, MOST)" in patched(project, "2.0")
    assert "put(question, LIMIT, check)" in patched(project, "1.0")


@pytest.mark.parametrize(("parameters", "code"), [("items", 0), ("items, count", 1)])
def test_a_move_is_carried_only_if_the_checks_then_pass(project, parameters, code):
    imported = "LIMIT = 1", "from demo.util import fetch\n\nLIMIT = 1"
    patch(project, "fetch", imported, ("put(question)", "put(fetch(question))"))
    user = "from demo.{} import fetch\n".format
    project.release("1.1", {"core.py": CORE, "util.py": UTIL, "user.py": user("util")}, pin=True)
    api.drop_pin("demo==1.0")
    release(project, util="A = 1\n", user=user("lists"), lists=UTIL.replace("items", parameters, 1))
    report = project.run("upgrade", "--to", "2.0", "--json", code=code).json
    if code:
        assert (report["renames"], report["gate"]["findings"][0]["moved_to"]) == ([], "demo.lists")
        assert user("util") in (WORK / "demo/core.py").read_text()
    else:
        assert user("lists") in patched(project, "2.0")


def test_a_new_file_that_the_kept_pin_must_not_get_has_a_way_forward(project):
    release(project, THEIR_TIMEOUT)
    upgrade(project, "--keep-pin", code=1)
    resolve("timeout:1")
    write_files(WORK, {"demo/new.py": "TIMEOUT = 30\n"})
    assert "--drop-pin" in resume(code=1)["problem"]["hint"]
    resume("--drop-pin")
    assert patched(project, "2.0", path="new.py") == "TIMEOUT = 30\n"


def test_a_parked_patch_is_listed_refused_and_tried_again_from_its_own_base(project):
    patch(project, "strict", ("timeout=30", "timeout=30, strict=True"))
    patch(project, "put", PUT)
    release(project, THEIR_TIMEOUT)
    upgrade(project, code=1)
    report = states(resume("--park", "timeout", "--reason", "No time"))
    assert (report["timeout"], report["strict"], pins()) == (["parked"], ["parked"], ["2.0"])
    project.vendor("--pristine")
    for words in (["verify"], ["gate", "--to", "2.0"], ["rebase", "--to", "2.0"]):
        assert "parked at 1.0: No time" in project.run(*words, "--no-checks").out
    assert "--skip timeout" in project.run("apply", "--tree", "work", code=1).text
    project.run("apply", "--tree", "work", "--only", "put", code=1)
    project.run("apply", "--tree", "work", "--skip", "timeout", "--skip", "strict")
    assert project.read("core.py") == changed(CORE, THEIR_TIMEOUT, PUT)

    release(project, RENAMED, version="3.0")
    upgrade(project, to="3.0")
    assert "parked" not in project.spec("timeout")
    assert patched(project, "3.0") == changed(
        CORE, RENAMED, PUT, ("block=True", "block=True, timeout=30, strict=True")
    )


def test_what_a_parked_patch_requires_keeps_the_form_for_its_base(project):
    patch(project, "strict", ("timeout=30", "timeout=30, strict=True"))
    release(project, RENAMED)
    upgrade(project, "--park", "strict", "--reason", "No time")
    assert len(project.spec("timeout")["edit"][0]["either"]) == 2
    upgrade(project)
    assert "timeout=30, strict=True" in patched(project, "2.0")
    assert "either" not in project.spec("timeout")["edit"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--continue"),
        (["--to", "2.0", "--abort"], "--continue"),
        (["--to", "absent"], "a folder or git+URL@REV"),
        (["--to", "2.0", "--theirs", "timeot"], "timeout"),
        (["--to", "2.0", "--theirs", "timeout:2"], "timeout:1"),
        (["--to", "2.0", "--park", "timeout"], "--reason"),
        (["--to", "1.0", "--park", "timeout", "--reason", "R"], "later release"),
        (["--to", "2.0", "--into", "timeout"], "--continue"),
        (["--to", "2.0", "--both", "timeout"], "--continue"),
    ],
)
def test_bad_usage_names_the_next_step(project, words, message):
    release(project)
    assert message in project.run("upgrade", *words, code=2).err


@pytest.mark.parametrize("damage", ["", "[]", '{"job": 1}'])
def test_a_damaged_state_is_a_clear_error(project, damage):
    release(project, THEIR_TIMEOUT)
    upgrade(project, code=1)
    Path("patches/_upgrade/.demo.json").write_text(damage)
    assert "is damaged" in patchkit("upgrade", "--continue").expect(2).err


def test_a_deleted_file_stays_deleted_across_a_stop(project):
    Path("work/demo/util.py").unlink()
    project.capture("no-util", "--no-checks")
    release(project, THEIR_TIMEOUT)
    upgrade(project, code=1)
    assert not (WORK / "demo/util.py").exists()
    resolve("timeout:1")
    resume()
    project.vendor("--pin", "2.0")
    assert not Path("work/demo/util.py").exists()


def test_a_patch_that_was_parked_for_a_check_must_pass_it_to_come_back(project):
    patch(project, "fetch", ("LIMIT = 1", "from demo import util\n\nLIMIT = util.fetch([1])"))
    release(project, util="SIZE = 1\n")
    project.run("upgrade", "--to", "2.0", "--no-probes", code=1)
    project.run("upgrade", "--continue", "--no-probes", "--park", "fetch", "--reason", "gone")
    out = project.run("upgrade", "--to", "2.0", "--no-probes", code=1).out
    assert "failed check: attributes" in out


def test_a_name_that_two_patches_write_is_not_carried_into_one(project):
    patch(project, "a", ("LIMIT = 1", "from demo import util\n\nLIMIT = util.fetch([1])"))
    patch(project, "b", ("util.fetch([1])", "util.fetch([1]) + 1"))
    release(project, util=UTIL.replace("fetch", "take"))
    report = project.run("upgrade", "--to", "2.0", "--no-probes", "--json", code=1).json
    assert report["renames"] == []
