"""Static checks of a plan. They report only what the patches introduce."""

from collections.abc import Callable
from pathlib import Path

from patchkit.checks.static.blame import with_cause
from patchkit.checks.static.compiles import check_compiles
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.imports import check_imports
from patchkit.checks.static.names import check_names
from patchkit.checks.static.review import Review
from patchkit.plan.model import Plan
from patchkit.source import Source
from patchkit.spec.model import Target
from patchkit.tree.folder import Tree
from patchkit.tree.interpreter import OWN, inspect_environment
from patchkit.tree.locate import interpreter_of

__all__ = ["Finding", "check_plan"]

CHECKS: tuple[Callable[[Review], list[Finding]], ...] = (check_compiles, check_names, check_imports)
"""A new check is a module beside this one, and its function in this list."""


def check_plan(
    plan: Plan,
    source: Source,
    target: Target,
    *,
    python: Path | None = None,
    compile_only: bool = False,
) -> tuple[Finding, ...]:
    """Faults that the planned files have and the originals do not.

    The grammar is that of `python`, else of the tree's own interpreter, else patchkit's.
    """
    if python is not None:
        interpreter = inspect_environment(python).interpreter
    else:
        interpreter = (interpreter_of(source) if isinstance(source, Tree) else None) or OWN
    review = Review(plan, source, target.import_name, interpreter)
    if compile_only:
        findings = check_compiles(review, lenient=True)
    else:
        findings = [finding for check in CHECKS for finding in check(review)]
    findings.sort(key=lambda finding: (finding.file, finding.line))
    return tuple(with_cause(finding, plan) for finding in findings)
