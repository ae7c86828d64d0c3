"""Writing carried edits so that the older pins still get what they got."""

from collections.abc import Mapping, Sequence

from patchkit.capturing.revise import files_of
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.entries import Entry, Fate
from patchkit.source import is_python
from patchkit.spec.model import Edit, Either, Patch, Step
from patchkit.spec.write import is_creation
from patchkit.syntax.scopes import scope_meaning


def edits_for(
    patch: Patch, entries: Sequence[Entry], pins: Mapping[str, Workspace]
) -> tuple[Edit, ...]:
    """`pins` holds each pinned release that the patch is for, as the patch finds it."""
    pins, edits = {version: pin.copy() for version, pin in pins.items()}, list[Edit]()
    guide = Guide.of(patch)
    for entry in entries:
        new = _with_old_forms(entry, list(pins.values()), guide)
        for version, pin in list(pins.items()):
            if (was := pin.after(entry.old, guide)) is None:
                del pins[version]  # It did not fit that pin before either.
                continue
            forms = [form for edit in new if isinstance(edit, Either) for form in edit.forms]
            can_be_written = all(form and not any(map(is_creation, form)) for form in forms)
            if not (can_be_written and _do_the_same(new, pin, was, guide)):
                raise RefusalError(
                    f"{patch.spec_path}:{patch.line_of(entry.indexes[0])} cannot be written so "
                    f"that it fits both the new release and the pin {version}",
                    f"Take {version} out of patchkit.lock, or give this patch a `fixed-in` and "
                    "a copy of it the same version as `since`. Then rebase again.",
                )
            pins[version] = was
        edits += new
    return tuple(edits)


def _with_old_forms(entry: Entry, pins: Sequence[Workspace], guide: Guide) -> tuple[Edit, ...]:
    if entry.steps is None:
        return entry.old
    alone = () if entry.fate is Fate.DROPPED else entry.steps
    forms: dict[tuple[Step, ...], None] = {}
    is_needed = False
    for pin in pins:
        if (was := pin.after(entry.old, guide)) and not _do_the_same(alone, pin, was, guide):
            is_needed = True
            if not _do_the_same(entry.steps, pin, was, guide):
                forms[tuple(s for a in pin.copy().make(entry.old, guide) for s in a.steps)] = None
    if forms:
        return (Either((*forms, entry.steps)),)
    return entry.steps if is_needed else alone


def _do_the_same(edits: Sequence[Edit], start: Workspace, wanted: Workspace, guide: Guide) -> bool:
    if (result := start.after(edits, guide)) is None:
        return False
    for path in files_of(edits) | wanted.files.keys():
        a, b = result.file(path).data, wanted.file(path).data
        if a != b and not (a and b and is_python(path) and _mean_the_same(a, b, start, path)):
            return False
    return True


def _mean_the_same(a: bytes, b: bytes, start: Workspace, path: str) -> bool:
    """Layout may differ, unless layout or a comment is all that the edit changes."""
    was, first, second = (scope_meaning(data, "") for data in (start.file(path).data or b"", a, b))
    return first == second and first not in (None, was)
