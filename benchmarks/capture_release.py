"""Capture all that changed between two releases, and apply it. Exits 1 if a goal is missed."""

import filecmp
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from benchmarks.goals import Goal, finish, machine
from patchkit.source import is_python
from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore

RELEASES = {"vllm": ("0.24.0", "0.25.0"), "sglang": ("0.4.10.post2", "0.5.0rc0")}
MOST_SECONDS = 120
MOST_FALLBACKS = 2  # percent of the Python files that both releases have and that differ

_PARSE = """
import ast, sys
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        ast.parse(file.read())
"""


def timed(command: Sequence[str | Path], folder: Path) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"exit {done.returncode}:\n{done.stdout[-3000:]}{done.stderr}")
    return time.perf_counter() - started, done.stdout


def differing(package: str, first: Path, second: Path) -> set[str]:
    """The paths of the package that only one tree has, or that differ in a byte."""
    ones, twos = (
        {str(file.relative_to(tree)) for file in (tree / package).rglob("*") if file.is_file()}
        for tree in (first, second)
    )
    same = {path for path in ones & twos if filecmp.cmp(first / path, second / path, shallow=False)}
    return (ones | twos) - same


def is_binary(file: Path) -> bool:
    return file.exists() and b"\0" in file.read_bytes()


def measure(target: str, scratch: Path) -> Iterator[Goal]:
    store, patch_set = WheelStore(), load_patch_set(target, ["shipped"])
    old, new = (store.unpacked(store.open_wheel(patch_set, v)) for v in RELEASES[target])
    changed = differing(target, old, new)
    binaries = {path for path in changed if is_binary(old / path) or is_binary(new / path)}
    code = [path for path in changed if is_python(path)]
    edited = [path for path in code if (old / path).exists() and (new / path).exists()]

    def patchkit(*words: str | Path) -> tuple[float, dict]:
        options = ["--target", target, "--patches", "patches", "--json"]
        seconds, output = timed([sys.executable, "-m", "patchkit", *words, *options], scratch)
        return seconds, json.loads(output)

    (scratch / "patches").mkdir()
    left_out = [f"--exclude={path}" for path in sorted(binaries)]
    capturing, report = patchkit("capture", "release", "--tree", new, "--base", old, *left_out)
    both = [tree / path for path in edited for tree in (old, new)]
    parsing, _ = timed([sys.executable, "-c", _PARSE, *both], scratch)
    tree = shutil.copytree(old, scratch / "tree")
    # A failed check is a warning to `capture`, and is counted below.
    applying, _ = patchkit("apply", "--tree", tree, *["--no-checks"] * bool(report["findings"]))
    wrong = differing(target, tree, new) - binaries - {f"{target}/patchkit-receipt.json"}

    patch = report["patch"]
    click.echo(f"\n{target} {' to '.join(RELEASES[target])}")
    for name, figure in {
        "text files that differ": f"{len(changed - binaries):,}",
        "Python files among them": f"{len(code):,}",
        "of those, in both releases": f"{len(edited):,}",
        "of those, fell back to text or to the whole file": f"{len(patch['fallbacks']):,}",
        "binary files that differ, and are excluded": f"{len(binaries):,}",
        "edits": f"{patch['edits']:,}",
        "of those, by exact text in Python files": f"{patch['exact_edits']:,}",
        "findings of the static checks": f"{len(report['findings']):,}",
        "patchkit capture": f"{capturing:.1f} s",
        "patchkit apply": f"{applying:.1f} s",
        "ast.parse of both versions of each edited file": f"{parsing:.1f} s",
        "capture / ast.parse": f"{capturing / parsing:.1f}",
    }.items():
        click.echo(f"  {name:<52}{figure:>12}")
    for fallback in patch["fallbacks"]:
        click.echo(f"  {fallback['file']} is {fallback['reason']}")
    for path in sorted(wrong):
        click.echo(f"  {path} differs after apply")
    share = 100 * len(patch["fallbacks"]) / len(edited)
    yield Goal(f"{target}: seconds to capture", capturing, MOST_SECONDS)
    yield Goal(f"{target}: text files that differ after apply", len(wrong), 0)
    yield Goal(f"{target}: % of edited Python files that fell back", share, MOST_FALLBACKS)


@click.command(help=__doc__)
@click.argument("targets", nargs=-1, type=click.Choice(list(RELEASES)))
def main(targets: tuple[str, ...]) -> None:
    click.echo(machine())
    goals = []
    for target in targets or RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            goals += measure(target, Path(scratch))
    finish(goals)


if __name__ == "__main__":
    main()
