"""The target without and with the patches, and the faults that only the second has."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from patchkit.checks.static.finding import Finding
from patchkit.checks.static.portable.facts import Facts, facts_of
from patchkit.checks.static.portable.interface import Import, Interface
from patchkit.plan.model import Plan
from patchkit.source import MemorySource, Source
from patchkit.tree.interpreter import OWN, Interpreter

_NOQA = re.compile(r"#\s*noqa(?!:)|#\s*noqa:.*\bF(405|811|82\d)\b", re.IGNORECASE)


class TargetCode:
    """One state of the target. Each file is parsed when a check first asks about it."""

    def __init__(self, source: Source, package: str, python: Interpreter) -> None:
        self.source = source
        self._package = package
        # pyflakes needs a recent Python, and a newer grammar reads whatever an older one does.
        self._python = python if python.version > OWN.version else OWN
        self._facts: dict[str, Facts | None] = {}

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self.source.paths())

    def is_of_target(self, module: str) -> bool:
        return f"{module}.".startswith(f"{self._package}.")

    def read(self, path: str) -> bytes:
        return self.source.read(path) or b""

    def lines(self, path: str) -> list[bytes]:
        return self.read(path).splitlines()

    def interface(self, path: str) -> Interface | None:
        """What the file imports and offers, or None if it is missing or does not parse."""
        facts = self.facts(path)
        return facts["interface"] if facts else None

    def imports(self, path: str) -> list[Import]:
        interface = self.interface(path)
        return interface["imports"] if interface else []

    def facts(self, path: str, *, with_names: bool = False) -> Facts | None:
        self.load([path], with_names=with_names)
        return self._facts[path]

    def load(self, paths: Iterable[str], *, with_names: bool = False) -> None:
        """Read many files at once, which can use every core."""
        wanted = [path for path in dict.fromkeys(paths) if self._lacks(path, with_names)]
        if not wanted:
            return
        self.source.prefetch(wanted)
        self._facts.update(dict.fromkeys(wanted))
        jobs = [(p, data, with_names) for p in wanted if (data := self.source.read(p)) is not None]
        results = self._python.map(facts_of, jobs, _pyflakes_home())
        self._facts.update(zip((job[0] for job in jobs), results, strict=True))

    def _lacks(self, path: str, with_names: bool) -> bool:
        if path not in self._facts:
            return True
        facts = self._facts[path]
        return with_names and facts is not None and facts["name_faults"] is None


FaultFinder = Callable[[str, TargetCode], list[Finding]]


class Review:
    """What every check is given."""

    def __init__(self, plan: Plan, source: Source, package: str, python: Interpreter) -> None:
        files = [f for f in plan.files if f.path.endswith(".py") and f.original != f.patched]
        self.python = python
        self.written = [file.path for file in files if file.patched is not None]
        self.deleted = [file.path for file in files if file.patched is None]
        original = MemorySource({file.path: file.original for file in plan.files}, source)
        patched = MemorySource({file.path: file.patched for file in plan.files}, source)
        self.original = TargetCode(original, package, python)
        self.patched = TargetCode(patched, package, python)

    def introduced(self, paths: Iterable[str], faults_in: FaultFinder) -> list[Finding]:
        """The faults of these files, less those that upstream has too.

        Most patches have none, so the original is looked at only when the patched file has some.
        """
        return [fault for path in paths for fault in self._new_faults(path, faults_in)]

    def _new_faults(self, path: str, faults_in: FaultFinder) -> list[Finding]:
        faults = faults_in(path, self.patched)
        if not faults:
            return []
        inherited = Counter(_sense(fault) for fault in faults_in(path, self.original))
        lines, old_lines = self.patched.lines(path), set(self.original.lines(path))

        def text(fault: Finding) -> bytes:
            return b"".join(lines[fault.line - 1 : fault.line])

        new = []
        # Of equal faults, those on lines that the original has are taken to be upstream's.
        for fault in sorted(faults, key=lambda fault: text(fault) not in old_lines):
            inherited[_sense(fault)] -= 1
            code = text(fault).decode(errors="replace").strip()
            excused = bool(fault.subject) and _NOQA.search(code)
            if inherited[_sense(fault)] < 0 and not excused:
                new.append(replace(fault, code=code))
        return new


def _sense(fault: Finding) -> str:
    return re.sub(r"line \d+", "", fault.message)


def _pyflakes_home() -> Iterable[Path]:
    spec = find_spec("pyflakes")
    if spec and spec.origin:
        yield Path(spec.origin).parents[1]
