"""A kill at any step of writing specs leaves all of the change, or none of it."""

import itertools

import pytest

from patchkit.errors import InputError
from patchkit.spec.load import load_patch_set
from patchkit.spec.model import Patch, WholeFile
from patchkit.spec.write import write_patches
from tests.support.kills import killed_at
from tests.support.trees import snapshot, write_files


def write(root, word, names):
    edits = (WholeFile(file=f"demo/{word}.txt", old_sha256=None, content=b"text"),)
    patches = [Patch(name=n, summary=word, folder=root / "demo" / n, edits=edits) for n in names]
    write_patches(patches, {root: {root / ".note": word.encode()}})


def test_the_next_reader_finishes_or_undoes_a_killed_write(tmp_path):
    outcomes = []
    for step in itertools.count():
        write(root := tmp_path / str(step), "old", "p")
        was_killed = killed_at(step, lambda root=root: write(root, "new", "pq"))
        killed_at(step % 7, lambda root=root: load_patch_set("demo", [root]))
        load_patch_set("demo", [root])
        outcomes.append(snapshot(root))
        if not was_killed:
            break
    write(tmp_path / "before", "old", "p")
    assert [found for found, _ in itertools.groupby(outcomes)] == [
        snapshot(tmp_path / "before"),
        outcomes[-1],
    ]
    assert [patch.summary for patch in load_patch_set("demo", [root]).patches] == ["new"] * 2


def test_a_journal_that_leads_out_of_the_folder_is_refused(tmp_path):
    write_files(tmp_path, {"patches/.patchkit-journal": '{"../mine": false}', "mine": ""})
    with pytest.raises(InputError, match="damaged"):
        load_patch_set("demo", [tmp_path / "patches"])
    assert (tmp_path / "mine").exists()
