"""A rebase of one module in which upstream has renamed every function that the patch edits."""

import shutil
from pathlib import Path
from random import Random
from string import ascii_lowercase

import patchkit
from benchmarks.drift.tools import PATCHKIT
from benchmarks.speed.timing import Contender


def rebase(folder: Path, count: int) -> Contender:
    texts = {
        "base": _module(count, "run", 1),
        "ours": _module(count, "run", 2),
        "theirs": _module(count, "start", 1),
    }
    for name, text in texts.items():
        (folder / name / "demo").mkdir(parents=True)
        (folder / name / "demo" / "__init__.py").write_text(text)
    captured, patches = folder / "captured", folder / "patches"
    captured.mkdir()
    patchkit.capture("fix", "demo", tree=folder / "ours", base=folder / "base", patches=[captured])

    def prepare() -> None:
        shutil.rmtree(patches, ignore_errors=True)
        shutil.copytree(captured, patches)

    def check() -> None:
        spec = (patches / "demo" / "fix" / "patch.toml").read_text()
        if spec.count('scope = "start_') != count:
            raise RuntimeError(f"not every edit has followed its function:\n{spec}")

    trees = ["--base", folder / "base", "--tree", folder / "theirs", "--patches", patches]
    return Contender(
        [PATCHKIT, "rebase", "--target", "demo", *trees, "--no-checks"], prepare, check
    )


def _module(count: int, verb: str, retries: int) -> str:
    """Each function has words of its own, and the last one calls them all."""
    random, functions, calls = Random(0), [], []
    for _ in range(count):
        name, a, b, c, d = ("".join(random.choices(ascii_lowercase, k=8)) for _ in range(5))
        calls.append(f"    {verb}_{name}(job)\n")
        functions.append(
            f"def {verb}_{name}(job):\n"
            f"    {a} = job.{b}()\n"
            f"    {c} = job.{d}({a}, retries={retries})\n"
            f"    return {a} + {c}\n\n\n"
        )
    return "".join([*functions, "def main(job):\n", *calls])
