"""A cold `gate --no-probes` beside pip download, unzip and patch. Exits 1 if a goal is missed."""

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

from benchmarks.goals import machine
from patchkit.actions.export import export

TARGET = "vllm"
MOST_SHARE = 0.01  # of the wheel's bytes
LEAST_SPEEDUP = 2

GATE = "patchkit gate --no-probes"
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


def with_patchkit(watch: Stopwatch, version: str, folder: Path) -> dict:
    command = [sys.executable, "-m", "patchkit", "gate", "--target", TARGET, "--to", version]
    return json.loads(watch.run(GATE, [*command, "--no-probes", "--json"], folder))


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
                report = with_patchkit(watch, version, Path(folder))
                size = by_hand(watch, report["releases"][0]["origin"], diff, Path(folder))

    click.echo(f"{TARGET} {version}, {machine()}")
    click.echo(f"\nWith empty caches; median of {rounds}")
    for name in (GATE, *BY_HAND):
        click.echo(f"  {name:<28}{watch.median(name):7.2f} s")
    traffic = report["traffic"]
    click.echo(
        f"\ngate read {traffic['bytes']:,} bytes in {traffic['requests']} requests; "
        f"the wheel has {size:,}.\n"
    )
    share, speedup = traffic["bytes"] / size, watch.median(*BY_HAND) / watch.median(GATE)
    goals = {
        f"{share:.2%} of the wheel (at most {MOST_SHARE:.0%})": share <= MOST_SHARE,
        f"{speedup:.1f} times as fast (at least {LEAST_SPEEDUP})": speedup >= LEAST_SPEEDUP,
    }
    for goal, met in goals.items():
        click.echo(goal if met else f"{goal}  MISSED")
    sys.exit(not all(goals.values()))


if __name__ == "__main__":
    main()
