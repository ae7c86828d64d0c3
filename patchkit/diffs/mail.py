"""What stands around a diff: mail encodings, commit headers and prose."""

import re
from collections.abc import Sequence
from email import message_from_bytes, policy
from itertools import takewhile

_MAIL_START = re.compile(rb"(?m)^(?=From \S+ .{20,40}\d\r?$)")
_ENCODED = re.compile(
    rb"(?im)^Content-(?:Type: *multipart/|Transfer-Encoding: *(?:quoted-printable|base64))"
)
_COMMIT = re.compile(r"commit [0-9a-f]{7,64}\b")
_PATCH_TAG = re.compile(r"\[[^\]]*\b(?:PATCH|RFC)[^\]]*\]")
_TOOL_LINE = re.compile(r"```|~~~|diff |Index: |index |Only in ")
_LONGEST = 1000  # characters of a subject that are read


def unpacked(data: bytes) -> bytes:
    """Mails with attachments or a transfer encoding as plain text, and anything else as it is."""
    return b"".join(map(_plain, _MAIL_START.split(data)))


def subject_of(prose: Sequence[str]) -> str | None:
    """The subject of the last mail or commit that starts in these lines. None if none does."""
    for index in reversed(range(len(prose))):
        if prose[index].startswith("Subject:"):
            folded = takewhile(lambda line: line[:1] in (" ", "\t"), prose[index + 1 :])
            header = "".join([prose[index].removeprefix("Subject:"), *folded])[:_LONGEST]
            return _one_line(_PATCH_TAG.sub("", policy.default.header_factory("subject", header)))
        if _COMMIT.match(prose[index]):  # `git show` and `git log -p` indent the message
            return _one_line(next((line for line in prose[index:] if line.startswith("    ")), ""))
    return None


def description_of(prose: Sequence[str]) -> str:
    worded = (line for line in prose if re.search(r"\w", line) and not _TOOL_LINE.match(line))
    return _one_line(next(worded, "").lstrip("# ").removeprefix("Description:"))


def _plain(mail: bytes) -> bytes:
    head = re.split(rb"\r?\n\r?\n", mail, maxsplit=1)[0]
    if not _ENCODED.search(head):
        return mail
    parts = [part.get_payload(decode=True) for part in message_from_bytes(mail).walk()]
    text = b"\n".join([head, b"", *(part for part in parts if isinstance(part, bytes))])
    return text + b"\n"


def _one_line(text: str) -> str:
    """Make the text fit for a spec's summary: printable, and with single spaces."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:_LONGEST]).split())
