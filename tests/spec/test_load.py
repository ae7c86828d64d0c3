"""Reading patches from folders."""

import os
import re

import pytest

from patchkit.errors import InputError
from patchkit.spec.load import SHIPPED, list_targets, load_patch, load_patch_set, writable_root
from tests.spec.bad_specs import BAD_MEANINGS, BAD_SHAPES, SWAP
from tests.support.trees import write_files


def names(patch_set):
    return [patch.name for patch in patch_set.patches]


@pytest.mark.parametrize(("text", "said"), BAD_SHAPES + BAD_MEANINGS)
def test_a_bad_spec_is_named_with_its_cause(tmp_path, text, said):
    with pytest.raises(InputError) as error:
        load_patch(write_files(tmp_path, {"patch.toml": text}))
    assert error.value.message.startswith(str(tmp_path / "patch.toml"))
    assert re.search(said, f"{error.value.message} {error.value.hint}")


def test_an_edit_knows_its_line_whatever_the_strings_and_comments_hold(tmp_path):
    text = f"# [[edit]] '''\nsummary = '''\n[[edit]]\n''''\n{SWAP}"
    text += 'scope = """\\"""\n[[edit]]"""\n'
    text += SWAP.replace("[[edit]]", '  [[ "edit" ]]')
    assert load_patch(write_files(tmp_path, {"patch.toml": text})).edit_lines == (5, 11)


def test_line_ends_in_a_spec_never_reach_the_code(tmp_path):
    text = '[[edit]]\r\nfile = "a.py"\r\nappend = """a\r\nb\\r\\nc\\rd"""\r\n'
    [edit] = load_patch(write_files(tmp_path, {"patch.toml": text.encode("utf-8-sig")})).edits
    assert edit.code == "a\nb\nc\nd"


def test_utf_16_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match="is not UTF-8"):
        load_patch(write_files(tmp_path, {"patch.toml": SWAP.encode("utf-16")}))


def test_new_files_are_taken_as_they_are_without_litter(tmp_path):
    files = {"files/demo/a.bin": b"\r\n\xff", "files/demo/__pycache__/a.pyc": "", "patch.toml": ""}
    [edit] = load_patch(write_files(tmp_path, {**files, "files/.DS_Store": ""})).edits
    assert (edit.file, edit.old_sha256, edit.content) == ("demo/a.bin", None, b"\r\n\xff")


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.symlink_to(path.parents[1] / "elsewhere"),
        lambda path: path.symlink_to("nowhere"),
        os.mkfifo,
    ],
    ids=["linked folder", "broken link", "pipe"],
)
def test_what_is_no_file_in_files_is_refused(tmp_path, make):
    write_files(tmp_path, {"patch.toml": SWAP, "files/a.py": "", "elsewhere/b.py": ""})
    make(tmp_path / "files/demo")
    with pytest.raises(InputError, match="files/demo is not a regular file"):
        load_patch(tmp_path)


@pytest.mark.parametrize(
    "stray",
    ["p/files/demo/a.py", "p/patch.yaml", "p/Patch.TOML", "group/p/patch.toml", "patch.toml"],
)
def test_nothing_that_looks_like_a_patch_is_passed_over(tmp_path, stray):
    write_files(tmp_path / "demo", {"good/patch.toml": SWAP, stray: SWAP})
    with pytest.raises(InputError, match=f"demo/{stray.partition('/')[0]}.* would be skipped"):
        load_patch_set("demo", [tmp_path])


def test_a_broken_link_to_a_patch_is_not_passed_over(tmp_path):
    (write_files(tmp_path / "demo", {"good/patch.toml": SWAP}) / "p").symlink_to("nowhere")
    with pytest.raises(InputError, match="leads nowhere"):
        load_patch_set("demo", [tmp_path])


def test_folders_add_up_but_names_must_differ(tmp_path):
    specs = ["one/my-demo/a", "one/My_Demo/b", "two/my.demo/c", "three/my-demo/a"]
    write_files(tmp_path, {f"{spec}/patch.toml": SWAP for spec in specs})
    write_files(tmp_path, {"one/my-demo/contracts/test_a.py": "", "one/my-demo/.cache/a.toml": ""})
    one, two, three = (tmp_path / name for name in ("one", "two", "three"))
    patch_set = load_patch_set("MY_demo", [one, two, one])
    assert (sorted(names(patch_set)), patch_set.target.import_name) == (["a", "b", "c"], "my_demo")
    with pytest.raises(InputError, match="two patches are named a"):
        load_patch_set("my-demo", [one, three])


def test_the_default_is_the_local_folder_if_it_holds_the_target(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"patches/sglang/mine/patch.toml": SWAP}))
    own, shipped = load_patch_set("sglang"), load_patch_set("sglang", ["shipped"])
    assert (names(own), list_targets()) == (["mine"], ("sglang",))
    assert own.target == shipped.target
    assert own.target.checkout_folder == "python"
    assert load_patch_set("vllm").roots == (SHIPPED,)
    with pytest.raises(InputError) as error:
        load_patch_set("vlm")
    assert error.value.hint.startswith("Did you mean 'vllm'?")
    with pytest.raises(InputError, match="cannot be changed"):
        writable_root("vllm", ["shipped"])


@pytest.mark.parametrize(
    ("target", "settings", "said"),
    [
        ("dmeo", "", "no folder for dmeo"),
        ("../demo", "", "not the name of a package"),
        ("demo", 'package = "demo"', "unknown key 'package'"),
        ("demo", 'version-files = ["../v.py"]', "not a path inside the tree"),
    ],
)
def test_a_bad_target_is_named(tmp_path, target, settings, said):
    write_files(tmp_path, {"demo/target.toml": settings})
    with pytest.raises(InputError, match=said):
        load_patch_set(target, [tmp_path])
