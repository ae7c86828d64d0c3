"""The edits that `capture` chooses for one file."""

from textwrap import dedent

import pytest

from patchkit.capturing.file import capture_file
from patchkit.compat import tomllib
from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Conflict
from patchkit.edits.workspace import Workspace
from patchkit.source import MemorySource
from patchkit.spec.render import render_edit
from tests.support.planning import state_of, swap

BASE = '''\
"""A module."""

import os
from typing import Any


class Client:
    retries: int = 3

    def wait(self, name):
        """Wait for an answer.

        It may never come.
        """
        # Block here.
        answer = self.queue.get()
        if answer.is_late:
            self.log(name, answer)
        else:
            self.log(name, answer)
        return submit(
            answer,
            priority=1,
            owner=self.owner,
            deadline=None,
            label=name,
        )

    def close(self):
        self.flush_queue()
        self.socket.close()
        self.release_owner()
'''
WAIT, CLOSE = {"scope": "Client.wait"}, {"scope": "Client.close"}


def captured(old, new, path="m.py"):
    """The tables that are written, once their steps have been seen to give `new`."""
    old, new = (text.encode() if isinstance(text, str) else text for text in (old, new))
    result, workspace = capture_file(path, old, new), Workspace(MemorySource({path: old}))
    for step in result.steps:
        workspace.keep(workspace.attempt(step))
    assert workspace.file(path).data == new
    tables = [tomllib.loads(render_edit(step))["edit"][0] for step in result.steps]
    return [{k: v for k, v in table.items() if k != "file"} for table in tables], result.fallback


CHANGES = {
    "an argument": (
        "queue.get()",
        "queue.get(timeout=30)",
        {
            **WAIT,
            "before": "answer = self.queue.get()",
            "after": "answer = self.queue.get(timeout=30)",
        },
    ),
    "one row of a tall call": (
        "deadline=None",
        "deadline=30",
        {**WAIT, "before": "deadline=None,", "after": "deadline=30,"},
    ),
    "one of two equal statements": (
        "late:\n            self.log(",
        "late:\n            self.warn(",
        {
            **WAIT,
            "within": "if answer.is_late:",
            "before": "self.log(name, answer)",
            "after": "self.warn(name, answer)",
        },
    ),
    "an import": ("import os\n", "import os\nimport sys\n", {"add": "import sys"}),
    "an imported name": ("import Any", "import Any, Self", {"add": "from typing import Self"}),
    "an import removed": ("import os\n", "", {"remove": "import os"}),
    "a field": (
        "= 3\n",
        "= 3\n    timeout: int = 30\n",
        {"scope": "Client", "below": "retries", "add": "timeout: int = 30"},
    ),
    "a method": (
        "    def close(",
        "    def poll(self):\n        pass\n\n    def close(",
        {"scope": "Client", "below": "wait", "add": "def poll(self):\n    pass\n"},
    ),
    "a first statement": (
        "close(self):\n",
        "close(self):\n        self.closed = True\n",
        {**CLOSE, "prepend": "self.closed = True"},
    ),
    "a last statement": (
        "release_owner()\n",
        "release_owner()\n        self.closed = True\n",
        {**CLOSE, "append": "self.closed = True"},
    ),
    "a deletion": (
        "        self.socket.close()\n",
        "",
        {
            **CLOSE,
            "before": "self.flush_queue()\nself.socket.close()\nself.release_owner()\n",
            "after": "self.flush_queue()\nself.release_owner()\n",
        },
    ),
    "a comment": (
        "Block here",
        "Sleep here",
        {**WAIT, "exact": True, "before": "# Block here.", "after": "# Sleep here."},
    ),
    "a row of a docstring": (
        "never come",
        "come late",
        {**WAIT, "exact": True, "before": "It may never come.", "after": "It may come late."},
    ),
}


@pytest.mark.parametrize(("old", "new", "table"), CHANGES.values(), ids=CHANGES)
def test_one_change_is_one_small_edit(old, new, table):
    assert BASE.count(old) == 1
    assert captured(BASE, BASE.replace(old, new)) == ([table], None)


def test_all_changes_at_once_stay_apart():
    edited = BASE
    for name in ("an argument", "one row of a tall call", "an import", "a field", "a method"):
        edited = edited.replace(*CHANGES[name][:2])
    tables, fallback = captured(BASE, edited)
    assert (len(tables), fallback) == (5, None)


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", ["an argument", "a last statement", "a method", "a comment"])
def test_a_file_as_people_save_it_gets_the_same_edits(save, name):
    edited = BASE.replace(*CHANGES[name][:2])
    assert captured(save(BASE), save(edited)) == captured(BASE, edited)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "x = 1\n"),
        ("x = 1\n", ""),
        ("x = 1\n", "x = 1"),
        ("if a: b(); c()\n", "if a: b(); d()\n"),
        ("a()\nb()\nc()\n", "a()\nif ready:\n    b()\nc()\n"),
        ("a()\nif ready:\n    b()\nc()\n", "a()\nb()\nc()\n"),
        ("f()\n" * 9, "f()\n" * 4 + "g()\n" + "f()\n" * 4),
        ("def a(): pass\ndef b(): pass\n", "def b(): pass\ndef a(): pass\n"),
        ("x = 'é'\n", "x = '''a\\\\\n\"\"\"'''\n"),
        ("def f():\n\treturn 1\n", "def f():\n\tg()\n\treturn 2\n"),
    ],
)
def test_awkward_changes_are_exact(old, new):
    assert captured(old, new)[0]


def test_other_text_is_edited_by_its_rows():
    old = dedent("""\
        {
          "block size": 16,
          "warps": 4
        }
    """)
    tables, fallback = captured(old, old.replace("16", "32"), "config.json")
    assert (tables, fallback) == (
        [{"before": '"block size": 16,', "after": '"block size": 32,'}],
        None,
    )


@pytest.mark.parametrize(
    ("new", "reason"),
    [(BASE.replace("\n", "\r\n"), "line ends"), (BASE + "oops(\n", "cannot be read as Python")],
)
def test_falling_back_is_reported(new, reason):
    assert reason in captured(BASE, new)[1].reason


def test_a_deletion_at_the_start_of_a_block_quotes_its_header():
    """Otherwise `stop_worker(name)` at the start of any block would pass for the result."""
    old = "if is_done:\n    check_worker(name)\n    stop_worker(name)\n"
    [table], _ = captured(old, old.replace("    check_worker(name)\n", ""))
    assert table["after"] == "if is_done:\n    stop_worker(name)\n"


def test_an_anchor_does_not_quote_what_the_edit_above_it_wrote():
    body = "".join(f"        submit_{n}(jobs, queue_{n}, limit)\n" for n in "abcdefgh")
    old = f"def run(jobs):\n    if backend.is_enabled():\n{body}"
    added = "    if backend.is_enabled():\n        load_kernel()\n    kernel = find_kernel()\n"
    new = f"def run(jobs):\n{added}    if kernel is not None:\n{body}"
    [table], _ = captured(old, new)
    assert table["before"] == "if backend.is_enabled():\n"


def test_a_statement_below_the_last_class_does_not_quote_the_class():
    assert captured(BASE, BASE + "\n\nregister(Client)\n") == (
        [{"append": "\n\nregister(Client)\n"}],
        None,
    )


def test_a_value_is_quoted_with_its_keyword():
    old = "Status(\n    text=texts[index],\n    ids=list(reply.decode_ids[index]),\n)\n" + "\n"
    [table], _ = captured(old, old.replace("list(", "clamp("))
    assert table["before"].startswith("ids=")


def test_a_tall_value_is_quoted_with_the_variables_on_its_first_row():
    old = 'self.size = environ.get(\n    "SIZE", DEFAULT\n)\n'
    [table], _ = captured(old, old.replace("environ.get", "lookup"))
    assert table["before"] == old


def test_a_change_that_runs_on_from_a_header_stays_in_its_block():
    """Upstream may change that statement, and have a copy of it in another branch."""
    old = "if settings.workers > 1:\n    share_state(ports, info)\n    launch(app)\n"
    new = "if settings.workers == 1:\n    app.state = keep_here(info)\n    launch(app)\n"
    steps = capture_file("m.py", old.encode(), new.encode()).steps
    assert [step.within for step in steps] == ["", "if settings.workers == 1:"]
    upstream = old.replace("info", "hooks") + "else:\n    share_state(ports, info)\n"
    header_changed = evaluate(steps[0], File("m.py", upstream.encode())).content
    assert isinstance(evaluate(steps[1], File("m.py", header_changed)), Conflict)


def test_a_similar_statement_nearby_leaves_no_trace_in_the_edit():
    before = "total = torch.add(reduce_all(hidden), residual, alpha=1)"
    after, old = (
        "total = fused_add(hidden, residual)",
        f"{before.replace('total', 'count')}\n{before}\n",
    )
    [step] = capture_file("m.py", old.encode(), old.replace(before, after).encode()).steps
    assert (step.before, step.copies) == (before, 0)


@pytest.mark.parametrize("target", ["self.weights", "shared, routed"])
def test_a_use_of_a_new_variable_does_not_pass_for_its_captured_assignment(target):
    value = "torch.stack(\n    [layer.projection.weight[layer.size :] for layer in layers],\n"
    value += "    dim=self.stacking_dimension,\n    out=self.preallocated_buffer,\n)\n"
    old, new = (f"{name} = {value}".encode() for name in (target, "stacked"))
    [step] = capture_file("m.py", old, new).steps
    upstream = f"other = {value}log(stacked)\n"
    assert state_of(upstream, swap(step.before, step.after)) == "missing-anchor"


def test_a_renamed_callee_is_captured_without_its_tall_arguments():
    call = "(\n    input_tokens=chunk.usage.prompt_tokens if chunk.usage else 0,\n"
    call += "    output_tokens=chunk.usage.completion_tokens,\n)\n"
    old, new = (f"usage = {name}{call}".encode() for name in ("Usage", "build_usage"))
    [step] = capture_file("m.py", old, new).steps
    assert (step.before, step.after) == ("Usage", "build_usage")
