"""Trees as pip and uv really install them."""

import compileall
import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from patchkit.source import sha256
from tests.support.cli import patchkit, patchkit_process
from tests.support.trees import (
    FILES,
    LIMIT,
    assert_record_agrees,
    snapshot,
    write_files,
    write_patch,
)
from tests.support.wheels import build_wheel

TOOL = "#!/usr/bin/env python\nSPEED = 1\n"
PACKAGE = {**FILES, "demo/tool.py": TOOL, "demo/old/run.sh": "true\n"}
EXECUTABLE = ("demo/tool.py", "demo/old/run.sh")


class Environment:
    def __init__(self, folder, patches):
        venv.create(folder, symlinks=True)
        self.folder, self.patches = folder, patches
        self.python = folder / "bin/python"
        self.site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": folder}))

    def tool(self, installer, *args):
        """pip or uv, with no index and none of this machine's settings."""
        command = {
            "pip": [sys.executable, "-m", "pip", "--isolated", "--python", self.python],
            "uv": [find_uv_bin(), "--no-config", "--offline", "pip"],
        }[installer]
        env = {name: v for name, v in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        env |= {"UV_CACHE_DIR": str(self.folder.parent / "cache"), "UV_PYTHON": str(self.python)}
        env |= {"PIP_CONFIG_FILE": os.devnull, "PYTHONDONTWRITEBYTECODE": ""}
        subprocess.run([*command, *args], env=env, check=True, capture_output=True)

    def install(self, wheel, installer="uv", *more):
        self.tool(installer, "install", "--no-index", "--no-deps", *more, wheel)
        return self

    def run(self, command, *more):
        place = ["--target", "demo", "--python", self.python, "--patches", self.patches]
        return patchkit(command, *place, *more)

    def limit(self, *flags):
        """What the package's code really does."""
        code = "from demo.util import LIMIT; print(LIMIT)"
        return int(subprocess.check_output([self.python, "-B", *flags, "-c", code]))


@pytest.fixture
def wheel(tmp_path):
    return build_wheel(tmp_path / "dist", files=PACKAGE, executable=EXECUTABLE)


@pytest.fixture
def env(tmp_path):
    write_patch(tmp_path / "patches", "limit", LIMIT)
    return Environment(tmp_path / "env", tmp_path / "patches")


def add_patch_of_every_kind(env):
    speed = {"file": "demo/tool.py", "before": "SPEED = 1", "after": "SPEED = 2"}
    deletions = [
        {"file": path, "sha256": sha256(PACKAGE[path].encode()), "delete": True}
        for path in ("demo/old/legacy.py", "demo/old/run.sh")
    ]
    new_files = {"demo/new/extra.py": "X = 1\n", "demo/data, too.txt": "x"}
    write_patch(env.patches, "kinds", speed, *deletions, files=new_files)


@pytest.mark.parametrize("mode", ["hardlink", "symlink"])
def test_links_into_uvs_cache_are_replaced_and_not_written_through(env, wheel, tmp_path, mode):
    other = Environment(tmp_path / "other", env.patches).install(wheel, "uv", "--link-mode", mode)
    env.install(wheel, "uv", "--link-mode", mode)
    assert (env.site / "demo/util.py").samefile(other.site / "demo/util.py")
    cache, untouched = snapshot(tmp_path / "cache"), snapshot(other.site)

    assert str(env.site / "demo") in env.run("apply").expect(0).out
    assert (env.limit(), other.limit()) == (2, 1)
    env.run("revert").expect(0)
    assert env.limit() == 1
    assert (snapshot(tmp_path / "cache"), snapshot(other.site)) == (cache, untouched)


@pytest.mark.parametrize("mode", ["TIMESTAMP", "UNCHECKED_HASH"])
def test_old_bytecode_never_runs(env, wheel, mode):
    env.install(wheel, "uv", "--link-mode", "copy")
    compileall.compile_dir(
        env.site,
        quiet=2,
        optimize=[0, 1, 2],
        invalidation_mode=py_compile.PycInvalidationMode[mode],
    )
    source, cache = env.site / "demo/util.py", env.site / "demo/__pycache__"
    (cache / "util.cpython-399.pyc").write_bytes(b"another interpreter's")
    old = source.stat()

    env.run("apply").expect(0)
    os.utime(source, ns=(old.st_atime_ns, old.st_mtime_ns))  # the same second, and the same size
    assert [env.limit(), env.limit("-O"), env.limit("-OO")] == [2, 2, 2]
    assert [p.name for p in cache.glob("util.*")] == [f"util.{sys.implementation.cache_tag}.pyc"]
    env.run("revert").expect(0)
    assert env.limit() == 1


@pytest.mark.parametrize("was_stale", [False, True])
def test_the_installers_bytecode_comes_back_as_valid_as_it_was(env, wheel, was_stale):
    env.install(wheel, "uv", "--link-mode", "copy")
    source = env.site / "demo/util.py"
    source.write_text("LIMIT = 7\n")  # of the same size, and tells which of the two runs
    os.utime(source, (1000, 1000))
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    source.write_text(FILES["demo/util.py"])
    os.utime(source, (1000 + was_stale,) * 2)
    original, limit = snapshot(env.site), env.limit()
    assert limit == (1 if was_stale else 7)

    for value in (2, 3):
        write_patch(env.patches, "limit", {**LIMIT, "after": f"LIMIT = {value}"})
        env.run("apply").expect(0)
        assert env.limit() == value
    env.run("revert").expect(0)
    assert (snapshot(env.site), env.limit()) == (original, limit)


def test_a_file_that_keeps_an_edit_does_not_get_the_old_bytecode_back(env, wheel):
    env.install(wheel, "uv", "--link-mode", "copy")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(env.site, quiet=2, invalidation_mode=unchecked)
    env.run("apply").expect(0)
    (env.site / "demo/util.py").write_text("LIMIT = 2\nLIMIT += 10\n")
    env.run("revert", "--keep-edits").expect(0)
    assert env.limit() == 11


def test_bytecode_under_a_cache_prefix_never_runs(env, wheel, tmp_path):
    env.install(wheel)
    prefixed = {**os.environ, "PYTHONPYCACHEPREFIX": str(tmp_path / "prefix")}
    cached = tmp_path / f"prefix{env.site}/demo/util.{sys.implementation.cache_tag}.pyc"
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(env.site / "demo/util.py", cached, invalidation_mode=unchecked)
    args = ["--target", "demo", "--python", env.python, "--patches", env.patches]
    patchkit("apply", *args, env=prefixed).expect(0)
    assert not cached.exists()


def test_the_same_inputs_give_the_same_bytes_anywhere(env, wheel, tmp_path):
    add_patch_of_every_kind(env)
    other = Environment(tmp_path / "another-place", env.patches)
    for seed, each in enumerate([env, other]):
        each.install(wheel)
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(each.site, quiet=2, ddir="", invalidation_mode=unchecked)
        args = ["--target", "demo", "--tree", each.site, "--patches", env.patches]
        variables = {**os.environ, "PYTHONHASHSEED": str(seed)}
        patchkit_process("apply", *args, env=variables, umask=0o077 * seed).expect(0)
    assert list((env.site / "demo/new/__pycache__").glob("extra.*.pyc"))
    assert snapshot(env.site / "demo") == snapshot(other.site / "demo")


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_record_agrees_revert_is_exact_and_uninstalling_leaves_nothing(env, wheel, installer):
    add_patch_of_every_kind(env)
    env.install(wheel, installer)
    original = snapshot(env.site)
    assert any(name.endswith(".pyc") for name in original) == (installer == "pip")

    env.run("apply").expect(0)
    assert_record_agrees(env.site)
    assert (env.site / "demo/tool.py").stat().st_mode == original["demo/tool.py"][0]
    assert os.access(env.site / "demo/tool.py", os.X_OK)

    env.run("revert").expect(0)
    assert snapshot(env.site) == original

    env.run("apply").expect(0)
    env.tool(installer, "uninstall", "demo", *(["--yes"] if installer == "pip" else []))
    assert snapshot(env.site) == {}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_reinstalling_over_a_patched_package(env, wheel, tmp_path, version):
    env.install(wheel).run("apply").expect(0)
    env.install(build_wheel(tmp_path / "next", version=version, files=PACKAGE), "uv", "--reinstall")
    env.run("status", "--check").expect(1)
    assert env.run("apply", "--json").expect(0).json["version"] == version
    assert env.limit() == 2


def test_an_exported_wheel_is_recognised(env, tmp_path):
    env.install(build_wheel(tmp_path / "dist", version="1.0+cu130", files=PACKAGE))
    digest = env.run("apply", "--json").expect(0).json["digest"]
    files = {f"demo/{p}": data for p, (_, data) in snapshot(env.site / "demo").items() if data}
    files["demo/__init__.py"] = ""
    exported = build_wheel(tmp_path / "out", version="1.0+cu130.patchkit.ab12", files=files)
    other = Environment(tmp_path / "other", env.patches).install(exported)

    report = other.run("status", "--check", "--json").expect(0).json
    assert (report["patches"][0]["state"], report["digest"]) == ("applied", digest)
    other.run("revert").expect(0)
    assert other.limit() == 1
    assert_record_agrees(other.site)


SETUPTOOLS = """\
[build-system]
requires = []
build-backend = "setuptools.build_meta"
[project]
name = "demo"
version = "1.5"
[tool.setuptools]
packages = ["demo"]
package-dir = {{ "{key}" = "{folder}" }}
"""


@pytest.mark.parametrize(
    ("package", "key", "folder", "hook"),
    [
        ("src/demo", "", "src", "__editable__.demo-1.5.pth"),
        ("library", "demo", "library", "__editable___demo_1_5_finder.py"),
    ],
    ids=["path", "finder"],
)
def test_an_editable_install_is_patched_in_its_checkout(env, tmp_path, package, key, folder, hook):
    checkout = tmp_path / "checkout"
    write_files(checkout / package, {"__init__.py": "", "util.py": "LIMIT = 1\n"})
    write_files(checkout, {"pyproject.toml": SETUPTOOLS.format(key=key, folder=folder)})
    build = "import sys, setuptools.build_meta as m; m.build_editable(sys.argv[1])"
    command = [sys.executable, "-c", build, tmp_path / "editable"]
    subprocess.run(command, cwd=checkout, check=True, capture_output=True)
    env.install(next((tmp_path / "editable").glob("*.whl")))
    assert (env.site / hook).exists()
    site, original = snapshot(env.site), snapshot(checkout)

    report = env.run("apply", "--json").expect(0).json
    assert (report["tree"], report["version"]) == (str(checkout / package), "1.5")
    assert env.limit() == 2
    assert snapshot(env.site) == site
    env.run("revert").expect(0)
    assert snapshot(checkout) == original


def test_an_environment_inside_a_git_repository(env, wheel, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    env.install(wheel).run("apply").expect(0)
    assert env.limit() == 2


def test_a_single_module(env, tmp_path):
    shutil.rmtree(env.patches)
    write_patch(env.patches, "limit", {**LIMIT, "file": "demo.py"})
    env.install(build_wheel(tmp_path / "dist", files={"demo.py": "LIMIT = 1\n"}))
    original = snapshot(env.site)
    env.run("apply").expect(0)
    assert (env.site / "demo.py").read_text() == "LIMIT = 2\n"
    env.run("revert").expect(0)
    assert snapshot(env.site) == original
    env.run("apply").expect(0)
    env.tool("uv", "uninstall", "demo")
    assert snapshot(env.site) == {}


def test_the_target_is_never_imported_nor_taken_from_the_working_folder(env, tmp_path, monkeypatch):
    trap = {**FILES, "demo/__init__.py": "raise SystemExit(9)\n"}
    env.install(build_wheel(tmp_path / "dist", files=trap))
    write_files(env.site, {"noisy.pth": "import sys; print('a hook that prints')\n"})
    monkeypatch.chdir(write_files(tmp_path / "checkout", FILES))
    assert env.run("apply", "--json").expect(0).json["tree"] == str(env.site / "demo")


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX", "PATH"])
def test_the_active_environment_when_patchkit_lives_in_another(env, wheel, variable):
    env.install(wheel)
    path = os.pathsep.join([str(env.python.parent), str(Path(sys.executable).parent)])
    variables = {"VIRTUAL_ENV": None, "CONDA_PREFIX": None}
    variables[variable] = path if variable == "PATH" else str(env.folder)
    patchkit("apply", "--target", "demo", "--patches", env.patches, env=variables).expect(0)
    assert env.limit() == 2


def test_needs_are_looked_up_in_the_targets_environment(env, wheel):
    write_patch(env.patches, "limit", LIMIT, needs=["click", "demo"])
    patchkit("lock", "--target", "demo", "--patches", env.patches, "--base", wheel).expect(0)
    [warning] = env.install(wheel).run("status", "--json").json["warnings"]
    assert "click" in warning


@pytest.mark.parametrize("option", ["--python", "--tree"])
def test_revert_needs_no_target_toml_for_a_package_of_another_name(env, tmp_path, option):
    env.install(build_wheel(tmp_path / "dist", "py-demo", files=PACKAGE))
    write_patch(env.patches, "limit", LIMIT, target="py-demo")
    write_files(env.patches, {"py-demo/target.toml": 'import-name = "demo"\n'})
    place = ["--target", "py-demo", option, env.python if option == "--python" else env.site]
    patchkit("apply", *place, "--patches", env.patches).expect(0)
    patchkit("revert", *place).expect(0)
    assert env.limit() == 1
