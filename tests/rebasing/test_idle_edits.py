"""`lock` and `verify` warn of an edit that changes nothing on any pin."""

from pathlib import Path

import pytest

from tests.support.trees import write_files

CORE = "from os import curdir, sep\n\n\nclass Client:\n    def wait(self): ...\n\n    size = 1\n"
SPEC = """\
summary = "Tidy"

[[edit]]
file = "demo/core.py"
scope = "Client"
remove = "wiat"

[[edit]]
file = "demo/core.py"
remove = "from os import curdir, sepp"

[[edit]]
file = "demo/core.py"
add = "from os import sep"

[[edit]]
file = "demo/core.py"
remove = "OLD"
"""


@pytest.fixture(autouse=True)
def with_two_pins(project):
    project.release("1.0", {"core.py": CORE + "\n\nOLD = 1\n"}, pin=True)
    project.release("2.0", {"core.py": CORE}, pin=True)
    write_files(Path("patches/demo/tidy"), {"patch.toml": SPEC})


def test_both_commands_name_each_edit_and_the_nearest_name(project):
    verify = "verify", "--no-checks", "--no-probes", "--json"
    for words in (("lock", "--json"), verify):
        warnings = project.run(*words).json["warnings"]
        assert [warning.partition("patch.toml:")[2] for warning in warnings] == [
            "3: `remove` finds no `wiat` in Client on any pin. Did you mean `wait`?",
            "8: `remove` finds no `sepp` in demo/core.py on any pin. Did you mean `sep`?",
            "12: this edit changes nothing on any pin. Correct it, or delete it.",
        ]
    assert project.run(*verify, "--pin", "2.0").json["warnings"] == []
