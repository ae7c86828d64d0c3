"""Writing commits as the mails that `git am` and quilt take."""

import re
from collections.abc import Sequence
from email.utils import quote

from msgspec import Struct
from msgspec.structs import replace

from patchkit.diffs.commits import PatchCommit
from patchkit.diffs.mail import is_from_line
from patchkit.diffs.message import Message
from patchkit.source import from_top
from patchkit.wheels.unified import unified_diff

FIRST_LINE = b"From patchkit Mon Sep 17 00:00:00 2001\n"  # The date is git's mark of a patch.

# These would end the message. GNU patch takes a diff even if it is indented.
_BREAK = re.compile(r"---\s*$|\s*(?:diff -|Index: |--- \S|\+\+\+ |@@|\*\*\* )")
_HEADER = re.compile(r"(?i)(?:From|Subject|Date):|\[PATCH\]")  # `git am` heeds these in a body


class Mail(Struct, frozen=True):
    name: str  # of its file
    data: bytes
    is_escaped: bool  # lines of the description were quoted, so as not to pass for the diff


def mails_of(commits: Sequence[PatchCommit], checkout_folder: str) -> list[Mail]:
    """Paths start at upstream's repository, which keeps the package in `checkout_folder`."""
    return [_mail(number, commit, checkout_folder) for number, commit in enumerate(commits, 1)]


def _mail(number: int, commit: PatchCommit, folder: str) -> Mail:
    message = Message.of(commit.patch)
    name, address = message.identity
    name = f'"{quote(name)}"' if re.search(r'[][()<>@,:;."\\]', name) else name
    body = _escaped(message.description)
    text = (
        f"From: {name} <{address}>\nSubject: {message.summary}\nMIME-Version: 1.0\n"
        "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n"
    )
    text += f"{body}\n---\n" if body else "---\n"
    files = [replace(file, path=from_top(file.path, folder)) for file in commit.files]
    data = FIRST_LINE + text.encode() + unified_diff(files, git_headers=True) + b"\n"
    return Mail(f"{number:04}-{commit.patch.name}.patch", data, body != message.description)


def _escaped(description: str) -> str:
    lines = description.split("\n")
    lines = [f"> {line}" if _BREAK.match(line) or is_from_line(line) else line for line in lines]
    return "> " * bool(_HEADER.match(description)) + "\n".join(lines)
