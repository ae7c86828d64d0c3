"""What a write keeps and restores besides the files' bytes."""

import os
import random

import pytest

from patchkit.source import sha256
from patchkit.tree.record import record_with, rows_lost, with_rows
from tests.support.trees import FILES, LIMIT, TIMEOUT, Demo, snapshot, write_files

RECORD = "demo-1.0.dist-info/RECORD"


@pytest.fixture
def demo(tmp_path):
    return Demo.make(tmp_path)


def deletion(path):
    return {"file": path, "sha256": sha256(FILES[path].encode()), "delete": True}


def assert_round_trip(demo):
    original = snapshot(demo.tree)
    demo.run("apply").expect(0)
    assert snapshot(demo.tree) != original
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


@pytest.mark.parametrize("seed", range(3))
def test_any_record_comes_back_byte_for_byte(seed):
    chance = random.Random(seed)
    for _ in range(100):
        names = ["a.py", "b.py", "c,d.py", 'e"f.txt', "é.py", "g/h.py"]
        old = {name: name.encode() for name in chance.sample(names, 4)}
        rows = record_with(b"", old).splitlines()[1:]  # one file is not listed
        rows += [b"__pycache__/a.cpython-311.pyc,,", b"g/__pycache__/h.x.pyc,sha256=x,1"]
        rows = [row.rsplit(b",", 2)[0] + b",," if chance.random() < 0.2 else row for row in rows]
        chance.shuffle(rows)
        ending = chance.choice([b"\n", b"\r\n"])
        record = ending.join([*rows, b"RECORD,,"]) + chance.choice([ending, b""])
        changes = {name: chance.choice([None, b"new"]) for name in chance.sample(names, 3)}
        originals = {name: old.get(name) for name in changes}

        patched = record_with(record, changes)
        lost = rows_lost(record, patched, originals)
        assert with_rows(record_with(patched, originals), lost) == record


def test_record_survives_patches_that_come_and_go(demo):
    original = snapshot(demo.tree)
    demo.patch("a", deletion("demo/old/legacy.py"))
    demo.run("apply").expect(0)
    demo.patch("b", deletion("demo/client.py"), files={"demo/aa.py": ""})
    demo.run("apply").expect(0)
    demo.patch("a", LIMIT)
    demo.run("apply").expect(0)
    demo.run("revert").expect(0)
    assert snapshot(demo.tree) == original


def test_a_file_that_record_was_already_wrong_about(demo):
    demo.write("demo/util.py", "LIMIT = 1  # changed before any patch\n")
    demo.patch("limit", LIMIT)
    assert_round_trip(demo)


def test_a_folder_that_was_empty_stays(demo):
    (demo.tree / "demo/empty").mkdir()
    demo.patch("new", files={"demo/empty/deep/a.py": ""})
    assert_round_trip(demo)


def test_a_new_folder_goes_with_the_bytecode_that_importing_left_in_it(demo):
    demo.patch("new", files={"demo/new/a.py": ""})
    demo.run("apply").expect(0)
    write_files(demo.tree, {"demo/new/__pycache__/a.cpython-311.pyc": ""})
    demo.run("revert").expect(0)
    assert not (demo.tree / "demo/new").exists()


def test_a_new_folder_stays_for_someone_elses_file(demo):
    demo.patch("new", files={"demo/new/a.py": ""})
    demo.run("apply").expect(0)
    demo.write("demo/new/mine.py", "")
    demo.run("revert").expect(0)
    assert [path.name for path in (demo.tree / "demo/new").iterdir()] == ["mine.py"]


def test_a_relative_link_is_replaced_and_comes_back(demo):
    (demo.tree / "demo/util.py").rename(demo.tree / "demo/real.py")
    (demo.tree / "demo/util.py").symlink_to("real.py")
    demo.patch("limit", LIMIT)
    assert_round_trip(demo)
    demo.run("apply").expect(0)
    assert demo.read("demo/real.py") == "LIMIT = 1\n"


@pytest.mark.parametrize("folder", ["demo", "demo/old"])
def test_a_linked_folder_is_not_followed_out_of_the_tree(demo, tmp_path, folder):
    shared = tmp_path / "shared"
    shared.mkdir()
    (demo.tree / folder).rename(shared / "demo")
    (demo.tree / folder).symlink_to(shared / "demo")
    demo.patch("out", TIMEOUT, files={"demo/old/deep/new.py": ""})
    before = snapshot(shared)
    assert "outside the tree" in demo.refuses("apply", code=3).err
    assert snapshot(shared) == before


def test_a_folder_where_a_new_file_should_go(demo):
    demo.patch("clash", LIMIT, files={"demo/old": "text"})
    original = snapshot(demo.tree)
    assert "Is a directory" in demo.run("apply").expect(3).err
    assert snapshot(demo.tree) == original


def test_the_owner_is_kept(demo):
    file = demo.tree / "demo/util.py"
    if os.geteuid() == 0:
        os.chown(file, 65534, 65534)
    owner = file.stat().st_uid, file.stat().st_gid
    demo.patch("limit", LIMIT)
    demo.run("apply").expect(0)
    assert (file.stat().st_uid, file.stat().st_gid) == owner


def test_each_write_gets_a_later_second_than_the_file_had(demo):
    demo.patch("limit", LIMIT)
    seconds = [int((demo.tree / "demo/util.py").stat().st_mtime)]
    for command in ("apply", "revert", "apply"):
        demo.run(command).expect(0)
        seconds.append(int((demo.tree / "demo/util.py").stat().st_mtime))
    assert seconds == sorted(set(seconds))


def test_a_journal_that_leads_out_of_the_tree_is_refused(demo, tmp_path):
    demo.patch("limit", LIMIT)
    write_files(tmp_path, {"outside.py": ""})
    entry = f'{{"path": "../outside.py", "existed": false, "new_sha256": "{sha256(b"")}"}}'
    demo.write(
        f"demo/.patchkit-{sha256(b'patchkit-receipt.json')[:12]}.undo",
        f'{{"dist_info": null, "entries": [{entry}], "new_folders": [], "kept_folders": []}}',
    )
    assert "outside the tree" in demo.refuses("apply", code=2).err
    assert (tmp_path / "outside.py").exists()
