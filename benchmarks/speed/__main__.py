"""`make bench-apply`: each speed goal, with the figures behind it. Exits 1 if a goal is missed."""

import ast
import sys
import tempfile
import timeit
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from benchmarks.goals import Goal, finish, machine
from benchmarks.speed import crowded, generated, renamed
from benchmarks.speed.job import TARGET, Job
from benchmarks.speed.timing import Contender, peak_megabytes, race
from patchkit.actions.vendor import vendor

LONG_FILE = "vllm/v1/worker/gpu_model_runner.py"


@dataclass(frozen=True)
class Bench:
    tree: Path
    scratch: Path
    rounds: int

    def job(self, name: str, edits: list[generated.Edit], each: int = 10) -> Job:
        patches = generated.write_patches(self.scratch / f"{name}-patches", TARGET, edits, each)
        return Job(self.tree, patches, self.scratch / name)

    def race(self, title: str, contenders: Mapping[str, Contender], rounds: int) -> list[float]:
        click.echo(f"\n{title}; median of {rounds}")
        medians = race(contenders, self.tree, rounds)
        for name, seconds in medians.items():
            show_time(name, seconds)
        return list(medians.values())


def show_time(name: str, seconds: float) -> None:
    click.echo(f"  {name:<52}{seconds * 1000:9.0f} ms")


def shipped(bench: Bench) -> Iterator[Goal]:
    job = Job(bench.tree, "shipped", bench.scratch / "shipped")
    contenders = {
        "patchkit apply, with static checks": job.first_apply(),
        "LibCST: import, parse, visit and print": job.libcst_round_trip(),
        "GNU patch": job.gnu_patch(),
        "a str.replace script": job.replace_script(),
    }
    title = f"The shipped patches, on {len(job.changes)} untouched files"
    first, libcst, *_ = bench.race(title, contenders, 5 * bench.rounds)
    job.restore()
    yield Goal("first apply / LibCST's round trip", first / libcst, 0.75)

    imports = "import click, rich.console"
    contenders = {
        "patchkit apply": job.on_patched_tree("apply"),
        "patchkit status --check": job.on_patched_tree("status", "--check"),
        f'python -c "{imports}"': Contender([sys.executable, "-c", imports]),
    }
    again, status, floor = bench.race("The same, once patched", contenders, 10 * bench.rounds)
    job.restore()
    yield Goal("repeated apply / importing click and rich", again / floor, 1.5)
    yield Goal("status / importing click and rich", status / floor, 1.5)


def scale(bench: Bench) -> Iterator[Goal]:
    files = generated.edits_over_files(bench.tree, TARGET, 300)
    costs = []
    for sample in (files[5::10], files):  # every tenth by size, so that the two are alike
        edits = generated.ten_edits_in_three_files(sample)
        job = bench.job(f"edits-{len(edits)}", edits)
        lines = sum(file.original.count(b"\n") for file in job.changes)
        contenders = {
            "patchkit apply, with static checks": job.first_apply(),
            "GNU patch": job.gnu_patch(),
            "a str.replace script": job.replace_script(),
        }
        title = f"{len(edits):,} edits over {len(job.changes)} files of {lines:,} lines"
        costs.append(bench.race(title, contenders, bench.rounds)[0])
        job.restore()
    few, many = costs
    megabytes = peak_megabytes(job.first_apply(), bench.tree)
    job.restore()
    yield Goal("1,000 edits / 100 edits", many / few, 11)
    yield Goal("1,000 edits: MB in all processes together", megabytes, 500)


def long_file(bench: Bench) -> Iterator[Goal]:
    source = (bench.tree / LONG_FILE).read_text()
    edits = generated.possible_edits(bench.tree, LONG_FILE)
    jobs = {"1 edit": bench.job("one", edits[:1]), f"{len(edits)} edits": bench.job("all", edits)}
    contenders = {f"patchkit apply, {name}": job.first_apply() for name, job in jobs.items()}
    title = f"One file of {len(source.splitlines()):,} lines"
    one, many = bench.race(title, contenders, bench.rounds)
    jobs["1 edit"].restore()
    parse = min(timeit.repeat(lambda: ast.parse(source), number=1))
    show_time("one ast.parse of it, at best", parse)
    each = (many - one) / (len(edits) - 1)
    yield Goal("each further edit / one ast.parse of the long file", each / parse, 1)


def renames(bench: Bench) -> Iterator[Goal]:
    contenders = {
        f"patchkit rebase, {count} edits": renamed.rebase(bench.scratch / f"renamed-{count}", count)
        for count in (10, 100)
    }
    few, many = bench.race("Each edit in a function with a new name", contenders, bench.rounds)
    yield Goal("100 edits in renamed functions / 10", many / few, 10)


def growth(bench: Bench) -> Iterator[Goal]:
    cases = {
        "patches on one class": partial(crowded.one_class, bench.tree, f"{TARGET}/crowded.py"),
        "imports in one file": partial(crowded.imports, bench.tree, LONG_FILE),
    }
    for name, edits_for in cases.items():
        costs = []
        for count in (100, 1000):
            job = bench.job(f"{count} {name}", edits_for(count), each=1)
            contenders = {
                "patchkit apply, with static checks": job.first_apply(),
                "LibCST: import, parse, visit and print": job.libcst_round_trip(),
            }
            costs.append(bench.race(f"{count:,} {name}", contenders, bench.rounds))
            job.restore()
        (few, _), (many, libcst) = costs
        yield Goal(f"1,000 {name} / 100", many / few, 11)
        yield Goal(f"1,000 {name} / LibCST's round trip", many / libcst, 10)


PARTS = {
    "shipped": shipped,
    "scale": scale,
    "long-file": long_file,
    "renames": renames,
    "growth": growth,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rounds", type=click.IntRange(1), default=3, help="Quick commands get more.")
def main(parts: tuple[str, ...], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder, "site-packages"), Path(folder), rounds)
        pin = vendor(TARGET, bench.tree, patches=["shipped"], pristine=True).pin
        click.echo(f"{TARGET} {pin.version}, {machine()}")
        goals = [goal for part in parts or PARTS for goal in PARTS[part](bench)]
    finish(goals)


if __name__ == "__main__":
    main()
