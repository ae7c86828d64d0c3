"""Imports backported modules for real, in the environment of the shipped probes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Event

from patchkit.actions.backport_probe import staged
from patchkit.actions.candidate import CandidateRelease, ProbeSettings
from patchkit.checks.probes.model import CaseOutcome
from patchkit.checks.probes.runner import Request, run_probe
from patchkit.checks.static.modules import module_name
from patchkit.progress import silent
from patchkit.spec.load import load_patch_set
from patchkit.spec.model import Patch, PatchSet
from patchkit.wheels.store import WheelStore

Files = Mapping[str, bytes | None]

# SGLang's layers import each other in a circle, which its server enters at this point.
_FIRST = {"vllm": ["harness"], "sglang": ["harness.cpu_0_4", "sglang.srt.layers.quantization"]}
_PROBE = Path(__file__).with_name("forking.py")


class Importer:
    def __init__(self, target: str, version: str, store: WheelStore) -> None:
        shipped = load_patch_set(target, ["shipped"])
        self.release = store.open_wheel(shipped, version)
        candidate = CandidateRelease(PatchSet(shipped.target, (), shipped.roots), self.release)
        self._bench = candidate.bench(ProbeSettings(), store, silent)
        self._patch = Patch(name="imports", folder=shipped.patches[0].folder)

    @cached_property
    def imported(self) -> list[str]:
        """The other packages that the release imports."""
        self.release.prefetch(paths := [p for p in self.release.paths() if p.endswith(".py")])
        code = b"\n".join(self.release.read(path) or b"" for path in paths).decode(errors="replace")
        return sorted(set(re.findall(r"(?m)^ *(?:from|import) (\w+)", code)) - {self.release.name})

    def failures(
        self, jobs: Sequence[tuple[Iterable[str], Files]], imported: Sequence[str]
    ) -> list[dict[str, str]]:
        """For each job, why its paths cannot be imported with its files laid over the release.

        A package that is not installed gets a stand-in only if it is among `imported`.
        """
        cases = [self._case(paths, files) | {"imported": imported} for paths, files in jobs]
        if not any(case["modules"] for case in cases):
            return [{} for _ in cases]
        files = {"test_imports.py": _PROBE.read_bytes(), "cases.json": json.dumps(cases).encode()}
        with staged(self._patch, files) as patch:
            run = run_probe(self._bench, Request(patch.folder, frozenset()), Event())
            if not run.having(CaseOutcome.PASSED):
                raise RuntimeError(f"the imports could not be tried; see {run.log}")
            return json.loads((patch.folder / "failures.json").read_text())

    def _case(self, paths: Iterable[str], files: Files) -> dict[str, object]:
        present = (path for path in paths if files.get(path, self.release.read(path)) is not None)
        return {
            "first": _FIRST[self.release.name],
            "modules": {path: module_name(path) for path in present if path.endswith(".py")},
            "files": {p: None if data is None else data.hex() for p, data in files.items()},
        }
