"""The upgrade as a fork makes it: `git merge`, with rename detection."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.field import trees
from benchmarks.field.markers import Hunk, hunks
from benchmarks.field.rows import rows_of
from benchmarks.field.trees import Tree

GIT = ["git", "-c", "user.name=x", "-c", "user.email=x@example.com", "-c", "merge.renameLimit=0"]
# A person's own settings, such as rerere or autocrlf, would change the result.
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Merge:
    hunks: list[Hunk]  # in git's default style, which like patchkit's drops what the sides share
    diff3: list[Hunk]
    result: Tree


def merge(folder: Path, target: str, base: Tree, ours: Tree, new: Tree) -> Merge:
    """Leaves a repository in `folder`, with the branches `base`, `ours` and `theirs`."""
    folder.mkdir()
    _git(folder, "init", "--quiet")
    commits = (_commit("base", {}, base), _commit("ours", base, ours), _commit("theirs", base, new))
    _git(folder, "fast-import", "--quiet", stdin=b"".join(p for commit in commits for p in commit))
    _git(folder, "checkout", "--quiet", "ours")
    found = []
    for style in ("merge", "diff3"):
        _git(folder, "reset", "--quiet", "--hard")
        settings = ["-c", f"merge.conflictStyle={style}", "-c", "merge.directoryRenames=true"]
        _git(folder, *settings, "merge", "--no-commit", "theirs", exits=(0, 1))
        found.append(list(_conflicts(folder, base, new)))
    return Merge(found[0], found[1], trees.read(folder, target))


def _git(folder: Path, *words: str, stdin: bytes = b"", exits: tuple[int, ...] = (0,)) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        [*GIT, *words], cwd=folder, input=stdin, capture_output=True, env=env | NO_SETTINGS
    )
    if done.returncode not in exits:
        raise RuntimeError(f"git {' '.join(words)}: {trees.decoded(done.stderr)}")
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
            yield Hunk(path, range(len(theirs)), ours, rows_of(base.get(path, "")), theirs)
