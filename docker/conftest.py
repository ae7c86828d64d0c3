"""A base image that holds the pinned vllm wheel, made without a registry and kept in the cache."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from patchkit.spec.load import load_patch_set
from patchkit.wheels.cache import cache_root
from patchkit.wheels.store import WheelStore
from tests.support.wheels import build_wheel

HOME = cache_root() / "image-check"


def buildah(*arguments):
    done = subprocess.run(["buildah", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session", name="buildah")
def private_buildah():
    """buildah with a store of its own, in a way that needs neither namespaces nor overlayfs."""
    HOME.mkdir(parents=True, exist_ok=True)
    config = HOME / "storage.conf"
    config.write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{HOME}/images"\nrunroot = "{HOME}/run"\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_STORAGE_CONF", os.fspath(config))
        patch.setenv("BUILDAH_ISOLATION", "chroot")
        yield buildah


@pytest.fixture(scope="session")
def wheel():
    return WheelStore().open_wheel(load_patch_set("vllm", ["shipped"]))


@pytest.fixture(scope="session")
def base(buildah, wheel):
    name = f"localhost/base:{wheel.sha256[:16]}"
    clear_all_but(name)
    if name not in images():
        container = buildah("from", "scratch")
        buildah("add", container, debian(), "/")
        install = ["install", "--no-deps", "--no-index", "--break-system-packages"]
        mount = f"{wheel.file().parent}:/mnt:ro"
        buildah("run", "-v", mount, container, "pip3", *install, f"/mnt/{wheel.filename}")
        buildah("commit", "--rm", container, name)
    yield name
    clear_all_but(name)


@pytest.fixture(scope="session")
def oldest_python():
    """One that is installed in a folder of its own, as by pyenv, uv or conda."""
    python = os.environ.get("OLDEST_PYTHON", "python3.10")
    script = "import sys; assert sys.version_info[:2] == (3, 10); print(sys.base_prefix)"
    return Path(
        subprocess.check_output([python, "-c", script], text=True).strip(), "bin/python3.10"
    )


@pytest.fixture(scope="session")
def oldest_base(buildah, base, oldest_python, tmp_path_factory):
    """Python 3.10 with SGLang and a second package. `base` has cleared the store before."""
    folder = tmp_path_factory.mktemp("wheels")
    sglang = WheelStore().open_wheel(load_patch_set("sglang", ["shipped"]), "0.4.10.post2")
    shutil.copy(sglang.file(), folder)
    wheels = [sglang.filename, build_wheel(folder, files={"demo/__init__.py": "A = B = 1\n"}).name]
    container, prefix = buildah("from", "scratch"), oldest_python.parents[1]
    buildah("add", container, debian(), "/")
    buildah("add", container, prefix, prefix)
    buildah("run", container, oldest_python, "-m", "venv", "/opt/venv")
    install = ["/opt/venv/bin/pip", "install", "--no-deps", "--no-index"]
    buildah("run", "-v", f"{folder}:/mnt:ro", container, *install, *(f"/mnt/{w}" for w in wheels))
    buildah("config", "--env", "PATH=/opt/venv/bin:/usr/bin:/bin", container)
    buildah("commit", "--rm", container, "localhost/oldest")
    return "localhost/oldest"


def debian():
    archive = HOME / "bookworm.tar"
    if not archive.exists():
        partial = HOME / "partial.tar"
        packages = "--include=python3,python3-venv,python3-pip,ca-certificates"
        subprocess.run(["mmdebstrap", "--variant=apt", packages, "bookworm", partial], check=True)
        partial.replace(archive)
    return archive


def images():
    rows = buildah("images", "--format", "{{.Name}}:{{.Tag}} {{.ID}}").splitlines()
    return dict(row.split() for row in rows)


def clear_all_but(kept):
    """With vfs, each image and container is a whole copy of the base."""
    buildah("rm", "--all")
    for name, identity in images().items():
        if name != kept:
            buildah("rmi", "--force", identity)
