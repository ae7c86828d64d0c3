"""The laws, over generated programs and edits. A failure names its seed."""

import ast
import io
import itertools
import os
import random
import re
import signal
import subprocess
import sys
import tokenize

import pytest

from tests.laws.programs import Program, saved
from tests.support.planning import FILE, Tree, patch, state_of, states, syntax_of
from tests.support.trees import Demo, identities, in_child, snapshot, write_files

SEEDS = range(int(os.environ.get("PATCHKIT_LAW_SEEDS", "100")))
NAME = re.compile(r"n\d{3}")


class Case:
    def __init__(self, seed, count=4):
        program = Program(seed)
        self.pieces = program.pieces(style=seed)
        self.source = saved("".join(self.pieces), seed)
        self.edits = program.edits(count)
        self.expected = "".join(program.pieces())
        self.patch = patch("p", *self.edits)

    def applied(self):
        tree = Tree(self.source)
        tree.apply(self.patch)
        return tree


@pytest.mark.parametrize("seed", SEEDS)
def test_applying_gives_what_was_meant_and_a_second_time_changes_nothing(seed):
    case = Case(seed)
    tree = case.applied()
    assert syntax_of(tree.files[FILE]) == syntax_of(case.expected)
    once = dict(tree.files), tree.receipt
    assert states(tree.apply(case.patch)) == {"p": "applied"}
    assert (tree.files, tree.receipt) == once
    assert state_of(tree.files, *case.edits) == "present"


@pytest.mark.parametrize("seed", SEEDS)
def test_revert_gives_back_the_original(seed):
    case = Case(seed)
    tree = case.applied()
    edited = Tree(tree.files[FILE] + b"\nmine()\n", receipt=tree.receipt)
    tree.revert()
    assert (tree.files, tree.receipt) == ({FILE: case.source}, None)
    edited.revert(keep_edits=True)
    assert syntax_of(edited.files[FILE]) == syntax_of(case.source + b"\nmine()\n")


def manner(data):
    """A BOM, the line ends, a last newline, and one level of indentation."""
    tokens = tokenize.tokenize(io.BytesIO(data).readline)
    stack, units = [""], set()
    for token in tokens:
        if token.type == tokenize.INDENT:
            units.add(token.string.removeprefix(stack[-1]))
            stack.append(token.string)
        elif token.type == tokenize.DEDENT:
            stack.pop()
    return data[:3] == b"\xef\xbb\xbf", set(re.findall(rb"\r?\n", data)), data[-1:] == b"\n", units


@pytest.mark.parametrize("seed", SEEDS)
def test_other_bytes_stay_and_new_code_takes_the_manner_of_the_file(seed):
    case = Case(seed, count=1)
    result = case.applied().files[FILE]
    (*saving, units), (*new_saving, new_units) = manner(case.source), manner(result)
    assert new_saving == saving
    if units and new_units:  # A file of one-line blocks shows no indentation.
        assert new_units == units

    untouched = set(NAME.findall(case.expected)) - set(NAME.findall(str(case.edits)))
    text, position = result.decode().replace("\r\n", "\n") + "\n", 0
    for piece in case.pieces:
        if untouched.issuperset(NAME.findall(piece) or [None]):
            assert (position := text.find(piece, position)) >= 0, piece


FORMATS = [
    ["--line-length", "20"],
    ["--config", "format.quote-style='single'", "--config", "format.indent-style='tab'"],
]


def test_reformatting_changes_no_state(tmp_path):
    cases = {seed: Case(seed) for seed in SEEDS[::3]}
    trees = {seed: case.applied() for seed, case in cases.items()}
    files = {f"old_{seed}.py": case.source for seed, case in cases.items()}
    files |= {f"new_{seed}.py": tree.files[FILE] for seed, tree in trees.items()}
    layouts = [{name: ast.unparse(ast.parse(data)).encode() for name, data in files.items()}]
    for options in FORMATS:
        command = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", *options]
        subprocess.run([*command, write_files(tmp_path, files)], check=True, capture_output=True)
        layouts.append({name: (tmp_path / name).read_bytes() for name in files})

    for layout, (seed, case) in itertools.product(layouts, cases.items()):
        old, new = layout[f"old_{seed}.py"], layout[f"new_{seed}.py"]
        assert old != case.source
        planned = Tree(old).plan(case.patch)
        assert {edit.state for edit in planned.patches[0].edits} == {"pending"}, seed
        assert syntax_of(planned.patched_files[FILE]) == syntax_of(case.expected), seed
        assert state_of(new, *case.edits) == "present", seed
        again = Tree(new, receipt=trees[seed].receipt).plan(case.patch)
        assert (states(again), again.ok, again.changes) == ({"p": "applied"}, True, ()), seed


def on_disk(folder, seed):
    """A tree of three generated files, and the edits of all three."""
    cases = {f"demo/m{index}.py": Case(3 * seed + index, count=2) for index in range(3)}
    demo = Demo.make(folder, {path: case.source for path, case in cases.items()})
    return demo, [{"file": path, **edit} for path, case in cases.items() for edit in case.edits]


@pytest.mark.parametrize("seed", SEEDS[::12])
def test_a_refusal_and_a_second_run_write_nothing(tmp_path, seed):
    demo, edits = on_disk(tmp_path, seed)
    broken = random.Random(seed).randrange(len(edits))
    demo.patch("p", *edits[:broken], {**edits[broken], "scope": "gone"}, *edits[broken + 1 :])
    demo.refuses("apply", "--no-checks")

    demo.patch("p", *edits)
    demo.run("apply", "--no-checks").expect(0)
    written = identities(demo.tree)
    demo.run("apply", "--no-checks").expect(0)
    assert identities(demo.tree) == written


@pytest.mark.parametrize("seed", SEEDS[::12])
def test_after_a_kill_the_next_run_finishes_or_undoes_the_job(tmp_path, seed):
    (demo, edits), (control, _) = (on_disk(tmp_path / name, seed) for name in ("a", "b"))
    wanted = {"revert": snapshot(demo.tree)}
    for tree in (demo, control):
        tree.patch("p", *edits)
    control.run("apply", "--no-checks").expect(0)
    wanted["apply"] = snapshot(control.tree)
    choices = random.Random(seed)
    moment, calls = choices.randrange(12), itertools.count()

    def strike(event, _):
        if event in ("os.rename", "os.link", "os.remove") and next(calls) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def killed():
        sys.addaudithook(strike)
        return demo.run("apply", "--no-checks").code

    assert in_child(killed) == -signal.SIGKILL
    command = choices.choice(["apply", "revert"])
    demo.run(command, *["--no-checks"] * (command == "apply")).expect(0)
    assert snapshot(demo.tree) == wanted[command]


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_result_depends_on_the_patches_and_not_on_the_tree_s_history(seed):
    case, choices = Case(seed), random.Random(seed)
    patches = [patch(f"p{index}", edit) for index, edit in enumerate(case.edits)]
    # Statements that share a row count as the same code, so each gets its own.
    base = installed = saved(ast.unparse(ast.parse(case.source)), seed)
    tree = Tree(base)
    for _ in range(6):
        wanted = choices.sample(patches, choices.randint(1, len(patches)))
        fresh = Tree(base)
        fresh.apply(*wanted)
        tree.apply(*wanted, prune=True)
        assert syntax_of(tree.files[FILE]) == syntax_of(fresh.files[FILE])
        event = choices.choice(["nothing", "format", "edit", "reinstall"])
        if event == "format":
            tree.files[FILE] = ast.unparse(ast.parse(tree.files[FILE])).encode()
        elif event == "edit":
            tree.edit("import os", "import os, mine")
            base = base.replace(b"import os", b"import os, mine")
        elif event == "reinstall":
            tree.files[FILE] = base = installed
    tree.revert(keep_edits=True)
    assert syntax_of(tree.files[FILE]) == syntax_of(base)
