"""Planning in memory: a tree that takes plans, and what holds for every edit that fits."""

import ast
from dataclasses import dataclass

from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.plan.receipt import decode_receipt, encode_receipt
from patchkit.plan.revert import plan_revert
from patchkit.source import MemorySource, is_python
from patchkit.spec.model import Patch, PatchSet, Target, WholeFile
from patchkit.spec.tables import read_edit

FILE = "demo/a.py"
TARGET = Target(name="demo", import_name="demo")


def as_bytes(files):
    return {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}


def swap(before, after, **keys):
    return {"before": before, "after": after, **keys}


def patch(name, *edits, files=None, requires=(), **header):
    """Each edit is a dict of its keys in patch.toml. `file` defaults to FILE."""
    files = as_bytes(files or {})
    steps = [read_edit({"file": FILE, **edit}, files, name) for edit in edits]
    named = {edit.get("file", FILE) for edit in edits if "sha256" in edit}
    steps += [WholeFile(file=p, old_sha256=None, content=files[p]) for p in files if p not in named]
    return Patch(name=name, edits=tuple(steps), requires=tuple(requires), **header)


@dataclass
class Tree:
    files: dict
    version: str | None = "1.0"
    receipt: bytes | None = None

    def __post_init__(self):
        self.files = as_bytes(self.files if isinstance(self.files, dict) else {FILE: self.files})

    @property
    def text(self):
        return self.files[FILE].decode()

    def edit(self, old, new, path=FILE):
        assert old.encode() in self.files[path]
        self.files[path] = self.files[path].replace(old.encode(), new.encode(), 1)

    def plan(self, *patches, **selection):
        return plan(PatchSet(TARGET, patches), *self._state(), Selection(**selection))

    def plan_revert(self, keep_edits=False):
        source, receipt = self._state()
        return plan_revert(receipt, source, keep_edits)

    def apply(self, *patches, **selection):
        return self.write(self.plan(*patches, **selection))

    def revert(self, keep_edits=False):
        return self.write(self.plan_revert(keep_edits))

    def write(self, planned):
        assert planned.ok, (conflicts(planned), planned.problems)
        files = self.files | planned.patched_files
        self.files = {path: data for path, data in files.items() if data is not None}
        self.receipt = planned.receipt and encode_receipt(planned.receipt)
        return planned

    def _state(self):
        receipt = self.receipt and decode_receipt(self.receipt, "the receipt")
        return MemorySource(self.files, version=self.version), receipt


def states(planned):
    return {result.patch.name: str(result.state) for result in planned.patches}


def conflicts(planned):
    return [edit.conflict for result in planned.patches for edit in result.edits if edit.conflict]


def state_of(files, *edits):
    """`pending`, `present`, or the cause of the first conflict."""
    planned = Tree(files).plan(patch("p", *edits))
    return str(conflicts(planned)[0].cause) if conflicts(planned) else states(planned)["p"]


def syntax_of(data):
    return ast.dump(ast.parse(data))


def assert_gives(source, edit, expected):
    """The edit gives `expected`, is seen there with or without a receipt, and can be undone."""
    path, change = edit.get("file", FILE), patch("p", edit)
    tree = Tree({path: source})
    original = dict(tree.files)
    assert states(tree.apply(change)) == {"p": "pending"}
    assert tree.files == as_bytes({path: expected}), tree.files
    assert states(tree.plan(change)) == {"p": "applied"}
    if edit.get("after") != "":
        assert state_of(tree.files, edit) == "present"

    if is_python(path) and tree.files[path].strip():  # Without its hash, the code decides.
        drifted = Tree({path: tree.files[path] + b"\n# mine\n"}, receipt=tree.receipt)
        again = drifted.plan(change)
        assert (states(again), again.ok, again.changes) == ({"p": "applied"}, True, ())
        drifted.revert(keep_edits=True)
        assert _statements(drifted.files[path]) == _statements(original[path])
        assert drifted.files[path].endswith(b"# mine\n")

    tree.revert()
    assert tree.files == original


def _statements(data):
    """Undoing by syntax puts an import back in its sorted place, which may not be its old one."""
    body = ast.parse(data).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {(getattr(n, "module", ""), a.name, a.asname) for n in imports for a in n.names}
    return names, [ast.dump(node) for node in body if node not in imports]
