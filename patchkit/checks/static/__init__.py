"""Static checks of a plan. They report only what the patches introduce."""

from collections.abc import Callable

from patchkit.checks.static.blame import placed
from patchkit.checks.static.compiles import check_compiles
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.imports import check_imports
from patchkit.checks.static.names import check_names
from patchkit.checks.static.review import Review
from patchkit.plan.model import Plan
from patchkit.source import Source
from patchkit.spec.model import Target
from patchkit.tree.folder import Tree
from patchkit.tree.interpreter import OWN, Interpreter
from patchkit.tree.locate import interpreter_of

__all__ = ["Finding", "check_plan"]

CHECKS: tuple[Callable[[Review], list[Finding]], ...] = (check_compiles, check_names, check_imports)
"""A new check is a module beside this one, and its function in this list."""


def check_plan(
    plan: Plan,
    source: Source,
    target: Target,
    *,
    compile_only: bool = False,
    python: Interpreter | None = None,
) -> tuple[Finding, ...]:
    """Faults that the planned files have and the originals do not.

    The grammar is that of the tree's own interpreter, or else of `python`, or else patchkit's.
    """
    interpreter = (interpreter_of(source) if isinstance(source, Tree) else None) or python or OWN
    review = Review(plan, source, target.import_name, interpreter)
    if compile_only:
        findings = check_compiles(review, lenient=True)
    else:
        findings = [finding for check in CHECKS for finding in check(review)]
    findings.sort(key=lambda finding: (finding.file, finding.line))
    return tuple(placed(each, plan, review.patched.read(each.file)) for each in findings)
