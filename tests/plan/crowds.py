"""Many seeded patches on one small file. With so few words, they often collide."""

import ast
import random
import textwrap

from patchkit.edits.workspace import Workspace
from patchkit.plan.stack import flaw_of
from patchkit.source import MemorySource
from patchkit.syntax.document import Document
from patchkit.syntax.scopes import all_scopes
from tests.support.planning import FILE, patch

SOURCE = '''\
import os
from m import (
    a,
    b,
)

if TYPE_CHECKING:
    import re

x = 1
"""About x."""


class C:
    y = 2

    @cache
    def f(self):
        a(1)
        if a:
            b(1, 2)
        c(3)
        # below

    def g(self):
        b(1)

        def f():
            c(2)

    def h(self):
        a(2)
        b(2)


def f():
    a(1)
    c(1)
'''
IMPORTS = ["import os", "import re", "import m.a", *(f"from m import {n}" for n in "abcx")]
MEMBERS = ["x = 1", "y = 2", "z = 3", "def f():\n    c(2)", "def k():\n    a(1)", "class D: pass"]
ROWS = ["class D:", "if a:", "def k():", "@cache", "else:", '"""Doc."""', "# note", "", "b(1)"]


class Crowd:
    def __init__(self, seed, count):
        self.random = random.Random(seed)
        self.source = SOURCE.replace("\n", self.random.choice(["\n", "\n", "\r\n"]))
        self._workspace = Workspace(MemorySource({FILE: self.source.encode()}))
        self._made, self.patches = [], []
        kinds = [self._swap, self._insert, self._delete, self._upstreams, self._undo, self._part]
        kinds += [self._by_name, self._by_name, self._at_edge, self._rows, self._forms]
        self._kinds = [*self.random.sample(kinds, 5), self._undo]
        while len(self.patches) < count:
            edits = [self._edit() for _ in range(self.random.choice([1, 1, 1, 2]))]
            earlier = [each.name for each in self.patches if self.random.random() < 0.1]
            self.patches.append(patch(f"p{len(self.patches):02}", *edits, requires=earlier))

    def _edit(self):
        """Most fit the result of those before them. Some are written for the original."""
        while True:
            is_stale = self.random.random() < 0.15
            look = self._workspace.original if is_stale else self._workspace.file
            document = Document(look(FILE).document.text)
            path, scope = self.random.choice(list(all_scopes(document).items()))
            run = document.statements[scope.first : scope.stop]
            edit = {"scope": path} | self.random.choice(self._kinds)(run)
            [step] = patch("p", edit).edits
            if flaw_of(step):
                continue
            attempt = self._workspace.attempt(step)
            if attempt.conflict and not is_stale:
                continue
            if not attempt.conflict and all(map(_is_python, attempt.files.values())):
                self._workspace.keep(attempt)
            self._made.append(edit)
            return edit

    def _call(self):
        return f"{self.random.choice('abcd')}({self.random.randint(1, 3)})"

    def _quote(self, run, count=1):
        first = self.random.randrange(len(run))
        return [textwrap.dedent(s.indent + s.code) for s in run[first : first + count]]

    def _swap(self, run):
        [code] = self._quote(run)
        others = ["def f(self):", "def k(self):", "class D:", "if b:", "if TYPE_CHECKING:"]
        after = self.random.choice(others) if code.endswith(":") else self._call()
        return {"before": code, "after": "@other" if code.startswith("@") else after}

    def _insert(self, run):
        rows = [*self._quote(run), self._call()]
        return {"before": rows[0], "after": "\n".join(self.random.sample(rows, 2))}

    def _delete(self, run):
        rows = self._quote(run, self.random.randint(2, 3))
        kept = self.random.choice([rows[::2], rows[1:]])
        return {"before": "\n".join(rows), "after": "\n".join(kept)}

    def _upstreams(self, run):
        rows = self._quote(run, self.random.randint(1, 2))
        before = self.random.choice([[self._call()], [*rows, "d(0)"], ["d(0)", *rows], rows[:1]])
        within = {"within": "if a:"} if self.random.random() < 0.2 else {}
        return {"before": "\n".join(before), "after": "\n".join(rows), **within}

    def _part(self, run):
        before, after = self.random.sample(["1", "2", "a", "b", "1, 2", "self", self._call()], 2)
        return {"before": before, "after": after, **self.random.choice([{}, {"match": "1 of 2"}])}

    def _undo(self, run):
        edit = self.random.choice(self._made) if self._made else self._swap(run)
        opposite = {"before": "after", "after": "before", "add": "remove", "remove": "add"}
        return {opposite.get(key, key): value for key, value in edit.items()}

    def _by_name(self, run):
        if self.random.random() < 0.2:
            return {"remove": self.random.choice("fghkxyD")}
        return {self.random.choice(["add", "remove"]): self.random.choice(IMPORTS + MEMBERS)}

    def _at_edge(self, run):
        return {self.random.choice(["prepend", "append"]): self._call()}

    def _rows(self, run):
        statement = self.random.choice(run)
        row = statement.indent + statement.code
        new = " " * self.random.choice([0, 4, 8]) + self.random.choice(ROWS)
        texts = self.random.choice([f"{row}\n{new}", f"{new}\n{row}", new or "#"]), row
        before, after = self.random.sample(texts, 2)
        scope = self.random.choice([{}, {"scope": ""}])
        return {"before": before, "after": after, "exact": True, **scope}

    def _forms(self, run):
        return {"either": [self._upstreams(run), self._swap(run)]}


def _is_python(file):
    try:
        ast.parse(file.data)
    except SyntaxError:
        return False
    return bool(file.data.strip())
