"""Edits that change nothing on any pin. They pass for upstream's, but may be misspelt."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from patchkit.edits.guide import Guide
from patchkit.edits.named import names_given
from patchkit.edits.workspace import Attempt
from patchkit.plan.selection import is_for
from patchkit.rebasing.contexts import with_required
from patchkit.source import Source
from patchkit.spec.load import SHIPPED
from patchkit.spec.model import Patch, PatchSet, Remove
from patchkit.syntax.members import import_statements, members
from patchkit.syntax.scopes import find_scopes


def idle_warnings(
    patch_set: PatchSet, patches: Sequence[Patch], releases: Sequence[Source]
) -> Iterator[str]:
    """Each patch is judged without those that it does not require, since they may be skipped."""
    by_name = {patch.name: patch for patch in patch_set.patches}
    # A shipped patch may be for builds that are no pin, and its user could not correct it.
    for patch in (
        p for p in patches if not p.spec_path.resolve().is_relative_to(SHIPPED.resolve())
    ):
        starts = (with_required(patch, by_name, r) for r in releases if is_for(patch, r.version))
        made = [start.make(patch.edits, Guide.of(patch)) for start in starts]
        for index, attempts in enumerate(zip(*made, strict=True)):
            if not any(attempt.conflict for attempt in attempts):
                place = f"{patch.spec_path}:{patch.line_of(index)}"
                yield from (
                    f"{place}: {fault}" for fault in _faults([a for a in attempts if a.trail])
                )


def _faults(attempts: Sequence[Attempt]) -> list[str]:
    """An edit that is bounded to other releases has no attempts, and so no fault."""
    is_idle = bool(attempts) and not any(attempt.is_pending for attempt in attempts)
    wanted, present = dict[tuple[str, str], None](), dict[str, set[str]]()
    for step, before, _ in (taken for attempt in attempts for taken in attempt.trail):
        if isinstance(step, Remove):
            place, document = step.scope or step.file, before.document
            wanted |= dict.fromkeys((place, name) for name in names_given(step))
            for scope in find_scopes(document, step.scope):
                imports = import_statements(document, scope).values()
                names = present.setdefault(place, set())
                names |= {member.name for member in members(document, scope)}
                names |= {imported.binds for statement in imports for imported in statement}
    # A form with several steps may keep a removal that only an earlier release needed.
    is_judged = is_idle or all(len(attempt.steps) == 1 for attempt in attempts)
    faults = [
        f"`remove` finds no `{name}` in {place} on any pin. {_advice(name, present[place])}"
        for place, name in wanted
        if is_judged and name not in present[place]
    ]
    return faults or ["this edit changes nothing on any pin. Correct it, or delete it."] * is_idle


def _advice(name: str, known: set[str]) -> str:
    nearest = get_close_matches(name, sorted(known), n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else "Correct it, or delete it."
