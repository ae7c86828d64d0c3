"""What the static checks report, and what they must leave alone."""

import sys
import textwrap

import pytest
from msgspec.structs import replace

from patchkit.checks.static import check_plan
from patchkit.plan.model import Plan, PlannedFile
from patchkit.source import MemorySource
from patchkit.spec.model import Target
from patchkit.tree import interpreter

TARGET = Target(name="demo", import_name="demo")
MAIN = "demo/sub/main.py"
LATE = "from __future__ import annotations\n"
LAZY = """\
TABLE = {"Engine": "engine"}
def __getattr__(name):
    if name in TABLE:
        return TABLE[name]
    elif name == "platform":
        return 1
    raise AttributeError(name)
"""
UPSTREAM = {
    "demo/__init__.py": LAZY,
    "demo/util.py": """\
import os
from typing import TYPE_CHECKING
LIMIT, (FIRST, *REST) = 1, [2, 3]
DECLARED: int
_private = TEMPORARY = 1
del TEMPORARY
if TYPE_CHECKING:
    from demo.listed import shown as Hint
try:
    import json as fast
except ImportError:
    def fallback(): ...
def setup():
    global LATE
    LATE = local = 1
    return local
class Client:
    field = 1
""",
    "demo/listed.py": "__all__ = ['shown']\nshown = hidden = 1\n",
    "demo/star.py": "from demo.listed import *\nfrom .loop import *\n",
    "demo/loop.py": "from .star import *\n",
    "demo/forward.py": "import os\ndef __getattr__(name):\n    return getattr(os, name)\n",
    "demo/growing.py": LAZY + "TABLE.update(More='more')\n",
    "demo/guarded.py": "import typing\nif typing.TYPE_CHECKING:\n    Engine = 1\nelse:\n"
    + textwrap.indent(LAZY, "    "),
    "demo/hooked.py": "from demo.forward import __getattr__\n",
    "demo/made.py": "globals().update(anything=1)\n",
    "demo/_C.abi3.so": "\0",
    "demo/space/part.py": "",
    "demo/sub/__init__.py": "",
    "demo/sub/user.py": "def run():\n    from ..util import (\n        LIMIT,\n    )\n",
    "demo/sub/other.py": "from demo.space import part\n",
    MAIN: "",
}


def check(changes, upstream=None, **options):
    def encode(text):
        return None if text is None else text.encode()

    files = {path: encode(text) for path, text in {**UPSTREAM, **(upstream or {})}.items()}
    planned = [PlannedFile(p, files.get(p), files.get(p), encode(t)) for p, t in changes.items()]
    plan = Plan(target="demo", version="1.0", patches=(), files=tuple(planned))
    return check_plan(plan, MemorySource(files), TARGET, **options)


@pytest.mark.parametrize(
    ("code", "kind", "named"),
    [
        ("print(k=1, k=2)", "compile", "repeated"),
        ("return 1", "compile", "outside function"),
        ("x = (", "compile", "never closed"),
        ("x = '\0'", "compile", "null bytes"),
        ("def f(): return missing", "names", "`missing` is not defined"),
        ("print('missing', missing)", "names", "`missing` is not defined"),
        ("x: Missing", "names", "`Missing` is not defined"),
        ("def f(a: 'Missing', b: Missing): ...", "names", "`Missing` is not defined"),
        ("def f():\n    def g() -> Missing: ...", "names", "`Missing` is not defined"),
        ("def f():\n    class A:\n        x: Missing", "names", "`Missing` is not defined"),
        ("def f():\n    x: Missing = Missing", "names", "`Missing` is not defined"),
        (f"{LATE}def f(x: Missing = Missing): ...", "names", "`Missing` is not defined"),
        ("def f(): return f'{missing}'", "names", "`missing` is not defined"),
        ("missing += 1", "names", "`missing` is not defined"),
        ("del missing", "names", "`missing` is not defined"),
        ("from demo.star import *\n__all__ = ['hidden']", "names", "`hidden` is not defined"),
        ("if print:\n    def f(): ...\n    def f(): ...", "names", "`f` is defined twice"),
        ("__all__ = ['missing']", "names", "`missing` is not defined"),
        ("x = 1\ndef f():\n    print(x)\n    x = 2", "names", "before it is assigned"),
        ("class A:\n    def f(self): ...\n    def f(self): ...", "names", "`f` is defined twice"),
        ("def f(): ...\nf()\ndef f(): ...", "names", "`f` is defined twice"),
        ("from demo.star import *\nprint(hidden)", "names", "`hidden` is not defined"),
        ("from demo.util import *\nprint(_private)", "names", "`_private` is not defined"),
        ("print(missing)  # noqa: E501", "names", "`missing`"),
        ("import demo.absent", "imports", "no module `demo.absent`"),
        ("import demo.util.LIMIT", "imports", "no module `demo.util.LIMIT`"),
        ("from demo.absent import *", "imports", "no module `demo.absent`"),
        ("from . import absent", "imports", "`demo.sub` has no `absent`"),
        ("from ... import util", "imports", "climbs out"),
        ("from demo import Absent", "imports", "`demo` has no `Absent`"),
        ("from demo.guarded import Absent", "imports", "has no `Absent`"),
        ("from demo.space import absent", "imports", "`demo.space` has no `absent`"),
        ("from demo.star import hidden", "imports", "has no `hidden`"),
        *(
            (f"def f():\n    from ..util import {name}", "imports", f"has no `{name}`")
            for name in ("absent", "DECLARED", "TEMPORARY", "Hint", "local", "field")
        ),
        ("try:\n    import demo.absent\nexcept KeyError:\n    pass", "imports", "demo.absent"),
        ("try:\n    import demo.absent\nexcept ImportError:\n    raise", "imports", "demo.absent"),
    ],
)
def test_a_fault_is_found(code, kind, named):
    [finding] = check({MAIN: code})
    assert (finding.check, finding.file) == (kind, MAIN)
    assert named in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "import os, numpy.absent, demonstration\nexit(__file__)",
        "from demo.util import LIMIT, FIRST, REST, fast, fallback, LATE, Client, os, __doc__",
        "from demo import Engine, platform, util, space, _C\nfrom . import user",
        "from demo._C import anything\nimport demo._C.inner, demo.space, demo.space.part",
        "from demo.forward import anything\nfrom demo.growing import More",
        "from demo.made import anything",
        "from demo.guarded import Engine\nfrom demo.hooked import anything",
        "import os\ndef f():\n    import os\n    return os",
        "SEED: int\ndef use(): return SEED\ndef start():\n    global SEED\n    SEED = 1",
        "from demo.star import shown",
        "from demo.star import *\nprint(shown)",
        "from os import *\nprint(anything)",
        "import typing\nif typing.TYPE_CHECKING:\n    from demo.util import Hint",
        "try:\n    from demo.util import absent\nexcept (OSError, ImportError):\n    absent = None",
        "import contextlib\nwith contextlib.suppress(ImportError):\n    import demo.absent",
        "class A:\n    @property\n    def f(self): ...\n    @f.setter\n    def f(self, v): ...",
        "import sys\nif sys.argv:\n    def f(): ...\nelse:\n    def f(): ...",
        "from typing import Annotated\nA = Annotated\nx: A[str, dict(of=['auto'], flag='--a-b')]",
        "def run(x):\n    f = None\n    if x:\n        def f(): ...\n    return f",
        "x: 'Missing'\ndef f(a: 'list[A]', *b: list['B']) -> 'C.D | None': ...",
        f"{LATE}x: Missing\nclass A:\n    y: B = 1\ndef f(a: C, **b: D) -> E[F]: ...",
        "def f(self):\n    x: Missing = 1\n    self.y: list[Missing] = [x]",
        "import typing\nA = typing.Optional['Missing']\nprint(typing.cast('Missing', 1))",
        "from demo.star import *\nx: 'hidden'",
        "print(injected)  # noqa: F821",
        "pattern = '\\d'\nprint(pattern is 1)",
        "x = 0\nif x: pass\n" + "elif x: pass\n" * 390,
    ],
    ids=lambda code: code[:40],
)
@pytest.mark.filterwarnings("error:invalid escape:DeprecationWarning", "error::SyntaxWarning")
def test_sound_code_passes(code):
    assert check({MAIN: code}) == ()


@pytest.mark.parametrize(
    "fault", ["print(missing)", "from demo.util import absent", "print(k=1, k=2)"]
)
def test_only_the_copy_that_the_patch_adds_is_reported(fault):
    upstream = f"def old():\n    {fault}\n"
    assert check({MAIN: "x = 1\n" + upstream}, {MAIN: upstream}) == ()
    [finding] = check({MAIN: f"def new():\n    {fault}  # new\n{upstream}"}, {MAIN: upstream})
    assert (finding.line, finding.code) == (2, f"{fault}  # new")


@pytest.mark.parametrize(
    ("changes", "broken"),
    [
        ({"demo/util.py": UPSTREAM["demo/util.py"].replace("LIMIT", "CAP")}, "demo/sub/user.py:3"),
        ({"demo/util.py": None}, "demo/sub/user.py:3"),
        ({"demo/space/part.py": None}, "demo/sub/other.py:1"),
    ],
)
def test_taking_away_what_another_file_imports(changes, broken):
    assert [f"{finding.file}:{finding.line}" for finding in check(changes)] == [broken]


def test_a_name_may_move_or_come_from_a_new_file():
    moved = {"demo/util.py": "from demo.new import LIMIT\n", "demo/new.py": "LIMIT = 1\n"}
    assert check(moved) == ()


def test_compile_only_leaves_out_the_rest():
    assert check({MAIN: "import demo.absent\nmissing"}, compile_only=True) == ()
    assert len(check({MAIN: "print(k=1, k=2)"}, compile_only=True)) == 1


def test_other_files_are_not_python():
    assert check({"demo/notes.txt": "x = ("}) == ()


def test_a_file_beyond_the_grammar_is_never_passed_in_silence():
    upstream = {MAIN: "def f($): pass\n"}
    [finding] = check({MAIN: upstream[MAIN] + "print(k=1, k=2)\n"}, upstream)
    assert "cannot be checked" in finding.message
    assert "--python" in finding.hint


def test_without_checks_new_grammar_still_has_to_parse():
    upstream = {MAIN: "type Pair = tuple[int, int]\n"}
    assert check({MAIN: upstream[MAIN] + "x = 1\n"}, upstream, compile_only=True) == ()
    assert len(check({MAIN: upstream[MAIN] + "x = = 1\n"}, upstream, compile_only=True)) == 1


FAULTY = {
    "demo/a.py": "print(k=1, k=2)",
    "demo/b.py": "missing",
    "demo/c.py": "from demo.util import absent",
    "demo/d.py": "exit()",
}


def test_another_python_does_the_compiling_and_the_parsing(tmp_path, monkeypatch):
    """Ours is made to look old, so that the same Python, started afresh, counts as another."""
    expected = check(FAULTY)
    log = tmp_path / "calls"
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    old = replace(interpreter.OWN, version=(3, 0), cache_tag="old")
    monkeypatch.setattr("patchkit.tree.interpreter.OWN", old)
    monkeypatch.setattr("patchkit.checks.static.review.OWN", old)
    other = interpreter.inspect_environment(python).interpreter
    monkeypatch.setattr("patchkit.checks.static.OWN", other)
    assert check(FAULTY) == expected
    assert len(log.read_text()) > 3
    assert [finding.check for finding in expected] == ["compile", "names", "imports"]


def test_spreading_over_cores_changes_no_result():
    padding = "\n#" + "." * 300_000
    assert check({path: code + padding for path, code in FAULTY.items()}) == check(FAULTY)
