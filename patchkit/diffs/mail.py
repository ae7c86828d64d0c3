"""What stands around a diff: mail encodings, commit headers and prose."""

import re
from collections.abc import Sequence
from email import message_from_bytes, policy
from email.utils import unquote
from itertools import dropwhile, takewhile

from patchkit.diffs.message import Message

_FROM_LINE = r"From \S+ .{20,40}\d\r?$"
_MAIL_START = re.compile(rf"(?m)^(?={_FROM_LINE})".encode())
_ENCODED = re.compile(
    rb"(?im)^Content-(?:Type: *multipart/|Transfer-Encoding: *(?:quoted-printable|base64))"
)
_COMMIT = re.compile(r"commit [0-9a-f]{7,64}(?: \(.*\))?$")
_HEADER = re.compile(r"([A-Za-z][\w-]*):(.*)")
_PATCH_TAG = re.compile(r"\[[^\]]*\b(?:PATCH|RFC)[^\]]*\]")
_TOOL_LINE = re.compile(
    r"diff -|diff \S+ \S+$|Index: |index [0-9a-f]+\.\.|Only in |Common subdirectories: |={9}"
)
# Debian's patch headers, DEP-3, say in these where a patch came from.
_PROVENANCE = re.compile(r"origin|bug(-\w+)?|forwarded|applied-upstream|reviewed-by|acked-by")
_LONGEST = 1000  # characters of a header that are read


def unpacked(data: bytes) -> bytes:
    """Mails with attachments or a transfer encoding as plain text, and anything else as it is."""
    return b"".join(map(_plain, _MAIL_START.split(data)))


def is_from_line(line: str) -> bool:
    """Whether a mail of a mailbox starts with it."""
    return re.match(_FROM_LINE, line) is not None


def commit_start(prose: Sequence[str]) -> int | None:
    """Where git's own text for the last commit in these lines starts."""
    for starts in (is_from_line, _COMMIT.match):
        if rows := [index for index, line in enumerate(prose) if starts(line)]:
            return rows[-1]
    return None


def commit_message(prose: Sequence[str]) -> Message | None:
    """That of the last mail or commit that starts in these lines. None if none does."""
    start = commit_start(prose)
    if start is not None and _COMMIT.match(prose[start]):
        return _logged(prose[start + 1 :])
    subjects = [i for i in range(start or 0, len(prose)) if prose[i].startswith("Subject:")]
    if not subjects:
        return None
    first = subjects[-1 if start is None else 0]
    while first and (_HEADER.match(prose[first - 1]) or prose[first - 1].startswith((" ", "\t"))):
        first -= 1
    return _mailed(prose[first:])


def prose_message(prose: Sequence[str]) -> Message:
    """Of a diff that is no commit. The first line with a word in it is the summary."""
    lines, author = _text_of(prose), ""
    if all(line.startswith("#") for line in lines if line):
        lines = [line.lstrip("#").removeprefix(" ") for line in lines]
    if signed := next((line for line in lines if line.startswith(("Author:", "From:"))), None):
        lines.remove(signed)
        author = signed.partition(":")[2]
    summary, *rest = list(dropwhile(lambda line: not re.search(r"\w", line), lines)) or [""]
    if summary.startswith("Description:"):  # DEP-3 indents the rest, and has a dot for a gap
        rest = ["" if line == " ." else line.removeprefix(" ") for line in rest]
    return Message.read(summary.lstrip("# ").removeprefix("Description:"), "\n".join(rest), author)


def _logged(lines: Sequence[str]) -> Message:
    """`git show` and `git log -p` indent the message."""
    head = list(takewhile(bool, lines))
    author = next((line[7:] for line in head if line.startswith("Author:")), "")
    indented = takewhile(lambda line: not line or line.startswith("    "), lines[len(head) + 1 :])
    subject, _, body = "\n".join(line[4:] for line in indented).partition("\n\n")
    return Message.read(subject, body, author)


def _mailed(lines: Sequence[str]) -> Message:
    headers, rest = _headers(list(dropwhile(lambda line: not _HEADER.match(line), lines)))
    # As for `git am`, these may be given again above the text, by someone who passes a patch on.
    again, below = _headers(rest)
    if again and again.keys() <= {"from", "subject", "date"}:
        headers, rest = headers | again, below
    subject, author = (
        str(policy.default.header_factory("subject", text[:_LONGEST].strip()))
        for text in (headers.get("subject", ""), headers.get("from") or headers.get("author", ""))
    )
    name, bracket, address = author.rpartition("<")
    notes = (f"{key.title()}:{text}" for key, text in headers.items() if _PROVENANCE.fullmatch(key))
    body = "\n\n".join(("\n".join(_text_of(rest)), "\n".join(notes)))
    author = f"{unquote(name.strip())} {bracket}{address}"
    return Message.read(_PATCH_TAG.sub("", subject), body, author)


def _headers(lines: Sequence[str]) -> tuple[dict[str, str], Sequence[str]]:
    """The headers that the lines start with, unfolded, and the text below them."""
    headers: dict[str, str] = {}
    key, size = "", 0
    for line in lines:
        if found := _HEADER.match(line):
            headers[key := found[1].lower()] = found[2]
        elif key and line.startswith((" ", "\t")):
            headers[key] += line
        else:
            break
        size += 1
    return headers, list(dropwhile(lambda line: not line, lines[size:]))


def _text_of(prose: Sequence[str]) -> list[str]:
    """What a person wrote: up to the `---` above the statistics, less the diff's own preamble."""
    lines = list(takewhile(lambda line: line != "---", prose))
    while lines and (not lines[-1] or _TOOL_LINE.match(lines[-1])):
        lines.pop()
    fences = [index for index, line in enumerate(lines) if line.startswith(("```", "~~~"))]
    return lines[: fences[-1]] if len(fences) % 2 else lines  # the one that the diff stands in


def _plain(mail: bytes) -> bytes:
    head = re.split(rb"\r?\n\r?\n", mail, maxsplit=1)[0]
    if not _ENCODED.search(head):
        return mail
    parts = [part.get_payload(decode=True) for part in message_from_bytes(mail).walk()]
    text = b"\n".join([head, b"", *(part for part in parts if isinstance(part, bytes))])
    return text + b"\n"
