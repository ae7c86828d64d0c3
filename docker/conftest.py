"""A base image that holds the pinned vllm wheel, made without a registry and kept in the cache."""

import os
import subprocess

import pytest

from patchkit.spec.load import load_patch_set
from patchkit.wheels.cache import cache_root
from patchkit.wheels.store import WheelStore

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
