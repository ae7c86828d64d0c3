"""The other packages that backported code imports, and that the base does not."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from patchkit.backporting.releases import Files, Releases
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.static.review import TargetCode
from patchkit.source import MemorySource


class NewImports(NamedTuple):
    needs: tuple[str, ...]
    warnings: tuple[str, ...]


def new_imports(
    files: Files, releases: Releases, required: Iterable[str], required_later: Iterable[str]
) -> NewImports:
    """A need is always one of the later release's requirements: a module's name is no package's."""
    was, now = _by_name(required), _by_name(required_later)
    base = releases.code_of(releases.base)
    patched = releases.code_of(MemorySource(files, releases.base))
    needs, warnings = list[str](), list[str]()
    for module in sorted(set(_foreign_modules(files, base.files, patched.files))):
        top = module.partition(".")[0]
        name = canonicalize_name(top)
        if not _is_imported(top, base):
            needs += now[name]
            if not now[name]:
                warnings.append(
                    f"the patch imports `{top}`, and the later release requires nothing of that "
                    "name; add the package that has it to `needs`"
                )
        elif now[name] and now[name] != was[name] and not _is_imported(module, base):
            warnings.append(
                f"the patch newly imports from `{top}`, of which the later release requires "
                f"{' or '.join(now[name])}; add that to `needs` if an older one will not do"
            )
    return NewImports(tuple(dict.fromkeys(needs)), tuple(dict.fromkeys(warnings)))


def _foreign_modules(files: Files, before: TargetCode, after: TargetCode) -> Iterator[str]:
    """Those that the files newly import, and cannot do without."""
    for path in (path for path in files if path.endswith(".py")):
        known = {item["module"] for item in before.imports(path) if not item["typing_only"]}
        for item in after.imports(path):
            module = item["module"]
            is_own = after.is_of_target(module) or module.startswith(".")
            is_at_hand = is_own or module.partition(".")[0] in sys.stdlib_module_names
            if not (is_at_hand or module in known or item["optional"] or item["typing_only"]):
                yield module


def _is_imported(module: str, code: Code) -> bool:
    """Whether the base counts on the module being installed."""
    statement = re.compile(rb"(?:from|import) +%s(?!\w)" % re.escape(module.encode()))
    paths = (path for path in code.files_with(module) if statement.search(code.texts[path]))
    items = (item for path in paths for item in code.files.imports(path))
    firm = (item["module"] for item in items if not (item["optional"] or item["typing_only"]))
    return any(f"{each}.".startswith(f"{module}.") for each in firm)


def _by_name(lines: Iterable[str]) -> dict[str, list[str]]:
    """SGLang lists what its server needs under an extra, so those count, without their marker."""
    ordinary, extra = defaultdict[str, list[str]](list), dict[str, list[str]]()
    for line in lines:
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            name = str(canonicalize_name(requirement.name))
            if re.search(r"\bextra\b", str(requirement.marker)):
                requirement.marker = None
                extra.setdefault(name, [str(requirement)])
            else:
                ordinary[name].append(str(requirement))
    return defaultdict(list, extra | ordinary)
