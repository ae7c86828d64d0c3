"""Check: the patches close no cycle of imports that Python cannot finish.

Most cycles are harmless, and whether one is depends on the module that is imported first. So the
import of each module of the cycle is played through, with and without the patches.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.import_steps import ANY_NAME, UNKNOWN, Step, flat, steps_of
from patchkit.checks.meaning.reading.running import names_bound
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import MODULE_ATTRIBUTES, module_name


def check_cycles(release: Patched) -> Iterator[Finding]:
    changed = [module_name(path) for path in release.review.written if _matters(release, path)]
    if not changed:
        return
    before, after = _Modules(release.before), _Modules(release.after)
    in_cycles = after.in_cycles_with(changed)
    only = {package for module in in_cycles for package in _with_packages(module)}
    reported: set[str] = set()
    for first in [*changed, *sorted(in_cycles.difference(changed))]:
        # What lies outside the cycles cannot come back into them, and `changed` has run it all.
        error = _error_of(first, after, None if first in changed else only)
        if error and error.subject not in reported and not _error_of(first, before, None):
            finding = _finding(first, error, after, release)
            if (place := f"{finding.file}:{finding.line}") not in reported:
                yield finding
            reported |= {error.subject, place}


def _with_packages(module: str) -> list[str]:
    return [module.rsplit(".", up)[0] for up in range(module.count(".") + 1)]


def _matters(release: Patched, path: str) -> bool:
    """Whether the patches do more to the file's import than define new names."""

    def without_lines(steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(step._replace(line=0, body=without_lines(step.body)) for step in steps)

    sides = (release.before, release.after)
    old, new = (without_lines(steps_of(path, code.files.read(path))) for code in sides)
    return old != tuple(step for step in new if step.kind != "bind" or step in old)


class _TooEarlyError(Exception):
    def __init__(self, module: str, name: str, chain: list[tuple[str, int]]) -> None:
        self.module, self.name, self.subject = module, name, f"{module}.{name}"
        self.chain = chain  # the modules that are being imported, each with the line it is at


class _Modules:
    def __init__(self, code: Code) -> None:
        self._code = code
        # Sorting puts a package after the module that it hides.
        self.files = {module_name(p): p for p in sorted(code.texts) if p.endswith(".py")}

    def steps(self, module: str) -> tuple[Step, ...]:
        path = self.files.get(module)
        return steps_of(path, self._code.texts[path]) if path else ()

    def will_define(self, module: str, name: str) -> bool:
        steps = flat(self.steps(module))
        # `from . import compiled` in an __init__ takes a submodule that has no source.
        return any(step.bound in (name, ANY_NAME) and step.module != module for step in steps)

    def left_to_stars(self, module: str) -> set[str]:
        """The names that the module uses and does not bind."""
        nodes = list(ast.walk(self._code.tree(self.files[module]) or ast.Pass()))
        bound = {name for node in nodes for name in names_bound(node)}
        bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        return {node.id for node in nodes if isinstance(node, ast.Name)} - bound

    def in_cycles_with(self, modules: list[str]) -> set[str]:
        """These modules, and all that both import one of them and are imported by one."""
        importers = defaultdict(set)
        pending, reached = list(modules), set()
        while pending:
            if (module := pending.pop()) not in reached:
                reached.add(module)
                loads = (s for s in flat(self.steps(module)) if s.kind in ("import", "from"))
                named = {name for s in loads for name in (s.module, f"{s.module}.{s.name}")}
                for other in self.files.keys() & {*named, *_with_packages(module)}:
                    importers[other].add(module)
                    pending.append(other)
        pending, found = list(modules), set()
        while pending:
            if (module := pending.pop()) not in found:
                found.add(module)
                pending += importers[module]
        return found


class _Interpreter:
    """Imports modules as Python does, and knows of their values only which are modules."""

    def __init__(self, modules: _Modules, only: set[str] | None) -> None:
        self._modules, self._only = modules, only
        self._names: dict[str, dict[str, str]] = {}  # as sys.modules; a value is a module, or ""
        self._unfinished: dict[str, int] = {}

    def load(self, module: str) -> None:
        package, _, name = module.rpartition(".")
        if package and module not in self._names:
            self.load(package)
        if module in self._names:
            return
        self._names[module] = dict.fromkeys(MODULE_ATTRIBUTES, "")
        self._unfinished[module] = 0
        try:
            is_read = self._only is None or module in self._only
            self._run(module, self._modules.steps(module) if is_read else UNKNOWN)
        except _TooEarlyError:
            del self._names[module]
            raise
        finally:
            del self._unfinished[module]
        self._names.get(package, {})[name] = module

    def _run(self, module: str, steps: Iterable[Step]) -> None:
        names = self._names[module]
        for step in steps:
            if step.kind == "bind":
                names[step.bound] = step.module or names.get(step.bound, "")
                continue
            self._unfinished[module] = step.line
            if step.kind == "try":
                with suppress(_TooEarlyError):
                    self._run(module, step.body)
            elif step.kind == "use":
                first, *attributes = step.name.split(".")
                value = names.get(first, "")
                for attribute in attributes:
                    value = value and self._attribute(value, attribute)
            else:
                self.load(step.module)
                if step.name == "*":
                    names |= self._all_names(step.module, module)
                elif step.name:
                    names[step.bound] = self._take(step.module, step.name)

    def _take(self, module: str, name: str) -> str:
        """`from module import name`"""
        submodule = f"{module}.{name}"
        if name not in self._names.get(module, ()) and submodule in self._modules.files:
            self.load(submodule)
            return submodule
        return self._attribute(module, name)

    def _attribute(self, module: str, name: str) -> str:
        names = self._names.get(module, {})
        if name in names or ANY_NAME in names or "__getattr__" in names:
            return names.get(name, "")
        # A package gets a submodule as its attribute only when that is finished.
        is_loading = f"{module}.{name}" in self._unfinished
        if is_loading or (module in self._unfinished and self._modules.will_define(module, name)):
            raise _TooEarlyError(module, name, [*self._unfinished.items()])
        return ""

    def _all_names(self, module: str, importer: str) -> dict[str, str]:
        """`from module import *`, which silently leaves out what is not defined yet."""
        if module in self._unfinished:
            offered = {step.bound for step in flat(self._modules.steps(module))}
            wanted = self._modules.left_to_stars(importer).difference(self._names[importer])
            for name in sorted(offered & wanted):
                self._attribute(module, name)
        return self._names[module]


def _error_of(first: str, modules: _Modules, only: set[str] | None) -> _TooEarlyError | None:
    try:
        _Interpreter(modules, only).load(first)
    except _TooEarlyError as error:
        return error
    return None


def _finding(first: str, error: _TooEarlyError, modules: _Modules, release: Patched) -> Finding:
    places = [(modules.files[module], line) for module, line in reversed(error.chain)]
    written = [place for place in places if place[0] in release.review.written]
    file, line = ([place for place in written if release.wrote_line(*place)] or written or places)[
        0
    ]
    chain = [module for module, _ in error.chain]
    unfinished = error.subject if error.subject in chain else error.module
    cycle = " -> ".join([*chain[chain.index(unfinished) :], unfinished])
    return Finding(
        check="import-cycle",
        file=file,
        line=line,
        subject=error.subject,
        owners=(first, chain[-1]),
        causes=tuple(places),
        message=f"importing `{first}` fails: `{chain[-1]}` needs `{error.subject}` before it is "
        f"defined, in the cycle {cycle}",
        hint="Import it inside the function that uses it.",
    )
