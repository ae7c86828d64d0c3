"""The composite action's own steps, run as GitHub's runner would. actionlint reads the rest."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.cli import patchkit
from tests.support.probing import BUGGY, FIXED_ANOTHER_WAY

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
# Stands in for GitHub's program: it logs each call, and remembers the pull request.
GH = """#!/bin/sh
home=$(dirname "$0")
echo "$*" >>"$home/calls"
[ "$2" = list ] && [ -e "$home/body" ] && echo 7
while [ $# -gt 0 ]; do
  [ "$1" = --body-file ] && cp "$2" "$home/body"
  shift
done
exit 0
"""


@pytest.fixture
def action(project):
    project.pin()
    project.patch()
    home = project.root / "runner temp"
    home.mkdir()
    (home / "venv").symlink_to(sys.prefix)

    def run(**inputs):
        """The exit status, the log, and the action's outputs."""
        given = {
            name: inputs.get(name, i.get("default", "")) for name, i in ACTION["inputs"].items()
        }
        known = {f"inputs.{name}": value for name, value in given.items()}
        known["steps.install.outputs.home"] = str(home)
        log = ""
        for name in ["run", *["pull-request"] * (given["pull-request"] == "true")]:
            (home / "output").write_text("")
            env = {key: evaluate(text, known) for key, text in STEPS[name]["env"].items()}
            env |= {"GITHUB_OUTPUT": str(home / "output"), "GITHUB_ACTIONS": "true"}
            env |= {"GITHUB_STEP_SUMMARY": str(home / "summary"), "GITHUB_REF_NAME": "main"}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
                env=os.environ | env | {"GITHUB_ACTION_PATH": str(ROOT)},
                capture_output=True,
                text=True,
            )
            log += done.stdout + done.stderr
            for line in (home / "output").read_text().splitlines():
                key, _, value = line.partition("=")
                known[f"steps.{name}.outputs.{key}"] = value
            if done.returncode:
                break
        outputs = {name: evaluate(o["value"], known) for name, o in ACTION["outputs"].items()}
        return done.returncode, log, outputs

    return run


def evaluate(text, known):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: known.get(found[1], ""), text)


def test_gates_the_latest_release_and_hands_over_its_reports_even_if_it_fails(project, action):
    project.release("2.0", FIXED_ANOTHER_WAY)
    code, log, outputs = action(target="demo", arguments=f"--probe-python={sys.executable}\n")
    assert (code, outputs["exit-code"]) == (1, "1")
    assert "::error file=patches/demo/cents/patch.toml,line=4," in log
    assert 'fixed-in = "2.0"' in Path(outputs["markdown"]).read_text()
    assert '<testsuite name="demo 2.0"' in Path(outputs["junit"]).read_text()


def test_each_line_of_an_input_is_one_argument_and_never_code(project, action):
    odd = project.patches.rename(project.root / "my $(patches) *")
    project.release("1.1")
    code, log, outputs = action(target="demo", to=" 1.0\r\n\n1.1", patches=odd.name, probes="false")
    assert (code, outputs["exit-code"]) == (0, "0")
    assert "Passed, as far as checked: demo 1.0..1.1." in log


def test_verifies_every_target(action):
    code, log, _ = action(command="verify", probes="false")
    assert code == 0
    assert "demo 1.0\n  cents: applies" in log


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"command": "apply"}, "gate or verify"),
        ({"pull-request": "true"}, "with upgrade"),
        ({"probes": "no"}, "true or false"),
        ({}, "Missing option '--target'"),
    ],
)
def test_bad_inputs(action, inputs, message):
    code, log, outputs = action(**inputs)
    assert (code, outputs["exit-code"]) == (2, "2")
    assert message in log


def test_the_python_is_given_its_own_libraries(tmp_path):
    python = tmp_path / "tool cache/bin/python"
    python.parent.mkdir(parents=True)
    # Like setup-python's away from /opt/hostedtoolcache, it does not start without them.
    python.write_text(
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{tmp_path}/tool cache/lib:/mine" ] || exit 127\n'
        'mkdir -p "$3/bin" && echo "#!/bin/sh" >"$3/bin/pip" && chmod +x "$3/bin/pip"\n'
    )
    python.chmod(0o755)
    env = {"PYTHON": python, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": tmp_path / "output"}
    env |= {"LD_LIBRARY_PATH": "/mine", "PATH": os.environ["PATH"]}
    subprocess.run(["bash", "-ec", STEPS["install"]["run"]], env=env, check=True)
    lines = (tmp_path / "output").read_text().splitlines()
    known = dict(f"steps.install.outputs.{line}".split("=", 1) for line in lines)
    later = evaluate(STEPS["run"]["env"]["LD_LIBRARY_PATH"], known)
    assert later == f"{tmp_path}/tool cache/lib:/mine"


def git(*words):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    return subprocess.run(
        ["git", *identity, *words], check=True, capture_output=True, text=True
    ).stdout


def test_a_scheduled_upgrade_keeps_one_pull_request_up_to_date(project, action, monkeypatch):
    (tools := project.root / "tools").mkdir()
    (tools / "gh").write_text(GH)
    (tools / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    branch = "patchkit/upgrade-demo"
    patchkit("lock").expect(0)
    git("init", "--bare", "origin.git")
    git("init", "--initial-branch=main")
    git("remote", "add", "origin", "origin.git")
    git("add", "patches")
    git("commit", "--message=Start")

    def scheduled():
        """What a run on a fresh checkout asks of GitHub, beside the list of pull requests."""
        git("checkout", "patches")
        git("clean", "-ffdx", "patches")
        (tools / "calls").write_text("")
        inputs = {"command": "upgrade", "target": "demo", "probes": "false", "pull-request": "true"}
        code, log, _ = action(**inputs, arguments="--no-checks")
        assert code == 0, log
        calls = re.sub(r" --body-file \S+", "", (tools / "calls").read_text())
        return [call for call in calls.splitlines() if not call.startswith("pr list")]

    def pushed():
        return git("-C", "origin.git", "log", "-1", "--format=%s", "--name-only", branch).split(
            "\n"
        )

    git("push", "origin", "main")
    assert scheduled() == []

    project.release("2.0", FIXED_ANOTHER_WAY)
    title = "Upgrade demo from 1.0 to 2.0"
    assert scheduled() == [f"pr create --head {branch} --base main --title {title} --draft"]
    assert "||||||| base" in (tools / "body").read_text()
    assert pushed() == [title, ""]

    project.release("3.0", BUGGY + "\nNEW = 1\n")
    title = "Upgrade demo from 1.0 to 3.0"
    assert scheduled() == [f"pr edit 7 --title {title}", "pr ready 7"]
    assert pushed() == [title, "", "patches/demo/cents/context.json", "patches/patchkit.lock", ""]

    git("fetch", "origin")
    mine = git("commit-tree", "-p", f"origin/{branch}", "-m", "Mine", "HEAD^{tree}").strip()
    git("push", "origin", f"{mine}:refs/heads/{branch}")
    assert (scheduled(), pushed()[0]) == ([], "Mine")
