"""Whatever becomes of a report, and whatever text it quotes."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, patchkit
from tests.support.trees import write_files
from tests.wheels.project import CORE, FILES, PATCHED, TIMEOUT, write_patch

APPLY = ("apply", "--target", "demo", "--tree", "site")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(Path("site"), FILES)
    write_patch()


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "--json >/dev/full 2>&1", ">&- 2>&-"])
@pytest.mark.parametrize(("code", "before", "after"), [(0, CORE, PATCHED), (1, "", "")])
def test_the_exit_code_tells_the_truth(redirection, code, before, after):
    Path("site/demo/core.py").write_text(before)
    done = subprocess.run(["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *APPLY])
    assert (done.returncode, Path("site/demo/core.py").read_text()) == (code, after)


@pytest.mark.parametrize("command", ["::error::x", "##[error]x"])
def test_quoted_text_is_no_command_to_a_runner(command):
    Path("site/demo/core.py").write_text(f'{CORE}"""\n{command}\n"""\n')
    Path("patches/demo/timeout/patch.toml").write_text(f'summary = "{command}"\n{TIMEOUT}')
    report = patchkit(*APPLY, "--dry-run").expect(0).out
    assert report.count("error") == 2
    document = patchkit(*APPLY, "--json").expect(0).out
    assert json.loads(document)["patches"][0]["summary"] == command
    assert not re.search(r"(?m)^\s*::|##\[", report + document)
