"""A folder of patches, used through the command line alone."""

import json
import subprocess
from pathlib import Path
from typing import Any

import click

from benchmarks.drift import tools

Json = dict[str, Any]


class Project:
    def __init__(self, folder: Path, target: str, *, is_shipped: bool = False) -> None:
        self.folder, self.target = folder, target
        self.patches = "shipped" if is_shipped else folder / "patches"

    def run(self, *words: str | Path, codes: tuple[int, ...] = (0,)) -> Json:
        target = [] if words[0] == "pin" else ["--target", self.target]
        command = [tools.PATCHKIT, *words, *target, "--patches", self.patches, "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, input="", text=True)
        if done.returncode not in codes or not done.stdout:
            output = (done.stdout + done.stderr)[-1500:]
            raise click.ClickException(f"{words[0]} exited {done.returncode}:\n{output}")
        return json.loads(done.stdout)

    def gate(self, *words: str | Path) -> list[Json]:
        """The report of each release."""
        return self.run("gate", "--no-probes", *words, codes=(0, 1))["releases"]


def fits(release: Json) -> bool:
    """Whether every edit found its place, so that the checks had the patched code to read."""
    found = {part["fit"] for patch in release["patches"] for part in (patch, *patch["edits"])}
    return not release["problems"] and found.isdisjoint(["conflict", "moved", "gone"])


def described(finding: Json) -> str:
    return f"{finding['file']}:{finding['line']} [{finding['check']}] {finding['message']}"
