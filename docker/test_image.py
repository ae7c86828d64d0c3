"""The Dockerfile, really built. `docker/check` runs this."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from patchkit.plan.planner import plan
from patchkit.spec.load import load_patch_set
from tests.support.cli import patchkit
from tests.support.trees import write_files
from tests.support.wheels import record_line

ROOT = Path(__file__).parents[1]
SITE = "usr/local/lib/python3.11/dist-packages"


def build(base, name, **variables):
    settings = {"BUILDER": "buildah", "BASE_IMAGE": base, "IMAGE": name, **variables}
    inherited = {"TARGET": "", "PATCHES": "", "APPLY_FLAGS": "", "BASE_PYTHON": ""}
    return subprocess.run(
        [Path(__file__).with_name("build"), "--pull-never"],
        env={**os.environ, **inherited, **settings},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def added_layer(buildah, base, name, **variables):
    """Build, and return what the new layer holds. Folders are None."""
    done = build(base, name, **variables)
    assert done.returncode == 0, done.stdout
    below, layers = (
        json.loads(buildah("inspect", "--type", "image", image))["OCIv1"]["rootfs"]["diff_ids"]
        for image in (base, name)
    )
    assert layers[:-1] == below
    with tempfile.TemporaryDirectory() as folder:
        buildah("push", "--disable-compression", name, f"dir:{folder}")
        last = json.loads(Path(folder, "manifest.json").read_bytes())["layers"][-1]
        with tarfile.open(Path(folder, last["digest"].partition(":")[2])) as layer:
            return {
                member.name: None if member.isdir() else layer.extractfile(member).read()
                for member in layer
            }


@pytest.fixture(scope="module")
def patched(wheel):
    files = plan(load_patch_set("vllm", ["shipped"]), wheel).patched_files
    assert files
    return files


@pytest.fixture(scope="module")
def layer(buildah, base):
    return added_layer(buildah, base, "localhost/first")


def test_the_layer_holds_only_patched_files_record_bytecode_and_receipt(layer, patched, wheel):
    bytecode = [re.sub(r"(\w+)\.py$", r"__pycache__/\1.cpython-311.pyc", path) for path in patched]
    expected = {*patched, *bytecode, wheel.record.path, "vllm/patchkit-receipt.json"}
    files = {name for name, data in layer.items() if data is not None}
    assert files == {f"{SITE}/{path}" for path in expected}
    assert not [name for name in layer.keys() - files if "patchkit" in name]


def test_the_image_runs_the_patched_files(buildah, layer, patched, wheel):
    container = buildah("from", "--pull-never", "localhost/first")
    record = layer[f"{SITE}/{wheel.record.path}"].decode().splitlines()
    for path, data in patched.items():
        digest = buildah("run", container, "sha256sum", f"/{SITE}/{path}").split()[0]
        assert digest == hashlib.sha256(data).hexdigest()
        assert record_line(path, data).strip() in record
    installed = buildah("run", container, "pip3", "list", "--format=freeze").lower()
    assert f"vllm=={wheel.version}" in installed
    assert not re.search("patchkit|libcst|msgspec|unearth", installed)
    tree = Path(buildah("mount", container), SITE)
    patchkit("status", "--check", "--target=vllm", "--patches=shipped", "--tree", tree).expect(0)
    buildah("rm", container)


def test_two_builds_give_the_same_file_contents(buildah, base, layer):
    assert added_layer(buildah, base, "localhost/second") == layer
    buildah("rmi", "localhost/second")


def test_a_folder_of_ones_own_patches_joins_the_shipped_ones(buildah, base, patched, tmp_path):
    spec = tmp_path / "my patches/vllm/mine/patch.toml"
    spec.parent.mkdir(parents=True)
    spec.write_text('summary = "Mine"\n[[edit]]\nfile = "vllm/envs.py"\nadd = "MINE = 1"\n')
    variables = {"PATCHES": str(spec.parents[2]), "APPLY_FLAGS": "--patches shipped"}
    layer = added_layer(buildah, base, "localhost/own", **variables)
    assert b"\nMINE = 1\n" in layer[f"{SITE}/vllm/envs.py"]
    assert {path: layer[f"{SITE}/{path}"] for path in patched} == patched
    buildah("rmi", "localhost/own")


def test_a_base_that_does_not_fit_fails_the_build(buildah, base, patched):
    path = min(patched)
    container = buildah("from", "--pull-never", base)
    buildah("run", container, "sed", "-i", "s/def /def renamed_/", f"/{SITE}/{path}")
    buildah("commit", "--rm", container, "localhost/misfit")
    done = build("localhost/misfit", "localhost/refused")
    assert done.returncode != 0
    assert "conflict" in done.stdout
    assert path in done.stdout
    assert "refused" not in buildah("images")


def test_the_lines_in_the_docs_patch_an_image_and_guard_its_start(buildah, base, patched, tmp_path):
    blocks = re.findall(
        r"```dockerfile\n(.*?)```", (ROOT / "docs/docker.md").read_text(), re.DOTALL
    )
    text = re.sub(r"FROM \S+ AS base", f"FROM {base} AS base", "".join(blocks))
    secret = []
    if authority := os.environ.get("PIP_CERT"):
        text = text.replace("RUN sh ", "RUN --mount=type=secret,id=index-ca sh ")
        secret = ["--secret", f"id=index-ca,src={authority}"]
    (tmp_path / "Dockerfile").write_text(text)
    for name in ("patchkit", "patches", "docker"):
        shutil.copytree(ROOT / name, tmp_path / "patchkit" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "patchkit")
    shutil.copytree(ROOT / "patches", tmp_path / "patches")
    buildah("build", "--pull-never", *secret, "--tag", "localhost/documented", tmp_path)

    image = json.loads(buildah("inspect", "--type", "image", "localhost/documented"))
    container = buildah("from", "--pull-never", "localhost/documented")
    root = Path(buildah("mount", container))
    (root / "usr/local/bin/vllm").write_text('#!/bin/sh\necho "started: $*"\n')  # needs no GPU
    start = ["buildah", "run", "--user", "nobody", container, "--"]
    start += [*image["OCIv1"]["config"]["Entrypoint"], "a model"]
    assert "started: serve a model" in subprocess.check_output(start, text=True)

    (root / SITE / min(patched)).write_text("")
    refused = subprocess.run(start, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "started" not in refused.stdout


def test_a_base_with_python_3_10(buildah, oldest_base):
    layer = added_layer(buildah, oldest_base, "localhost/on-oldest", TARGET="sglang")
    assert "opt/venv/lib/python3.10/site-packages/sglang/patchkit-receipt.json" in layer
    assert any(name.endswith("serving_chat.cpython-310.pyc") for name in layer)
    container = buildah("from", "--pull-never", "localhost/on-oldest")
    module = "/opt/venv/lib/python3.10/site-packages/sglang/srt/thinking_template.py"
    buildah("run", container, "python3", module)
    buildah("rm", container)


def test_two_layers_with_two_targets(buildah, oldest_base, tmp_path):
    spec = 'summary = "s"\n[[edit]]\nfile = "{}/__init__.py"\nadd = "{} = 2"\n'.format
    image, targets = oldest_base, ("sglang", "demo")
    for name, flags in (("first", "--patches shipped"), ("second", "--layer second")):
        specs = {f"{target}/{name}/patch.toml": spec(target, name) for target in targets}
        write_files(tmp_path / name, specs)
        variables = {"PATCHES": str(tmp_path / name), "APPLY_FLAGS": flags}
        added_layer(
            buildah, image, image := f"{image}-{name}", TARGET=" ".join(targets), **variables
        )

    container = buildah("from", "--pull-never", image)
    script = "import demo; print(demo.first, demo.second)"
    assert buildah("run", container, "python3", "-c", script) == "2 2"
    tree = Path(buildah("mount", container), "opt/venv/lib/python3.10/site-packages")
    place = ("--all", "--tree", tree, "--patches", tmp_path / "second", "--json")
    for target in patchkit("status", "--check", *place).expect(0).json["targets"]:
        assert [layer["name"] for layer in target["layers"]] == [None, "second"]
    patchkit("revert", "--layer", "second", *place).expect(0)
    assert (tree / "demo/__init__.py").read_text() == "A = B = 1\nfirst = 2\n"
    buildah("rm", container)
