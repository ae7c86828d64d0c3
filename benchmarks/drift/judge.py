"""One tool's verdict on one case."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.drift.meaning import meaning
from benchmarks.drift.splits import Case
from benchmarks.drift.tools import TOOLS, Crash


def judge(tool: str, keep: Path | None, case: Case) -> str:
    """`right`, `missed` (refused what had an answer), `wrong` (silently) or `crashed`."""
    with tempfile.TemporaryDirectory() as folder:
        work, note = Path(folder), ""
        _lay_out(work, case)
        try:
            if not TOOLS[tool](work, case):
                verdict = "right" if case.truth is None else "missed"
            else:
                result = (work / "target" / case.target_path).read_text()
                same = case.truth and meaning(result) == meaning(case.truth)
                verdict = "right" if same else "wrong"
        except (Crash, subprocess.TimeoutExpired) as error:
            verdict, note = "crashed", str(error)
        if keep and verdict != "right":
            (work / "case.txt").write_text(f"{case.origin}\n{note}\n")
            (work / "target-before.py").write_text(case.target)
            (work / "truth.py").write_text(case.truth or "# must be refused\n")
            name = f"{tool}-{verdict}-{case.kind}-{work.name[3:]}"
            shutil.copytree(work, keep / name, dirs_exist_ok=True)
        return verdict


def _lay_out(work: Path, case: Case) -> None:
    package = case.path.split("/")[0]
    for tree, path in (("base", case.path), ("edited", case.path), ("target", case.target_path)):
        (work / tree / path).parent.mkdir(parents=True)
        (work / tree / package / "__init__.py").touch()
        (work / tree / path).write_text(getattr(case, tree))
    (work / "patches").mkdir()
