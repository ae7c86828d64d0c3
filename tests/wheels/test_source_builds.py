"""Patches to what a package is built from."""

import shutil
import subprocess
import venv
from pathlib import Path

import pytest

from tests.support.cli import patchkit
from tests.support.sources import commit, git
from tests.support.trees import write_files
from tests.support.wheels import build_wheel, unpack_wheel
from tests.wheels.project import CORE, FILES, PATCHED, contents, write_patch

pytestmark = pytest.mark.usefixtures("empty_folder")

DEMO = ("--target", "demo", "--no-checks")
PROJECT = '[project]\nname = "demo"\nversion = "1.0"\n'


@pytest.fixture(params=["", "python/"], ids=["top", "subdirectory"])
def edited(request):
    """The files that are changed in ./upstream, whose first commit is pinned."""
    inside = {**FILES, "pyproject.toml": PROJECT, "setup.py": "FLAGS = ['-O2']\n"}
    files = {request.param + path: text for path, text in inside.items()}
    files |= {"csrc/a.cu": "int block = 128;\n", "requirements/cuda.txt": "torch==2.0\n"}
    address = commit("upstream", {**files, "tests/test_a.py": "a = 1\n"}, "v1.0")
    write_files(Path("patches/demo"), {"target.toml": f'checkout-folder = "{request.param[:-1]}"'})
    patchkit("pin", f"demo @ {address}").expect(0)
    git(".", "clone", "--quiet", "upstream", "clone")
    changes = {
        f"{request.param}demo/core.py": PATCHED,
        f"{request.param}setup.py": "FLAGS = ['-O3']\n",
        "csrc/a.cu": "int block = 256;\n",
        "csrc/demo/new.cu": "int more;\n",
        "requirements/cuda.txt": "torch==2.1\n",
    }
    write_files(Path("upstream"), {**changes, "tests/test_a.py": "a = 2\n"})
    return changes


def files_of(folder):
    return {p: data for p, data in contents(folder).items() if not p.startswith(".git/")}


def write_diff(*paths):
    git("upstream", "add", "--all")
    Path("fix.diff").write_text(git("upstream", "diff", "--cached", "--", *paths))


def assert_applies(changes):
    before = files_of("clone")
    patchkit("apply", *DEMO, "--tree", "clone").expect(0)
    after = {path: data for path, data in files_of("clone").items() if "receipt" not in path}
    assert after == before | {path: text.encode() for path, text in changes.items()}
    patchkit("verify", *DEMO, "--tree", "clone", "--no-probes").expect(0)
    patchkit("revert", "--target", "demo", "--tree", "clone").expect(0)
    assert files_of("clone") == before
    assert not Path("clone/csrc/demo").exists()


def test_import(edited):
    write_diff()
    assert "tests/test_a.py" in patchkit("import", "fix.diff", *DEMO).expect(0).out
    assert_applies(edited)


@pytest.mark.parametrize("name", ["setup.py", "a.cu", "new.cu"])
def test_import_of_a_diff_with_no_file_of_the_package(edited, name):
    [path] = [path for path in edited if path.endswith(name)]
    write_diff(path)
    patchkit("import", "fix.diff", *DEMO).expect(0)
    assert_applies({path: edited[path]})


def test_capture_leaves_out_what_the_build_has_made(edited):
    package = Path("upstream", next(iter(edited))).parent
    write_files(package, {"_C.abi3.so": b"\0", "_version.py": "__version__ = '1.0'\n"})
    write_files(package.parent, {"build/a.o": b"\0"})
    run = patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    assert "no part of the build" in run.out and "test_a.py" in run.out
    assert_applies(edited)
    assert (
        "nothing" in patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0).out.lower()
    )


def test_verify_sees_a_changed_kernel(edited):
    patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    Path("upstream/csrc/a.cu").write_text("int block = 64;\n")
    Path("upstream/csrc/more.cu").touch()
    out = patchkit("verify", *DEMO, "--tree", "upstream", "--no-probes").expect(1).out
    assert "a.cu" in out and "more.cu" in out


def test_an_installed_wheel_refuses_it(edited):
    patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    before = contents(unpack_wheel(build_wheel("dist", files=FILES), "site"))
    run = patchkit("apply", *DEMO, "--tree", "site").expect(1)
    assert "belongs to a source build" in run.out and "rebase" not in run.out
    assert contents("site") == before
    run = patchkit("verify", *DEMO, "--tree", "site", "--no-probes", "--pin", "1.0").expect(1)
    assert "is built already" in run.err


@pytest.mark.parametrize("kind", ["diff", "series"])
def test_export_starts_at_the_top_of_the_checkout(edited, kind):
    patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    exported = patchkit("export", *DEMO, "--format", kind, "--out", "-").expect(0).out
    subprocess.run(["git", "apply"], cwd="clone", input=exported, text=True, check=True)
    assert {path: Path("clone", path).read_text() for path in edited} == edited
    patchkit("export", *DEMO, "--format", "wheel", "--out", "out").expect(2)


def test_upgrade_merges_a_kernel(edited):
    patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    git("upstream", "checkout", "--quiet", ".")
    shutil.rmtree("upstream/csrc/demo")
    address = commit("upstream", {"csrc/a.cu": "// New.\n\nint block = 128;\n"})
    patchkit("upgrade", *DEMO, "--to", address, "--no-probes").expect(0)
    git("clone", "pull", "--quiet")
    assert_applies(edited | {"csrc/a.cu": "// New.\n\nint block = 256;\n"})


def test_commits_round_trip(edited):
    patchkit("capture", "fix", *DEMO, "--tree", "upstream").expect(0)
    patchkit("vendor", *DEMO, "--tree", "work", "--git").expect(0)
    Path("work/setup.py").write_text("FLAGS = ['-Ofast']\n")
    git("work", "add", "--all")
    git("work", "commit", "--quiet", "--amend", "--no-edit")
    patchkit("capture", "--git", *DEMO, "--tree", "work").expect(0)
    assert "-Ofast" in Path("patches/demo/fix/patch.toml").read_text()


def editable_environment(project):
    venv.create("venv", symlinks=True)
    [site] = Path("venv/lib").glob("python*/site-packages")
    metadata = {"demo-1.0.dist-info/METADATA": "Name: demo\nVersion: 1.0\n"}
    write_files(site, {"__editable__.demo-1.0.pth": str(project.absolute()), **metadata})
    return Path("venv/bin/python").absolute()


def test_an_editable_install_is_compared_with_its_wheel(index):
    index.publish(files={**FILES, "demo/_C.so": b"\0", "demo/_version.py": "", "other/a.py": ""})
    patchkit("pin", "demo==1.0").expect(0)
    write_files(Path("repo/python"), {**FILES, "pyproject.toml": PROJECT, "demo/README.md": ""})
    write_patch()
    python = editable_environment(Path("repo/python"))
    patchkit("apply", *DEMO, "--python", python).expect(0)
    verify = ("verify", *DEMO, "--python", python, "--no-probes")
    patchkit(*verify).expect(0)
    Path("repo/python/demo/core.py").write_text(CORE + "x = 1\n")
    assert "demo/core.py" in patchkit(*verify).expect(1).out


@pytest.fixture
def on_a_wheel(index):
    """A checkout, where a wheel is pinned."""
    index.publish(files=FILES)
    patchkit("pin", "demo==1.0").expect(0)
    write_files(Path("repo"), {**FILES, "pyproject.toml": PROJECT})


def test_capture_says_that_a_wheel_shows_no_kernels(on_a_wheel):
    assert "pin a commit" in patchkit("capture", "fix", *DEMO, "--tree", "repo").expect(0).out


def test_verify_misses_no_new_data_file(on_a_wheel):
    write_patch(edits="", files={"demo/h200.json": "{}"})
    assert "h200.json" in patchkit("verify", *DEMO, "--tree", "repo", "--no-probes").expect(1).out


def test_a_checkout_with_nothing_above_the_package(on_a_wheel):
    write_patch(files={"@checkout/csrc/new.cu": ""})
    assert "whole repository" in patchkit("apply", *DEMO, "--tree", "repo").expect(1).err
