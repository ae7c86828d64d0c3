"""A fragment matches only in its own role, and a result reads as its author wrote it."""

import pytest

from patchkit.capturing.file import capture_file
from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Conflict
from tests.support.planning import FILE, Tree, assert_gives, conflicts, patch, state_of, swap

STATEMENT, KEYWORD = swap("t = 30", "t = 300"), swap("t=30", "t=300")
TWO_FOR_ONE, LONGER = swap("x", "x, y"), swap("a, b", "a, b, c")

# name: (source, edit, result)
RESULTS = {
    "a statement beside a keyword": ("t = 30\nf(t=30)\n", STATEMENT, "t = 300\nf(t=30)\n"),
    "a keyword beside a statement": ("t = 30\nf(t=30)\n", KEYWORD, "t = 30\nf(t=300)\n"),
    "a statement that the file crowds": ("t=30\n", STATEMENT, "t=300\n"),
    "a statement that both crowd": ("t=30\n", KEYWORD, "t=300\n"),
    "a keyword that the file spaces": ("f(t = 30)\n", KEYWORD, "f(t = 300)\n"),
    "a keyword that both space": ("f(t = 30)\n", STATEMENT, "f(t = 300)\n"),
    "a comma makes a keyword": ("f(t=30)\n", swap("t = 30,", "t = 300,"), "f(t=300)\n"),
    "two keywords": ("f(a=x, b=y)\n", swap("a = x, b = y", "a = x, b = z"), "f(a=x, b=z)\n"),
    "`after` can only be statements": ("t = 30\n", swap("t=30", "t=30\ng()"), "t = 30\ng()\n"),
    "an edit that mends the spaces": ("t=30\n", swap("t=30", "t = 300"), "t = 300\n"),
    "an annotated parameter": (
        "def f(x: int = 3):\n    pass\n",
        swap("x: int = 3", "x: int = 4", scope="f"),
        "def f(x: int = 4):\n    pass\n",
    ),
    "a count of all roles": (
        "f(t=30)\nt = 30\n",
        STATEMENT | {"match": "2 of 2"},
        "f(t=30)\nt = 300\n",
    ),
    "a count of one role": (
        "f(t=30)\nt = 30\nt = 30\n",
        STATEMENT | {"match": "2 of 2"},
        "f(t=30)\nt = 30\nt = 300\n",
    ),
    "two with items": ("with x:\n    pass\n", TWO_FOR_ONE, "with x, y:\n    pass\n"),
    "two with items in parentheses": (
        "with (x,):\n    pass\n",
        TWO_FOR_ONE,
        "with (x, y,):\n    pass\n",
    ),
    "a tuple after as": (
        "with f() as x:\n    pass\n",
        swap("x", "(x, y)"),
        "with f() as (x, y):\n    pass\n",
    ),
    "a returned tuple": ("return x\n", TWO_FOR_ONE, "return x, y\n"),
    "a returned tuple in parentheses": ("return (x)\n", TWO_FOR_ONE, "return (x, y)\n"),
    "a tuple as target": ("x = f()\n", TWO_FOR_ONE, "x, y = f()\n"),
    "a tuple as index": ("d[x]\n", TWO_FOR_ONE, "d[x, y]\n"),
    "a tuple that says so": ("f(k=x)\n", swap("x", "(x, y)"), "f(k=(x, y))\n"),
    "a whole target": ("a, b = r\n", LONGER, "a, b, c = r\n"),
    "a whole target beside a longer": (
        "a, b = r\na, b, z = s\n",
        LONGER,
        "a, b, c = r\na, b, z = s\n",
    ),
    "no position shifts": ("return a, b, z\n", swap("a, b", "a, b.T"), "return a, b.T, z\n"),
    "the last element grows": ("return w, x\n", TWO_FOR_ONE, "return w, x, y\n"),
    "between two quoted elements": (
        "return (\n    a,\n    b,\n    z,\n)\n",
        swap("a,\nb,", "a,\nc,\nb,"),
        "return (\n    a,\n    c,\n    b,\n    z,\n)\n",
    ),
    **{
        f"a run in {form}": (
            form.format("a, b, z") + "\n",
            LONGER,
            form.format("a, b, c, z") + "\n",
        )
        for form in (
            "f({})",
            "return [{}]",
            "s = {{{}}}",
            "s = ({})",
            "from m import {}",
            "T = Literal[{}]",
            "T = typing.Union[{}]",
        )
    },
    "a new clause above another": (
        "if a:\n    b()\nelif c:\n    d()\nelse:\n    e()\n",
        swap("elif c:\n    d()", "elif c:\n    d()\nelif g:\n    h()"),
        "if a:\n    b()\nelif c:\n    d()\nelif g:\n    h()\nelse:\n    e()\n",
    ),
}

# name: (source, edit)
NO_MATCH = {
    "a statement is not a keyword": ("f(t=30)\n", STATEMENT),
    "nor is it present as one": ("f(t=300)\n", STATEMENT),
    "a statement is not a default": ("def f(t=30):\n    pass\n", STATEMENT | {"scope": "f"}),
    "a deleted statement is not a keyword": ("f(t=30)\n", swap("t = 30", "")),
    "unpacking is not two arguments": ("f(a, b=r)\n", swap("a, b = r", "a, b = s")),
    "a new assignment is not a keyword": ("g(f(x))\n", swap("f(x)", "y = f(x)")),
    "a keyword is not a statement": ("t = 30\n", KEYWORD),
    "nor is it present as a statement": ("t = 300\n", KEYWORD),
    "two statements are not one call": ("y = a()\n", swap("a()", "a()\n(b or c).d()")),
    **{
        f"{items} in {form}": (form.format(items) + "\n", LONGER)
        for items in ("a, b, z", "z, a, b", "a, b, c, z")
        for form in (
            "{} = r",
            "({}) = r",
            "[{}] = r",
            "k, ({}) = r",
            "for {} in r: pass",
            "[0 for {} in r]",
            "with r as ({}): pass",
            "return {}",
            "return ({})",
            "yield {}",
            "r = {}",
            "r[{}]",
        )
    },
    "one element, and the tuple goes on": ("return w, x, z\n", TWO_FOR_ONE),
    "rows, and the tuple goes on": ("return (a, b, z)\n", swap("a,\nb,", "a,\nb,\nc,")),
    "a shorter target": ("z, a, b = r\n", swap("a, b", "a")),
}

# name: (source, edit)
MISFITS = {
    **{
        f"a bare tuple in {source}": (source + "\n", TWO_FOR_ONE)
        for source in (
            "with (x as s,): pass",
            "with (x) as s: pass",
            "f(k=x)",
            "f(k=(x))",
            "f(*x)",
            "r = x + 1",
            "r = x[0]",
            "r = d[x:]",
            "r = x.real",
            "r = {1: x}",
            "r = lambda: x",
            "r = [x for _ in s]",
            "if (x): pass",
            "assert x",
        )
    },
    "a with item is not a tuple": ("with x:\n    pass\n", swap("x", "(x, y)")),
    "nor is one with an as": ("with x as s:\n    pass\n", swap("x", "(x, y)")),
    "a comment would swallow a statement": ("y = a(); b()\n", swap("a()", "c()  # why")),
    "an else would change hands": (
        "if a:\n    b()\nelif c:\n    d()\nelse:\n    e()\n",
        swap("elif c:\n    d()", "elif c:\n    d()\nif g:\n    h()"),
    ),
    "a statement would leave its block": (
        "if a:\n  b()\n  if c:\n        d()\n        if e:\n          f()\n        g()\n",
        swap(
            "if a:\n    b()\n    if c:\n        d()\n        if e:",
            "if z:\n    b()\n    if c:\n        d()\n        if y:",
        ),
    ),
}

# name: (base, ours, theirs)
CAPTURED = {
    "a tall returned tuple": tuple(
        "def f():\n    return (\n" + "".join(f"        self.{x},\n" for x in names) + "    )\n"
        for names in (
            ["logits", "hidden"],
            ["logits", "hidden", "routes"],
            ["aux", "logits", "hidden"],
        )
    ),
    "a spaced keyword": (
        "f(\n    first,\n    timeout = self.limit\n)\n",
        "f(\n    first,\n    timeout = self.other_limit\n)\n",
        "timeout = self.limit\n",
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", NO_MATCH)
def test_another_role_is_no_match(name):
    assert state_of(*NO_MATCH[name]) == "missing-anchor"


@pytest.mark.parametrize("name", MISFITS)
def test_a_result_that_would_read_otherwise_is_refused(name):
    assert state_of(*MISFITS[name]) == "misfit"


@pytest.mark.parametrize("match", ["1 of 2", "all of 2"])
def test_a_count_cannot_choose_another_role(match):
    assert state_of("f(t=30)\nt = 30\n", STATEMENT | {"match": match}) == "ambiguous"


def test_the_refusal_names_the_role_and_its_line():
    [conflict] = conflicts(Tree("g()\nf(t=30)\n").plan(patch("p", STATEMENT)))
    assert "only as an argument or a parameter" in conflict.message
    assert conflict.places[0].line == 2


@pytest.mark.parametrize("name", CAPTURED)
def test_a_captured_edit_keeps_its_role(name):
    base, ours, theirs = (text.encode() for text in CAPTURED[name])
    [step] = capture_file(FILE, base, ours).steps
    assert evaluate(step, File(FILE, base)).content.encode() == ours
    assert isinstance(evaluate(step, File(FILE, theirs)), Conflict)
