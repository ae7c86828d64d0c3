"""One set of patches on a tree, and the same change as other tools would make it."""

import py_compile
import sys
from difflib import SequenceMatcher
from pathlib import Path

import patchkit
from benchmarks.speed.timing import Contender
from patchkit.wheels.unified import unified_diff

TARGET = "vllm"

_PATCHKIT = Path(sys.executable).with_name("patchkit")
_LIBCST_ROUND_TRIP = """
import sys, libcst
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        libcst.parse_module(file.read()).visit(libcst.CSTTransformer()).bytes
"""
_REPLACING = """
for path, pairs in {}.items():
    with open(path) as file:
        text = file.read()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    with open(path, "w") as file:
        file.write(text)
"""


class Job:
    """`tree` must be unpatched. Each contender that writes is checked to give the same files."""

    def __init__(self, tree: Path, patches: str | Path, scratch: Path) -> None:
        self._tree, self._patches, self._scratch = tree, patches, scratch
        self.changes = patchkit.status(TARGET, tree=tree, patches=[patches]).plan.changes
        for path in [f"{TARGET}/__init__.py", *(file.path for file in self.changes)]:
            py_compile.compile(str(tree / path), doraise=True)  # as pip leaves it
        scratch.mkdir()

    def restore(self) -> None:
        patchkit.revert(TARGET, tree=self._tree, patches=[self._patches])
        for file in self.changes:
            (self._tree / file.path).write_bytes(file.original)

    def first_apply(self) -> Contender:
        return Contender(self._patchkit("apply"), self.restore, self._check)

    def on_patched_tree(self, *words: str) -> Contender:
        return Contender(self._patchkit(*words), self._apply, self._check)

    def libcst_round_trip(self) -> Contender:
        paths = [file.path for file in self.changes]
        return Contender([sys.executable, "-c", _LIBCST_ROUND_TRIP, *paths], self.restore)

    def gnu_patch(self) -> Contender:
        diff = self._scratch / "change.diff"
        diff.write_bytes(unified_diff(self.changes))
        return Contender(["patch", "-p1", "--input", diff], self.restore, self._check)

    def replace_script(self) -> Contender:
        script = self._scratch / "change.py"
        pairs = {f.path: _pairs(f.original.decode(), f.patched.decode()) for f in self.changes}
        script.write_text(_REPLACING.format(pairs))
        return Contender([sys.executable, script], self.restore, self._check)

    def _patchkit(self, *words: str) -> list[str | Path]:
        return [_PATCHKIT, *words, "--target", TARGET, "--patches", self._patches]

    def _apply(self) -> None:
        if not patchkit.apply(TARGET, tree=self._tree, patches=[self._patches]).plan.receipt:
            raise RuntimeError("another tool has patched the tree, so no `apply` would be a repeat")

    def _check(self) -> None:
        for file in self.changes:
            if (self._tree / file.path).read_bytes() != file.patched:
                raise RuntimeError(f"{file.path} did not come out as planned")


def _pairs(original: str, patched: str) -> list[tuple[str, str]]:
    """Each change, last first, with as many lines above it as make it the file's first match."""
    old, new = original.splitlines(True), patched.splitlines(True)
    pairs = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            above = start
            while original.find("".join(old[above:end])) != sum(map(len, old[:above])):
                above -= 1
            context = "".join(old[above:start])
            pairs.append(("".join(old[above:end]), context + "".join(new[new_start:new_end])))
    return pairs[::-1]
