"""The upgrade as a fork makes it: `git merge`, with rename detection."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.field import trees
from benchmarks.field.by_patchkit import StepError
from benchmarks.field.markers import Hunk, hunks, with_theirs
from benchmarks.field.rows import rows_of
from benchmarks.field.trees import Tree
from patchkit.wheels.cache import cache_root, read_note, write_note

GIT = ["git", "-c", "user.name=x", "-c", "user.email=x@example.com", "-c", "merge.renameLimit=0"]
# A person's own settings, such as rerere or autocrlf, would change the result.
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_MODULES = ("by_git", "markers", "rows", "trees")


@dataclass(frozen=True)
class Merge:
    hunks: list[Hunk]  # in git's default style, which like patchkit's drops what the sides share
    diff3: list[Hunk]
    result: Tree  # with upstream's side of every marked conflict


def merge(folder: Path, target: str, base: Tree, diff: bytes, new: Tree) -> Merge:
    """Leaves a repository in `folder`, with the branches `base`, `ours` and `theirs`."""
    folder.mkdir()
    _git(folder, "init", "--quiet")
    commits = (_commit("base", {}, base), _commit("theirs", base, new))
    _git(folder, "fast-import", "--quiet", stdin=b"".join(p for commit in commits for p in commit))
    _git(folder, "checkout", "--quiet", "-b", "ours", "base")
    _git(folder, "apply", "--index", *apply_options(diff, target), stdin=diff)
    _git(folder, "commit", "--quiet", "--message", "ours")
    found = []
    for style in ("merge", "diff3"):
        _git(folder, "reset", "--quiet", "--hard")
        settings = ["-c", f"merge.conflictStyle={style}", "-c", "merge.directoryRenames=true"]
        _git(folder, *settings, "merge", "--no-commit", "theirs", exits=(0, 1))
        found.append(list(_conflicts(folder, base, new)))
    result = trees.read(folder, target)
    for path in {hunk.path for hunk in found[1]} & result.keys():
        result[path] = with_theirs(result[path])
    return Merge(found[0], found[1], result)


def cached_merge(folder: Path, target: str, base: Tree, diff: bytes, new: Tree) -> Merge:
    """As `merge`, but `folder` is made only the first time."""
    code = [Path(__file__).with_stem(module).read_text() for module in _MODULES]
    inputs = [_git(folder.parent, "version"), code, target, base, trees.decoded(diff), new]
    note = cache_root() / "field" / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if data := read_note(note):
        plain, diff3, changed, absent = json.loads(data)
        result = {path: text for path, text in (new | changed).items() if path not in absent}
        return Merge([_loaded(*h) for h in plain], [_loaded(*h) for h in diff3], result)
    done = merge(folder, target, base, diff, new)
    plain, diff3 = ([_stored(hunk) for hunk in style] for style in (done.hunks, done.diff3))
    changed = {path: text for path, text in done.result.items() if text != new.get(path)}
    absent = sorted(new.keys() - done.result.keys())
    write_note(note, json.dumps([plain, diff3, changed, absent]).encode())
    return done


def _stored(hunk: Hunk) -> list[object]:
    sides = hunk.ours, hunk.base, hunk.theirs
    return [hunk.path, hunk.span.start, hunk.span.stop, hunk.is_marked, *sides]


def _loaded(path: str, start: int, stop: int, is_marked: bool, *sides: list[str]) -> Hunk:
    ours, base, theirs = map(tuple, sides)
    return Hunk(path, range(start, stop), ours, base, theirs, is_marked)


def apply_options(diff: bytes, target: str) -> list[str]:
    """Only the package, without the folders before it: `-p2` for `b/python/sglang/`."""
    header = rf"^(?:\+\+\+|---) ((?:\S+?/)??){re.escape(target)}/"
    found = re.search(header, trees.decoded(diff), re.MULTILINE)
    return [f"-p{found[1].count('/') if found else 1}", f"--include={target}/*"]


def _git(folder: Path, *words: str, stdin: bytes = b"", exits: tuple[int, ...] = (0,)) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        [*GIT, *words], cwd=folder, input=stdin, capture_output=True, env=env | NO_SETTINGS
    )
    if done.returncode not in exits:
        raise StepError(f"git {' '.join(words)}: {trees.decoded(done.stderr)}")
    return trees.decoded(done.stdout)


def _commit(branch: str, parent: Tree, tree: Tree) -> Iterator[bytes]:
    """For `git fast-import`, which spares writing each tree to disk."""
    yield f"commit refs/heads/{branch}\ncommitter x <x@example.com> 0 +0000\ndata 0\n".encode()
    if parent:
        yield b"from refs/heads/base\n"
    for path in parent.keys() - tree.keys():
        yield f"D {path}\n".encode()
    for path, text in tree.items():
        if text != parent.get(path):
            data = trees.encoded(text)
            yield f"M 644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"


def _conflicts(folder: Path, base: Tree, new: Tree) -> Iterator[Hunk]:
    unmerged = _git(folder, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")
    for path in filter(None, unmerged):
        file, released = folder / path, new.get(path, "")
        text = trees.decoded(file.read_bytes()) if file.exists() else ""
        if marked := list(hunks(path, text, released)):
            yield from marked
        else:  # one side deleted the file, and git leaves the other side's with no markers
            ours, theirs = rows_of("" if path in new else text), rows_of(released)
            yield Hunk(path, range(len(theirs)), ours, rows_of(base.get(path, "")), theirs, False)
