"""The upgrade as a user of patchkit makes it, through the command line alone."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.drift.tools import PATCHKIT
from benchmarks.field import trees
from benchmarks.field.markers import Hunk, hunks, with_theirs
from benchmarks.field.trees import Tree
from benchmarks.field.upgrades import Upgrade
from patchkit.compat import tomllib

Json = dict[str, Any]

MOST_ROUNDS = 20
_ONLY_MERGING = ("--no-checks", "--no-probes")


class StepError(Exception):
    """A command did not do what the benchmark needs."""


@dataclass(frozen=True)
class Edit:
    """What `upgrade` reported for some edits, and their tables in the imported spec."""

    numbers: list[int]
    state: str
    place: str
    tables: list[Json]


@dataclass
class Carried:
    hunks: list[Hunk] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    result: Tree = field(default_factory=dict)  # with upstream's side of every conflict
    failure: str | None = None  # if set, `result` has only the files that had conflicts


class Project:
    """A folder with one pin and one imported diff."""

    def __init__(self, folder: Path, upgrade: Upgrade, diff: Path) -> None:
        self._folder, self._upgrade, self.patches = folder, upgrade, folder / "patches"
        self._require(self._run("pin", f"{upgrade.target}=={upgrade.base}"), "pin")
        self._require(self._on_target("import", str(diff), "--name", "field"), "import")

    def _patched(self, tree: Tree, version: str) -> Tree:
        folder = trees.write(self._folder / "patchkit", tree)
        words = ["--tree", str(folder), "--assume-version", version, "--no-checks"]
        self._require(self._on_target("apply", *words), f"apply on {version}")
        return trees.read(folder, self._upgrade.target)

    def upgrade(self, new: Tree) -> Carried:
        """Finish the upgrade with upstream's side of every conflict, and apply its specs."""
        specs = {s.parent.name: tomllib.loads(s.read_text()) for s in self._specs()}
        carried, step = Carried(), "upgrade"
        report = self._on_target("upgrade", "--to", self._upgrade.to, *_ONLY_MERGING)
        if "patches" not in report:
            self._require(report, step)
        try:
            for _ in range(MOST_ROUNDS):
                carried.edits += _first_reported(report, specs)
                if not report.get("unresolved"):
                    break
                for file in report["unresolved"]:
                    self._take_upstream(Path(file), Path(report["work_tree"]), new, carried)
                report = self._on_target("upgrade", "--continue", *_ONLY_MERGING)
                step = "upgrade --continue"
            self._require(report, step)
            carried.result = self._patched(new, self._upgrade.to)
        except StepError as error:
            carried.failure = str(error)
        return carried

    def _specs(self) -> list[Path]:
        return list(self.patches.glob(f"{self._upgrade.target}/*/patch.toml"))

    def _take_upstream(self, file: Path, work_tree: Path, new: Tree, carried: Carried) -> None:
        path, marked = file.relative_to(work_tree).as_posix(), trees.decoded(file.read_bytes())
        trees.write(self._folder / "marked", {path: marked})
        carried.hunks += hunks(path, marked, new.get(path, ""))
        carried.result[path] = with_theirs(marked)
        file.write_bytes(trees.encoded(carried.result[path]))

    def _on_target(self, *words: str) -> Json:
        return self._run(*words, "--target", self._upgrade.target)

    def _run(self, *words: str) -> Json:
        command = [PATCHKIT, *words, "--patches", "patches", "--json"]
        try:
            done = subprocess.run(
                command, cwd=self._folder, capture_output=True, input="", text=True, timeout=900
            )
            report: Json = json.loads(done.stdout)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise StepError(f"{words[0]} did not finish: {error}") from error
        except json.JSONDecodeError as error:
            raise StepError(f"{words[0]} crashed: {done.stderr[-300:].strip()}") from error
        with (self._folder / "reports.jsonl").open("a") as log:
            print(json.dumps(report), file=log)
        return report

    @staticmethod
    def _require(report: Json, step: str) -> None:
        if not report["ok"]:
            reasons = "; ".join(_messages(report)[:3]) or "see reports.jsonl, with --keep"
            raise StepError(f"{step} exited {report['exit_code']}: {reasons}")


def _first_reported(report: Json, specs: dict[str, Json]) -> list[Edit]:
    """Later rounds repeat a patch's edits, so each patch is taken out of `specs` in its turn."""
    edits = []
    for patch in report.get("patches", ()):
        if patch["state"] != "waiting" and (spec := specs.pop(patch["name"], None)):
            written = dict(enumerate(spec.get("edit", ()), 1))  # a new file has no table
            for edit in patch["edits"]:
                tables = [written[number] for number in edit["numbers"] if number in written]
                edits.append(Edit(edit["numbers"], edit["state"], edit["place"], tables))
    return edits


def _messages(value: object) -> list[str]:
    """Each command has its reasons under keys of its own, but always as a `message`."""
    if isinstance(value, dict):
        return [value["message"]] if "message" in value else _messages(list(value.values()))
    return [m for item in value for m in _messages(item)] if isinstance(value, list) else []
