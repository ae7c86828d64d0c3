"""Writing specs: what is read back, what is kept, and what a failure leaves."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from patchkit.errors import SurroundingsError
from patchkit.spec.load import load_patch
from patchkit.spec.model import Patch, ReplaceText, WholeFile
from patchkit.spec.write import spec_text, write_patches
from tests.support.trees import snapshot, write_files

AWKWARD = st.text(st.sampled_from("a'\"\\\n\t #é\x7f"), max_size=12)


def new_file(path):
    return WholeFile(file=path, old_sha256=None, content=b"1\n")


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(AWKWARD)
def test_any_text_is_read_back(tmp_path_factory, text):
    edit = ReplaceText(file="demo/a.txt", before=f"{text}b", after=f"c{text}")
    folder = tmp_path_factory.mktemp("demo") / "p"
    write_patches([Patch(name="p", summary="P", folder=folder, edits=(edit,))])
    assert load_patch(folder).edits == (edit,)


def test_comments_in_an_inline_array_are_kept(tmp_path):
    spec = 'summary = "P"\nedit = [\n  # Why.\n  {file = "a.txt", before = "a", after = "b"},\n]\n'
    patch = load_patch(write_files(tmp_path / "p", {"patch.toml": spec}))
    assert spec_text(replace(patch, fixed_in="2.0")).count("# Why.\n") == 1


def test_a_file_can_take_the_place_of_a_folder(tmp_path):
    for path in ("demo/data/a.txt", "demo/data"):
        edits = (new_file(path),)
        write_patches([Patch(name="p", summary="P", folder=tmp_path / "p", edits=edits)])
        assert load_patch(tmp_path / "p").edits == edits


@pytest.mark.parametrize("failing", range(8))
def test_a_failure_at_any_rename_leaves_every_patch_as_it_was(tmp_path, monkeypatch, failing):
    def patches(path):
        edits = (new_file(path),)
        return [Patch(name=n, summary=path, folder=tmp_path / n, edits=edits) for n in "pq"]

    write_patches(patches("demo/old.txt"))
    before, rename, calls = snapshot(tmp_path), Path.rename, iter(range(99))

    def flaky(source, destination):
        if next(calls) == failing:
            raise PermissionError(13, "Permission denied", str(destination))
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(SurroundingsError):
        write_patches(patches("demo/new.txt"))
    assert snapshot(tmp_path) == before


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(AWKWARD)
def test_any_description_is_read_back(tmp_path_factory, text):
    description = f"a{text}\n[[edit]]\n# No comment.\n{text}b"
    edit = ReplaceText(file="demo/a.txt", before="a", after="b")
    folder = tmp_path_factory.mktemp("demo") / "p"
    write_patches([Patch(name="p", description=description, folder=folder, edits=(edit,))])
    write_patches([replace(load_patch(folder), author="A <a@example.com>")])
    assert (load_patch(folder).description, load_patch(folder).edits) == (description, (edit,))
