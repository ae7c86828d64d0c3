"""Each way of carrying a patch, used as a careful person would script it.

A tool gets a folder holding the trees `base`, `edited` and `target`. It changes
`target` and returns True, or returns False to refuse.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.drift.lines import changes, lines_of
from benchmarks.drift.splits import Case

PATCHKIT = os.environ.get("PATCHKIT") or str(Path(sys.executable).with_name("patchkit"))
# A case is one file of a package, so its imports cannot resolve.
APPLY = ["apply", "--tree", "target", "--no-checks"]
REBASE = ["rebase", "--base", "elsewhere", "--tree", "target", "--no-checks"]
GIT = ["git", "-c", "user.name=x", "-c", "user.email=x@example.com"]


class Crash(Exception):
    """The tool neither worked nor refused."""


def _ok(folder: Path, *command: str) -> bool:
    done = subprocess.run(
        command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, timeout=120
    )
    return done.returncode == 0


def _diff(work: Path, case: Case) -> str:
    command = ["diff", "-u", f"base/{case.path}", f"edited/{case.path}"]
    (work / "change.diff").write_bytes(
        subprocess.run(command, cwd=work, capture_output=True).stdout
    )
    return str(work / "change.diff")


def git_apply(work: Path, case: Case) -> bool:
    diff, target = _diff(work, case), work / "target"
    return _ok(target, "git", "apply", "-R", "--check", diff) or _ok(target, "git", "apply", diff)


def gnu_patch(work: Path, case: Case) -> bool:
    patch = ["patch", "-p1", "-f", "--no-backup-if-mismatch", "-r", "-", "-i", _diff(work, case)]
    return _ok(work / "target", *patch, "-R", "-F0", "--dry-run") or _ok(work / "target", *patch)


def wiggle(work: Path, case: Case) -> bool:
    file = work / "target" / case.path
    trio = (str(file), f"base/{case.path}", f"edited/{case.path}")
    return file.exists() and _ok(work, "wiggle", "--merge", "--replace", *trio)


def git_merge(work: Path, case: Case) -> bool:
    """A fork: three-way merge with rename detection."""

    def git(tree: str, *words: str) -> bool:
        return _ok(work / tree, *GIT, f"--git-dir={work / 'git'}", "--work-tree=.", *words)

    steps = [("base", "init -b base"), ("base", "add -A"), ("base", "commit -m base")]
    for tree in ("edited", "target"):
        steps += [(tree, f"branch {tree} base"), (tree, f"symbolic-ref HEAD refs/heads/{tree}")]
        steps += [(tree, "add -A"), (tree, f"commit -m {tree}")]
    if not all(git(tree, *words.split()) for tree, words in steps):
        raise Crash("could not set up the repository")
    return git("target", "merge", "edited")


def str_replace(work: Path, case: Case) -> bool:
    """A script: the least context that makes both texts unique, and a re-run guard."""
    file, lines = work / "target" / case.path, lines_of(case.base)
    if not file.exists():
        return False
    text = file.read_text()
    for change in changes(case.base, case.edited):
        for context in range(len(lines) + 1):
            above = "".join(lines[max(change.start - (context + 1) // 2, 0) : change.start])
            below = "".join(lines[change.stop : change.stop + context // 2])
            old = above + "".join(lines[change.start : change.stop]) + below
            new = above + "".join(change.lines) + below
            if case.base.count(old) == 1 and case.edited.count(new) == 1 and new not in case.base:
                break
        if new not in text:
            if old not in text:
                return False
            text = text.replace(old, new, 1)
    file.write_text(text)
    return True


def _patchkit(work: Path, case: Case, *words: str) -> bool:
    command = [PATCHKIT, *words, "--target", case.path.split("/")[0], "--patches", "patches"]
    done = subprocess.run(
        command, cwd=work, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120
    )
    if done.returncode not in (0, 1) or "Traceback (most recent" in done.stderr:
        raise Crash(f"{words[0]} exited {done.returncode}: {done.stderr[-200:]}")
    return done.returncode == 0


def patchkit_apply(work: Path, case: Case) -> bool:
    """Only the captured spec reaches the target: the base is gone by then."""
    if not _patchkit(work, case, "capture", "change", "--base", "base", "--tree", "edited"):
        raise Crash("capture refused")
    shutil.move(work / "base", work / "elsewhere")
    if _patchkit(work, case, *APPLY):
        return True
    if (work / "target" / case.target_path).read_text() != case.target:
        raise Crash("refused, but changed the tree")
    return False


def patchkit_rebase(work: Path, case: Case) -> bool:
    if patchkit_apply(work, case):
        return True
    return _patchkit(work, case, *REBASE) and _patchkit(work, case, *APPLY)


TOOLS: dict[str, Callable[[Path, Case], bool]] = {
    "git-apply": git_apply,
    "gnu-patch": gnu_patch,
    "str-replace": str_replace,
    "wiggle": wiggle,
    "git-merge": git_merge,
    "patchkit-apply": patchkit_apply,
    "patchkit-rebase": patchkit_rebase,
}
