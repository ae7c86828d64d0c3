"""What the gate says of real upgrades, where nothing is planted."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.field import trees
from benchmarks.field.by_patchkit import MOST_ROUNDS
from benchmarks.field.markers import with_theirs
from benchmarks.field.upgrades import Upgrade
from benchmarks.meaning.project import Json, Project, described, fits


class Alarms:
    """`dropped` has the words that the patch lost where a conflict was resolved against it."""

    def __init__(self, name: str, release: Json, dropped: frozenset[str] = frozenset()) -> None:
        self.name, self.fits = f"{name} on {release['version']}", fits(release)
        self.warnings = list(map(described, release["check_warnings"]))
        self.failing, self.of_conflicts = [], []
        for finding in release["findings"]:
            is_dropped = re.split(r"\W", finding["name"] or "")[-1] in dropped
            text = f"{described(finding)} {finding['upstream'] or ''}\n      {finding['code']}"
            (self.of_conflicts if is_dropped else self.failing).append(text)

    def __str__(self) -> str:
        lists = {"fails": self.failing, "conflict": self.of_conflicts, "warns": self.warnings}
        lines = [f"  {label}: {text}" for label, texts in lists.items() for text in texts]
        return "\n".join([self.name + ", where an edit does not fit" * (not self.fits), *lines])


def of_shipped(target: str, first: str) -> Iterator[Alarms]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch), target, is_shipped=True)
        for release in project.gate("--to", f"{first}..latest"):
            if any(patch["state"] in ("pending", "conflict") for patch in release["patches"]):
                yield Alarms(f"shipped-{target}", release)


def of_field(upgrade: Upgrade, folder: Path) -> Alarms:
    """Rebase with the base still pinned, as a user would, and take upstream's side of conflicts."""
    with tempfile.TemporaryDirectory() as scratch:
        project, dropped = Project(Path(scratch), upgrade.target), set()
        project.run("pin", f"{upgrade.target}=={upgrade.base}")
        project.run("import", upgrade.diff_in(folder), "--name", "field")
        report = project.run("rebase", "--to", upgrade.to, codes=(0, 1))
        for _ in range(MOST_ROUNDS):
            if not report.get("unresolved"):
                break
            for file in (project.folder / name for name in report["unresolved"]):
                marked = trees.decoded(file.read_bytes())
                for ours in re.findall(r"(?ms)^<{7} .*?^[|=]{7}", marked):
                    dropped.update(re.findall(r"\w+", ours))
                file.write_bytes(trees.encoded(with_theirs(marked)))
            report = project.run("rebase", "--continue", codes=(0, 1))
        [release] = project.gate("--to", upgrade.to)
    return Alarms(f"field-{upgrade.name}", release, frozenset(dropped))
