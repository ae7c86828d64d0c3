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
