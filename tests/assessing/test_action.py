"""The composite action's last step, run as GitHub's runner would. actionlint reads the rest."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.probing import FIXED_ANOTHER_WAY

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())


@pytest.fixture
def action(project):
    project.pin()
    project.patch()
    home = project.root / "runner temp"
    home.mkdir()
    (home / "venv").symlink_to(sys.prefix)
    step = ACTION["runs"]["steps"][-1]

    def run(**inputs):
        """The exit status, the log, and the action's outputs."""
        given = {
            name: inputs.get(name, i.get("default", "")) for name, i in ACTION["inputs"].items()
        }
        known = {f"inputs.{name}": value for name, value in given.items()}
        known["steps.install.outputs.home"] = str(home)
        env = {name: evaluate(text, known) for name, text in step["env"].items()}
        env |= {"GITHUB_OUTPUT": str(home / "output"), "GITHUB_ACTIONS": "true"}
        env["GITHUB_STEP_SUMMARY"] = str(home / "summary")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            env=os.environ | env,
            capture_output=True,
            text=True,
        )
        for line in (home / "output").read_text().splitlines():
            name, _, value = line.partition("=")
            known[f"steps.{step['id']}.outputs.{name}"] = value
        outputs = {name: evaluate(o["value"], known) for name, o in ACTION["outputs"].items()}
        return done.returncode, done.stdout + done.stderr, outputs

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
        ({"probes": "no"}, "true or false"),
        ({}, "Missing option '--target'"),
    ],
)
def test_bad_inputs(action, inputs, message):
    code, log, outputs = action(**inputs)
    assert (code, outputs["exit-code"]) == (2, "2")
    assert message in log
