"""How long `rebase` takes without its checks, beside `git merge` with the commits that it needs."""

import shlex
import shutil
import tempfile
from pathlib import Path

from benchmarks.drift.tools import PATCHKIT
from benchmarks.field import trees
from benchmarks.field.by_git import GIT, NO_SETTINGS, apply_options
from benchmarks.field.by_patchkit import Project
from benchmarks.field.upgrades import Upgrade
from benchmarks.goals import Goal
from benchmarks.speed.timing import Contender, race

_ROUNDS = 3


def goal(upgrade: Upgrade, diff: Path) -> Goal:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        contenders = {
            "patchkit": _rebase(folder, upgrade, diff),
            "git": _merge(folder, upgrade, diff),
        }
        seconds = race(contenders, folder, _ROUNDS)
    times = f"{seconds['patchkit']:.1f} s / {seconds['git']:.1f} s"
    return Goal(f"{upgrade.name}: {times}", seconds["patchkit"] / seconds["git"], 2)


def _rebase(folder: Path, upgrade: Upgrade, diff: Path) -> Contender:
    imported, patches = Project(folder, upgrade, diff).patches, folder / "rebased"

    def prepare() -> None:
        shutil.rmtree(patches, ignore_errors=True)
        shutil.copytree(imported, patches)

    words = ["--target", upgrade.target, "--to", upgrade.to, "--patches", str(patches)]
    return Contender(_script([PATCHKIT, "rebase", *words, "--no-checks"]), prepare)


def _merge(folder: Path, upgrade: Upgrade, diff: Path) -> Contender:
    """Both releases are unpacked beforehand, as patchkit has both in its cache."""
    base, new = (
        trees.release(upgrade.target, version, folder / "patches")
        for version in (upgrade.base, upgrade.to)
    )
    trees.write(folder / "new", new)

    def prepare() -> None:
        shutil.rmtree(folder / "fork", ignore_errors=True)
        trees.write(folder / "fork", base)

    git = ["env", *(f"{key}={value}" for key, value in NO_SETTINGS.items()), *GIT, "-C", "fork"]
    in_new = [*git, "--work-tree=../new"]
    options = apply_options(diff.read_bytes(), upgrade.target)
    return Contender(
        _script(
            [*git, "init", "--initial-branch=ours"],
            [*git, "add", "--all"],
            [*git, "commit", "--message=base"],
            [*git, "switch", "--create", "theirs"],
            [*in_new, "add", "--all"],
            [*in_new, "commit", "--message=theirs"],
            [*git, "switch", "--force", "ours"],
            [*git, "apply", "--index", *options, str(diff)],
            [*git, "commit", "--message=ours"],
            [*git, "merge", "theirs"],
        ),
        prepare,
    )


def _script(*commands: list[str]) -> list[str]:
    """The last command may stop at conflicts."""
    *first, last = map(shlex.join, commands)
    return ["sh", "-ec", "; ".join([*first, f"{last} || test $? = 1"])]
