"""Score ways of carrying a patch across upstream drift. See benchmarks/drift/README.md."""

import argparse
import json
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.drift.cases import cached_cases
from benchmarks.drift.judge import judge
from benchmarks.drift.kinds import KINDS, TRAP
from benchmarks.drift.splits import Case
from benchmarks.drift.tools import TOOLS

PAIRS = ["vllm:0.22.0:0.24.0", "vllm:0.24.0:0.26.0", "sglang:0.5.14:0.5.17"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drift", description=__doc__)
    parser.add_argument("tools", nargs="*", default=list(TOOLS), help=", ".join(TOOLS))
    parser.add_argument("--pair", action="append", help="NAME:OLD:NEW; repeatable")
    parser.add_argument("--per-kind", type=int, default=20, help="cases of a kind for each pair")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--wheels", type=Path, default=Path.home() / ".cache" / "drift-wheels")
    parser.add_argument("--keep", type=Path, help="save each case that was not right here")
    parser.add_argument("--json", type=Path, help="also write the counts here")
    args = parser.parse_args()
    if unknown := [tool for tool in args.tools if tool not in TOOLS]:
        parser.error(f"no such tool: {', '.join(unknown)} (choose from {', '.join(TOOLS)})")
    return args


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def tally(cases: list[Case], verdicts: list[str]) -> Counter[str]:
    """Traps are built to mislead, so they stay out of `right`, `missed` and `wrong`."""
    in_a_trap = {"right": "avoided", "wrong": "trapped"}
    return Counter(
        in_a_trap.get(verdict, verdict) if case.kind == TRAP else verdict
        for case, verdict in zip(cases, verdicts, strict=True)
    )


def main() -> None:
    args = arguments()
    args.wheels.mkdir(parents=True, exist_ok=True)
    cases = [
        case
        for pair in args.pair or PAIRS
        for case in cached_cases(pair, args.wheels, args.per_kind, args.seed)
    ]
    sizes = Counter(case.kind for case in cases)
    kinds, others = [kind for kind in KINDS if kind != TRAP], len(cases) - sizes[TRAP]
    summary = [f"right of {others}", f"traps fallen into, of {sizes[TRAP]}", "silently wrong"]
    header = ["tool", *(f"{kind} ({sizes[kind]})" for kind in kinds), *summary, "crashed"]
    print_row(*header)
    print("|---" * len(header) + "|")
    counts = {}
    with ProcessPoolExecutor() as pool:
        for tool in args.tools:
            verdicts = list(pool.map(partial(judge, tool, args.keep), cases))
            total = counts[tool] = tally(cases, verdicts)
            right = Counter(c.kind for c, v in zip(cases, verdicts, strict=True) if v == "right")
            share = f"{total['right'] / others:.1%}"
            faults = (total[verdict] for verdict in ("trapped", "wrong", "crashed"))
            print_row(tool, *(right[kind] for kind in kinds), share, *faults)
    if args.json:
        args.json.write_text(json.dumps(counts))


if __name__ == "__main__":
    main()
