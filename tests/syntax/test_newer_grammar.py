"""Grammar of Python 3.11 to 3.14 gives the same results on every interpreter."""

import pytest

from tests.support.planning import Tree, conflicts, patch, state_of, swap

# source, scope, before, after
CASES = [
    ("type Pair[T] = tuple[T, int]\n", "", "int", "str"),
    ("type A = int\n", "", "type A = int", "type A = str"),
    ("def f[T: int, *Ts, **P](a: T, b=1):\n    pass\n", "f", "b=1", "b=2"),
    ("def f[T](a):\n    pass\n", "f", "def f[T](a):", "def f[T, U](a):"),
    ("class C[T = int](Base):\n    pass\n", "C", "Base", "Other"),
    ('log(f"{d["k"]} {", ".join(x)}", 1)\n', "", "1", "2"),
    ('log(f"{d["k"]}")\n', "", 'f"{d["k"]}"', 'f"{d["j"]}"'),
    ("""log(f"{'\\n'.join(x)}#", 1)\n""", "", "1", "2"),
    ('log(f"{\n    a  # why\n}", 1)\n', "", "1", "2"),
    ('log(f"{d["}"]} {d["{"]}", 1)\n', "", "1", "2"),
    ('log(f"{d["#"]}", 1)\n', "", "1", "2"),
    ('log(f"{a}" f"{d["k"]}" "z", 1)\n', "", "1", "2"),
    ('log(t"{a}", 1)\n', "", "1", "2"),
    ('log(t"{a}")\n', "", 't"{a}"', 't"{b}"'),
    ("try:\n    a()\nexcept A, B:\n    b()\n", "", "except A, B:", "except A, C:"),
    ("try:\n    a()\nexcept A, B:\n    b()\n", "", "b()", "c()"),
    ("try:\n    a()\nexcept* A as e:\n    b()\n", "", "except* A as e:", "except* B as e:"),
    ("try:\n    a()\nexcept*A, B:\n    b()\n", "", "B", "C"),
    ("x: tuple[int, *Ts] = f(1)\n", "", "f(1)", "f(2)"),
    ("x: tuple[int, *Ts] = f(1)\n", "", "Ts", "Us"),
    ("y = x[*a]\n", "", "y = x[*a]", "y = x[*a, b]"),
    ("def f(*a: *Ts, b=1):\n    pass\n", "f", "b=1", "b=2"),
    ("x = 1\n", "", "x = 1", "type X[T] = list[T]"),
]


@pytest.mark.parametrize(("source", "scope", "before", "after"), CASES)
def test_newer_code_is_patched(source, scope, before, after):
    tree, edit = Tree(source), swap(before, after, scope=scope)
    tree.apply(patch("p", edit))
    assert tree.text == source.replace(before, after)
    assert state_of(tree.text, edit) == "present"


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        ("try:\n    a()\nexcept* A:\n    b()\n", "except A:", "except B:"),
        ("y = x[*a]\n", "y = x[+a]", "y = x[b]"),
        ('log(t"{a}")\n', 'f"{a}"', "b"),
        ('log(f"{d["a b"]}")\n', 'f"{d["ab"]}"', "b"),
        ('log(f"{d["k"]}")\n', 'f"{d["k"]!r}"', 'f"{d[k]}"'),
        ('log(t"{d["k"]}")\n', "a", 't"{d[k]}"'),
        ("def f[T: int](a):\n    pass\n", "def f[T](a):", "def f[T: str](a):"),
    ],
)
def test_newer_code_that_differs_is_no_match(source, before, after):
    assert state_of(source, swap(before, after)) == "missing-anchor"


def test_grammar_that_no_parser_knows_is_refused_only_where_the_edit_looks():
    source = "def f():\n    return a ?? log(1)\n\ndef g():\n    log(1)\n"
    assert state_of(source, swap("log(1)", "log(2)", scope="g")) == "pending"
    [conflict] = conflicts(Tree(source).plan(patch("p", swap("log(1)", "log(2)", scope="f"))))
    assert conflict.cause == "unreadable"
    assert "return a ?? log(1)" in conflict.message
