"""`patchkit rebase`, from the command line."""

import re
from pathlib import Path

import pytest

import patchkit as api
from tests.support.trees import snapshot, write_files
from tests.support.upgrading import MARKERS

CORE = """\
import time


class Client:
    def wait(self, name):
        started = time.monotonic()
        answer = self.queue.get(block=True)
        self.record_latency(name, started)
        return answer

    def ask(self, name):
        self.send_question(name)
        return self.wait(name)
"""
FILES = {"core.py": CORE, "util.py": "LIMIT = 1\n"}
TIMEOUT = "get(block=True", "get(block=True, timeout=30"
THEIR_TIMEOUT = "get(block=True", "get(block=True, timeout=5"
WORK = Path("patches/_rebase/demo")


def changed(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture(autouse=True)
def with_a_patch(project):
    project.release("1.0", FILES, pin=True)
    project.vendor("--pristine")
    project.edit("core.py", *TIMEOUT)
    project.capture("timeout")
    spec = project.spec_path("timeout")
    spec.write_text(spec.read_text().replace("[[edit]]", "# Workers hang.\n[[edit]]"))


def upgrade(project, *changes, code=0, **files):
    """Release 2.0 with these changes to core.py, or these files, and rebase onto it."""
    given = {f"{name}.py": text for name, text in files.items()}
    everything = {**FILES, "core.py": changed(CORE, *changes), **given}
    project.release("2.0", {path: text for path, text in everything.items() if text is not None})
    return project.run("rebase", "--to", "2.0", "--json", code=code).json


def states(report):
    return {p["name"]: [p["state"], *(e["state"] for e in p["edits"])] for p in report["patches"]}


def resolve(file, text):
    markers = re.compile(r"<{7} .*?>{7} [^\n]*\n", re.DOTALL)
    assert len(markers.findall(file.read_text())) == 1
    file.write_text(markers.sub(lambda _: text, file.read_text()))


def specs():
    return snapshot("patches/demo")


def test_a_patch_that_fits_is_left_alone(project):
    before = specs()
    report = upgrade(project, ("import time", "import os, time"))
    assert states(report) == {"timeout": ["unchanged", "fits"]}
    assert {path for path, _ in specs().items() ^ before.items()} == {"timeout/context.json"}


CARRIED = {
    "the argument beside ours": ([("get(block", "get(priority=1, block")], "merged"),
    "a renamed method": ([("wait(", "receive(")], "moved"),
    "a renamed class": ([("Client", "Caller")], "moved"),
    "both": ([("wait(", "receive("), ("get(block", "get(priority=1, block")], "merged"),
    "a new helper": (
        [
            ("answer = self.queue.get(block=True)", "answer = self._next()"),
            (
                "    def ask",
                "    def _next(self):\n        answer = self.queue.get(block=True)\n"
                "        return answer\n\n    def ask",
            ),
        ],
        "moved",
    ),
}


@pytest.mark.parametrize(("changes", "fate"), CARRIED.values(), ids=CARRIED)
def test_a_carried_patch_fits_the_new_release_and_the_old_pin(project, changes, fate):
    assert states(upgrade(project, *changes)) == {"timeout": ["rebased", fate]}
    assert "# Workers hang.\n[[edit]]" in project.spec_path("timeout").read_text()
    assert len(project.spec("timeout")["edit"][0]["either"]) == 2
    ours = "block=True)", "block=True, timeout=30)"
    assert project.patched("2.0", "core.py") == changed(CORE, *changes, ours)
    assert project.patched("1.0", "core.py") == changed(CORE, ours)


def test_without_a_pin_the_old_form_goes(project):
    Path("patches/patchkit.lock").unlink()
    project.release("2.0", {"core.py": changed(CORE, ("Client", "Caller"))})
    shown = project.run("rebase", "--to", "2.0", "--base", "1.0").out
    assert '-scope = "Client.wait"\n+scope = "Caller.wait"' in shown
    assert project.spec("timeout")["edit"][0]["scope"] == "Caller.wait"


def test_a_moved_file_is_followed(project):
    assert states(upgrade(project, core=None, client=CORE)) == {"timeout": ["rebased", "moved"]}
    assert project.patched("2.0", "client.py") == changed(CORE, TIMEOUT)


def test_a_class_in_another_file_is_followed(project):
    upgrade(project, core="from demo.client import Client\n", client=CORE)
    assert project.patched("2.0", "client.py") == changed(CORE, TIMEOUT)


def test_two_candidates_are_not_chosen_between(project):
    report = upgrade(project, core=None, one=CORE, two=CORE, code=1)
    assert states(report) == {"timeout": ["conflict", "conflict"]}


def test_a_copy_in_a_new_helper_is_not_taken_for_code_that_changed_in_place(project):
    helper = "    def _next(self):\n        answer = self.queue.get(block=True)\n\n    def ask"
    in_place = "answer = self.queue.get(block=True)", "self._next(self.queue.get(block=answer))"
    upgrade(project, in_place, ("    def ask", helper), code=1)


def test_an_absorbed_patch_gets_its_fixed_in(project):
    assert states(upgrade(project, TIMEOUT)) == {"timeout": ["absorbed", "upstream"]}
    assert project.spec("timeout")["fixed-in"] == "2.0"
    assert project.patched("1.0", "core.py") == changed(CORE, TIMEOUT)


def test_the_reason_for_a_conflict_is_shown(project):
    [edit] = upgrade(project, THEIR_TIMEOUT, code=1)["patches"][0]["edits"]
    assert "upstream has" in edit["reason"]
    shown = project.run("rebase", "--to", "2.0", code=1).out
    assert f"edit 1  conflict  Client.wait\n{' ' * 15}{edit['reason']}\n" in shown


def test_a_dry_run_writes_nothing(project):
    project.release("2.0", {"core.py": changed(CORE, ("Client", "Caller"))})
    project.release("3.0", {"core.py": changed(CORE, THEIR_TIMEOUT)})
    before = snapshot("patches")
    assert "Caller.wait" in project.run("rebase", "--to", "2.0", "--dry-run").out
    project.run("rebase", "--to", "latest", "--dry-run", code=1)
    assert snapshot("patches") == before


def test_a_conflict_is_resolved_in_the_work_tree(project):
    project.edit("util.py", "1", "2")
    project.capture("limit")
    before = specs()
    report = upgrade(project, THEIR_TIMEOUT, util=None, limits="LIMIT = 1\n", code=1)
    assert states(report) == {"limit": ["rebased", "moved"], "timeout": ["conflict", "conflict"]}
    [file] = map(Path, report["unresolved"])
    assert "<<<<<<< timeout:1\n" in file.read_text()
    project.run("rebase", "--continue", code=1)
    assert specs() == before

    resolve(file, "        answer = self.queue.get(block=True, timeout=60)\n")
    assert "--continue" in project.run("rebase", "--to", "2.0", code=2).text
    project.run("rebase", "--continue")
    assert not WORK.parent.exists()
    assert "timeout=60" in project.patched("2.0", "core.py")
    assert project.read("limits.py") == "LIMIT = 2\n"
    assert "timeout=30" in project.patched("1.0", "core.py")


def test_taking_upstreams_side_retires_the_patch(project):
    [file] = upgrade(project, THEIR_TIMEOUT, code=1)["unresolved"]
    Path(file).write_text(changed(CORE, THEIR_TIMEOUT))
    project.run("rebase", "--continue")
    assert project.spec("timeout")["fixed-in"] == "2.0"


@pytest.mark.parametrize(
    "save",
    [lambda t: t.replace("\n", "\r\n").encode(), lambda t: t.encode("utf-8-sig")],
    ids=["CRLF", "a BOM"],
)
def test_a_resolution_as_an_editor_saves_it(project, save):
    [file] = map(Path, upgrade(project, THEIR_TIMEOUT, code=1)["unresolved"])
    file.write_bytes(save(changed(CORE, TIMEOUT)))
    file.with_name("core.py~").write_text("a backup")
    project.run("rebase", "--continue")
    assert not project.spec_path("timeout").with_name("files").exists()
    assert project.patched("2.0", "core.py") == changed(CORE, TIMEOUT)


def test_a_resolution_that_is_not_python_is_refused_and_kept(project):
    before = specs()
    [file] = map(Path, upgrade(project, THEIR_TIMEOUT, code=1)["unresolved"])
    resolve(file, "        answer = self.queue.get(\n")
    assert "core.py" in project.run("rebase", "--continue", code=1).text
    assert (specs(), file.exists()) == (before, True)


def test_a_deleted_function_is_a_conflict_that_can_be_moved_by_hand(project):
    rest = "def fetch(queue):\n    return queue.pop()\n"
    [file] = map(Path, upgrade(project, core=rest, code=1)["unresolved"])
    file.write_text(rest.replace("pop()", "pop(timeout=30)"))
    project.run("rebase", "--continue")
    assert "pop(timeout=30)" in project.patched("2.0", "core.py")
    assert project.patched("1.0", "core.py") == changed(CORE, TIMEOUT)


def test_a_dependant_waits_and_is_carried_after_the_resolution(project):
    project.edit("core.py", "timeout=30", "timeout=30, strict=True")
    project.capture("strict")
    report = upgrade(project, ("get(block=True)", "pop(block=True)"), code=1)
    assert states(report)["strict"] == ["waiting"]
    resolve(
        WORK / "timeout/demo/core.py", "        answer = self.queue.pop(block=True, timeout=30)\n"
    )
    project.run("rebase", "--continue", code=1)
    line = "        answer = self.queue.pop(block=True, timeout=30, strict=True)\n"
    resolve(WORK / "strict/demo/core.py", line)
    project.run("rebase", "--continue")
    assert line in project.patched("2.0", "core.py")


def test_abort_leaves_the_specs_as_they_were(project):
    before = snapshot("patches")
    upgrade(project, THEIR_TIMEOUT, code=1)
    project.run("status", "--tree", "work")  # The work tree is not taken for a patch.
    project.run("rebase", "--abort")
    assert snapshot("patches") == before
    assert "no rebase is under way" in project.run("rebase", "--continue", code=2).text


def test_a_base_that_the_patch_does_not_fit_is_named(project):
    project.release("0.5", {"core.py": ""})
    project.release("2.0", {"core.py": changed(CORE, THEIR_TIMEOUT)})
    assert "--base" in project.run("rebase", "--to", "2.0", "--base", "0.5", code=1).text


def test_the_python_api(project):
    project.release("2.0", {"core.py": changed(CORE, THEIR_TIMEOUT)})
    assert not api.rebase("demo", to="2.0").ok
    (WORK / "timeout/demo/core.py").write_text(changed(CORE, TIMEOUT))
    assert api.continue_rebase("demo").written


def test_code_that_went_to_another_file_can_be_resolved_there(project):
    fetch = "def fetch(queue):\n    return queue.pop()\n"
    [file] = map(Path, upgrade(project, core="import os\n", fetching=fetch, code=1)["unresolved"])
    file.write_text("import os\n")
    file.with_name("fetching.py").write_text(fetch.replace("pop()", "pop(timeout=30)"))
    project.run("rebase", "--continue")
    assert "pop(timeout=30)" in project.patched("2.0", "fetching.py")
    assert project.patched("1.0", "core.py") == changed(CORE, TIMEOUT)


def test_a_file_copied_from_the_release_keeps_the_edits_that_it_has_already(project):
    project.edit("util.py", "1", "2")
    project.capture("timeout")
    util = "LIMIT = 1\n\n\ndef fetch(queue):\n    return queue.pop()\n"
    [file] = map(Path, upgrade(project, core="import os\n", util=util, code=1)["unresolved"])
    file.write_text("import os\n")
    file.with_name("util.py").write_text(changed(util, ("1", "3")))
    assert "meets one that a patch makes" in project.run("rebase", "--continue", code=1).text
    file.with_name("util.py").write_text(changed(util, ("pop()", "pop(30)")))
    project.run("rebase", "--continue")
    assert project.patched("2.0", "util.py") == changed(util, ("1", "2"), ("pop()", "pop(30)"))


def test_emptying_a_file_that_upstream_deleted_drops_the_edit(project):
    [file] = map(Path, upgrade(project, core=None, code=1)["unresolved"])
    file.write_text("\n")
    report = project.run("rebase", "--continue", "--json").json
    assert states(report) == {"timeout": ["absorbed", "dropped"]}


def test_forms_that_no_pin_needs_go_when_the_edit_is_next_rewritten(project):
    upgrade(project, ("Client", "Caller"))
    project.patched("2.0", "core.py")
    api.drop_pin("demo==1.0")
    project.release("3.0", {"core.py": changed(CORE, ("Client", "Asker"))})
    project.run("rebase", "--to", "3.0")
    forms = project.spec("timeout")["edit"][0]["either"]
    assert [form["scope"] for form in forms] == ["Caller.wait", "Asker.wait"]


WAIT = CORE[CORE.index("    def wait") : CORE.index("    def ask")]
AMBIGUOUS = {
    "changed in place, and unchanged in a new helper": changed(
        CORE, ("get(block", "get(priority=1, block"), ("return answer", "return self._next()")
    )
    + "\n    def _next(self):\n        answer = self.queue.get(block=True)\n",
    "a class that was split": "class BaseClient:\n    def ask(self, name):\n"
    "        self.send_question(name)\n\n\nclass SlowClient(BaseClient):\n"
    f"{WAIT.replace('monotonic', 'time')}\nclass FastClient(BaseClient):\n    pass\n",
}


@pytest.mark.parametrize("core", AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_code_that_could_be_either_is_a_conflict(project, core):
    assert states(upgrade(project, core=core, code=1)) == {"timeout": ["conflict", "conflict"]}


FOLLOWED = {
    "a method that went to another class": changed(
        CORE, (WAIT, "    def wait(self, name):\n        return self.inner.wait(name)\n\n")
    )
    + f"\n\nclass Inner:\n{WAIT}",
    "a renamed method that was rewritten around the change": changed(
        CORE,
        (WAIT, "    def fetch(self, topic):\n        answer = self.queue.get(block=True)\n\n"),
        ("self.wait(", "self.fetch("),
    ).replace("topic):", "topic):\n        check_topic_is_known(topic, strict_mode, all_topics)"),
}


@pytest.mark.parametrize("core", FOLLOWED.values(), ids=FOLLOWED)
def test_code_with_one_successor_is_followed(project, core):
    assert states(upgrade(project, core=core)) == {"timeout": ["rebased", "moved"]}
    assert project.patched("2.0", "core.py") == changed(core, TIMEOUT)


def checkout(version, core):
    files = {"__init__.py": f'__version__ = "{version}"\n', **FILES, "core.py": core}
    return write_files(Path("main/demo"), files).parent


def test_a_checkout_is_not_taken_for_the_release_whose_version_it_keeps(project):
    project.release("2.0", FILES, pin=True)
    project.run("rebase", "--tree", checkout("2.0", changed(CORE, TIMEOUT)))
    assert "fixed-in" not in project.spec("timeout")
    project.run("rebase", "--tree", checkout("2.0", changed(CORE, ("Client", "Caller"))))
    assert project.patched("2.0", "core.py") == changed(CORE, TIMEOUT)


def test_no_fixed_in_while_a_later_pin_needs_the_patch_again(project):
    project.release("3.0", FILES, pin=True)
    upgrade(project, TIMEOUT)
    assert project.patched("3.0", "core.py") == changed(CORE, TIMEOUT)


def test_a_change_that_the_base_had_and_the_release_lacks_is_a_conflict(project):
    project.release("2.0", {"core.py": changed(CORE, THEIR_TIMEOUT)})
    project.run("rebase", "--to", "2.0", "--base", "work", code=1)
    resolve(
        WORK / "timeout/demo/core.py", "        answer = self.queue.get(block=True, timeout=9)\n"
    )
    project.run("rebase", "--continue")
    assert "timeout=9" in project.patched("2.0", "core.py")


def test_a_form_that_spans_two_files_is_carried_whole(project):
    [file] = map(Path, upgrade(project, THEIR_TIMEOUT, code=1)["unresolved"])
    file.write_text(changed(CORE, TIMEOUT))
    file.with_name("util.py").write_text("LIMIT = 30\n")
    project.run("rebase", "--continue")

    project.patched("2.0", "core.py")
    project.edit("core.py", "=30", "=60")
    project.capture("timeout")
    assert project.patched("2.0", "util.py") == "LIMIT = 30\n"

    project.release("3.0", {**FILES, "core.py": changed(CORE, ("=True", "=True, timeout=7"))})
    report = project.run("rebase", "--to", "3.0", "--json", code=1).json
    assert [Path(path).name for path in report["unresolved"]] == ["core.py", "util.py"]
    file.write_text(changed(CORE, TIMEOUT))
    resolve(file.with_name("util.py"), "LIMIT = 30\n")
    project.run("rebase", "--continue")
    assert project.patched("3.0", "util.py") == "LIMIT = 30\n"


def test_capturing_again_keeps_the_forms_of_other_pins(project):
    upgrade(project, ("Client", "Caller"))
    project.patched("2.0", "core.py")
    project.edit("core.py", "=30", "=60")
    assert "other forms" in project.capture("timeout").out
    assert "timeout=60" in project.patched("2.0", "core.py")
    assert "timeout=30" in project.patched("1.0", "core.py")


def test_conflicts_in_two_scopes_of_one_file_stay_two_edits(project):
    project.edit("core.py", "question(name)", "question(name, 1)")
    project.capture("timeout")
    theirs = THEIR_TIMEOUT, ("question(name)", "question(name, 2)")
    [file] = map(Path, upgrade(project, *theirs, code=1)["unresolved"])
    file.write_text(project.read("core.py"))
    report = project.run("rebase", "--continue", "--json").json
    assert states(report) == {"timeout": ["rebased", "resolved", "resolved"]}


def test_what_we_remove_and_upstream_moves_is_not_absorbed(project):
    ask = CORE[CORE.index("\n    def ask") :]
    project.edit("core.py", ask, "")
    Path("work/demo/util.py").unlink()
    project.capture("remove")
    report = upgrade(project, ("def ask", "def put"), util=None, limits="LIMIT = 1\n", code=1)
    assert states(report)["remove"] == ["conflict", "conflict", "conflict"]
    write_files(WORK / "remove/demo", {"core.py": changed(CORE, (ask, "")), "limits.py": ""})
    project.run("rebase", "--continue")
    for version, gone in (("1.0", "util.py"), ("2.0", "limits.py")):
        assert project.patched(version, "core.py") == changed(CORE, TIMEOUT, (ask, ""))
        assert not Path("work/demo", gone).exists()


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("demo/util.py", "LIMIT = 2\n", 2),
        ("timeout/notes.txt", "To do\n", 2),
        ("timeout/demo/copy.py", "<<<<<<< timeout\n", 1),
        ("timeout/demo/core.py", changed(CORE, TIMEOUT, THEIR_TIMEOUT), 1),
    ],
    ids=["no patch", "no package", "markers", "both sides kept"],
)
def test_a_slip_in_the_work_tree_is_refused_and_kept(project, path, text, code):
    before = specs()
    upgrade(project, THEIR_TIMEOUT, code=1)
    write_files(WORK, {"timeout/demo/core.py": changed(CORE, TIMEOUT)} | {path: text})
    assert Path(path).name in project.run("rebase", "--continue", code=code).text
    assert (specs(), (WORK / path).read_text()) == (before, text)


def test_a_change_stays_with_its_rows_when_their_function_is_cut_in_two(project):
    cut = "class Client:\n", "class Client:\n    def prepare(self):\n"
    head = "    def wait(self, name):\n", "        self.check_ready()\n\n    def _take(self):\n"
    changes = cut, head, ("self.wait(name)", "drain(self)")
    assert states(upgrade(project, *changes)) == {"timeout": ["rebased", "merged"]}
    assert project.patched("2.0", "core.py") == changed(CORE, *changes, TIMEOUT)


def test_the_same_rows_in_a_new_function_are_not_one_that_is_gone_but_still_called(project):
    other = "    def wait(self, name):\n", "    def measure(self):\n        self.check_ready()\n"
    upgrade(project, other, code=1)


def test_a_merge_into_a_copy_that_leaves_the_changed_original_is_a_conflict(project):
    doomed = "        config.local_rank = local_rank\n"
    start = f"        config.rank = rank\n{doomed}        engine = Engine(config)\n"
    head = "def run(config):\n    if config.is_parallel:\n"
    title = "        set_process_title(config.title, config.suffix)\n"
    title += "        decorate_logs(sys.stderr)\n"
    project.release("1.1", {**FILES, "run.py": head + title + start}, pin=True)
    project.vendor("--pin", "1.1")
    project.edit("run.py", doomed, "")
    project.capture("rank")
    moved = "    if config.is_moe:\n" + start.replace("= local_rank", "= global_rank")
    report = upgrade(project, run=head + title + doomed + moved, code=1)
    assert states(report)["rank"] == ["conflict", "conflict"]


def test_two_successors_are_not_chosen_between_by_which_one_fits(project):
    method = "    def {}(self):\n        answer = self.queue.get(block={})\n\n"
    both = method.format("one", "True, timeout=30") + method.format("two", "True, timeout=5")
    upgrade(project, (WAIT, both), ("self.wait(name)", "self.one() or self.two()"), code=1)


def imports(module, *names):
    return f"from {module} import (\n" + "".join(f"    {name},\n" for name in names) + ")\n"


def change_imports(project, old, new):
    project.release("1.1", {**FILES, "names.py": old}, pin=True)
    project.vendor("--pin", "1.1")
    project.write("names.py", new)
    project.capture("names")
    return project.spec("names")["edit"]


def test_a_removed_import_is_followed_to_its_new_module(project):
    old, new = imports("os", "curdir", "pardir", "sep"), imports("os", "curdir", "sep")
    assert change_imports(project, old, new)[0]["remove"] == "from os import pardir"
    spec = project.spec_path("names")
    spec.write_text('since = "1.1"\n' + spec.read_text())
    report = upgrade(project, names=old.replace("os", "os.path"))
    assert states(report)["names"] == ["rebased", "merged"]
    assert project.patched("2.0", "names.py") == new.replace("os", "os.path")
    assert project.patched("1.1", "names.py") == new


def test_a_change_of_module_does_not_bring_back_a_name_that_upstream_dropped(project):
    old, now = imports("os", "curdir", "pardir", "sep"), imports("os", "curdir", "pardir")
    change_imports(project, old, old.replace("os", "os.path"))
    spec = project.spec_path("names")
    spec.write_text('since = "1.1"\n' + spec.read_text())
    assert states(upgrade(project, names=now))["names"][0] == "rebased"
    assert project.patched("2.0", "names.py") == now.replace("os", "os.path")
    assert project.patched("1.1", "names.py") == old.replace("os", "os.path")


def test_one_of_two_imports_of_a_name_can_be_captured_away(project):
    second = "from os.path import sep\n"
    change_imports(project, "import re\nfrom os import sep\n" + second, "import re\n" + second)
    assert project.patched("1.1", "names.py") == "import re\n" + second


def test_an_import_of_a_module_that_is_gone_is_not_said_to_fit(project):
    old = "import os\n"
    change_imports(project, old, old + "from demo.util import LIMIT\n")
    spec = project.spec_path("names")
    spec.write_text('since = "1.1"\n' + spec.read_text())
    project.release("2.0", {"core.py": CORE, "names.py": old})
    output = project.run("rebase", "--to", "2.0").text
    assert "there is no module `demo.util`" in output
    assert "Correct the spec" in output
    assert "fits as it is" not in output
    project.run("gate", "--to", "2.0", "--no-probes", code=1)


@pytest.mark.parametrize(
    ("value", "parameters", "fate"),
    [
        ("started", "self", "conflict"),
        ("len(name)", "self", "conflict"),
        ("len(name)", "self, name", "moved"),
        ("time.time()", "self", "moved"),
    ],
)
def test_code_is_not_moved_away_from_a_variable_that_it_uses(project, value, parameters, fate):
    project.edit("core.py", "timeout=30", f"timeout={value}")
    project.capture("timeout")
    helper = f"\n    def _next({parameters}):\n        answer = self.queue.get(block=True)\n"
    core = changed(CORE, ("self.queue.get(block=True)", "self._next(name)")) + helper
    assert states(upgrade(project, core=core, code=int(fate == "conflict")))["timeout"][1] == fate


def test_a_file_that_both_sides_add(project):
    write_files(project.spec_path("timeout").parent, {"files/demo/retry.py": "TRIES = 3\n"})
    project.release("2.0", {**FILES, "retry.py": "PAUSE = 1\n"})
    report = project.run("rebase", "--to", "2.0", "--no-checks", code=1).out
    assert "upstream has added another file of that name" in report
    assert "--no-checks --continue" in report


def test_a_move_of_deleted_code_can_be_kept(project):
    sent = "        self.send_question(name)\n"
    project.edit("core.py", sent, "")
    project.write("util.py", "LIMIT = 1\n\n\ndef announce(self, name):\n" + sent[4:])
    project.capture("announce", "--no-checks")
    report = upgrade(project, (sent, ""), code=1)
    assert "would bring back `self.send_question(name)`" in str(report["patches"])
    for file in map(Path, report["unresolved"]):
        file.write_text(MARKERS.sub(r"\g<ours>", file.read_text()))
    project.run("rebase", "--continue")
    assert "send_question" in project.patched("2.0", "util.py")
