"""Patches for `demo` in the working folder, and the index that has its releases."""

import shutil
from pathlib import Path

import pytest

from patchkit.compat import tomllib
from tests.support.cli import patchkit
from tests.support.trees import write_files


class Project:
    def __init__(self, index):
        self.index = index

    def release(self, version, files, pin=False):
        """`files` are by their path within the package."""
        paths = {f"demo/{path}": data for path, data in {"__init__.py": "", **files}.items()}
        self.index.publish(version=version, files=paths)
        if pin:
            patchkit("pin", f"demo=={version}").expect(0)

    def run(self, command, *more, code=0):
        return patchkit(command, "--target", "demo", *more).expect(code)

    def vendor(self, *more):
        shutil.rmtree("work", ignore_errors=True)
        self.run("vendor", "--tree", "work", *more)

    def read(self, path):
        return Path("work/demo", path).read_text()

    def write(self, path, data):
        write_files(Path("work/demo"), {path: data})

    def edit(self, path, old, new):
        assert self.read(path).count(old) == 1
        self.write(path, self.read(path).replace(old, new))

    def capture(self, name, *more, code=0):
        return self.run("capture", name, "--tree", "work", *more, code=code)

    def spec_path(self, name):
        return Path("patches/demo", name, "patch.toml")

    def spec(self, name):
        return tomllib.loads(self.spec_path(name).read_text())

    def patched(self, version, path):
        """A file of that release, with every patch applied. Pins the release."""
        patchkit("pin", f"demo=={version}").expect(0)
        self.vendor("--pin", version)
        return self.read(path)


@pytest.fixture
def project(index, tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return Project(index)
