"""Reading one file's part of a diff, in git's form or the plain one."""

import codecs
import re
from collections.abc import Callable

from patchkit.compat import regex
from patchkit.diffs.context_hunks import START, read_context_hunks
from patchkit.diffs.hunks import read_hunks
from patchkit.diffs.lines import Lines
from patchkit.diffs.model import Action, FileDiff, Hunk

_GIT = b"diff --git "
_GIT_FIELD = re.compile(
    rb"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*)"
)
_QUOTED = regex.compile(rb'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+)"')
_BINARY = regex.compile(rb"Binary files (?>(.+?) and )(.+) differ\n")
_TIMESTAMP = re.compile(rb"\t| (?=\d{4}-\d\d-\d\d \d\d:)")
_EPOCH = re.compile(  # `diff -N`: no such file
    rb"\s(?:1970-01-01|1969-12-31) \d\d:\d\d:00|\t(?:Thu Jan  1|Wed Dec 31) \S+:00 19(?:70|69)"
)
_SIDE = re.compile(r"^[abciow12]/")  # git's prefixes, mnemonic ones included
_SPECIAL_MODES = {b"120000": "a symbolic link", b"160000": "a submodule"}
_BINARY_FILE = "a binary file"
_LONGEST_PATH = 1024


def read_file_diff(lines: Lines) -> FileDiff | None:
    """Read the file that starts at this line. If none does, return None and leave the cursor."""
    file = _any_file(lines)
    if file and max(len(file.old), len(file.new)) > _LONGEST_PATH:
        raise lines.broken(f"a path is longer than {_LONGEST_PATH} characters", row=file.row)
    return file


def _any_file(lines: Lines) -> FileDiff | None:
    row = lines.row
    if lines.peek().startswith(_GIT):
        return _git_file(lines)
    if lines.at_names():
        return _plain_file(lines)
    if [lines.peek(n)[:4] for n in range(2)] == [b"*** ", b"--- "] and lines.peek(2)[:15] == START:
        return _plain_file(lines, read_context_hunks)
    if binary := _BINARY.fullmatch(lines.peek()):
        lines.take()
        old, new = _without_prefixes(_name(binary[1]), _name(binary[2]))
        return FileDiff(row=row, old=old, new=new, special=_BINARY_FILE)
    return None


def _plain_file(lines: Lines, read: Callable[[Lines], tuple[Hunk, ...]] = read_hunks) -> FileDiff:
    row = lines.row
    minus, plus = lines.take()[4:], lines.take()[4:]
    old, new = _name(minus), _name(plus)
    if not (hunks := read(lines)):
        raise lines.broken("no hunk follows this file header", row=row)
    if not old and not new:
        raise lines.broken("this file header names no file", row=row)
    action = Action.EDIT
    if not old or (_EPOCH.search(minus) and not hunks[0].old):
        action = Action.CREATE
    elif not new or (_EPOCH.search(plus) and not hunks[0].new):
        action = Action.DELETE
    if any(h.old if action is Action.CREATE else action is Action.DELETE and h.new for h in hunks):
        raise lines.broken("a hunk has lines on the side that has no file", row=row)
    old, new = _without_prefixes(old, new)
    return FileDiff(row=row, old=old, new=new, action=action, hunks=hunks)


def _git_file(lines: Lines) -> FileDiff:
    row = lines.row
    old, new = _git_names(pair := lines.take().removeprefix(_GIT).rstrip())
    fields: dict[bytes, bytes] = {}
    while field := _GIT_FIELD.match(lines.peek()):
        fields[field[1]] = field[2].rstrip()
        lines.take()
    modes = [value[-6:] for key, value in fields.items() if b"mode" in key or b" " in value]
    special = next((_SPECIAL_MODES[mode] for mode in modes if mode in _SPECIAL_MODES), "")
    action, hunks = _git_action(fields), None
    if lines.at_names():
        plain = _plain_file(lines)
        old, new, hunks = plain.old, plain.new, plain.hunks
        action = plain.action if action is Action.EDIT else action
    elif lines.peek().startswith((b"Binary files ", b"GIT binary patch")):
        lines.take()
        special = _BINARY_FILE
    elif _lacks_content(action, fields):
        raise lines.broken("no change follows this file header", row=row)
    if hunks is None and action in (Action.CREATE, Action.DELETE):  # It is on one side only.
        old = new = new if action is Action.CREATE else old
    if action in (Action.RENAME, Action.COPY):
        word = action.name.lower().encode()
        old, new = _moved_names(pair, *(fields.get(word + end, b"") for end in (b" from", b" to")))
    if not old or not new:
        raise lines.broken("this file header names no file", row=row)
    sets_mode = b"new mode" in fields or fields.get(b"new file mode") == b"100755"
    return FileDiff(
        row=row,
        old=old,
        new=new,
        action=action,
        hunks=hunks or (),
        special=special,
        sets_mode=sets_mode,
    )


def _git_action(fields: dict[bytes, bytes]) -> Action:
    actions = {
        b"new file mode": Action.CREATE,
        b"deleted file mode": Action.DELETE,
        b"rename from": Action.RENAME,
        b"copy from": Action.COPY,
    }
    return next((action for key, action in actions.items() if key in fields), Action.EDIT)


def _lacks_content(action: Action, fields: dict[bytes, bytes]) -> bool:
    """Whether a header with no hunks promises some, as in a diff that was cut short."""
    if b"index" in fields:
        blobs = fields[b"index"].partition(b" ")[0].split(b"..")
        # No file at all, and the empty file by SHA-1 and by SHA-256.
        return not all(blob.startswith((b"0000", b"e69d", b"473a")) for blob in blobs)
    unchanged = fields.get(b"similarity index", b"100%") == b"100%"
    return not unchanged or (action is Action.EDIT and b"new mode" not in fields)


def _git_names(pair: bytes) -> tuple[str, str]:
    """Split the two names. They may hold spaces, but outside a rename they are equally long."""
    middle = pair.index(b" ") if pair.count(b" ") == 1 else len(pair) // 2
    if pair[middle : middle + 1] != b" ":
        return "", ""
    return _without_prefixes(_name(pair[:middle]), _name(pair[middle + 1 :]))


def _moved_names(pair: bytes, source: bytes, destination: bytes) -> tuple[str, str]:
    """A rename's own lines lack the prefixes that the names of all other files have."""
    old, new = _name(source), _name(destination)
    above, _, below = pair.replace(b'"', b"").partition(source.replace(b'"', b"") + b" ")
    if not (old and new and below.endswith(destination := destination.replace(b'"', b""))):
        return old, new
    return _without_prefixes(_name(above) + old, _name(below.removesuffix(destination)) + new)


def _name(text: bytes) -> str:
    """The path in a header, without quotes or time stamp. Empty for /dev/null."""
    if quoted := _QUOTED.match(text):
        name = codecs.decode(quoted[1], "unicode_escape").encode("latin-1")
    else:
        name = _TIMESTAMP.split(text, maxsplit=1)[0].strip()
    return "" if name == b"/dev/null" else name.decode(errors="surrogateescape")


def _without_prefixes(old: str, new: str) -> tuple[str, str]:
    old, new = old or new, new or old
    return _SIDE.sub("", old), _SIDE.sub("", new)
