"""`add` and `remove`: definitions, fields and imports."""

import pytest

from patchkit.errors import InputError
from tests.support.planning import assert_gives, state_of

CLASS = 'class C:\n    """Doc."""\n\n    a: int = 1\n    b = 2\n\n    def f(self):\n        pass\n'
GETTER = "class C:\n    @property\n    def v(self):\n        return 1\n"
SETTER = "@v.setter\ndef v(self, new):\n    pass"
F, G = "def f():\n    pass\n", "def g():\n    return 1\n"
GUARDED = "if TYPE_CHECKING:\n    from m import a\n"


def add(code, **keys):
    return {"add": code, **keys}


def remove(code, **keys):
    return {"remove": code, **keys}


# name: (source, edit, result)
RESULTS = {
    "function": (F, add(G), f"{F}\n\n{G}"),
    "function in an empty file": ("", add(G), G),
    "function above the main guard": (
        f"{F}\n\nif __name__ == '__main__':\n    g()\n",
        add(G),
        f"{F}\n\n{G}\n\nif __name__ == '__main__':\n    g()\n",
    ),
    "function below another": (f"{F}\n\nX = 1\n", add(G, below="f"), f"{F}\n\n{G}\n\nX = 1\n"),
    "method": (CLASS, add(G, scope="C"), f"{CLASS}\n    def g():\n        return 1\n"),
    "method below one that is gone": (
        CLASS,
        add(G, scope="C", below="gone"),
        f"{CLASS}\n    def g():\n        return 1\n",
    ),
    "setter": (
        GETTER,
        add(SETTER, scope="C"),
        f"{GETTER}\n    @v.setter\n    def v(self, new):\n        pass\n",
    ),
    "field": (CLASS, add("c = 3", scope="C"), CLASS.replace("b = 2\n", "b = 2\n    c = 3\n")),
    "field below another": (
        CLASS,
        add("c = 3", scope="C", below="a"),
        CLASS.replace("= 1\n", "= 1\n    c = 3\n"),
    ),
    "field below a field's docstring": (
        'A = 1\n"""Doc."""\n',
        add("B = 2"),
        'A = 1\n"""Doc."""\nB = 2\n',
    ),
    "field in a one-line class": (
        "class C: a = 1\n",
        add("b = 2", scope="C"),
        "class C:\n    a = 1\n    b = 2\n",
    ),
    "the names that upstream lacks": ("A = 1\n", add("A = 1\nB = 2"), "A = 1\nB = 2\n"),
    "import that joins": (
        "from m import a, c\n",
        add("from m import b"),
        "from m import a, b, c\n",
    ),
    "import that joins rows": (
        "from m import (\n    a,  # why\n    c,\n)\n",
        add("from m import b"),
        "from m import (\n    a,  # why\n    b,\n    c,\n)\n",
    ),
    "import in its sorted place": (
        "import os\nimport sys\n\nimport torch\n",
        add("import re"),
        "import os\nimport re\nimport sys\n\nimport torch\n",
    ),
    "import below a docstring and the future": (
        '"""Doc."""\nfrom __future__ import annotations\n',
        add("import os"),
        '"""Doc."""\nfrom __future__ import annotations\n\nimport os\n',
    ),
    "import that only type checkers had": (
        f"import os\n{GUARDED}",
        add("from m import a"),
        f"import os\n\nfrom m import a\n{GUARDED}",
    ),
    "import among its peers, below code that sets them up": (
        "import os\nos.putenv('A', '1')\nimport numpy\nimport yaml\n",
        add("import torch"),
        "import os\nos.putenv('A', '1')\nimport numpy\nimport torch\nimport yaml\n",
    ),
    "import above a use that comes before its peers": (
        "import os\ntorch.init()\nimport numpy\n",
        add("import torch"),
        "import os\n\nimport torch\ntorch.init()\nimport numpy\n",
    ),
    "import above a definition that comes before its peers": (
        f"import os\n{F}import numpy\n",
        add("import torch"),
        f"import os\n\nimport torch\n{F}import numpy\n",
    ),
    "import beside a star": (
        "from m import *\n",
        add("from m import a"),
        "from m import *\nfrom m import a\n",
    ),
    "import under another name": (
        "import os as o\n",
        add("import re as r"),
        "import os as o\nimport re as r\n",
    ),
    "function above a return": (
        G,
        add("def h(): pass", scope="g"),
        "def g():\n    def h(): pass\n    return 1\n",
    ),
    "the future above all code": (
        "x = 1\nimport os\n",
        add("from __future__ import annotations"),
        "from __future__ import annotations\nx = 1\nimport os\n",
    ),
    "a package beside its module": ("import a.b\n", add("import a"), "import a\nimport a.b\n"),
    "remove by name": (f"{F}\n\n# Of g.\n@cache\n{G}", remove("g"), F),
    "remove by code": (f"{F}\n\n{G}", remove("def f(): pass"), G),
    "remove a field": (CLASS, remove("a", scope="C"), CLASS.replace("    a: int = 1\n", "")),
    "remove the only method": (GETTER, remove("v", scope="C"), "class C:\n    pass\n"),
    "remove all that a file has": (F, remove("f"), ""),
    "remove one imported name": (
        "from m import a, b\n",
        remove("from m import a"),
        "from m import b\n",
    ),
    "remove an import": ("import os\nimport re\n", remove("import os"), "import re\n"),
}

# name: (source, edit, state or cause)
UNCHANGED = {
    "the same function": ("def g(): return (1)  # one\n", add(G), "present"),
    "another function": ("def g():\n    return 2\n", add(G), "differs"),
    "another decorator": (f"@cache\n{G}", add(G), "differs"),
    "the same, then redefined": (f"{G}def g():\n    return 2\n", add(G), "differs"),
    "the same, on one branch": ("if x:\n    X = 1\nelse:\n    X = 2\n", add("X = 1"), "differs"),
    "another value": ("X = 2\n", add("X = 1"), "differs"),
    "a name that is imported": ("from m import g\n", add(G), "differs"),
    "a name that is unpacked": ("W, X = 1, 2\n", add("X = 1"), "differs"),
    "no such neighbour": ("X = 1\n", add("Y = 2", below="Z"), "missing-anchor"),
    "two classes of the name": (CLASS * 2, add("c = 3", scope="C"), "ambiguous"),
    "no such class": (F, add("c = 3", scope="C"), "missing-scope"),
    "imported among others": ("from m import (c,\n    a)\n", add("from m import a"), "present"),
    "imported from elsewhere": ("from n import a\n", add("from m import a"), "differs"),
    "an import of a defined name": (F, add("from m import f"), "differs"),
    "an import of an assigned name": ("a = 1\n", add("from m import a"), "differs"),
    "removed": (F, remove("g"), "present"),
    "removed import": ("import re\n", remove("import os"), "present"),
    "import left only to type checkers": (GUARDED, remove("from m import a"), "present"),
    "an import that is there twice": ("import a\nb\nimport a\n", remove("import a"), "ambiguous"),
    "a definition that is there twice": (G * 2, remove(G), "ambiguous"),
    "changed before removal": ("def g():\n    return 2\n", remove(G), "differs"),
}

# The name is still bound, in a way that `remove` does not take out, or not without taking more.
STILL_BOUND = [
    ("import os\nX = 1\n", "os"),
    ("W, X = 1, 2\n", "X"),
    ("W = X = 1\n", "X"),
    ("try:\n    import os\nexcept ImportError:\n    pass\n", "import os"),
]


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", UNCHANGED)
def test_unchanged(name):
    source, edit, state = UNCHANGED[name]
    assert state_of(source, edit) == state


@pytest.mark.parametrize(("source", "code"), STILL_BOUND)
def test_a_name_that_is_still_bound_does_not_count_as_removed(source, code):
    assert state_of(source, remove(code)) != "present"


def test_removing_one_name_of_a_chained_assignment_does_not_take_the_other():
    assert state_of("W = X = 1\n", remove("W")) not in ("pending", "present")


@pytest.mark.parametrize("edit", [add(""), add("f()"), add("def f():"), remove("f()"), remove("")])
def test_code_without_a_name_is_a_bad_spec(edit):
    with pytest.raises(InputError):
        state_of("", edit)
