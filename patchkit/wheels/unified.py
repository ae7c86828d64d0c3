"""A plan's changes as a diff that both `git apply` and `patch -p1` take."""

import difflib
import hashlib
import io
import re
from collections.abc import Iterator, Sequence

from patchkit.plan.model import PlannedFile


def unified_diff(changes: Sequence[PlannedFile], git_headers: bool = False) -> bytes:
    # Below a repository's root, `git apply` silently skips diffs with git's own headers. So these
    # are written only on request, or when nothing else will do: to create or delete an empty file.
    git_headers |= any(not file.current and not file.patched for file in changes)
    return b"".join(line for file in changes for line in _file_diff(file, git_headers))


def _file_diff(file: PlannedFile, git_headers: bool) -> Iterator[bytes]:
    old_name, new_name = _quoted(f"a/{file.path}"), _quoted(f"b/{file.path}")
    if git_headers:
        yield b"diff --git %s %s\n" % (old_name, new_name)
        if file.current is None:
            yield b"new file mode 100644\n"
        elif file.patched is None:
            yield b"deleted file mode 100644\n"
        yield b"index %s..%s\n" % (_blob(file.current), _blob(file.patched))
    lines = difflib.diff_bytes(
        difflib.unified_diff,
        io.BytesIO(file.current or b"").readlines(),  # only \n ends a line for these tools
        io.BytesIO(file.patched or b"").readlines(),
        b"/dev/null" if file.current is None else old_name,
        b"/dev/null" if file.patched is None else new_name,
    )
    for line in lines:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _blob(data: bytes | None) -> bytes:
    """git's name for it. By that, patch knows an empty file, and `git am --3way` finds the base."""
    if data is None:
        return b"0" * 12
    digest = hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False)
    return digest.hexdigest()[:12].encode()


def _quoted(path: str) -> bytes:
    name = path.encode()
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
