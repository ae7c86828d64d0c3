"""Creating, replacing and deleting files."""

import sys

from patchkit.edits.file import File
from patchkit.edits.result import Candidate, Cause, Conflict, Pending, Place, Present, Result
from patchkit.source import is_python, sha256
from patchkit.spec.model import WholeFile
from patchkit.syntax.document import Splice
from patchkit.syntax.scopes import scope_meaning


def evaluate(step: WholeFile, file: File) -> Result:
    found = None if file.data is None else sha256(file.data)
    if file.data != step.content and found == step.old_sha256:
        new = None if step.content is None else sha256(step.content)
        undo = WholeFile(file=step.file, old_sha256=new, content=file.data)
        return Pending(step.content, (Splice(0, sys.maxsize, ""),), (undo,))
    if is_present(step, file):
        return Present()
    places = (Place(step.file),)
    if file.data is None:
        return Conflict(Cause.MISSING_FILE, f"there is no {step.file}", "", places)
    if step.old_sha256:
        message = f"{step.file} has changed: its sha256 is now {found}"
        return Conflict(Cause.DIFFERS, message, "Review the change, then update `sha256`.", places)
    texts = ((data or b"").decode(errors="replace") for data in (step.content, file.data))
    nearest = Candidate(places[0], *texts)
    return Conflict(
        Cause.DIFFERS, f"{step.file} exists already, with other content", "", places, nearest
    )


def is_present(step: WholeFile, file: File) -> bool:
    if step.content is None or file.data is None or step.content == file.data:
        return step.content == file.data
    own = scope_meaning(step.content, "") if is_python(step.file) else None
    return own is not None and own == scope_meaning(file.data, "")
