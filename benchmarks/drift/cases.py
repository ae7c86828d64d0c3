"""Drawing the cases for a pair of releases, and keeping them for the next run."""

import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path

from benchmarks.drift.kinds import KINDS
from benchmarks.drift.meaning import meaning
from benchmarks.drift.releases import renames, sources
from benchmarks.drift.splits import Case, splits

_GENERATOR = ("cases", "kinds", "lines", "meaning", "releases", "splits")


def cached_cases(pair: str, wheels: Path, per_kind: int, seed: int) -> list[Case]:
    code = b"".join(Path(__file__).with_stem(module).read_bytes() for module in _GENERATOR)
    generator = hashlib.sha256(code).hexdigest()[:8]
    file = wheels / f"cases-{pair.replace(':', '-')}-{per_kind}-{seed}-{generator}.json"
    if not file.exists():
        cases = generate(pair, wheels, per_kind, seed)
        file.write_text(json.dumps([astuple(case) for case in cases]))
    return [Case(*fields) for fields in json.loads(file.read_text())]


def generate(pair: str, wheels: Path, per_kind: int, seed: int) -> Iterator[Case]:
    """Up to `per_kind` cases of each kind, at most one a file, for `name:old:new`."""
    name, old, new = pair.split(":")
    a, b = sources(f"{name}=={old}", wheels), sources(f"{name}=={new}", wheels)
    in_place = [(path, path) for path in sorted(a.keys() & b.keys())]
    for kind, build in KINDS.items():
        rng = random.Random(f"{seed} {pair} {kind}")
        paths = renames(a, b) if kind == "renamed" else in_place
        files = [(p, q) for p, q in paths if a[p] != b[q]]
        made = 0
        for p, q in rng.sample(files, len(files)):
            for split in splits(f"{pair} {p}", (p, q), a[p], b[q], kind == "adjacent", rng):
                if _sound(split.case, b[q]) and (case := build(split)):
                    yield replace(case, kind=kind)
                    made += 1
                    break
            if made == per_kind:
                break


def _sound(case: Case, released: str) -> bool:
    """All four files parse, and the patch changes code on both sides."""
    base, edited, target, truth = map(meaning, (case.base, case.edited, case.target, released))
    return None not in (base, edited, target, truth) and base != edited and target != truth
