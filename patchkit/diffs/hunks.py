"""Reading hunks, and holding each to the line counts in its header.

`git apply` passes over lines beyond a hunk's counts, and so may drop changes in silence.
"""

import re

from msgspec.structs import replace

from patchkit.diffs.lines import Lines
from patchkit.diffs.model import Hunk
from patchkit.diffs.strays import strays_in

_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_SIGNATURE = re.compile(rb"-- ?\n")
_GIT_VERSION = re.compile(rb"\d+\.\d+")
_EMPTY = b"\n", b"\r\n"
_SPACER = re.compile(rb"\s+|-{3,}\s+")
_RECOUNT = "If it was edited by hand, correct the numbers in its @@ line. Else fetch it again."


def read_hunks(lines: Lines) -> tuple[Hunk, ...]:
    hunks: list[Hunk] = []
    while lines.peek().startswith(b"@@"):
        hunk = _read_hunk(lines)
        if hunks and (shared := _shared_context(hunks[-1], hunk)):
            hunk = replace(above := hunks.pop(), lines=above.lines + hunk.lines[shared:])
        hunks.append(hunk)
    return tuple(hunks)


def _shared_context(above: Hunk, below: Hunk) -> int:
    """How many lines end one hunk and start the next, as they may with `git diff -W`."""
    size = above.old_start + len(above.old) - below.old_start
    shared = below.lines[: max(size, 0)]
    is_context = all(line.startswith(b" ") for line in shared)
    return len(shared) if is_context and above.lines[-size:] == shared else 0


def _read_hunk(lines: Lines) -> Hunk:
    row = lines.row
    if not (header := _HEADER.match(lines.peek())):
        raise lines.broken("this is not a hunk header such as `@@ -10,7 +10,8 @@`")
    heading = lines.take()[header.end() :].strip()
    old_start, old_count, new_start, new_count = (int(n or 1) for n in header.groups())
    body = _read_body(lines, old_count, new_count)
    promise = f"the hunk's header counts {old_count} old and {new_count} new lines"
    if body is None or _took_what_follows(lines):
        raise lines.broken(f"{promise}, which is not what follows it", _RECOUNT, row)
    body += _surplus_context(lines) if body and body[-1].endswith(b"\n") else ()
    if _goes_on(lines):
        raise lines.broken(f"{promise}, but it goes on at line {lines.row}", _RECOUNT, row)
    # A side with no lines is numbered by the line above it.
    starts = max(old_start - bool(old_count), 0), max(new_start - bool(new_count), 0)
    hunk = Hunk(row, *starts, tuple(body), heading)
    if all(line.startswith(b" ") for line in body):
        raise lines.broken("the hunk changes nothing", row=row)
    if not all(line.endswith(b"\n") for line in hunk.old[:-1] + hunk.new[:-1]):
        raise lines.broken("`\\ No newline at end of file` stands above more lines", row=row)
    return hunk


def _read_body(lines: Lines, old: int, new: int) -> list[bytes] | None:
    body = []
    while old or new:
        line = _take_hunk_line(lines)
        old -= line.startswith((b" ", b"-"))
        new -= line.startswith((b" ", b"+"))
        if not line.startswith((b" ", b"-", b"+")) or old < 0 or new < 0:
            return None
        body.append(line)
    return body


def take_line(lines: Lines) -> bytes:
    """A line of a hunk, with the newline that it has in the file."""
    line = lines.take()
    if lines.peek().startswith(b"\\"):  # "No newline at end of file", in any language
        lines.take()
        return line.removesuffix(b"\n")
    return line


def _take_hunk_line(lines: Lines) -> bytes:
    is_bare = lines.peek() in _EMPTY  # an empty context line whose space an editor removed
    return b" " * is_bare + take_line(lines)


def _surplus_context(lines: Lines) -> list[bytes]:
    """Context past the hunk's counts, which GNU patch passes over. Here it has to fit too."""
    size = 0
    while lines.peek(size).startswith((b" ", *_EMPTY)):
        size += 1
    if not lines.peek(size).startswith(b"@@"):  # then an empty line may set prose apart
        size = next((n for n in range(size) if lines.peek(n) in _EMPTY), size)
    while size and lines.peek(size - 1).isspace():
        size -= 1
    if any(strays_in([lines.text(n) for n in range(size)])):
        return []
    return [_take_hunk_line(lines) for _ in range(size)]


def _took_what_follows(lines: Lines) -> bool:
    """Whether counts that are too high were met by the next file's header or a mail's signature."""
    if lines.at_names(-2):
        return lines.peek().startswith(b"@@")
    if lines.at_names(-1):
        return lines.peek(1).startswith(b"@@")
    return bool(_SIGNATURE.fullmatch(lines.peek(-1)) and _GIT_VERSION.match(lines.peek()))


def _goes_on(lines: Lines) -> bool:
    """Whether more of the hunk follows. If not, the cursor moves past any blank lines."""
    while _SPACER.fullmatch(lines.peek()):
        lines.take()
    ahead = 0
    while lines.peek(ahead).startswith((b" ", b"\n")):  # context, or indented prose
        ahead += 1
    if lines.at_names(ahead) or _SIGNATURE.fullmatch(lines.peek(ahead)):
        return False
    return lines.peek(ahead).startswith((b"+", b"-"))
