"""What keeps planning linear gives just what the plain way gives. A failure names its seed."""

import os
from dataclasses import replace

import pytest

from patchkit.edits import imports
from patchkit.edits.file import File
from patchkit.edits.footprint import Footprint, names_of
from patchkit.edits.resting import supports_of
from patchkit.edits.workspace import Workspace
from patchkit.plan.history import History
from patchkit.source import MemorySource
from patchkit.syntax import members, scopes
from patchkit.syntax.document import Document
from tests.plan.crowds import Crowd
from tests.support.planning import FILE, Tree, patch

SEEDS = range(int(os.environ.get("PATCHKIT_LAW_SEEDS", "20")))


def changes(crowd):
    """Each patch's name, the workspace before and after one of its edits, and that attempt."""
    old = Workspace(MemorySource({FILE: crowd.source.encode()}))
    for name, edit in ((each.name, edit) for each in crowd.patches for edit in each.edits):
        if (attempt := old.attempt(edit)).is_pending:
            new = old.copy()
            new.keep(attempt)
            yield name, old, new, attempt
            old = new


def readable(document):
    try:
        return bool(document.statements)
    except scopes.UnreadableError:
        return False


@pytest.mark.parametrize("seed", SEEDS)
def test_the_plan_is_that_of_trying_every_edit_again_after_every_other(seed, monkeypatch):
    crowd = Crowd(seed, 14)
    quick = Tree(crowd.source).plan(*crowd.patches)
    monkeypatch.setattr(Footprint, "of", lambda old, new: Footprint(old.path))
    assert Tree(crowd.source).plan(*crowd.patches) == quick


@pytest.mark.parametrize("seed", SEEDS)
def test_a_footprint_reaches_every_edit_that_its_change_concerns(seed):
    crowd = Crowd(seed, 14)
    edits = {edit for each in crowd.patches for edit in each.edits}
    for _, old, new, _ in changes(crowd):
        footprint = Footprint.of(old.file(FILE), new.file(FILE))
        was, now = old.file(FILE).document, new.file(FILE).document
        for path in (
            {*scopes.all_scopes(was), *scopes.all_scopes(now)}
            if readable(now) and readable(was)
            else ()
        ):
            if not (footprint.is_near(names_of(path)) or footprint.upsets(names_of(path))):
                assert scopes.surroundings(was, path) == scopes.surroundings(now, path)
        for edit, may_conflict in ((edit, flag) for edit in edits for flag in (False, True)):
            supports = supports_of(edit, old, may_conflict=may_conflict)
            if supports and not any(support.is_touched(footprint) for support in supports):
                attempt = new.attempt(edit)
                assert not attempt.is_pending, edit
                if attempt.conflict and not may_conflict:
                    assert attempt.conflict.cause in ("ambiguous", "duplicate"), edit


@pytest.mark.parametrize("seed", SEEDS)
def test_the_history_finds_the_last_patch_before_which_an_edit_was_pending(seed):
    crowd, history, starts = Crowd(seed, 14), History(), {}
    for name, old, end, attempt in changes(crowd):
        starts.setdefault(name, old)
        history.add(name, attempt, [Footprint.of(old.file(FILE), end.file(FILE))])
    for edit in (edit for each in crowd.patches for edit in each.edits) if starts else ():
        if not end.attempt(edit).is_pending:
            pending = [name for name, start in starts.items() if start.attempt(edit).is_pending]
            assert history.last_pending(edit, "next", end) == max(pending, default=None)


def plain_own_statements(statements, scope):
    index = scope.first
    while index < scope.stop:
        yield index
        is_inner = statements[index].name and index >= scope.body
        index = scopes.block_end(statements, index) if is_inner else index + 1


@pytest.mark.parametrize("seed", SEEDS)
def test_what_a_splice_hands_down_is_what_a_new_reading_finds(seed):
    for _, _, new, _ in changes(Crowd(seed, 8)):
        document = new.file(FILE).document
        if not readable(fresh := replace(document)):
            continue
        assert (document.statements, document.starts) == (fresh.statements, fresh.starts)
        assert document.depths == fresh.depths
        assert all(fresh.column(trait) == found for trait, found in document._columns.items())
        for path, scope in scopes.all_scopes(fresh).items():
            assert scopes.find_scopes(document, path) == [scope]
            own = list(plain_own_statements(fresh.statements, scope))
            every = list(members.members(fresh, scope))
            for name in "abfxy":
                found = [index for index, _ in scopes.own_statements(document, scope, [name, "1"])]
                assert found == [i for i in own if {name, "1"} <= set(fresh.statements[i].code)]
                named = [member for member in every if member.name == name]
                assert list(members.members_named(document, scope, name)) == named


LISTS = [
    "from m import (\n    a,\n    ab,\n    d,\n)\n",
    "from m import (  # noqa\n\tb,\n\n\t# about d\n\td,\n\te\n)\n",
    "from m import (b,\n    c,  # why\n    d,\n  e, f,\n    g,\n    g,\n)\n",
    "from d import (\n    d,\n    b as\n    e,\n)\n",
    "from m import (\n    d,\n)\n",
    "from m import (\n    c\n    ,\n    d,\n    \ufb01,\n    fi,\n)\n",
]


@pytest.mark.parametrize("source", LISTS)
def test_an_import_gains_or_loses_a_row_as_if_it_had_been_parsed(source, monkeypatch):
    names = ["A", "a", "aa", "b", "c", "d", "da", "e", "fi", "g", "z"]
    edits = [{kind: f"from m import {name}"} for kind in ("add", "remove") for name in names]

    def results():
        File(FILE, source.encode()).document.memo.clear()
        return [Tree(source).plan(patch("p", edit)) for edit in edits]

    quick = results()
    monkeypatch.setattr(imports, "_changed_row", lambda *_: None)
    assert results() == quick


def test_an_import_is_found_however_python_lets_it_be_spelled():
    document = Document("from m import \ufb01\n")
    assert members.statements_importing(document, scopes.module_scope(document), "fi") == [0]
