"""The lines of a diff, however it was saved."""

import codecs
import re
from io import BytesIO

from patchkit.diffs.mail import unpacked
from patchkit.errors import InputError
from patchkit.limits import MAX_TEXT_BYTES

MAX_DIFF_LINES = 2_000_000

_SECTION = re.compile(rb"(?m)^(?=diff --git |@@ -|\*{15})")


class Lines:
    """A cursor. Every line ends with a newline, and past the last one the line is empty."""

    def __init__(self, data: bytes, origin: str) -> None:
        self.origin = origin
        self.index = 0
        if len(data) > MAX_TEXT_BYTES or data.count(b"\n") > MAX_DIFF_LINES:
            limits = f"{MAX_TEXT_BYTES // 2**20} MiB or {MAX_DIFF_LINES:,} lines"
            raise InputError(f"{origin} is past the limit of {limits}", "Split the diff.")
        try:
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell's `>`
                data = data.decode("utf-16").encode()
            data = unpacked(data.removeprefix(codecs.BOM_UTF8))
        except (UnicodeError, RecursionError) as error:
            message = f"{origin} cannot be decoded: {error}"
            raise InputError(message, "Save the diff again, as plain UTF-8.") from error
        data = b"".join(map(_as_made, _SECTION.split(data)))
        self._lines = split_lines(data if data.endswith(b"\n") else data + b"\n")

    @property
    def row(self) -> int:
        return self.index + 1

    def peek(self, ahead: int = 0) -> bytes:
        index = self.index + ahead
        return self._lines[index] if 0 <= index < len(self._lines) else b""

    def take(self) -> bytes:
        self.index += 1
        return self.peek(-1)

    def at_names(self, ahead: int = 0) -> bool:
        """Whether a `---` line and a `+++` line stand here."""
        return self.peek(ahead).startswith(b"--- ") and self.peek(ahead + 1).startswith(b"+++ ")

    def text(self, ahead: int = 0) -> str:
        return self.peek(ahead).decode(errors="replace").rstrip()

    def broken(self, cause: str, hint: str = "", row: int = 0) -> InputError:
        message = f"{self.origin}:{row or self.row}: broken diff: {cause}"
        return InputError(message, hint or "Make the diff again with `git diff` or `diff -u`.")


def _as_made(section: bytes) -> bytes:
    """Undo the line ends and padding that saving added. The first line shows the line ends, since
    it never comes from the patched file."""
    if section.partition(b"\n")[0].endswith(b"\r"):
        section = section.replace(b"\r\n", b"\n")
    if not re.search(rb"[^ \n]\n", section):  # padded, as when copied from a terminal
        section = b"\n".join(line.rstrip(b" ") for line in section.split(b"\n"))
    return section


def split_lines(data: bytes) -> list[bytes]:
    """Split as diff tools do: a lone carriage return or a form feed ends no line."""
    return BytesIO(data).readlines()
