"""What the new spec gives, where the old one and the merge differ in less than code."""

import pytest

BASE = """\
def step(job):
    start(job)
    data = load(job)
    check(data)
    stop(job)
"""
OLD = "    data = load(job)\n    check(data)\n"


def carried(project, ours, theirs, *words):
    project.release("1.0", {"core.py": BASE}, pin=True)
    project.vendor("--pristine")
    project.edit("core.py", OLD, ours)
    project.edit("core.py", "stop(job)", "stop(job, now=True)")
    project.capture("fix")
    project.release("2.0", {"core.py": BASE.replace(OLD, theirs)})
    project.run(*words, "--to", "2.0", "--no-checks")
    return project.patched("2.0", "core.py")


@pytest.mark.parametrize("command", ["rebase", "upgrade"])
def test_upstream_keeps_its_comment_in_code_that_we_replace(project, command):
    theirs = "    data = load(job)\n    # Loading is lazy.\n    check(data)  # may raise\n"
    result = carried(project, "    job.check_all([job.fetch()])\n", theirs, command)
    assert "load(" not in result
    assert "# Loading is lazy.\n" in result
    assert "# may raise\n" in result


@pytest.mark.parametrize("words", [["rebase"], ["upgrade"], ["upgrade", "--keep-pin"]])
def test_an_edit_that_upstream_has_taken_and_built_on_is_not_made_again(project, words):
    ours = "    data = load(job)\n    if job.strict:\n        check(data)\n"
    theirs = ours.replace("check(data)", "check(data, job.strict)")
    result = carried(project, ours, theirs, *words)
    assert result == BASE.replace(OLD, theirs).replace("stop(job)", "stop(job, now=True)")
    if words != ["upgrade"]:
        assert ours in project.patched("1.0", "core.py")


@pytest.mark.parametrize("home", ["scores.py", "util/__init__.py"])
def test_our_import_follows_its_module(project, home):
    util = "def top(rows):\n    ranked = sorted(rows)\n    return ranked[-1]\n"
    project.release("1.0", {"core.py": BASE, "util.py": util}, pin=True)
    project.vendor("--pristine")
    project.write("util.py", util + "\n\ndef low(rows):\n    return min(rows)\n")
    project.write(
        "core.py", "from demo.util import low\n\n\n" + BASE.replace("(data)", "(low(data))")
    )
    project.capture("fix")
    project.release("2.0", {"core.py": BASE, home: util})
    project.run("upgrade", "--to", "2.0", "--no-checks")
    module = home.partition(".")[0].partition("/")[0]
    assert f"from demo.{module} import low\n" in project.patched("2.0", "core.py")


POOL = """\
class Pool:
    def fill(self, rows):
        self.check(rows)
        self.rows = sorted(rows)
        self.size = len(rows)
        self.log(Pool, "filled")

    def check(self, rows):
        if not rows:
            raise ValueError("no rows")
"""


def test_a_class_that_has_moved_is_no_new_helper_of_its_method(project):
    project.release("1.0", {"core.py": f"{BASE}\n\n{POOL}"}, pin=True)
    project.vendor("--pristine")
    project.edit("core.py", "sorted(rows)", "sorted(set(rows))")
    project.capture("fix")
    theirs = POOL.replace('"filled"', '"full"') + "\n\nPOOL = Pool()\n"
    project.release("2.0", {"core.py": BASE, "pool.py": theirs})
    project.run("rebase", "--to", "2.0", "--no-checks")
    assert project.patched("2.0", "pool.py") == theirs.replace("sorted(rows)", "sorted(set(rows))")


@pytest.mark.parametrize("was_called", [True, False])
def test_a_change_does_not_go_to_an_old_method_of_a_class_that_has_moved(project, was_called):
    steps = "        self.rows = sorted(rows)\n        self.size = len(rows)\n"
    pool = POOL.replace("        if not rows:\n", f"{steps}        if not rows:\n")
    theirs = pool.replace(steps, "", 1).replace("Pool, ", "")
    pool = pool if was_called else pool.replace("        self.check(rows)\n", "")
    project.release("1.0", {"core.py": f"{BASE}\n\n{pool}"}, pin=True)
    project.vendor("--pristine")
    project.write("core.py", f"{BASE}\n\n" + pool.replace("sorted(rows)", "sorted(set(rows))", 1))
    project.capture("fix")
    project.release("2.0", {"core.py": BASE, "pool.py": theirs})
    project.run("rebase", "--to", "2.0", "--no-checks", code=1)


def test_a_change_does_not_go_to_an_old_function_that_has_come_from_another_file(project):
    prepare = f"def prepare(job):\n{OLD}"
    core = BASE.replace("start(job)", "prepare(job)")
    project.release("1.0", {"core.py": core, "util.py": prepare}, pin=True)
    project.vendor("--pristine")
    project.edit("core.py", "load(job)", "load(job, fresh=True)")
    project.capture("fix")
    project.release("2.0", {"core.py": core.replace(OLD, "") + f"\n\n{prepare}"})
    project.run("rebase", "--to", "2.0", "--no-checks", code=1)
