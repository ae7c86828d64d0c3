"""`before` and `after`, matched by syntax."""

import pytest

from patchkit.errors import InputError
from tests.support.planning import assert_gives, state_of, swap

THRICE = "f(1)\nf(1)\nf(1)\n"

# name: (source, edit, result)
RESULTS = {
    "expression": ("x = f(1) + 2\n", swap("f(1)", "g(1)"), "x = g(1) + 2\n"),
    "layout and quotes": (
        "x = f(\n    'a',  # why\n    (1),\n)\n",
        swap('f("a", 1)', 'f("a", 2)'),
        "x = f(\n    'a',  # why\n    (2),\n)\n",
    ),
    "del in parentheses": ("del (a, b)\n", swap("del a, b", "del a, c"), "del (a, c)\n"),
    "del without them": ("del a, b\n", swap("del (a, b)", "del a"), "del a\n"),
    "one name of del": ("del a, b\n", swap("b", "c"), "del a, c\n"),
    "joined strings": ("f('a' 'b', 0x10)\n", swap('f("ab", 16)', "g()"), "g()\n"),
    "not in strings or comments": (
        "s = 'f(1)'  # f(1)\nf(1)\n",
        swap("f(1)", "f(2)"),
        "s = 'f(1)'  # f(1)\nf(2)\n",
    ),
    "after holds before": ("y = x\n", swap("x", "int(x)"), "y = int(x)\n"),
    "before holds after": ("y = int(x)\n", swap("int(x)", "x"), "y = x\n"),
    "factor": ("z = x * y\n", swap("y", "a + b"), "z = x * (a + b)\n"),
    "right operand": ("z = x - y\n", swap("y", "a - b"), "z = x - (a - b)\n"),
    "base of a power": ("z = y ** 2\n", swap("y", "-1"), "z = (-1) ** 2\n"),
    "receiver": ("z = y.real\n", swap("y", "1"), "z = (1).real\n"),
    "under not": ("z = not y\n", swap("y", "a or b"), "z = not (a or b)\n"),
    "condition": ("z = y if c else 0\n", swap("y", "lambda: 1"), "z = (lambda: 1) if c else 0\n"),
    "touching a keyword": ("z = 1 if(a)else 2\n", swap("a", "b"), "z = 1 if(b)else 2\n"),
    "a sole generator": (
        "sum(x for x in y)\n",
        swap("(x for x in y)", "y.total"),
        "sum(y.total)\n",
    ),
    "new argument": ("f(a, b)\n", swap("b", "b, c=1"), "f(a, b, c=1)\n"),
    "new argument on its own row": (
        "f(\n    a,\n    b,  # last\n)\n",
        swap("b", "b, c=1"),
        "f(\n    a,\n    b,  # last\n    c=1,\n)\n",
    ),
    "keyword argument": ("f(a, k=1)\n", swap("k=1", "k=2"), "f(a, k=2)\n"),
    "deleted argument": ("f(a, b, c)\n", swap("a, b, c", "a, c"), "f(a, c)\n"),
    "deleted last argument": ("f(a, k=1)\n", swap("a, k=1", "a"), "f(a)\n"),
    "a tuple stays one": ("t = (a, b)\n", swap("b,", ""), "t = (a,)\n"),
    "parameter": (
        "def f(a, *, b: int = 1):\n    pass\n",
        swap("b: int = 1", "b: int = 1, c: str = ''", scope="f"),
        "def f(a, *, b: int = 1, c: str = ''):\n    pass\n",
    ),
    "dict item": (
        "D = {'low': 25, 'high': 75}\n",
        swap('"low": 25,', '"low": 50,'),
        "D = {'low': 50, 'high': 75}\n",
    ),
    "base class": ("class C(A):\n    pass\n", swap("A", "B", scope="C"), "class C(B):\n    pass\n"),
    "statements": (
        "def f():\n    a()\n    # keep\n    b()  # this too\n",
        swap("a()\nb()", "a()\nb(1)", scope="f"),
        "def f():\n    a()\n    # keep\n    b(1)  # this too\n",
    ),
    "any indentation": (
        "def f():\n  a()\n",
        swap("        a()\n", "        if x:\n            b()\n", scope="f"),
        "def f():\n  if x:\n    b()\n",
    ),
    "wrapped in a block": (
        "a()\nb()\n",
        swap("a()", "with lock:\n    a()"),
        "with lock:\n    a()\nb()\n",
    ),
    "insertion": ("a()\nb()\n", swap("a()", "a()\nc()"), "a()\nc()\nb()\n"),
    "insertion with an expected copy": (
        "c()\na()\n",
        swap("a()", "a()\nc()", copies=1),
        "c()\na()\nc()\n",
    ),
    "deletion": ("a()\nb()\nc()\n", swap("a()\nb()\nc()", "a()\nc()"), "a()\nc()\n"),
    "deletion at an edge": ("a()\nb()\n", swap("a()\nb()", "a()"), "a()\n"),
    "deletion with no neighbour": ("a()\nb()\n", swap("b()", ""), "a()\n"),
    "deletion of a whole block": ("if x:\n    b()\n", swap("b()", ""), "if x:\n    pass\n"),
    "deletion of a whole file's code": ("b()\n", swap("b()", ""), ""),
    "one-line block": (
        "if x: a()\nb()\n",
        swap("a()", "a()\nc()"),
        "if x:\n    a()\n    c()\nb()\n",
    ),
    "one-line block whose end stays": (
        "if x: a(); b()\n",
        swap("if x: a(); b()", "c()\nif x: d(); b()"),
        "c()\nif x:\n    d()\n    b()\n",
    ),
    "one-line block whose end stays, on rows of its own": (
        "if x:\n    a()\n    # Why.\n    b()\n",
        swap("if x: a(); b()", "c()\nif x: d(); b()"),
        "c()\nif x:\n    d()\n    # Why.\n    b()\n",
    ),
    "one-line block and the line below": (
        "if x: a()\nb()\n",
        swap("if x:\n    a()\nb()", "if x:\n    a()\n    c()\nd()"),
        "if x:\n    a()\n    c()\nd()\n",
    ),
    "unwrapped from a block": ("if x:\n    a()\n", swap("if x:\n    a()", "a()"), "a()\n"),
    "unwrapped within a call": ("g(int(x))\n", swap("int(x)", "x"), "g(x)\n"),
    "semicolons": ("a(); b()\n", swap("b()", "if x:\n    c()"), "a()\nif x:\n    c()\n"),
    "if": (
        "if a:  # why\n    b()\n",
        swap("if a:", "if a and c:"),
        "if a and c:  # why\n    b()\n",
    ),
    "elif": (
        "if a:\n    b()\nelif c:\n    d()\n",
        swap("elif c:", "elif e:"),
        "if a:\n    b()\nelif e:\n    d()\n",
    ),
    "new clause": (
        "try:\n    a()\nexcept OSError:\n    b()\n",
        swap("except OSError:", "except KeyError:\n    c()\nexcept OSError:"),
        "try:\n    a()\nexcept KeyError:\n    c()\nexcept OSError:\n    b()\n",
    ),
    "case": (
        "match a:\n    case 1:\n        b()\n",
        swap("case 1:", "case 1 | 2:"),
        "match a:\n    case 1 | 2:\n        b()\n",
    ),
    "def": (
        "def f(a):\n    return a\n",
        swap("def f(a):", "async def f(a) -> int:", scope="f"),
        "async def f(a) -> int:\n    return a\n",
    ),
    "decorator": (
        "@cache\ndef f():\n    pass\n",
        swap("@cache", "@lru_cache(1)", scope="f"),
        "@lru_cache(1)\ndef f():\n    pass\n",
    ),
    "new decorator": (
        "def f():\n    pass\n",
        swap("def f():", "@cache\ndef f():", scope="f"),
        "@cache\ndef f():\n    pass\n",
    ),
    "statements that end in a header": (
        "a()\nfor t in ts:\n    b(t)\n",
        swap("a()\nfor t in ts:", "c()\nwhile t := d():"),
        "c()\nwhile t := d():\n    b(t)\n",
    ),
    "a string keeps its value": (
        "def f():\n    a()\n",
        swap("a()", 'b("""x\ny""")', scope="f"),
        'def f():\n    b("""x\ny""")\n',
    ),
    "second of three": (THRICE, swap("f(1)", "f(2)", match="2 of 3"), "f(1)\nf(2)\nf(1)\n"),
    "all of three": (THRICE, swap("f(1)", "f(2)", match="all of 3"), "f(2)\n" * 3),
    "the rest of three": (
        "f(1)\nf(2)\nf(1)\n",
        swap("f(1)", "f(2)", match="all of 3"),
        "f(2)\n" * 3,
    ),
    "mixed line ends": ("a()\r\nb()\nc()\r\n", swap("b()", "b(1)"), "a()\r\nb(1)\nc()\r\n"),
    "a form feed and a spaced colon": (
        "\ftry:\n    a()\nexcept E :\n    b()\n",
        swap("b()", "c()"),
        "\ftry:\n    a()\nexcept E :\n    c()\n",
    ),
}

# name: (source, edit, state or cause)
UNCHANGED = {
    "present": ("f( 2, )\n", swap("f(1)", "f(2)"), "present"),
    "present at its position": ("f(1)\nf(2)\n", swap("f(1)", "f(2)", match="2 of 2"), "present"),
    "neither": ("f(3)\n", swap("f(1)", "f(2)"), "missing-anchor"),
    "both": ("f(1)\nf(2)\n", swap("f(1)", "f(2)"), "ambiguous"),
    "twice in a line": ("g(f(1), f(1))\n", swap("f(1)", "f(2)"), "ambiguous"),
    "another count": (THRICE, swap("f(1)", "f(2)", match="1 of 2"), "ambiguous"),
    "a longer name": ("self.queue_b = 1\n", swap("self.queue", "q"), "missing-anchor"),
    "an attribute is no name": ("a.x\n", swap("x", "y"), "missing-anchor"),
    "a keyword is no name": ("f(x=1)\n", swap("x", "y"), "missing-anchor"),
    "1 is not True or 1.0": ("f(True)\nf(1.0)\n", swap("f(1)", "f(2)"), "missing-anchor"),
    "bytes are not text": ("f(b'a')\n", swap("f('a')", "g()"), "missing-anchor"),
    "spaces in a string": ("f('a  b')\n", swap("f('a b')", "g()"), "missing-anchor"),
    "across precedence": ("a + b * c\n", swap("a + b", "d"), "missing-anchor"),
    "a tuple is not its element": ("f((1,))\n", swap("f((1))", "g()"), "missing-anchor"),
    "async": ("async for a in b:\n    c\n", swap("for a in b:", "while a:"), "missing-anchor"),
    "if is not elif": ("if a:\n    b\nelif c:\n    d\n", swap("if c:", "if e:"), "missing-anchor"),
    "a longer block": (
        "if a:\n    b()\n    c()\n",
        swap("if a:\n    b()", "d()"),
        "missing-anchor",
    ),
    "a further clause": (
        "if a:\n    b()\nelse:\n    c()\n",
        swap("if a:\n    b()", "d()"),
        "missing-anchor",
    ),
    "across blocks": ("if x:\n    a()\nb()\n", swap("a()\nb()", "c()"), "missing-anchor"),
    "deleted code was changed": (
        "a()\nb(1)\nc()\n",
        swap("a()\nb()\nc()", "a()\nc()"),
        "missing-anchor",
    ),
    "deleted last line was changed": ("a()\nb(1)\n", swap("a()\nb()", "a()"), "missing-anchor"),
    "deleted first line was changed": ("a(1)\nb()\n", swap("a()\nb()", "b()"), "missing-anchor"),
    "deleted argument was changed": ("f(a, k=2)\n", swap("a, k=1", "a,"), "missing-anchor"),
    "deleted operand was changed": ("if a and c:\n    d\n", swap("a and b", "a"), "missing-anchor"),
    "deleted wrapper was changed": ("y = int(x, 16)\n", swap("int(x)", "x"), "missing-anchor"),
    "deleted guard was changed": (
        "if y:\n    a()\nb()\n",
        swap("if x:\n    a()", "a()"),
        "missing-anchor",
    ),
    "deleted decorator was changed": (
        "@cache(2)\ndef f():\n    pass\n",
        swap("@cache(1)\ndef f():", "def f():", scope="f"),
        "missing-anchor",
    ),
    "deleted clause was changed": (
        "if a:\n    b()\nelse:\n    c(1)\n",
        swap("if a:\n    b()\nelse:\n    c()", "if a:\n    b()"),
        "missing-anchor",
    ),
    "the result would match again": ("f(f(x))\n", swap("f(x)", "x"), "ambiguous"),
    "a block's only `pass`": ("if x:\n    pass\n", swap("pass", ""), "misfit"),
    "deleted with no neighbour": ("a()\n", swap("b()", ""), "missing-anchor"),
    "inserted code stands elsewhere": ("c()\nb()\na()\n", swap("a()", "a()\nc()"), "duplicate"),
    "inserted argument stands elsewhere": ("f(a, b, k=1)\n", swap("a", "a, k=1"), "duplicate"),
    "statements for an expression": ("x = a()\n", swap("a()", "a()\nb()"), "missing-anchor"),
    "a call for a target": ("x = 1\n", swap("x", "f()"), "misfit"),
    "a keyword in a list": ("[a, b]\n", swap("a", "k=1"), "misfit"),
    "a decorator would change hands": (
        "@cache\ndef f():\n    pass\n",
        swap("def f():", "def g():\n    pass\ndef f():", scope="f"),
        "misfit",
    ),
    "past the file's encoding": (b"# coding: ascii\nf(1)\n", swap("1", "'\xe9'"), "misfit"),
    "a file that is not Python": ("f(1\n", swap("f(1)", "f(2)"), "unreadable"),
    "a file that is not text": (b"f(1)\n\xff\n", swap("f(1)", "f(2)"), "unreadable"),
    "no file": ({}, swap("f(1)", "f(2)"), "missing-file"),
}

BAD = [
    (swap("", "a"), "holds no code"),
    (swap("# a", "# b"), "exact = true"),
    (swap("f('a')", 'f( "a" )  # b'), "the same code"),
    (swap("f(", "g()"), "`before` cannot be read"),
    (swap("f()", "'g"), "`after` cannot be read"),
    (swap("f()", "a b"), "`after` cannot be read"),
    (swap("f()", "if a: if b: f()"), "does not start its row"),
    (swap("f()", "g() \\\n"), "ends in a backslash"),
    (swap("if a:", "b()"), "header"),
    (swap("return 1", "*, a"), "different kinds"),
    (swap("a", "b", scope="C..f"), "dotted path"),
]


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", UNCHANGED)
def test_unchanged(name):
    source, edit, state = UNCHANGED[name]
    assert state_of(source, edit) == state


@pytest.mark.parametrize(("edit", "cause"), BAD)
def test_an_edit_that_fits_no_file_is_a_bad_spec(edit, cause):
    with pytest.raises(InputError, match=cause):
        state_of("", edit)
