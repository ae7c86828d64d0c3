"""A file that a person has resolved, made ready to be captured."""

import warnings
from codecs import BOM_UTF8

from patchkit.edits.file import File
from patchkit.errors import RefusalError
from patchkit.source import is_python


def as_resolved(data: bytes | None, theirs: File) -> bytes | None:
    """Without what an editor has done to the line ends or the start, which no edit could carry."""
    if data is None:
        return None
    if theirs.data and b"\r" not in theirs.data:
        data = data.replace(b"\r\n", b"\n")
    if theirs.data and not theirs.data.startswith(BOM_UTF8):
        data = data.removeprefix(BOM_UTF8)
    # A slip would otherwise be written into the spec, and the work tree removed.
    if is_python(theirs.path) and (fault := _fault(data)) and not _fault(theirs.data or b""):
        message = f"{theirs.path}, as resolved, does not compile: {fault}"
        raise RefusalError(message, "Correct it in the work tree, and --continue again.")
    return data


def _fault(code: bytes) -> Exception | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        return error
    return None
