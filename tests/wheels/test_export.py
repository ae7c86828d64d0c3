import csv
import hashlib
import os
import random
import re
import subprocess
import sys
import zipfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version
from uv import find_uv_bin

from patchkit.plan.model import PlannedFile
from patchkit.wheels.unified import unified_diff
from patchkit.wheels.wheel import LocalWheel
from tests.support.cli import patchkit
from tests.support.wheels import unpack_wheel
from tests.wheels.project import CORE, FILES, PATCHED, TIMEOUT, contents, write_patch

pytestmark = pytest.mark.usefixtures("empty_folder")

DELETION = f"""
[[edit]]
file = "demo/other.py"
sha256 = "{hashlib.sha256(FILES["demo/other.py"].encode()).hexdigest()}"
delete = true
"""
diff_tools = pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1"]], ids=" ".join)


@pytest.fixture
def release(index):
    def release(version="1.0", files=FILES, **options):
        wheel = index.publish(version=version, files=files, **options)
        patchkit("pin", f"demo=={version}").expect(0)
        write_patch()
        return wheel

    return release


def export(kind, out="out", *flags):
    return patchkit("export", "--target", "demo", "--format", kind, "--out", out, *flags)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode()


@diff_tools
@pytest.mark.parametrize("in_repository", [False, True])
def test_the_diff_does_what_apply_does(release, tool, in_repository):
    wheel = release(files={**FILES, "demo/core.py": CORE.replace("\n", "\r\n").rstrip()})
    write_patch("files", DELETION, {"demo/new folder/é.py": "new = 1"})
    if in_repository:
        run("git", "init")
    export("diff").expect(0)
    run(*tool, input=Path("out").read_bytes(), cwd=unpack_wheel(wheel, "by-diff"))
    patchkit("apply", "--target", "demo", "--tree", unpack_wheel(wheel, "applied")).expect(0)
    expected = contents("applied/demo")
    del expected["patchkit-receipt.json"]
    assert contents("by-diff/demo") == expected
    assert b"timeout=30" in expected["core.py"]


def test_a_diff_can_be_piped_and_a_refusal_stays_out_of_the_pipe(release):
    release()
    export("diff").expect(0)
    assert export("diff", "-").expect(0).out == Path("out").read_text()
    assert "only a diff" in export("wheel", "-").expect(2).err
    export("diff", "-", "--json").expect(2)
    write_patch(edits=TIMEOUT.replace("queue", "inbox"))
    refused = export("diff", "-").expect(1)
    assert refused.out == ""
    assert "conflict" in refused.err
    assert not Path("-").exists()


@pytest.mark.parametrize(
    "make", [os.mkfifo, os.mkdir, partial(os.symlink, "patches/patchkit.lock")]
)
def test_a_diff_replaces_only_a_regular_file(release, make):
    release()
    make("out")
    before = Path("out").lstat().st_ino
    assert "not a regular file" in export("diff").expect(2).err
    assert Path("out").lstat().st_ino == before


@diff_tools
@pytest.mark.parametrize("empty_files", [False, True])
def test_any_change_survives_as_a_diff(tool, empty_files):
    chance = random.Random(4)
    pieces = [b"a", b"b\n", b"\n", b"c\r\n", b"\r", b"\f", b"\xff", b"\0", b"-- x\n", b"\\ n\n"]
    names = ["plain", "a b", 'q"uote', "tab\t", "é", "-dash", "new\nline"]

    def content():
        return chance.choice([None, b"", *[b"".join(chance.choices(pieces, k=12))] * 4])

    pairs = [(content(), content()) for _ in range(200)]
    pairs = [(old, new) for old, new in pairs if old != new and (empty_files or old or new)]
    changes = [
        PlannedFile(f"pkg/{number}{chance.choice(names)}", old, old, new)
        for number, (old, new) in enumerate(pairs)
    ]
    Path("tree/pkg").mkdir(parents=True)
    for file in changes:
        if file.current is not None:
            Path("tree", file.path).write_bytes(file.current)
    run(*tool, input=unified_diff(changes), cwd="tree")
    assert contents("tree") == {f.path: f.patched for f in changes if f.patched is not None}


@pytest.mark.parametrize("given", [False, True])
def test_the_overlay_holds_the_changed_files_and_its_mounts_name_them(release, given):
    release()
    write_patch("files", "", {"demo/a, 'b' $c.json": "{}"})
    flags = ["--site-packages", "/site packages/"] if given else []
    for _ in range(2):
        printed = export("overlay", "o ut", *flags).expect(0).out
    assert contents("o ut") == {"demo/core.py": PATCHED.encode(), "demo/a, 'b' $c.json": b"{}"}
    script = "printf '%s\\n' " + printed[printed.index("--mount") :]
    words = run("sh", "-c", script, env={"SITE_PACKAGES": "/site packages"}).splitlines()
    assert words[::2] == ["--mount"] * 2
    assert list(csv.reader(words[1::2])) == [
        ["type=bind", f"src={Path.cwd()}/o ut/{path}", f"dst=/site packages/{path}", "readonly"]
        for path in sorted(contents("o ut"))
    ]


def test_an_overlay_is_never_incomplete_or_mixed(release):
    release()
    Path("out").mkdir()
    Path("out/stale.py").touch()
    assert "stale.py is not a part" in export("overlay").expect(2).err
    write_patch("deletion", DELETION)
    assert "delete demo/other.py" in export("overlay", "new").expect(2).err
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("installer", "version", "label"),
    [
        ([sys.executable, "-m", "pip", "install"], "1.0", "1.0+patchkit.h"),
        ([find_uv_bin(), "pip", "install", "-p", sys.executable], "1+cu130", "1+cu130.patchkit.h"),
    ],
    ids=["pip", "uv"],
)
def test_the_wheel_installs_and_status_knows_it(release, installer, version, label):
    more = {"demo/run": "", f"demo-{version}.data/scripts/tool": "#!/bin/sh\n", "demo/a,é": ""}
    release(version, FILES | more, build="2", executable=["demo/run"])
    write_patch("files", f'since = "1.0"\n{DELETION}', {"demo/new.py": "new = 1\n"})
    path = Path(export("wheel", "out", "--json").expect(0).json["path"])
    assert LocalWheel(path).proven_pin().version.startswith(label)  # checks all of RECORD
    assert zipfile.ZipFile(path).testzip() is None

    run(
        *installer,
        "--no-index",
        "--find-links",
        "out",
        "--target",
        "site",
        f"demo=={path.name.split('-')[1]}",
    )
    assert Path("site/demo/core.py").read_text() == PATCHED
    assert Path("site/bin/tool").exists()
    assert os.access("site/demo/run", os.X_OK)
    tree = ("--target", "demo", "--tree", "site")
    status = patchkit("status", "--check", "--json", *tree).expect(0).json
    assert status["version"] == version
    assert {patch["state"] for patch in status["patches"]} == {"applied"}
    patchkit("revert", *tree).expect(0)
    assert Path("site/demo/core.py").read_text() == CORE
    assert Path("site/demo/other.py").exists()


def test_the_wheel_depends_only_on_the_pin_and_the_patches(release, monkeypatch):
    release()
    export("wheel", "first").expect(0)
    Path("patches").rename("moved")
    monkeypatch.setattr("time.time", lambda: 2e9)
    export("wheel", "second", "--patches", "moved").expect(0)
    assert contents("first") == contents("second")

    Path("moved").rename("patches")
    write_patch(edits=TIMEOUT.replace("30", "60"))
    export("wheel", "first").expect(0)
    assert len(contents("first")) == 2
    assert "to be named demo-1.0+patchkit" in export("wheel", "mine.whl").expect(2).err


@pytest.mark.parametrize("kind", ["diff", "overlay", "wheel"])
def test_a_conflict_exports_nothing(release, kind):
    release(files={**FILES, "demo/core.py": "def wait(queue):\n    return None\n"})
    assert "conflict" in export(kind).expect(1).out
    assert export(kind, "out", "--json").expect(1).json["path"] is None
    assert not Path("out").exists()


@pytest.mark.parametrize("kind", ["diff", "overlay"])
def test_an_empty_export_says_so(release, kind):
    release(files={**FILES, "demo/core.py": PATCHED})
    assert "It is empty" in export(kind).expect(0).out


def test_the_wheel_has_its_names_in_utf8_under_every_python(release):
    release(files={**FILES, "demo/é.txt": ""})
    path = Path(export("wheel", "out", "--json").expect(0).json["path"])
    assert path.read_bytes().count("demo/é.txt".encode()) == 3  # header, directory and RECORD
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("demo/é.txt").flag_bits == 0x800


def test_a_wheel_with_sha512_in_its_record_is_patched_in_every_way(release):
    tree = unpack_wheel(release(algorithm="sha512"), "tree")
    original = contents(tree)
    patchkit("apply", "--target", "demo", "--tree", tree).expect(0)
    patchkit("revert", "--target", "demo", "--tree", tree).expect(0)
    assert contents(tree) == original
    patchkit("vendor", "--target", "demo", "--tree", "vendor").expect(0)
    assert Path("vendor/demo/core.py").read_text() == PATCHED
    exported = LocalWheel(Path(export("wheel", "out", "--json").expect(0).json["path"]))
    assert exported.proven_pin().version.startswith("1.0+patchkit")
    assert exported.read("demo/core.py") == PATCHED.encode()


def test_uv_sync_keeps_the_wheel_only_with_the_manuals_recipe(release):
    release()
    path = export("wheel", "dist", "--json").expect(0).json["path"]
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["demo==1.0"]\n'
    env = {name: value for name, value in os.environ.items() if name != "UV_NO_CONFIG"}
    env |= {
        "UV_PYTHON": sys.executable,
        "UV_PROJECT_ENVIRONMENT": "env",
        "UV_CONFIG_FILE": os.devnull,
    }

    def synced(text):
        Path("pyproject.toml").write_text(text)
        run(find_uv_bin(), "sync", env=env)
        return next(Path("env").glob("lib/*/site-packages/demo/core.py")).read_text()

    synced(project)
    run(find_uv_bin(), "pip", "install", "--python", "env/bin/python", path)
    if Version(version("uv")) >= Version("0.13"):  # 0.8 still leaves the export alone
        assert synced(project) == CORE

    manual = (Path(__file__).parents[2] / "docs/docker.md").read_text()
    [recipe] = re.findall(r"```toml\n(\[tool\.uv\.sources].*?)```", manual, re.DOTALL)
    recipe = re.sub(r"vllm-\S+\.whl", Path(path).name, recipe).replace("vllm", "demo")
    assert synced(project + recipe) == PATCHED
