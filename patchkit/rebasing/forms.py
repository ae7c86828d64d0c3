"""Writing carried edits so that the older pins still get what they got."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain

from packaging.version import Version

from patchkit.capturing.revise import files_of
from patchkit.edits.file import File
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.entries import Entry, Fate
from patchkit.source import is_python
from patchkit.spec.model import Edit, Either, Patch, Step, forms_of
from patchkit.spec.releases import covers, narrowed, releases_of
from patchkit.spec.write import is_creation
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import same_code


class TwoPinsError(RefusalError):
    """No spec suits both the new release and an older pin."""


def edits_for(
    patch: Patch,
    entries: Sequence[Entry],
    pins: Mapping[str, Workspace],
    new: Workspace,
    release: Version | None,
) -> tuple[Edit, ...]:
    """`pins` holds each other release that the patch is for. All are as the patch finds them."""
    edits, guide = list[Edit](), Guide.of(patch)
    for entry in entries:
        # An edit that did not fit a pin before has no duty to it.
        ends = {v: end for v, pin in pins.items() if (end := pin.after(entry.old, guide))}
        goals = [(pins[version], end) for version, end in ends.items()]
        end = new.after(entry.new)
        options = [
            option
            for option in _options(entry, [start for start, _ in goals], guide, release)
            if all(map(_can_be_written, option))
            and all(_do_the_same(option, *goal, guide) for goal in goals)
        ]
        if not options:
            place = patch.line_of(entry.indexes[0]) if entry.indexes else 1
            raise TwoPinsError(
                f"{patch.spec_path}:{place} cannot be written so that it fits both the new "
                f"release and the pin {' and '.join(ends)}",
                "Drop that pin with `patchkit pin --drop`, or give this patch a `fixed-in` and a "
                "copy of it the same version as `since`. Then run this command again.",
            )
        # A context cannot choose between forms where the releases have the same code.
        goals += [(new, end)] if end else []
        clear = (o for o in options if all(_do_the_same(o, *goal, None) for goal in goals))
        bounded = (option for option in options if any(map(releases_of, option)))
        edits += next(chain(clear, bounded, options))
        pins, new = ends, end or new
    return tuple(edits)


def needed_edits(
    edits: Sequence[Edit], pins: Iterable[Workspace], new: Workspace, guide: Guide
) -> list[Edit]:
    """Without the edits, forms and bounds that none of the releases has a use for."""
    releases, needed = [release.copy() for release in (*pins, new)], []
    guides = [*(guide for _ in releases[1:]), None]  # The context does not know the new release.
    for edit in edits:
        attempts = [r.make([edit], own)[0] for r, own in zip(releases, guides, strict=True)]
        # An import that another patch has added must still be there when that one is skipped.
        alone = (Workspace(release.source).attempt(edit) for release in releases)
        if any(attempt.conflict for attempt in attempts):
            needed.append(edit)
        elif any(attempt.is_pending for attempt in chain(attempts, alone)):
            used = sorted({attempt.form for attempt in attempts if attempt.trail})
            forms = tuple(forms_of(edit)[form] for form in used)
            bounds = "" if all(attempt.trail for attempt in attempts) else releases_of(edit)
            needed += [Either(forms, bounds)] if bounds or len(forms) > 1 else forms[0]
    return needed


def _options(
    entry: Entry, pins: Sequence[Workspace], guide: Guide, release: Version | None
) -> Iterator[tuple[Edit, ...]]:
    """Forms of which the code chooses, and else edits of which the version does."""
    if entry.fate is not Fate.DROPPED or release is None:
        yield _with_old_forms(entry, pins, guide)
    if entry.steps is not None and release is not None:
        steps = () if entry.fate is Fate.DROPPED else entry.steps
        old = [narrowed(edit, stop=release) for edit in entry.old]
        old = [edit for edit in old if any(covers(edit, pin.source.version) for pin in pins)]
        yield *old, *(narrowed(step, first=release) for step in steps)
    if entry.fate is Fate.DROPPED and release is not None:  # for a pin that is later than it
        yield _with_old_forms(entry, pins, guide)


def _can_be_written(edit: Edit) -> bool:
    forms = edit.forms if isinstance(edit, Either) else ()
    return all(form and not any(map(is_creation, form)) for form in forms)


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


def _do_the_same(
    edits: Sequence[Edit], start: Workspace, wanted: Workspace, guide: Guide | None
) -> bool:
    if (result := start.after(edits, guide)) is None:
        return False
    for path in files_of(edits) | wanted.files.keys():
        a, b = result.file(path), wanted.file(path)
        if a is not b and a.data != b.data and not _mean_the_same(a, b, start.file(path)):
            return False
    return True


def _mean_the_same(a: File, b: File, was: File) -> bool:
    """Layout may differ, unless layout or a comment is all that the edit changes."""
    with suppress(UnreadableError):
        if a.data and b.data and is_python(a.path):
            return same_code(a.document, b.document) and not same_code(a.document, was.document)
    return False
