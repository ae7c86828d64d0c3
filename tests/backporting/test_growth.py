"""What comes along with a piece."""

from pathlib import Path

import pytest

from patchkit.backporting.by_name import named_pieces
from patchkit.backporting.growing import Grower
from patchkit.backporting.releases import Releases
from patchkit.compat import tomllib
from patchkit.source import MemorySource
from patchkit.spec.model import Target

CASES = tomllib.loads(Path(__file__).with_name("growth.toml").read_text())


def source(files, version):
    files = {"__init__.py": "", **files}
    return MemorySource({f"demo/{p}": text.encode() for p, text in files.items()}, None, version)


def value_of(expression, code):
    exec(code, names := {"__name__": "a"})
    return eval(expression, names)


@pytest.mark.parametrize("name", CASES)
def test_growth(name):
    case, target = CASES[name], Target(name="demo", import_name="demo")
    releases = Releases(target, source(case["old"], "1.0"), source(case["new"], "2.0"))
    growth = Grower(releases, 100).grow(named_pieces([f"demo/{case['take']}"], releases))
    if expression := case.get("same"):
        patched, later = growth.files["demo/a.py"], case["new"]["a.py"]
        assert value_of(expression, patched) == value_of(expression, later)
    taken = {str(piece).removeprefix("demo/") for piece in growth.pieces}
    assert taken == {case["take"], *case["brings"]}
    assert growth.ok, growth.findings
