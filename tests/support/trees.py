"""A small target on disk with a folder of patches, and ways to see what became of it."""

import csv
import json
import os
import stat
import sys
import textwrap
import traceback
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import patchkit
from tests.support.wheels import build_wheel, record_line, unpack_wheel

CLIENT = """\
from demo.util import LIMIT


class Client:
    def wait(self):
        return self.queue.get()

    def limit(self):
        return LIMIT
"""
FILES = {
    "demo/__init__.py": "",
    "demo/client.py": CLIENT,
    "demo/util.py": "LIMIT = 1\n",
    "demo/old/legacy.py": "VALUE = 'legacy'\n",
}
TIMEOUT = {
    "file": "demo/client.py",
    "scope": "Client.wait",
    "before": "self.queue.get()",
    "after": "self.queue.get(timeout=30)",
}
LIMIT = {"file": "demo/util.py", "before": "LIMIT = 1", "after": "LIMIT = 2"}


def write_files(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def write_patch(patches, name, *edits, files=None, target="demo", **header):
    """Each edit is a dict of its keys. Returns the path of patch.toml."""

    def table(keys):
        return "".join(f"{k.replace('_', '-')} = {json.dumps(v)}\n" for k, v in keys.items())

    spec = table({"summary": f"The {name} patch", **header})
    spec += "".join(f"\n[[edit]]\n{table(edit)}" for edit in edits)
    new_files = {f"files/{path}": data for path, data in (files or {}).items()}
    return write_files(patches / target / name, {"patch.toml": spec, **new_files}) / "patch.toml"


@dataclass
class Demo:
    """The unpacked wheel of `demo`, and patches for it."""

    tree: Path
    patches: Path

    @classmethod
    def make(cls, folder, files=None, version="1.0"):
        demo = cls(folder / "tree", folder / "patches")
        (demo.patches / "demo").mkdir(parents=True, exist_ok=True)
        wheel = build_wheel(folder / "dist", version=version, files={**FILES, **(files or {})})
        unpack_wheel(wheel, demo.tree)
        return demo

    def patch(self, name, *edits, **header):
        return write_patch(self.patches, name, *edits, **header)

    def lock(self):
        """Give the patches their context, with the tree as the base."""
        places = ["--patches", self.patches, "--base", self.tree]
        patchkit("lock", "--target", "demo", *places).expect(0)

    def args(self, command, *more):
        words = [command, "--target", "demo", "--tree", self.tree, "--patches", self.patches, *more]
        return [str(word) for word in words]

    def run(self, command, *more, env=None):
        return patchkit(*self.args(command, *more), env=env)

    def refuses(self, command, *more, code=1):
        """Run a command that must fail without touching anything."""
        before = identities(self.tree)
        result = self.run(command, *more).expect(code)
        assert identities(self.tree) == before
        return result

    def read(self, path):
        return (self.tree / path).read_text()

    def write(self, path, text):
        write_files(self.tree, {path: textwrap.dedent(text)})


def snapshot(folder, *, bytecode=True):
    """Every folder, link and file below `folder`, with its bytes and mode."""
    found = {}
    for path in sorted(Path(folder).rglob("*")):
        if bytecode or "__pycache__" not in path.parts:
            mode = path.lstat().st_mode
            content = path.readlink() if stat.S_ISLNK(mode) else None
            found[str(path.relative_to(folder))] = (
                mode,
                path.read_bytes() if stat.S_ISREG(mode) else content,
            )
    return found


def identities(folder):
    """Changes with any write below `folder`, even of the same bytes or of a short-lived file."""
    states = {path: path.lstat() for path in [folder, *Path(folder).rglob("*")]}
    return {path: (s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for path, s in states.items()}


def assert_record_agrees(root, package="demo"):
    """RECORD lists every file of the package, and every row is true."""
    [record] = root.glob(f"{package}-*.dist-info/RECORD")
    rows = list(csv.reader(record.read_text().splitlines()))
    for path, digest, size in rows:
        assert (root / path).is_file(), path
        if digest:
            true_row = record_line(path, (root / path).read_bytes())
            assert true_row.endswith(f",{digest},{size}\n"), path
    listed = [row[0] for row in rows]
    assert len(listed) == len(set(listed))
    files = [p for p in (root / package).rglob("*") if p.is_file() and p.suffix != ".pyc"]
    assert {str(path.relative_to(root)) for path in files} <= set(listed)


def in_child(function):
    """Call `function` in a forked process. Its result is the exit code; a signal's is negative."""
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        code = 99
        try:
            code = function()
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
