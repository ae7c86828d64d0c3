"""Changes in a form that the reader does not take, which would otherwise pass for prose."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

_HEADER = r"(?:@@+ [-.@]|diff --git |\*\*\* \d+(?:,\d+)? \*\*\*\*$)"
_AGAIN = "Make it again with `git diff` or `diff -u`."
# Each is matched against a line and the next.
_FORMS = [
    (re.compile(pattern, re.MULTILINE), what, hint)
    for pattern, what, hint in (
        (rf"[ \t]+{_HEADER}", "an indented diff", "Remove its indentation, or delete it."),
        (rf"[ \t]*>[ \t>]*{_HEADER}", "a quoted diff", "Remove its `>` marks, or delete it."),
        (rf"(?:\x1b\[[\d;]*m)+{_HEADER}", "a diff in colour", "Make it again with --no-color."),
        (r"diff --(?:cc|combined) ", "the diff of a merge", "Make it again with --first-parent."),
        (r"[ \t]*\d+(?:,\d+)?[acd]\d+(?:,\d+)?\n[ \t]*[<>](?: |$)", "a diff without -u", _AGAIN),
        (r"diff -.*\n(?:\d+(?:,\d+)?[acd]|[acd]\d+(?: \d+)?)$", "a script for an editor", _AGAIN),
        (r"\*\*\* (?:\d+(?:,\d+)? \*\*\*\*$|\w+ File: )", "a hunk with no usable header", _AGAIN),
        (
            r"(?:Files|Symbolic links) .+ and .+ differ$|File .+ is a .+ while file .+ is a ",
            "a change that is named without its content",
            "Make the diff again with `git diff --no-index`.",
        ),
    )
]


class Stray(Struct, frozen=True):
    index: int  # of its line
    what: str
    hint: str


def strays_in(prose: Sequence[str]) -> Iterator[Stray]:
    for index in range(len(prose)):
        text = "\n".join(line[:1000] for line in prose[index : index + 2])
        yield from (Stray(index, what, hint) for form, what, hint in _FORMS if form.match(text))
