"""A file that a person has resolved, made ready to be captured."""

from codecs import BOM_UTF8

from patchkit.edits.file import File
from patchkit.errors import RefusalError
from patchkit.source import is_python
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError


def as_resolved(data: bytes | None, theirs: File) -> bytes | None:
    """Without what an editor has done to the line ends or the start, which no edit could carry."""
    if data is None or not theirs.data:
        return data
    if b"\r" not in theirs.data:
        data = data.replace(b"\r\n", b"\n")
    if not theirs.data.startswith(BOM_UTF8):
        data = data.removeprefix(BOM_UTF8)
    if is_python(theirs.path):
        _check_syntax(File(theirs.path, data), theirs)
    return data


def _check_syntax(resolved: File, theirs: File) -> None:
    """A slip would otherwise be written into the spec as text, and the work tree removed."""
    try:
        known = {line.code for line in theirs.document.lines}
    except UnreadableError:
        return
    try:
        for line in resolved.document.lines:
            if line.code not in known:
                tree_of(line)
    except UnreadableError as error:
        message = f"{theirs.path}, as resolved, is not Python: {error}"
        raise RefusalError(message, "Correct it in the work tree, and --continue again.") from error
