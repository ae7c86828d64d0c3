"""The diff that undoes another."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.diffs.message import Message
from patchkit.diffs.model import Action, Diff, FileDiff, Hunk

# To undo a copy is to move it back onto its original, which it must then equal.
_OPPOSITE = {Action.CREATE: Action.DELETE, Action.DELETE: Action.CREATE, Action.COPY: Action.RENAME}
_SIGNS = bytes.maketrans(b"+-", b"-+")


def reversed_diffs(diffs: Sequence[Diff]) -> list[Diff]:
    return [replace(d, files=_undoing(d.files), message=_revert(d)) for d in reversed(diffs)]


def _undoing(files: Sequence[FileDiff]) -> tuple[FileDiff, ...]:
    """Copies come last, when their originals are again as they were."""
    ordered = sorted(files, key=lambda file: file.action is not Action.COPY)
    return tuple(map(reversed_file, reversed(ordered)))


def reversed_file(file: FileDiff) -> FileDiff:
    action, hunks = _OPPOSITE.get(file.action, file.action), tuple(map(_reversed, file.hunks))
    return replace(file, old=file.new, new=file.old, action=action, hunks=hunks)


def _reversed(hunk: Hunk) -> Hunk:
    lines = tuple(line[:1].translate(_SIGNS) + line[1:] for line in hunk.lines)
    return replace(hunk, old_start=hunk.new_start, new_start=hunk.old_start, lines=lines)


def _revert(diff: Diff) -> Message:
    """The author of a commit is not the author of its undoing."""
    message = diff.message
    if not diff.is_commit:
        return message
    origin = f"This reverts a commit by {message.author}." if message.author else ""
    text = "\n\n".join(filter(None, (origin, message.description)))
    return Message(summary=f'Revert "{message.summary}"', description=text)
