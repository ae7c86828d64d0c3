"""Environments that uv really builds, from tiny wheels on the loopback index."""

import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from patchkit.checks.probes.environment import environment_python
from patchkit.checks.probes.requirements import Requirements, probe_requirements
from patchkit.errors import InputError, SurroundingsError
from patchkit.progress import silent
from patchkit.spec.load import load_patch_set
from tests.support.cli import patchkit
from tests.support.probing import BUGGY, verdicts
from tests.support.wheels import build_wheel

ALPHA = Requirements(("alpha==1.0",))


def installed(python):
    script = "import importlib.metadata as m; print(*sorted(d.name for d in m.distributions()))"
    return subprocess.check_output([python, "-Ic", script], text=True).split()


@pytest.mark.parametrize(
    ("version", "file"),
    [("0.1", "1.0"), ("1.0", "1.0"), ("1.9+cu130", "1.2"), ("1.10", "1.10"), ("", "1.10")],
)
def test_a_release_uses_the_nearest_file_at_or_below_it(project, version, file):
    for name in ("1.0", "1.2", "1.10"):
        project.write(f"probe-requirements/{name}.txt", f"alpha=={name}")
    found = probe_requirements(load_patch_set("demo"), version, ["ignored"])
    assert found == Requirements((f"alpha=={file}",))


def test_comments_order_and_the_way_a_file_was_saved_do_not_matter(project):
    file = project.write("probe-requirements/1.0.txt", "")
    file.write_bytes(b"\xef\xbb\xbfc==1  # why\r\n\r\n# no-deps\r\nb==1  # no-deps \r\na==1")
    found = probe_requirements(load_patch_set("demo"), "1.0", ())
    assert found == Requirements(("a==1", "c==1"), ("b==1",))


def test_a_file_must_be_named_after_a_version(project):
    project.write("probe-requirements/latest.txt", "")
    with pytest.raises(InputError, match="not named after a version"):
        probe_requirements(load_patch_set("demo"), "1.0", ())


def test_installs_with_and_without_dependencies_by_pips_settings(index, tmp_path, monkeypatch):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_FIND_LINKS", str(build_wheel(tmp_path / "links", "local").parent))
    index.publish("alpha", requires=["local"])
    index.publish("beta", requires=["huge"])
    python = environment_python(Requirements(("alpha==1.0",), ("beta==1.0",)), tmp_path, silent)
    assert installed(python) == ["alpha", "beta", "local"]


def test_runs_at_the_same_time_build_it_once(index, tmp_path):
    index.publish("alpha")
    builds = []

    def progress(label, total=None):
        builds.append(label)
        return nullcontext()

    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: installed(environment_python(ALPHA, tmp_path, progress)), "1234")
    assert list(found) == [["alpha"]] * 4
    assert len(builds) == 1


def test_a_build_that_did_not_finish_is_never_used(index, tmp_path):
    requirements = Requirements(("alpha==1.0",), ("beta==1.0",))
    index.publish("alpha")
    with pytest.raises(SurroundingsError, match="beta"):
        environment_python(requirements, tmp_path, silent)
    index.publish("beta")
    assert installed(environment_python(requirements, tmp_path, silent)) == ["alpha", "beta"]


def test_a_failed_build_is_exit_3_and_keeps_the_static_result_and_the_password(project):
    project.pin()
    project.patch()
    project.write("probe-requirements/1.0.txt", "absent==1.0")
    project.index.login = "me:hunter2"
    url = project.index.url.replace("//", "//me:hunter2@")
    run = patchkit("verify", env={"UV_DEFAULT_INDEX": url}).expect(3)
    assert "cents: applies" in run.out
    assert "absent" in run.out
    assert "hunter2" not in run.text


def test_a_package_that_the_locked_requirements_lack_is_named_with_its_place(project):
    project.index.publish("alpha")
    project.pin()
    project.patch()
    project.write("probe-requirements/1.0.txt", "alpha==1.0")
    out = patchkit("verify").expect(3).out
    assert "Add what holds pytest to the environment that probe-requirements/1.0.txt" in out


def test_without_locked_requirements_it_gets_pytest_and_what_the_wheel_and_patches_need(project):
    # This index's pytest lends the environment the real one.
    project.index.publish("pytest", files={"real.pth": sysconfig.get_path("purelib")})
    project.index.publish("alpha")
    project.index.publish("beta")
    requires = ["alpha", "absent; extra == 'gpu'", "absent; python_version < '3'"]
    project.pin(core="import alpha, beta\n" + BUGGY, requires=requires)
    project.patch(header='needs = ["beta"]')
    assert verdicts(patchkit("verify", "--json").expect(0)) == {"cents": "proven"}


def test_uvs_keyring_and_cutoff_date_hold(index, tmp_path, monkeypatch):
    index.publish("alpha", "1.0")
    index.publish("beta")
    newer = index.publish("alpha", "2.0", requires=["beta"])
    index.uploaded[newer.name], index.login = "2025-06-01T00:00:00Z", "me:hunter2"
    (tmp_path / "keyring").write_text("#!/bin/sh\necho hunter2\n")
    (tmp_path / "keyring").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//me@"))
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    earlier = 'exclude-newer = "2025-01-01T00:00:00Z"'
    for cutoff, names in (("", ["alpha", "beta"]), (earlier, ["alpha"])):
        (tmp_path / "uv.toml").write_text(f'keyring-provider = "subprocess"\n{cutoff}')
        assert installed(environment_python(Requirements(("alpha",)), tmp_path, silent)) == names
