"""Check laws 1 to 4, 6 and 7 on random edits to the pinned wheels. Exits 1 if one is broken."""

import gc
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from difflib import unified_diff
from fnmatch import fnmatchcase
from functools import partial
from random import Random
from typing import NamedTuple

import click

from benchmarks.goals import machine
from benchmarks.laws.checks import BrokenLawError, check
from benchmarks.laws.edits import edited
from benchmarks.laws.upgrades import check_upgrades
from patchkit.source import is_python
from patchkit.spec.load import list_targets, load_patch_set
from patchkit.spec.lock import pins_of
from patchkit.wheels.store import WheelStore


class Case(NamedTuple):
    name: str  # vllm-0.24.0/vllm/envs.py
    path: str
    data: bytes


def cases(pattern: str, sample: int | None, seed: int) -> list[Case]:
    store, found = WheelStore(), []
    for target in list_targets(["shipped"]):
        for pin in pins_of(load_patch_set(target, ["shipped"])):
            wheel = store.pinned(pin)
            for path in sorted(filter(is_python, wheel.paths())):
                if fnmatchcase(name := f"{target}-{pin.version}/{path}", pattern):
                    found.append((name, path, wheel))
    chosen = Random(seed).sample(found, min(sample, len(found))) if sample else found
    for wheel in {wheel for *_, wheel in chosen}:
        wheel.prefetch(path for _, path, own in chosen if own is wheel)
    return [Case(name, path, wheel.read(path)) for name, path, wheel in chosen]


def run(seed: int, case: Case) -> tuple[Counter[str], str]:
    """What was checked, and the report of a failure. Neither depends on the other cases."""
    chance = Random(f"{seed} {case.name}")
    try:
        new, kinds = edited(case.data, chance)
    except SyntaxError:
        return Counter({"files left out, as this Python cannot parse them": 1}), ""
    counts = Counter({"files": 1, "random edits": len(kinds)})
    try:
        counts += check(case.path, case.data, new, chance)
        return counts + check_upgrades(case.path, case.data, chance), ""
    except BrokenLawError as error:
        fault = str(error)
    except Exception:
        fault = traceback.format_exc()
    rows = (data.decode(errors="replace").splitlines(keepends=True) for data in (case.data, new))
    diff = "".join(unified_diff(*rows, f"a/{case.path}", f"b/{case.path}"))
    again = f"make laws ARGS='--seed {seed} --only {case.name}'"
    return counts, f"FAILED {case.name}: {fault}\nEdits: {', '.join(kinds)}\n{diff}Again: {again}\n"


@click.command(help=__doc__)
@click.option("--seed", default=0, help="Another seed gives other edits, and another sample.")
@click.option("--sample", type=click.IntRange(1), help="Take this many files, and not all.")
@click.option("--only", default="*", metavar="GLOB", help="Such as 'vllm-0.24.0/vllm/v1/*'.")
def main(seed: int, sample: int | None, only: str) -> None:
    if not (chosen := cases(only, sample, seed)):
        raise click.UsageError(f"no file is named like {only}; try 'vllm-0.24.0/vllm/envs.py'")
    started, totals, failures = time.perf_counter(), Counter[str](), 0
    # As the command line does: frequent collection only slows parsing.
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(100_000,)) as pool:
        results = pool.map(partial(run, seed), chosen, chunksize=4)
        with click.progressbar(results, len(chosen), file=sys.stderr) as bar:
            for counts, failure in bar:
                totals += counts
                failures += bool(failure)
                if failure:
                    click.echo(failure)
    click.echo(f"Seed {seed}, {machine()}, {time.perf_counter() - started:.0f} s")
    for name, count in (*totals.items(), ("files that broke a law", failures)):
        click.echo(f"  {name:<52}{count:9,}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
