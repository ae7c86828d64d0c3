"""Damaged specs, receipts and fragments get an answer or a named error, never a traceback."""

import ast
import json
import os
import random
import re
from pathlib import Path

import libcst
import pytest

from patchkit.errors import InputError
from patchkit.source import is_safe_path
from patchkit.spec.load import load_patch, load_patch_set
from tests.laws.programs import Program
from tests.support.planning import FILE, Tree, patch, swap
from tests.support.trees import write_files

FROZEN = Path(__file__).parents[1] / "fixtures/format-1"
SEEDS = range(int(os.environ.get("PATCHKIT_FUZZ_SEEDS", "500")))
NOISE = [
    *"()[]{}'\":;,.*=@#\\\n\t\r\f\0 -é\u2028\ufeff",
    *("'''", '"""', 'f"{', "\n    ", "\\\n", ") + (", "**", "1", "if ", " else ", "lambda "),
    *("def ", "case ", "match ", "import ", "from ", " as ", "async ", "pass", ":=", " for "),
]
VALUES = [None, -1, 0, 7, 10**30, True, "", "(", "x", "../x", "demo/client.py", [], [[]], {}]


def damaged(text, choices):
    for _ in range(choices.randint(1, 3)):
        start = choices.randint(0, len(text))
        piece = choices.choice([choices.choice(NOISE), "", text[start : start + 20]])
        text = text[:start] + piece + text[start + choices.choice([0, 0, 1, 8]) :]
    return text


def frozen(state):
    files = (path for path in (FROZEN / state / "demo").iterdir() if path.suffix != ".json")
    return {f"demo/{path.name}": path.read_bytes() for path in files}


def test_specs(tmp_path):
    source = FROZEN / "patches/demo/every-key"
    text = (source / "patch.toml").read_text().replace('requires = ["base"]', "")
    write_files(tmp_path, {"files/demo/limits.py": "LIMIT = 2\n"})
    tree, outcomes = Tree(frozen("original")), set()
    for seed in SEEDS:
        (tmp_path / "patch.toml").write_bytes(damaged(text, random.Random(seed)).encode())
        try:
            outcomes.add(tree.plan(load_patch(tmp_path)).ok)
        except InputError as error:
            assert error.message.startswith(f"{tmp_path / 'patch.toml'}"), seed
            outcomes.add("error")
    assert outcomes == {True, False, "error"}


def test_settings_of_a_target(tmp_path):
    text, outcomes = (FROZEN / "patches/demo/target.toml").read_text(), set()
    for seed in SEEDS:
        write_files(tmp_path, {"demo/target.toml": damaged(text, random.Random(seed)).encode()})
        try:
            target = load_patch_set("demo", [tmp_path]).target
        except InputError as error:
            assert error.message.startswith(f"{tmp_path / 'demo/target.toml'}"), seed
            outcomes.add("error")
        else:
            assert all(map(is_safe_path, [target.import_name, *target.version_files])), seed
            outcomes.add("read")
    assert outcomes == {"read", "error"}


def test_fragments_that_are_only_noise():
    """No sound code is near these, so they reach the parser's corners that damage does not."""
    outcomes = set()
    for seed in range(4 * len(SEEDS)):
        choices = random.Random(seed)
        before, after = (
            "".join(choices.choices([*NOISE, *"ab" * 15], k=choices.randint(1, 5))) for _ in "12"
        )
        edit = choices.choice(
            [swap(before, after), swap("a", after), swap("a", "b", within=before)]
            + [{key: after} for key in ("add", "remove", "append")]
        )
        try:
            outcomes.add(
                Tree(f"x = f(a, {before})\n" if seed % 2 else "a\n").plan(patch("p", edit)).ok
            )
        except InputError as error:
            assert re.match(r"(patch\.toml:\d+|p): \S", error.message), seed
            outcomes.add("error")
    assert outcomes == {True, False, "error"}


def slots(value):
    """Every place in a JSON document, as its container and key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def test_receipts():
    text = (FROZEN / "patched/demo/patchkit-receipt.json").read_text()
    patches, outcomes = load_patch_set("demo", [FROZEN / "patches"]).patches, set()
    for seed in SEEDS:
        choices, receipt = random.Random(seed), json.loads(text)
        holder, key = choices.choice(list(slots(receipt)))
        is_text = isinstance(holder[key], str) and choices.random() < 0.7
        holder[key] = damaged(holder[key], choices) if is_text else choices.choice(VALUES)
        data = json.dumps(receipt) if seed % 5 else damaged(text, choices)
        tree = Tree(frozen("patched"), receipt=data.encode())
        tree.files["demo/client.py"] += b"# mine\n" * (seed % 2)
        try:
            outcomes.add(tree.plan(*patches, skip=("every-key",) * (seed % 3 == 0)).ok)
            tree.plan_revert(keep_edits=True)
        except InputError as error:
            assert "the receipt" in error.message, seed
            outcomes.add("error")
    assert outcomes == {True, False, "error"}


@pytest.mark.filterwarnings("ignore:invalid:DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("victim", ["fragment", "file"])
def test_code(victim):
    outcomes = set()
    for seed in SEEDS:
        choices, program = random.Random(seed), Program(seed)
        source = "".join(program.pieces(style=seed))
        [edit] = program.edits(1)
        if victim == "file":
            source = damaged(source, choices)
        else:
            key = choices.choice(sorted(edit.keys() - {"scope", "copies"}))
            edit[key] = damaged(edit[key], choices)
        try:
            planned = Tree(source).plan(patch("p", edit))
        except InputError as error:
            assert (victim, error.message[:11]) == ("fragment", "patch.toml:"), seed
            continue
        outcomes.add(planned.ok)
        # Only a clause or a decorator can be well formed and still not fit where it is put.
        is_whole = not re.search(r"@|el(se|if)|except|finally|try|case|match", str(edit))
        if planned.changes and victim == "fragment" and is_whole:
            try:
                ast.parse(planned.patched_files[FILE], f"seed {seed}")
            except SyntaxError:  # Damage may have made grammar that is newer than this Python.
                libcst.parse_module(planned.patched_files[FILE])
    assert outcomes == {True, False}
