"""Outsized input is handled or refused by name, in a process with little memory and time."""

import resource
import signal
import tempfile
from pathlib import Path

import pytest

from patchkit import limits
from patchkit.errors import InputError
from patchkit.spec.load import load_patch
from tests.spec.bad_specs import SWAP
from tests.support.planning import Tree, conflicts, patch, states, swap
from tests.support.trees import in_child, write_files

EDIT = swap("f(1)", "f(2)")
N = 5000
HEADROOM = 500 * 2**20
HANG = 60  # seconds of CPU; each case takes about one, and hours if it goes quadratic


def capped(function):
    """What `function` returns, or the message of its `InputError`. A crash fails the test."""

    def run(report):
        status = Path("/proc/self/statm")
        if status.exists():  # Only Linux enforces a cap on memory.
            cap = int(status.read_text().split()[0]) * resource.getpagesize() + HEADROOM
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        signal.setitimer(signal.ITIMER_PROF, HANG)
        try:
            report.write(function())
        except InputError as error:
            report.write(error.message)
        report.flush()
        return 0

    with tempfile.TemporaryFile("w+") as report:
        assert in_child(lambda: run(report)) == 0
        report.seek(0)
        return report.read()


def calls(count, argument=""):
    return "".join(f"a{index}({argument})\n" for index in range(count))


# name: (source, edit, what the outcome says)
CODE = {
    "chained elifs": ("if a: pass\n" + "elif b: pass\n" * N + "f(1)\n", EDIT, "pending"),
    "chained strings": ("x = (\n" + "'a'\n" * N + ", f(1))\n", EDIT, "pending"),
    "a long row that is not ASCII": ("x = ['é', " + "1," * 4 * N + "f(1)]\n", EDIT, "pending"),
    "deep, within the limit": ("x = f(1)" + "+a" * 350 + "\n", EDIT, "pending"),
    "deep elsewhere": ("x = " + "a+" * N + "a\nf(1)\n", EDIT, "pending"),
    "deep operators": ("x = " + "a+" * N + "f(1)\n", EDIT, "nested more than 400"),
    "deep in an f-string": ("f(1), f'{" + "a+" * 1200 + "a}'\n", EDIT, "nested more than 400"),
    "deep brackets": ("(" * N + "f(1)" + ")" * N, EDIT, "past a limit"),
    "deep blocks": ("".join(" " * i + "if a:\n" for i in range(200)), EDIT, "more than 100 deep"),
    "deep f-strings": ("x = " + "f'{" * N, EDIT, "nested too deeply"),
    "a chain for LibCST": ("x = a ?? b" + " and a" * 3000 + " and f(1)\n", EDIT, "too long for"),
    "a long statement": ("[" + "1," * 2**19 + "f(1)]\n", EDIT, "longer than 1,048,576"),
    "a long fragment": ("", swap("f(1)", calls(30 * N)), "longer than 1,048,576"),
    "many matches": ("f(1)\nf(2)\n" * N, EDIT, "more than 1,000 times"),
    "many text matches": ("# a\n" * N, swap("a", "b", exact=True), "more than 1,000 times"),
    "many changes": ("", {**EDIT, "match": "all of 101"}, "at most 100 places"),
    "a huge anchor": (calls(N), swap(calls(N), "b()"), "pending"),
    "a huge anchor that is gone": (calls(N), swap(calls(N, 1), "b()"), "neither"),
    "a repetitive anchor": ("a()\n" * 2 * N, swap("a()\n" * N + "c()", "b()"), "comparisons"),
    "repetitive text": ("#" * 10**6, swap("#" * N, "a", exact=True), "past a limit"),
    "many scopes": ("@d\ndef g():\n    f(3)\n" * N, {**EDIT, "scope": "h"}, "defines no h"),
}

SPECS = {
    "a long key": ("a." * 10**5 + "a = 1", "a key or a number is too long (at line 1)"),
    "a long key in a table": ("\nx = {" + "'a' . " * 10**5 + "a = 1}", "too long (at line 2)"),
    "a long number": ("since = " + "1" * 10**7, "a key or a number is too long"),
    "deep lists": ("needs = " + "[" * 10**5, "nested too deeply"),
    "open strings": ('a = "' + '\\"' * 10**5 + "\n" + "'''" * 10**5, "not valid TOML"),
    "a long version": (f'since = "{"1" * N}"\n{SWAP}', "`since` holds"),
    "a deep marker": (f'needs = ["a; {"(" * N}"]\n{SWAP}', "`needs` holds"),
}


def outcome(source, edit):
    planned = Tree(source).plan(patch("p", edit))
    return "".join(conflict.message for conflict in conflicts(planned)) or states(planned)["p"]


@pytest.mark.parametrize("name", CODE)
def test_code(name):
    source, edit, said = CODE[name]
    assert said in capped(lambda: outcome(source, edit))


@pytest.mark.parametrize("name", SPECS)
def test_specs(tmp_path, name):
    text, said = SPECS[name]
    assert said in capped(lambda: load_patch(write_files(tmp_path, {"patch.toml": text})).name)


def test_a_large_source_file():
    assert "larger than 64 MiB" in capped(lambda: outcome(bytes(limits.MAX_TEXT_BYTES + 1), EDIT))


@pytest.mark.parametrize(("name", "said"), [("patch.toml", "16 MiB"), ("files/big", "64 MiB")])
def test_a_large_file_of_a_patch_is_not_read(tmp_path, name, said):
    with (write_files(tmp_path, {"patch.toml": SWAP, name: ""}) / name).open("wb") as file:
        file.truncate(2**32)
    assert said in capped(lambda: load_patch(tmp_path).name)


def test_a_deep_receipt():
    tree = Tree("", receipt=b'{"format": 1, "x": ' + b"[" * 10**6)
    assert "the receipt is damaged" in capped(tree.plan)


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            forms = [f"{value:,}", f"{value >> 20} MiB", f"{value >> 30} GiB"]
            assert any(f"| {form} " in manual for form in forms), name
