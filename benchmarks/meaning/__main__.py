"""Measure the gate's checks of meaning on real code. See benchmarks/meaning/README.md."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path

import click

from benchmarks.field.upgrades import UPGRADES, missing
from benchmarks.goals import Goal, finish, machine
from benchmarks.meaning import alarms, patches
from benchmarks.meaning.faults import CAUGHT, MISSED, UNFIT, WARNED, Score, score

LEAST_FAULTS = 200
MOST_UNCAUGHT = 10  # percent


def _checked(_context: object, _option: object, folder: Path | None) -> Path | None:
    if folder and (problems := dict.fromkeys(missing(UPGRADES, folder))):
        raise click.BadParameter("\n".join(problems))
    return folder


FIELD = click.option("--field", type=Path, callback=_checked, help="Holds slime and TorchSpec.")
JOBS = click.option("--jobs", type=click.IntRange(1), default=min(os.cpu_count() or 1, 8))
ONLY = click.option("--only", default="", help="Only the patches whose name this pattern finds.")


@click.group(help=__doc__)
def main() -> None:
    click.echo(machine())


@main.command(help="Plant faults, and count those that fail the gate.")
@FIELD
@ONLY
@click.option("--seed", default=0, show_default=True)
@click.option("--count", type=click.IntRange(1), default=45, help="The most faults under a patch.")
@JOBS
@click.option("--verbose", is_flag=True, help="List the findings too.")
def faults(field: Path | None, only: str, seed: int, count: int, jobs: int, verbose: bool) -> None:
    samples = [sample for sample in patches.samples(field) if re.search(only, sample.name)]
    scores = []
    with ProcessPoolExecutor(jobs) as pool:
        for done in as_completed(pool.submit(score, each, seed, count) for each in samples):
            scores.append(done.result())
            _list(scores[-1], (MISSED, WARNED, *[CAUGHT] * verbose))
    further = patches.further_samples()
    while not only and _planted(scores) < LEAST_FAULTS:
        scores.append(score(next(further), seed, count))
        _list(scores[-1], (MISSED, WARNED, *[CAUGHT] * verbose))
    verdicts = [(f.kind, each.name, verdict) for each in scores for f, verdict, _ in each.verdicts]
    _table("patch", ((name, verdict) for _, name, verdict in verdicts))
    counts = _table("kind", ((kind, verdict) for kind, _, verdict in verdicts))
    total = counts.total() - counts[UNFIT]
    click.echo(f"\n{sum(len(each.unsure) for each in scores)} names could not be renamed for sure.")
    uncaught = 100 - 100 * counts[CAUGHT] / total if total else 100
    finish([Goal("% of faults that pass the gate", uncaught, MOST_UNCAUGHT)])


def _planted(scores: Iterable[Score]) -> int:
    return sum(verdict != UNFIT for each in scores for _, verdict, _ in each.verdicts)


def _list(score: Score, wanted: Sequence[str]) -> None:
    counts = Counter(verdict for _, verdict, _ in score.verdicts)
    click.echo(f"\n{score.name}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items()))
    for fault, verdict, finding in score.verdicts:
        if verdict in wanted:
            use = fault.use
            click.echo(f"  {verdict}: {fault.kind} {use.owner}.{use.name}, {fault.change}")
            click.echo("\n".join(f"      {text}" for text in (use.place, finding) if text))
    for finding in dict.fromkeys(score.strays if CAUGHT in wanted else ()):
        click.echo(f"  names no fault: {finding}")
    if score.unsure:
        click.echo(f"  not renamed: {' '.join(score.unsure)}")


def _table(title: str, verdicts: Iterable[tuple[str, str]]) -> Counter[str]:
    rows: dict[str, Counter[str]] = {}
    for row, verdict in sorted(verdicts):
        rows.setdefault(row, Counter())[verdict] += 1
    rows["all"] = sum(rows.values(), Counter())
    click.echo(
        f"\n| {title} | faults | {CAUGHT} | {WARNED} | {MISSED} | ({UNFIT}) |\n{'|---' * 6}|"
    )
    for row, counts in rows.items():
        total = counts.total() - counts[UNFIT]
        caught = f"{counts[CAUGHT]} ({counts[CAUGHT] / max(total, 1):.0%})"
        cells = (row, total, caught, counts[WARNED], counts[MISSED], f"({counts[UNFIT]})")
        click.echo(f"| {' | '.join(map(str, cells))} |")
    return rows["all"]


@main.command("alarms", help="List what the gate finds on real upgrades.")
@FIELD
@ONLY
@JOBS
def list_alarms(field: Path | None, only: str, jobs: int) -> None:
    oldest = dict(reversed(list(patches.pins())))
    targets = [target for target in oldest if re.search(only, f"shipped-{target}")]
    upgrades = [each for each in UPGRADES if field and re.search(only, f"field-{each.name}")]
    upgrades.sort(key=lambda each: each.diff_in(field).stat().st_size)  # the quick ones first
    found = []
    with ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(list, alarms.of_shipped(each, oldest[each])) for each in targets]
        runs += [pool.submit(lambda u: [alarms.of_field(u, field)], each) for each in upgrades]
        for each in (each for done in as_completed(runs) for each in done.result()):
            found.append(each)
            click.echo(f"\n{each}")
    found.sort(key=lambda each: each.name)
    click.echo(f"\n| patches | fit | failing | from conflicts | warnings |\n{'|---' * 5}|")
    for each in found:
        counts = map(len, (each.failing, each.of_conflicts, each.warnings))
        cells = (each.name, "yes" if each.fits else "no", *counts)
        click.echo(f"| {' | '.join(map(str, cells))} |")
    shipped = sum(len(each.failing) for each in found if each.name.startswith("shipped"))
    finish([Goal("failing findings on the shipped patches", shipped, 0)])


if __name__ == "__main__":
    main()
