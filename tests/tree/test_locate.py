"""Finding a tree and its version."""

import sys
import sysconfig

import pytest

from patchkit.errors import InputError, SurroundingsError
from patchkit.spec.load import load_patch_set
from patchkit.spec.model import Target
from patchkit.tree.locate import find_tree
from tests.support.trees import write_files

DEMO = Target(name="demo", import_name="demo", checkout_folder="python")
INIT = "demo/__init__.py"


def metadata(version, name="demo"):
    return {f"{name}-{version}.dist-info/METADATA": f"Name: {name}\r\nVersion: {version}\r\n"}


@pytest.mark.parametrize(
    ("files", "given", "found"),
    [
        ([INIT], ".", "demo"),
        ([INIT], "demo", "demo"),
        ([INIT, "demo/demo.py"], "demo", "demo"),
        ([f"demo/{INIT}"], "demo", "demo/demo"),
        ([f"src/{INIT}"], ".", "src/demo"),
        ([f"demo/python/{INIT}", "demo/demo/README"], "demo", "demo/python/demo"),
        (["demo/part.py"], ".", "demo"),
        (["demo.py"], ".", "demo.py"),
    ],
)
def test_what_tree_may_name(tmp_path, files, given, found):
    write_files(tmp_path, dict.fromkeys(files, ""))
    tree = find_tree(DEMO, tmp_path / given, None)
    assert (tree.location, tree.root) == (tmp_path / found, (tmp_path / found).parent)


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, None),
        ({**metadata("1.0+cu130"), INIT: "__version__ = '9'"}, "1.0+cu130"),
        (metadata("1.0", "DeMo"), "1.0"),
        (metadata("1.0", "demo_extras"), None),
        ({**metadata("1.0", "demo_cpu"), "demo_cpu-1.0.dist-info/RECORD": f"{INIT},,\n"}, "1.0"),
        (metadata("1.0+patchkit"), "1.0"),
        ({**metadata("1.0"), **metadata("2.0"), INIT: "__version__ = '2.0'"}, "2.0"),
        ({"demo/_version.py": "raise SystemExit\n__version__ = version = '1.1'"}, "1.1"),
        ({"demo/version.py": "\ufeffversion: str = '1.2'\r\n__version__ = version"}, "1.2"),
        ({"demo/version.py": "try:\n    from x import y\nexcept:\n    __version__ = 'dev'"}, None),
        ({INIT: "__version__ = compute("}, None),
        ({"demo.egg-info/PKG-INFO": "Version: 1.3\n"}, "1.3"),
        ({"pyproject.toml": "[project]\nname = 'Demo'\nversion = '1.4'"}, "1.4"),
        ({"pyproject.toml": "[project]\nname = 'other'\nversion = '1.4'"}, None),
    ],
)
def test_the_version(tmp_path, files, version):
    write_files(tmp_path, {INIT: "", **files})
    assert find_tree(DEMO, tmp_path, None).version == version


def test_two_installs_that_cannot_be_told_apart(tmp_path):
    write_files(tmp_path, {INIT: "", **metadata("1.0"), **metadata("2.0")})
    with pytest.raises(SurroundingsError, match=r"demo-1\.0\.dist-info, demo-2\.0\.dist-info"):
        _ = find_tree(DEMO, tmp_path, None).version


def test_paths_are_only_the_targets_own(tmp_path):
    others = ["demo/__pycache__/a.pyc", "demo/patchkit-receipt.json", "other/a.py"]
    write_files(tmp_path, dict.fromkeys([INIT, "demo/data/a.json", *others], ""))
    assert find_tree(DEMO, tmp_path, None).paths() == [INIT, "demo/data/a.json"]


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (write_files(tmp_path, {INIT: ""}) / INIT).open("wb") as file:
        file.truncate(2**32)
    with pytest.raises(InputError, match="larger than the limit"):
        find_tree(DEMO, tmp_path, None).read(INIT)


@pytest.mark.parametrize(
    ("tree", "python", "message"),
    [
        (".", None, "no package demo"),
        (None, "absent", "no interpreter"),
        (".", "absent", "each name a copy"),
    ],
)
def test_no_tree(tmp_path, tree, python, message):
    with pytest.raises(InputError, match=message):
        find_tree(DEMO, tree and tmp_path / tree, python and tmp_path / python)


def test_a_program_that_is_not_python(tmp_path):
    program = write_files(tmp_path, {"python": "#!/bin/sh\necho broken >&2\nexit 1\n"}) / "python"
    program.chmod(0o755)
    with pytest.raises(SurroundingsError, match="broken"):
        find_tree(DEMO, None, program)


def test_patchkits_own_environment_counts_unless_it_is_only_a_tools(tmp_path, monkeypatch):
    click = Target(name="click", import_name="click")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_tree(click).read("click/core.py")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "uv/archive-v0/abc"))
    with pytest.raises(InputError, match="click is not installed"):
        find_tree(click)


def test_a_python_further_down_the_path_is_never_taken(tmp_path, monkeypatch):
    other = write_files(tmp_path, {"python": "#!/bin/sh\nexit 1\n"}) / "python"
    other.chmod(0o755)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}:{tmp_path}")
    with pytest.raises(InputError, match="demo is not installed"):
        find_tree(DEMO)


def test_the_version_of_a_package_with_a_dotted_name(tmp_path):
    write_files(tmp_path, {"patches/demo/target.toml": 'import-name = "space.demo"\n'})
    write_files(tmp_path, {"space/demo/__init__.py": '__version__ = "1.5"\n'})
    target = load_patch_set("demo", [tmp_path / "patches"]).target
    assert find_tree(target, tmp_path, None).version == "1.5"
