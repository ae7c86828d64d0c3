"""Backport changed functions by name, one at a time, and import what comes out."""

import gc
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import median

import click

import patchkit
from benchmarks.backport.cases import changed_functions, diff_lines
from benchmarks.backport.importing import Files, Importer
from benchmarks.goals import Goal, finish, machine
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

PAIRS = {"sglang": ("0.4.10.post2", "0.5.0rc0"), "vllm": ("0.24.0", "0.25.0")}
IMPORTS, UNTRIED = "clean, and imports", "clean, and some module cannot load here"
BROKEN = "WRITTEN, AND FAILS TO IMPORT"
_BATCH = 10  # cases that share one start of torch


@dataclass(frozen=True)
class Outcome:
    verdict: str  # empty until the files have been imported
    seconds: float
    detail: str = ""
    files: Files = field(default_factory=dict)
    lines: int = 0
    whole_lines: int = 0  # of the same files, taken whole


def attempt(name: str, base: Wheel, later: Wheel) -> Outcome:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = patchkit.backport(
                "case", base.name, [name], later=later.version, base=base.version, patches=[folder]
            )
        except patchkit.PatchkitError as error:
            return Outcome("refused otherwise", time.monotonic() - started, error.message)
    seconds = time.monotonic() - started
    if result.growth.is_too_large:
        chain = (each.piece.name or each.piece.path for each in result.growth.heaviest_chain())
        return Outcome("refused as too large", seconds, " > ".join(chain))
    if result.draft is None:
        faults = (each for each in result.growth.findings if not each.is_warning)
        return Outcome("refused by a check", seconds, next(faults).message)
    files = result.draft.proof.patched_files
    lines = sum(diff_lines(base.read(path), data) for path, data in files.items())
    whole = sum(diff_lines(base.read(path), later.read(path)) for path in files)
    return Outcome("", seconds, "", files, lines, whole)


def imported(outcomes: list[Outcome], base: Importer, later: Importer) -> Iterator[Outcome]:
    """A failure is not the patch's if a release fails in the same words."""
    failures = base.failures([(each.files, each.files) for each in outcomes], base.imported)
    unpatched: list[tuple[Iterable[str], Files]] = [(failed, {}) for failed in failures]
    excuses = [release.failures(unpatched, base.imported) for release in (base, later)]
    for outcome, failed, *excused in zip(outcomes, failures, *excuses, strict=True):
        if broken := set(failed.items()).difference(*(each.items() for each in excused)):
            yield replace(outcome, verdict=BROKEN, detail=": ".join(min(broken)))
        elif failed:
            yield replace(outcome, verdict=UNTRIED, detail=min(failed.values()))
        else:
            yield replace(outcome, verdict=outcome.verdict or IMPORTS)


def summarise(title: str, outcomes: list[Outcome]) -> None:
    click.echo(f"\n{title}: {len(outcomes)} functions")
    for verdict, count in Counter(each.verdict for each in outcomes).most_common():
        click.echo(f"  {count:4}  {verdict}")
    if written := [each for each in outcomes if each.lines]:
        lines, whole = median(o.lines for o in written), median(o.whole_lines for o in written)
        click.echo(f"  median lines: {lines:g}, and {whole:g} with the same files taken whole")
    click.echo(f"  median seconds: {median(each.seconds for each in outcomes):.1f}")


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
@click.option("--count", default=50, show_default=True, help="Functions for each target.")
@click.option(
    "--target", "targets", multiple=True, type=click.Choice(list(PAIRS)), default=list(PAIRS)
)
def main(seed: int, count: int, targets: tuple[str, ...]) -> None:
    gc.set_threshold(100_000)  # as the command line does
    click.echo(f"{machine()}; seed {seed}")
    store, outcomes = WheelStore(), {target: [] for target in targets}
    pairs = {t: [Importer(t, version, store) for version in PAIRS[t]] for t in targets}
    names = {t: changed_functions(a.release, b.release, count, seed) for t, (a, b) in pairs.items()}
    for start, target in product(range(0, count, _BATCH), targets):
        batch, (base, later) = names[target][start : start + _BATCH], pairs[target]
        attempts = [attempt(name, base.release, later.release) for name in batch]
        for name, each in zip(batch, imported(attempts, base, later), strict=True):
            outcomes[target].append(each)
            sizes = f"{each.lines} of {each.whole_lines} lines, {each.seconds:.0f} s"
            click.echo(f"{name}: {each.verdict}, {sizes}  {each.detail[:300]}")
    every = [each for same in outcomes.values() for each in same]
    for title, same in {**outcomes, "all": every}.items():
        summarise(title, same)
    missed = sum(each.verdict != IMPORTS for each in every)
    finish([Goal("share that is refused, or does not import", missed / len(every), 0.1)])


main()
