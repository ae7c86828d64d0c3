"""A saved diff in, its commits out."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.diffs.headers import read_file_diff
from patchkit.diffs.hunks import read_hunks
from patchkit.diffs.lines import Lines
from patchkit.diffs.mail import commit_message, commit_start, prose_message
from patchkit.diffs.model import Diff, FileDiff
from patchkit.diffs.notes import Note
from patchkit.diffs.strays import strays_in
from patchkit.errors import InputError

_ONLY_IN = re.compile(r"Only in (.+?): (?!__pycache__|\.git$)(.+)")


def read_diffs(data: bytes, origin: str) -> list[Diff]:
    """Read a saved diff into its commits. `origin` names the data in errors."""
    lines = Lines(data, origin)
    commits: list[tuple[Diff, list[FileDiff]]] = []
    prose: list[str] = []
    unlisted = []
    while lines.peek():
        if (file := read_file_diff(lines) or _headless(lines)) is None:
            prose.append(lines.text())
            lines.take()
            if only := _ONLY_IN.match(prose[-1]):
                unlisted.append((lines.row - 1, f"{only[1].rstrip('/')}/{only[2]}"))
            continue
        message = commit_message(prose)
        warnings = _quotations(prose, file.row, commit_start(prose) if message else None, origin)
        if message:
            diff = Diff(origin=origin, message=message, is_commit=True, warnings=warnings)
            commits.append((diff, []))
        elif not commits:
            commits.append((Diff(origin=origin, message=prose_message(prose)), []))
        files = commits[-1][1]
        if not file.new and files and files[-1].new:
            cause = "other text stands between this hunk and the file header above it"
            raise lines.broken(cause, row=file.row)
        files.append(file)
        prose = []
    _quotations(prose, lines.row, None, origin)
    if not commits:
        hint = "Make one with `git diff --no-color`, `git format-patch` or `diff -u`."
        raise InputError(f"{origin} holds no unified diff", hint)
    diffs = [replace(diff, files=tuple(files)) for diff, files in commits]
    return [replace(diffs[0], unlisted=tuple(unlisted)), *diffs[1:]]


def _quotations(
    prose: Sequence[str], row: int, message_start: int | None, origin: str
) -> tuple[Note, ...]:
    """A commit's message may show a diff. Anywhere else above `row`, it is a change to be lost."""
    notes = []
    for stray in strays_in(prose):
        place = f"{origin}:{row - len(prose) + stray.index}"
        if message_start is None or stray.index < message_start:
            raise InputError(f"{place}: this is {stray.what}, which cannot be imported", stray.hint)
        notes.append(Note(place, f"the commit's message holds {stray.what}, which is not imported"))
    return tuple(notes[:1])


def _headless(lines: Lines) -> FileDiff | None:
    row, hunks = lines.row, read_hunks(lines)
    return FileDiff(row=row, old="", new="", hunks=hunks) if hunks else None
