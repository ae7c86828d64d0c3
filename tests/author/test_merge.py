"""The three-way merge of syntax. Each case is base, ours, theirs and the result."""

import pytest
from patchkit.merging.files import Version, merge, merge_like_git

from patchkit.merging.rows import is_clean, merged
from patchkit.syntax.document import Document


def merge_of(*texts, is_code=True):
    """The text with markers, and whether it has none."""
    base, ours, theirs = (Version(Document(text + "\n")) for text in texts)
    pieces = merge(base, ours, theirs, is_code)
    return merged(theirs.document, pieces, ("ours", "theirs")).text[:-1], is_clean(pieces)


CLEAN = {
    "neighbouring statements": ("a(1)\nb(1)", "a(2)\nb(1)", "a(1)\nb(2)", "a(2)\nb(2)"),
    "neighbouring arguments": ("f(a=1, b=1)", "f(a=2, b=1)", "f(a=1, b=2)", "f(a=2, b=2)"),
    "a keyword each": ("f(a)", "f(a, b=1)", "f(a, c=1)", "f(a, c=1, b=1)"),
    "elements at both ends": ("[a, b]", "[a, b, c]", "[z, a, b]", "[z, a, b, c]"),
    "a dict item each": ("{1: a}", "{1: a, 2: b}", "{1: a, 3: c}", "{1: a, 3: c, 2: b}"),
    "an import each": (
        "import a",
        "import a\nimport b",
        "import a\nimport c",
        "import a\nimport c\nimport b",
    ),
    "a header and its body": (
        "if a:\n    b(1)",
        "if a:\n    b(2)",
        "if c:\n    b(1)",
        "if c:\n    b(2)",
    ),
    "their layout": (
        "f(a=1, b=1)",
        "f(a=2, b=1)",
        "f(\n    a=1,\n    b=2,\n)",
        "f(\n    a=2,\n    b=2,\n)",
    ),
    "their comment": ("a(1)", "a(2)", "# Why.\na(1)  # And.", "# Why.\na(2)  # And."),
    "the same change": ("a(1)", "a(2)", "a( 2 )", "a( 2 )"),
    "a deletion beside a change": ("a()\nb(x, y)", "b(x, y)", "a()\nb(x, y, z)", "b(x, y, z)"),
}
CLASHES = {
    "one value": ("f(a=1)", "f(a=2)", "f(a=3)"),
    "one keyword added twice": ("f(a)", "f(a, b=1)", "f(b=2, *a)"),
    "positional arguments at one place": ("f(a)", "f(a, b)", "f(a, c)"),
    "statements at one place": ("a()\nz()", "a()\nb()\nz()", "a()\nc()\nz()"),
    "a change to what they deleted": ("a()\nb(x, 1)", "a()\nb(x, 2)", "a()"),
    "a deletion of what they changed": ("a()\nb(x, 1)", "a()", "a()\nb(x, 2)"),
    "arguments for another function": ("f(a, b)", "f(a, b, c=1)", "g(a, b)"),
    "another variable on our row": ("f(a, b, 1)", "f(a, b, 2)", "f(a, c, 1)"),
    "two functions of one name": ("a()\nb()", "def f(): 1\na()\nb()", "a()\nb()\ndef f(): 2"),
    "a statement that would run twice": ("a()\nb()", "x()\na()\nb()", "a()\nb()\nx()"),
    "a statement that they both copied and changed": (
        "a()\nis_last = layers[-1] in (count - 1, -1)\nz()",
        "a()\nis_last = layers[-1] in (count - 2, -1)\nz()",
        "a()\nb()\nis_last = layers[-1] in (count - 1, -1)\n"
        "c()\nis_last_too = layers[-1] in (count - 1, -1)\nz()",
    ),
    "a first statement that they both copied and changed": (
        "is_last = layers[-1] in (count - 1, -1)\nif a: b()\nz()",
        "if a: b()\nz()",
        "is_last_too = layers[-1] in (count - 1, -1)\nwhile c: d()\n"
        "is_last = layers[-1] in (count - 1, -1)\nz()",
    ),
    "statements that they copied together, and changed": (
        "a()\nindex += 1\ncurrent_item_id = str(uuid.uuid4())\nz()",
        "a()\nz()",
        "index += 1\ncurrent_item_id = str(uuid.uuid4())\na()\n"
        "index += 1\ncurrent_item_id_too = str(uuid.uuid4())\nz()",
    ),
    "an import that they split, and have in part": (
        "from old import (\n    a,\n    b,\n    c,\n    d,\n)",
        "from new import (\n    a,\n    b,\n    c,\n    d,\n)",
        "from new import b\nfrom old import (\n    a,\n    c,\n    d,\n)",
    ),
    "one comment": ("a()  # x", "a()  # y", "a()  # z"),
}


@pytest.mark.parametrize(("base", "ours", "theirs", "result"), CLEAN.values(), ids=CLEAN)
def test_changes_to_different_code_merge(base, ours, theirs, result):
    assert merge_of(base, ours, theirs) == (result, True)


@pytest.mark.parametrize("texts", CLASHES.values(), ids=CLASHES)
def test_changes_to_the_same_code_clash(texts):
    text, is_merged = merge_of(*texts)
    assert not is_merged
    assert "<<<<<<< ours" in text


def test_markers_hold_only_the_rows_that_differ():
    base = "f(\n    a=1,\n    b=1,\n)"
    text, _ = merge_of(base, base.replace("a=1", "a=2"), base.replace("a=1", "a=3"))
    assert text == "f(\n<<<<<<< ours\n    a=2,\n=======\n    a=3,\n>>>>>>> theirs\n    b=1,\n)"


def test_other_text_merges_by_rows():
    assert merge_of("a\nb", "A\nb", "a\nB", is_code=False) == ("A\nB", True)
    assert not merge_of("a\nb", "A\nb", "Z\nb", is_code=False)[1]


def test_rows_and_syntax_that_merge_differently_clash():
    base = "x = pool.get(\n    layer_id\n).to(kind)"
    theirs = "x = self.get(layer_id).to(\n    layer_id\n)"
    assert not merge_of(base, base.replace("layer_id", "kind"), theirs)[1]


def test_an_import_that_they_got_by_changing_another_is_not_added_twice():
    base, new = "from old.ops import pack_topk\nf()", "from new.ops import pack_topk\n"
    assert merge_of(base, base.replace("f()", f"{new}f()"), f"{new}f()") == (f"{new}f()", True)


def test_brackets_alone_do_not_place_a_change():
    shape = "def {0}():\n    with (\n        open_{0}(\n            path,\n        ),\n{1}    ):\n"
    shape += "        use_{0}()\n"
    base, ours, theirs = (
        Document(shape.format(*parts))
        for parts in (("log", ""), ("log", "        hold_lock(),\n"), ("cache", ""))
    )
    assert merge_like_git(base, ours, base).text == ours.text
    assert merge_like_git(base, ours, theirs) is None
