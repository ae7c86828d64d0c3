"""patchkit as a newcomer gets it: built, installed outside the checkout, run on a real wheel."""

import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from patchkit.source import sha256
from patchkit.spec.load import load_patch_set
from patchkit.wheels.settings import read_settings
from patchkit.wheels.store import WheelStore
from tests.support.trees import assert_record_agrees, identities

ROOT = Path(__file__).parents[2]
LOCKED = ["--constraint", ROOT / "requirements-dev.txt"]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The source distribution, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        archive.extractall(dist / "clone", filter="data")
    [clone] = (dist / "clone").iterdir()
    git = ["git", "-C", clone, "-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Import"]):
        call(*git, *words)
    return f"git+{clone.as_uri()}"


def hashes(folder):
    return {path: sha256(path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_holds_every_shipped_file_and_nothing_else_of_the_checkout(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    folders = {"patchkit": ROOT / "patchkit", "patchkit/shipped": ROOT / "patches"}
    assert "patchkit/shipped/patchkit.lock" in names
    assert "patchkit/shipped/vllm/reasoning-end-mask/context.json" in names
    assert names == {
        f"{prefix}/{path.relative_to(folder)}"
        for prefix, folder in folders.items()
        for path in folder.rglob("*")
        if path.is_file() and not {"__pycache__", ".pytest_cache"} & set(path.parts)
    }


@pytest.mark.wheels
@pytest.mark.parametrize(
    ("installer", "source", "target", "version"),
    [
        pytest.param("pip", "wheel", "vllm", "0.24.0", marks=pytest.mark.slow),
        pytest.param("pip", "git_url", "sglang", "0.4.10.post2", marks=pytest.mark.slow),
        ("uvx", "wheel", "sglang", "0.4.10.post2"),
        pytest.param("uvx", "git_url", "sglang", "0.4.10.post2", marks=pytest.mark.slow),
    ],
)
def test_the_main_job_with_no_option_but_the_target(
    request, tmp_path, installer, source, target, version
):
    home, source = tmp_path / "env", request.getfixturevalue(source)
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": home}))
    install = [sys.executable, "-m", "pip", "--python", home, "install", "--no-compile"]
    upstream = WheelStore().open_wheel(load_patch_set(target, ["shipped"]), version)
    call(*install, "--no-deps", "--no-index", upstream.file())
    env = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
    if installer == "pip":
        call(*install, *LOCKED, source)
        program = [home / "bin/patchkit"]
    else:
        env |= {**read_settings().uv_environment(), "VIRTUAL_ENV": str(home)}
        uvx = [find_uv_bin(), "tool", "run", "--python", sys.executable]
        program = [*uvx, *LOCKED, "--from", source, "patchkit"]

    def patchkit(*words):
        return json.loads(call(*program, *words, "--target", target, "--json", cwd=home, env=env))

    package, metadata = site / target, site / upstream.record.dist_info
    original = hashes(package) | hashes(metadata)
    report = patchkit("apply")
    assert (report["outcome"], report["tree"]) == ("written", str(package))
    assert [Path(folder).name for folder in report["patch_folders"]] == ["shipped"]
    assert not any("context" in warning for warning in report["warnings"])
    assert_record_agrees(site, target)

    written = identities(package)
    assert patchkit("apply")["outcome"] == "unchanged"
    assert identities(package) == written
    assert patchkit("verify", "--python", home / "bin/python", "--no-probes")["ok"]

    patchkit("revert")
    assert hashes(package) | hashes(metadata) == original
