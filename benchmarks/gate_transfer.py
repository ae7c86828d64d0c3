"""`gate --no-probes` beside pip download, unzip and patch. Exits 1 if a goal is missed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.goals import Goal, finish, machine
from patchkit.actions.export import export

TARGET = "vllm"

QUICK, COLD, WARM = GATES = ("gate --no-checks, cold", "gate, cold", "gate, warm")
DOWNLOAD, UNZIP, PATCH = BY_HAND = ("pip download", "unzip", "patch --dry-run")


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def run(
        self, name: str, command: Sequence[str | Path], folder: Path, codes: Sequence[int] = (0,)
    ) -> str:
        # pip is installed with its bytecode, so patchkit may keep its own.
        env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
        env["PATCHKIT_CACHE"] = str(folder / "cache")
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        self._seconds[name].append(time.perf_counter() - started)
        if done.returncode not in codes:
            raise click.ClickException(f"{name} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def median(self, *names: str) -> float:
        """Of the rounds, each summed over these commands."""
        return statistics.median(map(sum, zip(*map(self._seconds.get, names), strict=True)))


def with_patchkit(watch: Stopwatch, name: str, version: str, folder: Path) -> dict:
    """The cache is the folder's own."""
    command = [sys.executable, "-m", "patchkit", "gate", "--target", TARGET, "--to", version]
    options = ["--no-probes", "--json", *["--no-checks"] * (name == QUICK)]
    folder.mkdir(exist_ok=True)
    return json.loads(watch.run(name, command + options, folder))


def by_hand(watch: Stopwatch, filename: str, diff: Path, folder: Path) -> int:
    """Check the diff against the same wheel, and return the wheel's size."""
    _, version, *_, tags = filename.removesuffix(".whl").split("-")
    options = ["--quiet", "--no-deps", "--no-cache-dir", "--platform", tags.partition(".")[0]]
    pip = [sys.executable, "-m", "pip", "download", *options, f"{TARGET}=={version}"]
    watch.run(DOWNLOAD, pip, folder)
    watch.run(UNZIP, ["unzip", "-q", filename], folder)
    # 1 is an answer too: the pin's diff no longer fits.
    watch.run(PATCH, ["patch", "--dry-run", "--force", "-p1", "-i", diff], folder, (0, 1))
    return (folder / filename).stat().st_size


@click.command(help=__doc__)
@click.option("--to", "version", default="0.26.0", help="The release to check.")
@click.option("--rounds", type=click.IntRange(1), default=3, help="Each downloads the wheel.")
def main(version: str, rounds: int) -> None:
    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as scratch:
        diff = Path(scratch, "patches.diff")
        if not export(TARGET, "diff", diff, patches=["shipped"]).ok:
            raise click.ClickException("the shipped patches do not fit their pin")
        for _ in range(rounds):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                folders = {QUICK: Path(folder, "quick"), COLD: Path(folder), WARM: Path(folder)}
                reports = {n: with_patchkit(watch, n, version, f) for n, f in folders.items()}
                size = by_hand(watch, reports[COLD]["releases"][0]["origin"], diff, Path(folder))

    click.echo(f"{TARGET} {version}, a wheel of {size:,} bytes; {machine()}")
    click.echo(f"\nMedian of {rounds}; each gate with --no-probes")
    for name in (*GATES, *BY_HAND):
        moved = f"{reports[name]['traffic']['bytes']:>14,} bytes" if name in GATES else ""
        click.echo(f"  {name:<28}{watch.median(name):7.2f} s{moved}")
    share = {name: 100 * report["traffic"]["bytes"] / size for name, report in reports.items()}
    quick = watch.median(QUICK) / watch.median(*BY_HAND)
    warm = watch.median(WARM) / watch.median(DOWNLOAD, UNZIP)
    finish(
        [
            Goal(f"{QUICK}: % of the wheel", share[QUICK], 1),
            Goal(f"{QUICK} / all three by hand", quick, 0.5),
            Goal(f"{COLD}: % of the wheel", share[COLD], 6),
            Goal(f"{WARM} / pip download and unzip", warm, 1),
        ]
    )


if __name__ == "__main__":
    main()
