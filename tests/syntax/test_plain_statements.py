"""The pattern for plain statements reads what the general way reads."""

import random

from patchkit.syntax import outline
from patchkit.syntax.lexer import UnreadableError

STARTS = ["if ", "else", "def ", "def\t", "class ", "async ", "match ", "case ", "@", "x", "iffy"]
PIECES = [
    *"()[]{}:;,=#'\"\\ \t\f",
    *("a", "a", "f", "rb", "lambda ", ":=", "(a)", "[a, {b: (c[d])}]", "\\\n", "é", "\xa0"),
    *("'s'", '"{a}"', 'f"{a["k"]}"', "f'{{'", '"""\n"a"\n"""', "''", '"\\""', "(\n# )\n)"),
]
ENDS = ["\n", "\n", ":\n    pass\n", ":  # c\n\n\tpass\n", ": pass\n", ""]


def read(text):
    try:
        return list(outline.scan(text))
    except UnreadableError as error:
        return str(error), error.offset


def test_both_ways_agree(monkeypatch):
    rng, matched = random.Random(1), 0
    rows = (
        "".join([rng.choice(STARTS), *rng.choices(PIECES, k=rng.randrange(5)), rng.choice(ENDS)])
        for _ in range(30_000)
    )
    texts = ["# top\n\n" + row + "end()\n" for row in rows]
    general = list(map(read, texts))
    monkeypatch.setattr(outline, "_WORTH_A_PATTERN", 0)
    for text, wanted in zip(texts, general, strict=True):
        assert read(text) == wanted, text
        matched += bool(outline._plain_statement().match(text))
    assert matched > 2000
