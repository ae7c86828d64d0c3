"""A saved diff in, its commits out."""

import re

from msgspec.structs import replace

from patchkit.diffs.headers import read_file_diff
from patchkit.diffs.hunks import read_hunks
from patchkit.diffs.lines import Lines
from patchkit.diffs.mail import commit_message, prose_message
from patchkit.diffs.model import Diff, FileDiff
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
            prose.append(lines.take().decode(errors="replace").rstrip())
            if only := _ONLY_IN.match(prose[-1]):
                unlisted.append(f"{only[1]}/{only[2]}")
            continue
        if message := commit_message(prose):
            commits.append((Diff(origin=origin, message=message, is_commit=True), []))
        elif not commits:
            commits.append((Diff(origin=origin, message=prose_message(prose)), []))
        files = commits[-1][1]
        if not file.new and files and files[-1].new:
            cause = "other text stands between this hunk and the file header above it"
            raise lines.broken(cause, row=file.row)
        files.append(file)
        prose = []
    if not commits:
        hint = "Make one with `git diff --no-color`, `git format-patch` or `diff -u`."
        raise InputError(f"{origin} holds no unified diff", hint)
    diffs = [replace(diff, files=tuple(files)) for diff, files in commits]
    return [replace(diffs[0], unlisted=tuple(unlisted)), *diffs[1:]]


def _headless(lines: Lines) -> FileDiff | None:
    row, hunks = lines.row, read_hunks(lines)
    return FileDiff(row=row, old="", new="", hunks=hunks) if hunks else None
