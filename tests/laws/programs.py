"""Random programs, each with edits and the program that those edits must give.

A program is a tree of statements. An edit is made on that tree and quoted from it, so the expected
result owes nothing to the engine. Every statement holds a name of its own, so one anchor fits.
"""

import itertools
import random
from dataclasses import dataclass, field

EXPRESSIONS = [
    "{}",
    "call({}, 1)",
    "call(0, {}, key='a # b')",
    "call(\n    'é',  # why\n    {},\n)",
    "({}) * 2",
    "-{}.real",
    "not {}",
    "[{}, *rest]",
    "{{'k': {}, **more}}",
    "table[{}:]",
    "{} if ready else None",
    "(x for x in {})",
    "call('''a\n  b''', {})",
    "call(f'{{x!r:>{{w}}}}', {})",
    "1 + \\\n    {}",
]
STATEMENTS = ["x = {}", "log({})", "y: int = {}", "x += {}", "assert {}, 'no'"]
HEADERS = [
    ["if {}:"],
    ["if {}:", "elif {}:", "else:"],
    ["for x in {}:"],
    ["while {}:", "else:"],
    ["with {} as y:"],
    ["try:", "except {}:", "finally:"],
]
OPERANDS = ["{}", "{} + 1", "{} or 1", "-{}", "{} if 1 else 2", "lambda: {}", "wrap({})"]


@dataclass(eq=False)
class Line:
    """A simple statement, or a header with its body. `clauses` are its `else` and the like."""

    code: str
    name: str = ""  # the name that only this line holds
    body: list = field(default_factory=list)
    clauses: list = field(default_factory=list)
    defines: str = ""


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self._numbers = itertools.count(100)
        self._unspent = []
        self.body = [Line("import os"), *self._block(0)]
        for _ in range(2):
            function = self._function()
            name = self._name()
            holder = Line(f"class {name}:", body=[*self._block(2), function], defines=name)
            self.body.append(self.random.choice([function, holder]))

    def pieces(self, style=None):
        """The text, a statement or comment at a time. A `style` seed lays it out as people do."""
        choices = None if style is None else random.Random(style)
        unit = choices.choice(["    ", "  ", "\t"]) if choices else "    "
        return list(_rows(self.body, "", unit, choices))

    def edits(self, count):
        """Change the program up to `count` times, and return the spec's tables for that."""
        kinds = [self._operand, self._statement, self._insert, self._delete, self._wrap]
        kinds += [self._header, self._at_edge, self._add, self._remove]
        edits = []
        for _ in range(100 * count):
            scope, top, block = self.random.choice(list(_blocks("", self.body, self.body)))
            index, kind = self.random.randrange(len(block)), self.random.choice(kinds)
            if block[index].name in self._unspent and (keys := kind(top, block, index)):
                edits.append({"scope": scope, **keys})
            if len(edits) == count:
                break
        return edits

    def _name(self):
        return f"n{next(self._numbers)}"

    def _line(self, template):
        name = self._name()
        self._unspent.append(name)
        return Line(template.format(self.random.choice(EXPRESSIONS).format(name)), name)

    def _block(self, depth):
        block = []
        for _ in range(self.random.randint(1, 3)):
            if depth < 2 and self.random.random() < 0.35:
                first, *clauses = map(self._line, self.random.choice(HEADERS))
                for line in (first, *clauses):
                    # `ast.unparse` would turn an `if` that is alone under `else` into `elif`.
                    line.body = [Line("pass")] * (line.code == "else:") + self._block(depth + 1)
                first.clauses = clauses
                block.append(first)
            else:
                block.append(self._line(self.random.choice(STATEMENTS)))
        return block

    def _function(self):
        name = self._name()
        decorator = self.random.choice(["", "@cache\n"])
        docstring = [Line('"""Doc."""')] * self.random.randrange(2)
        body = docstring + self._block(0)
        return Line(f"{decorator}def {name}(a, b=1):", body=body, defines=name)

    def _new(self):
        block = self._block(1)
        self._spend(*block)
        return block

    def _spend(self, *lines):
        """Keep later edits off these lines, so that every edit can be seen in the result."""
        for line in lines:
            self._unspent = [name for name in self._unspent if name != line.name]
            self._spend(*line.body, *line.clauses)

    def _is_free(self, *lines):
        lines = [line for line in lines if line.code != "pass"]
        return all(x.name in self._unspent and self._is_free(*x.body) for x in lines) and all(
            self._is_free(*clause.body) and clause.name in self._unspent
            for line in lines
            for clause in line.clauses
        )

    def _swap(self, block, first, stop, new):
        old = block[first:stop]
        if not self._is_free(*old):
            return None
        self._spend(*old)
        block[first:stop] = new
        return {"before": self._quote(old), "after": self._quote(new)}

    def _quote(self, lines):
        return "".join(_rows(lines, " " * self.random.choice([0, 4, 8]), "    ", None))

    def _operand(self, top, block, index):
        line = block[index]
        if line.name not in line.code:
            return None
        after = self.random.choice(OPERANDS).format(self._name())
        line.code = line.code.replace(line.name, f"({after})")
        self._unspent.remove(line.name)
        return {"before": line.name, "after": after}

    def _header(self, top, block, index):
        line = block[index]
        if not line.code.startswith(("if", "while")):
            return None
        before, line.code = line.code, f"if {self._name()} and ready:"
        self._unspent.remove(line.name)
        return {"before": before, "after": line.code}

    def _statement(self, top, block, index):
        return self._swap(block, index, index + self.random.randint(1, 2), self._new())

    def _insert(self, top, block, index):
        new = self._new()
        new.insert(self.random.choice([0, len(new)]), block[index])
        return self._swap(block, index, index + 1, new)

    def _delete(self, top, block, index):
        quoted = block[index : index + 3]
        return len(quoted) == 3 and self._swap(block, index, index + 3, quoted[::2])

    def _wrap(self, top, block, index):
        wrapper = Line(f"with {self._name()}:", body=[block[index]])
        return self._swap(block, index, index + 1, [wrapper])

    def _at_edge(self, top, block, index):
        at_start = self.random.random() < 0.5
        first = int(top[0].code.startswith('"""'))
        if not self._is_free(edge := top[first if at_start else -1]):
            return None
        self._spend(edge)
        new, position = self._new(), first if at_start else len(top)
        top[position:position] = new
        return {"prepend" if at_start else "append": self._quote(new)}

    def _add(self, top, block, index):
        if not top[-1].defines:
            return None
        top.append(function := self._function())
        self._spend(function)
        return {"add": self._quote([function])}

    def _remove(self, top, block, index):
        if not (top[-1].code.endswith("b=1):") and self._is_free(*top[-1].body)):
            return None
        function = top.pop()
        self._spend(*top[-1:])
        return {"remove": self.random.choice([function.defines, self._quote([function])])}


def _blocks(scope, top, block):
    """Every block, with its scope and that scope's own block."""
    yield scope, top, block
    for line in block:
        if line.defines:
            yield from _blocks(f"{scope}.{line.defines}".lstrip("."), line.body, line.body)
        for part in (line, *line.clauses) if line.body and not line.defines else ():
            yield from _blocks(scope, top, part.body)


def _rows(block, indent, unit, style):
    for line in block:
        for part in (line, *line.clauses):
            if style and style.random() < 0.3:
                yield style.choice(["\n", f"{indent}# {part.name} above\n"])
            head, quote, rest = part.code.partition("'''")
            code = indent + head.replace("\n", f"\n{indent}") + quote + rest
            is_plain = part.body and not any(inner.body for inner in part.body)
            if style and is_plain and style.random() < 0.2:
                yield f"{code} {'; '.join(inner.code for inner in part.body)}\n"
                continue
            yield code + (f"  # {part.name} beside\n" if style and style.random() < 0.2 else "\n")
            yield from _rows(part.body, indent + unit, unit, style)


def saved(text, seed):
    """The text as one of the editors in use might save it."""
    choices = random.Random(seed)
    text = text.rstrip("\n") if choices.random() < 0.2 else text
    text = text.replace("\n", choices.choice(["\n", "\n", "\r\n"]))
    return text.encode(choices.choice(["utf-8", "utf-8", "utf-8-sig"]))
