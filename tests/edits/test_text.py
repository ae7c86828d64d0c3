"""`before` and `after`, matched as exact text."""

import pytest

from patchkit.errors import InputError
from tests.support.planning import FILE, assert_gives, state_of, swap

TWO = "def f():\n    pass  # old\n\n\ndef g():\n    pass  # old\n"


def text(before, after, **keys):
    return swap(before, after, file="demo/a.txt", **keys)


# name: (source, edit, result)
RESULTS = {
    "comment": ("a()  # old\n", swap("# old", "# new", exact=True), "a()  # new\n"),
    "comment in a scope": (
        TWO,
        swap("# old", "# new", exact=True, scope="f"),
        TWO.replace("old", "new", 1),
    ),
    "not Python": ("{{ a }\n'b\n", text("{{ a", "{{ c"), "{{ c }\n'b\n"),
    "CRLF": ("a\r\nb\r\n", text("a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\n"),
    "a BOM and other bytes": (b"\xef\xbb\xbfa \xff\n", text("a", "b"), b"\xef\xbb\xbfb \xff\n"),
    "insertion": ("a\nb\n", text("a\n", "a\nx\n"), "a\nx\nb\n"),
    "deletion": ("a\nb\nc\n", text("a\nb\nc", "a\nc"), "a\nc\n"),
    "deletion with no neighbour": ("a\nb\n", text("b\n", ""), "a\n"),
    "second of two": ("a\na\n", text("a", "b", match="2 of 2"), "a\nb\n"),
    "all of two": ("a\na\n", text("a", "b", match="all of 2"), "b\nb\n"),
    "beside a longer name": ("A_N = 1\nN = 1\n", text("N = 1", "N = 2"), "A_N = 1\nN = 2\n"),
    "a count that includes a longer name": (
        "A_N = 1\nN = 1\n",
        text("N = 1", "N = 2", match="2 of 2"),
        "A_N = 1\nN = 2\n",
    ),
}

# name: (source, edit, state or cause)
UNCHANGED = {
    "present": ("b\n", text("a", "b"), "present"),
    "both": ("a\nb\n", text("a", "b"), "ambiguous"),
    "twice": (TWO, swap("# old", "# new", exact=True), "ambiguous"),
    "other spacing": ("a  b\n", text("a b", "c"), "missing-anchor"),
    "`before` starts a longer number": ("n: 16\n", text("n: 1", "n: 2"), "missing-anchor"),
    "deleted row was changed": ("a\nb2\n", text("a\nb\n", "a\n"), "missing-anchor"),
    "deleted words were changed": ("a c\n", text("a b", "a"), "missing-anchor"),
    "`after` starts a longer number": ("size: 256\n", text("size: 1", "size: 2"), "missing-anchor"),
    "`after` would join a name": ("return(x)\n", text("(x)", "y"), "misfit"),
    "a deletion would join two numbers": ("1, 2\n", text(", ", ""), "misfit"),
}

# The text between the bars is a part of a name or a number.
PARTS = [
    *("|1|_000", "|0|.5", "0.|5|", ".|5|", "0|.5|", "|1|.", "|1|.f", "|1.|f", "|1|'000", "|0|x1F"),
    *("|1|e-5", "|1e|-5", "1e-|5|", "1e+|5|", "|1.5e|+5", "-|5|", "-|.5|", "|v1|.2", "|1.2|.3"),
    *("OTHER_|MAX_LEN|", "|MAX|_LEN", "|caf|\xe9", "|cafe|\u0301", "\u03b1|x|", "$|name|"),
    *("--|max-len|", "-|-max|", "|--max|-len", "max-|len|: 1", "|max|-len: 1", "|caf|\udce9"),
]
# Here it is whole.
WHOLES = [
    *("self.|x|", "|x1|.real", "|p|->x", "p->|x|", "|i|--;", "a - |5|", "a+|5|", "- |item|"),
    *("|0|..5", "0..|5|", "f(|1|,2)", "'|1|'", "${|name|}", "It is |0.5|.", "\u201c|x|\u201d"),
]


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", UNCHANGED)
def test_unchanged(name):
    source, edit, state = UNCHANGED[name]
    assert state_of({edit.get("file", FILE): source}, edit) == state


@pytest.mark.parametrize("marked", PARTS + WHOLES, ids=ascii)
def test_no_match_splits_a_name_or_a_number(marked):
    files = {"demo/a.txt": marked.replace("|", "").encode(errors="surrogateescape")}
    part = marked.split("|")[1]
    states = [state_of(files, edit) for edit in (text(part, "Q"), text("Q", part))]
    assert states == (["pending", "present"] if marked in WHOLES else ["missing-anchor"] * 2)


@pytest.mark.parametrize("edit", [text("", "a"), text("a", "a")])
def test_text_that_changes_nothing_is_a_bad_spec(edit):
    with pytest.raises(InputError):
        state_of("", edit)
