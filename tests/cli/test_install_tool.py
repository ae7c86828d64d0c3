"""docker/install-tool.sh, with a tiny package in the place of patchkit."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.index import index, serve_index  # noqa: F401
from tests.support.wheels import build_wheel

SCRIPT = Path(__file__).parents[2] / "docker/install-tool.sh"


@pytest.fixture
def install(index, tmp_path):  # noqa: F811
    """Installs `tool`, which needs `library`, on a base that has only the given installer."""

    def install(installer, config):
        venv.create(tmp_path / "base", symlinks=True)
        programs = tmp_path / "base/bin"
        for program in ("dirname", "ln", "mktemp", "rm"):
            (programs / program).symlink_to(shutil.which(program))
        if installer == "uv":
            (programs / "uv").symlink_to(find_uv_bin())
        python = sys.executable if installer == "pip" else programs / "python"
        (tmp_path / "pip.conf").write_text(config)
        env = os.environ | {"PATH": str(programs), "PIP_CONFIG_FILE": str(tmp_path / "pip.conf")}
        del env["PIP_INDEX_URL"]
        source = build_wheel(tmp_path, "tool", requires=["library", "packaging"])
        command = ["/bin/sh", SCRIPT, python, source, tmp_path / "env"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return install


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_either_installer_uses_the_private_indexes_of_pips_file(install, tmp_path, installer):
    with serve_index(tmp_path / "first") as first, serve_index(tmp_path / "second") as second:
        first.login = "me:50%"
        first.publish("library", "2.0")
        second.publish("library", "1.0")
        second.publish("packaging")  # which the base may have, and must not lend
        private = first.url.replace("//", "//me:50%25@")
        config = f"[global]\nindex-url = {private}\n[install]\nextra_index_url =\n  {second.url}\n"
        done = install(installer, config)
    assert done.returncode == 0, done.stderr
    installed = {path.stem for path in tmp_path.glob("env/lib/*/site-packages/*.dist-info")}
    assert installed == {"tool-1.0", "library-2.0", "packaging-1.0"}


@pytest.mark.parametrize(
    ("installer", "said"), [("uv", "pip.conf cannot be read"), (None, "needs pip for")]
)
def test_a_base_that_cannot_install_says_why(install, installer, said):
    done = install(installer, "index-url = http://me:s3cr@127.0.0.1")
    assert done.returncode != 0
    assert said in done.stderr
    assert "s3cr" not in done.stderr
