"""A conflict says where the code seems to have gone, and changes nothing there."""

import pytest

from patchkit.edits.result import Place
from tests.support.planning import FILE, Tree, conflicts, patch, swap

OTHER = "demo/sub/b.py"
CLIENT = (
    "class Client:\n    def wait(self):\n        self.ping()\n        return self.queue.get()\n"
)
EDIT = swap("self.queue.get()", "self.queue.get(timeout=30)", scope="Client.wait")


def conflict_in(files, edit=EDIT):
    planned = Tree(files).plan(patch("p", edit))
    assert planned.changes == ()
    [conflict] = conflicts(planned)
    return conflict


@pytest.mark.parametrize(
    ("files", "place", "keys"),
    [
        (CLIENT.replace("wait", "take"), Place(FILE, "Client.take", 4), 'scope = "Client.take"'),
        ({OTHER: CLIENT}, Place(OTHER, "Client.wait", 4), f'file = "{OTHER}"'),
        (
            {FILE: "", OTHER: CLIENT.replace("Client", "Base")},
            Place(OTHER, "Base.wait", 4),
            f'file = "{OTHER}" and scope = "Base.wait"',
        ),
        (
            {"demo/sub/a.py": CLIENT, OTHER: CLIENT, "demo/bad.py": "self queue get wait ("},
            Place("demo/sub/a.py", "Client.wait", 4),
            'file = "demo/sub/a.py"',
        ),
    ],
)
def test_moved_code_is_found(files, place, keys):
    conflict = conflict_in(files)
    assert conflict.moved_to == place
    assert conflict.hint.endswith(f"set {keys}.")


def test_two_candidates_are_no_answer():
    assert conflict_in({OTHER: CLIENT, "demo/c.py": CLIENT}).moved_to is None


@pytest.mark.parametrize(
    ("edit", "found", "line"),
    [
        (EDIT, "self.inbox.get()", 4),
        ({**EDIT, "before": "self.ping(1)\nreturn self.inbox.get()"}, "self.ping()\nreturn", 3),
        ({**EDIT, "before": "def wait(self, n):", "after": "def wait():"}, "def wait(self):", 2),
        ({**EDIT, "before": "self.ping( )", "exact": True}, "self.ping()", 3),
    ],
)
def test_the_nearest_code_is_shown(edit, found, line):
    nearest = conflict_in(CLIENT.replace("queue", "inbox"), edit).nearest
    assert nearest.found.startswith(found)
    assert nearest.place == Place(FILE, "Client.wait", line)


def test_a_statement_that_has_grown_is_nearer_than_a_piece_of_it():
    grown = "max_size: int = Field(default=20, ge=-1)"
    edit = swap("max_size: int = 20", "max_size: int = 40")
    assert conflict_in(f"check(max_size)\n{grown}\n", edit).nearest.found == grown


def test_unrelated_code_is_not_offered():
    assert conflict_in("class Client:\n    def wait(_):\n        pass\n").nearest is None


def test_a_missing_scope_gets_the_most_similar_one():
    conflict = conflict_in(CLIENT.replace("wait", "waits").replace("queue", "inbox"))
    assert conflict.cause == "missing-scope"
    assert "Client.waits" in conflict.hint


def test_of_forms_that_do_not_fit_the_one_that_got_furthest_is_explained():
    forms = {"either": [{**EDIT, "before": "self.box.get()"}, {**EDIT, "file": OTHER}]}
    assert conflict_in(CLIENT, forms).nearest.expected == "self.box.get()"


def test_an_unreadable_file_is_reported_at_its_line():
    conflict = conflict_in(CLIENT + "        x = 'open\n")
    assert (conflict.cause, conflict.places[0].line) == ("unreadable", 5)
