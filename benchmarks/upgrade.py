"""Capture real changes of several files, and rebase them across the releases that follow.

Each patch is all that one folder changed between OLD and NEW. It is undone on NEW, as someone who
wants the old behaviour would, and then carried until it needs a person. `git merge-file` makes the
same step from the same files.
"""

import random
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from posixpath import dirname

import click

import patchkit
from benchmarks.drift.meaning import meaning
from patchkit.source import Source, is_python
from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

FILES_IN_A_PATCH = range(2, 6)
VERDICTS = ("unchanged", "rebased", "absorbed", "conflict")
COLUMNS = ("patches", *VERDICTS, "git merges", "only git merges", "merged differently")

Files = Mapping[str, bytes | None]


def folders(old: Wheel, new: Wheel) -> list[list[str]]:
    changed = defaultdict(list)
    for path in sorted(filter(is_python, set(old.paths()) & set(new.paths()))):
        if old.sha256_of(path) != new.sha256_of(path):
            changed[dirname(path)].append(path)
    return [paths for paths in changed.values() if len(paths) in FILES_IN_A_PATCH]


def lay_out(folder: Path, files: Files) -> Path:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data or b"")
    return folder


def by_git(base: Source, ours: Files, theirs: Source, scratch: Path) -> Files | None:
    """None for a conflict. It does not follow a file that has moved."""
    merged = {}
    for path, data in ours.items():
        sides = {"ours": data, "base": base.read(path), "theirs": theirs.read(path)}
        command = ["git", "merge-file", "--stdout", *sides]
        done = subprocess.run(command, cwd=lay_out(scratch, sides), capture_output=True)
        if done.returncode or sides["theirs"] is None:
            return None
        merged[path] = done.stdout
    return merged


def carry(
    target: str, ours: Files, releases: Sequence[Wheel], scratch: Path
) -> Iterator[tuple[str, str]]:
    """A release and a column, for each thing to count. The first release is the base."""
    base, patches = releases[0], [scratch / "patches"]
    patches[0].mkdir()
    tree = lay_out(scratch / "tree", {f"{target}/__init__.py": b"", **ours})
    patchkit.capture(
        "change", target, tree=tree, base=base.version, only=[*ours], patches=patches, checks=False
    )
    for release in releases[1:]:
        version = str(release.version)
        result = patchkit.rebase(target, to=version, base=base.version, patches=patches)
        merged = by_git(base, ours, release, scratch)
        yield from ((version, column) for column in ("patches", result.patches[0].verdict))
        yield from [(version, "git merges")] * (merged is not None)
        if not result.ok or result.plan is None:
            if merged is not None:
                click.echo(f"only git merges {' '.join(ours)} into {version}", err=True)
                yield version, "only git merges"
            return
        base, ours = release, result.plan.patched_files
        for path, data in (merged or {}).items():
            own = ours.get(path) or release.read(path) or b""
            if meaning(own.decode()) != meaning((data or b"").decode()):
                click.echo(f"git and patchkit merge {path} of {version} differently", err=True)
                yield version, "merged differently"
                break
        if result.patches[0].verdict == "absorbed":
            return


@click.command(help=__doc__)
@click.argument("target")
@click.argument("old")
@click.argument("new")
@click.argument("following", nargs=-1, required=True)
@click.option("--count", default=30, show_default=True, help="How many folders to take.")
@click.option("--seed", default=0, show_default=True)
def main(target: str, old: str, new: str, following: Sequence[str], count: int, seed: int) -> None:
    store, patch_set = WheelStore(), load_patch_set(target, ["shipped"], missing_ok=True)
    before, *releases = (store.open_wheel(patch_set, v) for v in (old, new, *following))
    found, counts = folders(before, releases[0]), Counter[tuple[str, str]]()
    for paths in random.Random(seed).sample(found, min(count, len(found))):
        with tempfile.TemporaryDirectory() as scratch:
            ours = {path: before.read(path) for path in paths}
            counts.update(carry(target, ours, releases, Path(scratch)))
    click.echo(f"| to | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for version in (str(release.version) for release in releases[1:]):
        click.echo(f"| {version} | {' | '.join(str(counts[version, c]) for c in COLUMNS)} |")


if __name__ == "__main__":
    main()
