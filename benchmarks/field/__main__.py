"""Compare `patchkit upgrade` with `git merge` on public diffs. See benchmarks/field/README.md."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.field import by_git, timing, trees
from benchmarks.field.by_patchkit import Project, StepError
from benchmarks.field.report import HEADER, Report, failed, report
from benchmarks.field.upgrades import UPGRADES, Upgrade, missing
from benchmarks.goals import finish
from patchkit import PatchkitError


def arguments() -> tuple[argparse.Namespace, list[Upgrade]]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.field", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the checkouts slime and TorchSpec")
    parser.add_argument("--only", default="", metavar="TEXT", help="upgrades with this in the name")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the projects and trees here")
    parser.add_argument("--time", action="store_true", help="measure speed, and not conflicts")
    args = parser.parse_args()
    upgrades = [upgrade for upgrade in UPGRADES if args.only in upgrade.name]
    if not upgrades:
        names = ", ".join(upgrade.name for upgrade in UPGRADES)
        parser.error(f"no upgrade has {args.only!r} in its name (choose from {names})")
    if problems := dict.fromkeys(missing(upgrades, args.folder)):
        parser.error("\n".join(problems))
    if args.keep and (taken := [u.name for u in upgrades if (args.keep / u.name).exists()]):
        parser.error(f"{args.keep} already holds {', '.join(taken)}; give --keep another folder")
    if not shutil.which("git"):
        parser.error("git is not installed")
    return args, upgrades


def measure(upgrade: Upgrade, diff: Path, work: Path) -> Report:
    work.mkdir(parents=True)
    try:
        project = Project(work, upgrade, diff)
        base = trees.release(upgrade.target, upgrade.base, project.patches)
        new = trees.release(upgrade.target, upgrade.to, project.patches)
        git = by_git.cached_merge(work / "git", upgrade.target, base, diff.read_bytes(), new)
        carried = project.upgrade(new)
    except (StepError, PatchkitError) as error:
        return failed(upgrade, str(error))
    return report(upgrade, new, carried, git)


def main() -> None:
    args, upgrades = arguments()
    if args.time:
        finish([timing.goal(upgrade, upgrade.diff_in(args.folder)) for upgrade in upgrades])
    print(HEADER, flush=True)
    reports = []
    for upgrade in upgrades:
        with tempfile.TemporaryDirectory() as scratch:
            work = (args.keep or Path(scratch)).absolute() / upgrade.name
            reports.append(measure(upgrade, upgrade.diff_in(args.folder), work))
        print(reports[-1].row, flush=True)
    for each in reports:
        print(f"\n{each.listing}")
    sys.exit(0 if all(each.is_whole for each in reports) else 1)


if __name__ == "__main__":
    main()
