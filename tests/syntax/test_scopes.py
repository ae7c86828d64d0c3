"""Which code a `scope` holds."""

import pytest

from tests.support.planning import Tree, patch, state_of, swap

SOURCE = """\
mark("module")

class C(mark("base")):
    mark("class")

    @property
    def v(self):
        mark("getter")

    @v.setter
    def v(self, new=mark("default")):
        mark("setter")

    if FAST:
        async def run(self):
            mark("run")
            def inner():
                mark("inner")
    else:
        def run(self):
            mark("fallback")

TEXT = '''
def hidden():
    mark("string")
'''
"""


@pytest.mark.parametrize(
    ("scope", "held"),
    [
        ("", ["module"]),
        ("C", ["base", "class"]),
        ("C.v", ["getter", "default", "setter"]),
        ("C.v@property", ["getter"]),
        ("C.v@setter", ["default", "setter"]),
        ("C.run", ["run", "fallback"]),
        ("C.run#2", ["fallback"]),
        ("C.run.inner", ["inner"]),
    ],
)
def test_a_scope_holds_its_header_and_its_own_statements(scope, held):
    tree = Tree(SOURCE)
    tree.apply(patch("p", swap("mark", "seen", scope=scope, match=f"all of {len(held)}")))
    expected = SOURCE
    for name in held:
        expected = expected.replace(f'mark("{name}")', f'seen("{name}")')
    assert tree.text == expected


@pytest.mark.parametrize("scope", ["v", "C.inner", "C.run#3", "C.v@deleter", "hidden", "c"])
def test_a_scope_is_never_guessed(scope):
    assert state_of(SOURCE, swap("mark", "seen", scope=scope)) == "missing-scope"
