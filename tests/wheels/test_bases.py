"""Every kind of base as a pin, and as the release of `gate` and `upgrade`."""

import shutil
from pathlib import Path

import pytest

from patchkit.compat import tomllib
from tests.support.cli import patchkit
from tests.support.index import serve_index
from tests.support.sources import build_sdist, commit, git
from tests.support.trees import write_files
from tests.support.wheels import build_wheel, unpack_wheel
from tests.wheels.project import CORE, FILES, PATCHED, TIMEOUT, write_patch

pytestmark = pytest.mark.usefixtures("empty_folder")

QUICK = ("--target", "demo", "--no-probes", "--no-checks")
CHANGED = {**FILES, "demo/core.py": CORE.replace("    return", "    log()\n    return")}
X86, ARM = "cp38-abi3-manylinux_2_28_x86_64", "cp38-abi3-manylinux_2_28_aarch64"
KINDS = ["wheel-url", "sdist", "sdist-url", "git", "folder"]


def pins():
    return tomllib.loads(Path("patches/patchkit.lock").read_text())["pin"]


def base(kind, index, version, files):
    """What names that release on a command line."""
    served = index.url.replace("/simple", "/files/")
    match kind:
        case "wheel-url":
            return served + index.publish(version=version, files=files).name
        case "sdist":
            return str(build_sdist(index.folder, version, files))
        case "sdist-url":
            return served + build_sdist(index.folder, version, files).name
        case "git":
            return commit("upstream", files, f"v{version}")
        case "folder":
            return str(
                unpack_wheel(
                    build_wheel("dist", "demo", version, files), f"./image-{version}"
                ).absolute()
            )


def forget_cache(index):
    shutil.rmtree(index.folder.parent / "cache")


def gated(*more):
    releases = patchkit("gate", *QUICK, "--json", *more).expect(0).json["releases"]
    return [release["origin"] for release in releases]


@pytest.mark.parametrize("kind", KINDS)
def test_pin_verify_gate_and_upgrade(index, kind):
    write_patch()
    patchkit("pin", f"demo @ {base(kind, index, '1.0', FILES)}").expect(0)
    forget_cache(index)
    patchkit("verify", *QUICK).expect(0)

    later = base(kind, index, "2.0", CHANGED)
    assert patchkit("gate", *QUICK, "--to", later, "--json").json["releases"][0]["base"] == "1.0"
    patchkit("upgrade", *QUICK, "--to", later).expect(0)
    assert [pin["version"] for pin in pins()] == ["2.0"]
    forget_cache(index)
    patchkit("vendor", "--target", "demo", "--tree", "work", "--no-checks").expect(0)
    assert Path("work/demo/core.py").read_text() == PATCHED.replace("    ret", "    log()\n    ret")


@pytest.mark.parametrize("kind", ["wheel-url", "sdist", "sdist-url", "folder"])
def test_other_content_at_the_same_place_is_refused(index, kind):
    write_patch()
    patchkit("pin", f"demo @ {base(kind, index, '1.0', FILES)}").expect(0)
    forget_cache(index)
    base(kind, index, "1.0", CHANGED)
    patchkit("verify", *QUICK).expect(3)


def test_a_patched_folder_is_pinned_as_it_was(index):
    write_patch()
    folder = base("folder", index, "1.0", FILES)
    before = patchkit("pin", folder, "--json").expect(0).json["added"]
    patchkit("apply", "--target", "demo", "--tree", folder).expect(0)
    assert patchkit("pin", folder, "--json").expect(0).json["added"] == before
    assert pins()[0]["folder"] == "../image-1.0"


def test_a_folder_without_a_version_needs_one():
    write_files(Path("copy"), FILES)
    assert "--assume-version" in patchkit("pin", "demo @ ./copy").expect(2).err
    assert "demo" not in patchkit("pin", "./copy").expect(2).out
    patchkit("pin", "demo @ ./copy", "--assume-version", "1.0").expect(0)
    assert pins()[0]["version"] == "1.0"


def test_no_login_reaches_the_lock_or_the_report(index):
    index.login = "me:secret"
    url = base("wheel-url", index, "1.0", FILES).replace("://", "://me:secret@")
    run = patchkit("pin", url).expect(0)
    assert "secret" not in run.text + Path("patches/patchkit.lock").read_text()


def test_watching_a_branch(index):
    write_patch()
    address = base("git", index, "1.0", FILES)
    patchkit("pin", f"demo @ {address}").expect(0)
    commit("upstream", {"demo/core.py": PATCHED})
    run = patchkit("gate", *QUICK, "--to", address).expect(0)
    assert "fixed-in" not in run.out  # A commit does not say which release will have it.
    assert git("upstream", "rev-parse", "HEAD").strip() in run.out


def test_an_upgrade_goes_on_with_the_commit_that_it_began_with(index):
    write_patch()
    address = base("git", index, "1.0", FILES)
    patchkit("pin", f"demo @ {address}").expect(0)
    commit("upstream", {"demo/core.py": CORE.replace("get()", "get(True)")})
    began = git("upstream", "rev-parse", "HEAD").strip()
    patchkit("upgrade", *QUICK, "--to", address).expect(1)
    commit("upstream", {"demo/other.py": "other = 2\n"})
    Path("patches/_upgrade/demo/demo/core.py").write_text(CORE.replace("get()", "get(True, 30)"))
    patchkit("upgrade", *QUICK, "--continue").expect(0)
    assert [pin["commit"] for pin in pins()] == [began]
    patchkit("verify", *QUICK).expect(0)


def test_nightlies_from_their_own_index(index, tmp_path):
    write_patch()
    index.publish(files=FILES)
    with serve_index(tmp_path / "nightly") as nightly:
        nightly.publish(version="1.1.dev3+gabc1234", files=FILES)
        patchkit("pin", "demo", "--index-url", nightly.url).expect(0)
        assert pins()[0]["index"] == nightly.url
        forget_cache(index)
        patchkit("verify", *QUICK).expect(0)
        newer = nightly.publish(version="1.1.dev9+gdef5678", files=FILES)
        assert gated("--to", "latest") == [newer.name]
        patchkit("upgrade", *QUICK, "--to", "latest").expect(0)
        assert [pin["wheel"] for pin in pins()] == [newer.name]


@pytest.fixture
def two_builds(index):
    write_patch()
    wheels = {
        tag: index.publish(files={**FILES, "demo/core.py": f"{CORE}ARCH = {tag!r}\n"}, tag=tag)
        for tag in (X86, ARM)
    }
    patchkit("pin", "demo==1.0").expect(0)
    patchkit("pin", "demo==1.0", "--tag", "aarch64").expect(0)
    return wheels


def test_verify_says_where_builds_differ(two_builds):
    report = patchkit("verify", *QUICK, "--json").expect(0).json
    assert [r["origin"] for r in report["releases"]] == [w.name for w in two_builds.values()]
    [warning] = report["warnings"]
    assert "differ in demo/core.py: at line 3" in warning


@pytest.mark.parametrize("tag", [X86, ARM])
def test_a_tree_is_compared_with_the_build_that_it_is(two_builds, tag):
    unpack_wheel(two_builds[tag], "site")
    patchkit("apply", "--target", "demo", "--tree", "site").expect(0)
    [release] = patchkit("verify", *QUICK, "--tree", "site", "--json").expect(0).json["releases"]
    assert release["origin"] == two_builds[tag].name
    Path("site/demo/other.py").write_text("other = 2\n")
    patchkit("capture", "more", "--target", "demo", "--tree", "site", "--no-checks").expect(0)
    assert "ARCH" not in Path("patches/demo/more/patch.toml").read_text()


def test_a_build_that_is_not_pinned_is_named(two_builds):
    assert "demo==1.0:" in patchkit("pin", "--drop", "demo==1.0").expect(2).err
    patchkit("pin", "--drop", "demo==1.0:aarch64").expect(0)
    unpack_wheel(two_builds[ARM], "site")
    assert "--tag aarch64" in patchkit("verify", *QUICK, "--tree", "site").expect(1).err


def test_each_pinned_build_is_gated_and_upgraded(index, two_builds):
    later = [index.publish(version="2.0", files=FILES, tag=tag).name for tag in (X86, ARM)]
    assert gated("--to", "2.0") == later
    assert "still pinned" in patchkit("upgrade", *QUICK, "--to", "2.0").expect(0).out
    patchkit("upgrade", *QUICK, "--to", "2.0:aarch64").expect(0)
    assert [pin["wheel"] for pin in pins()] == later
    patchkit("lock", "--target", "demo", "--check").expect(0)


def test_the_pins_kind_of_build_is_gated(index):
    write_patch()
    for version in ("1.0", "1.0+rocm6", "2.0", "2.0+cpu", "2.0+rocm7", "3.0+cpu"):
        index.publish(version=version, files=FILES)
    patchkit("pin", "demo==1.0+rocm6").expect(0)
    rocm = ["demo-1.0+rocm6-py3-none-any.whl", "demo-2.0+rocm7-py3-none-any.whl"]
    assert gated("--to", "1.0..2.0") == rocm
    assert gated("--to", "latest") == rocm[1:]


def test_our_own_export_is_never_a_release(index):
    write_patch()
    index.publish(files=FILES)
    patchkit("pin", "demo==1.0").expect(0)
    patchkit("export", "--target", "demo", "--format", "wheel", "--out", index.folder).expect(0)
    assert gated("--to", "latest") == gated("--to", "1.0..") == ["demo-1.0-py3-none-any.whl"]


def test_a_wheel_that_is_rebuilt_under_its_name(index, monkeypatch):
    write_patch()
    index.publish(files=FILES)
    patchkit("pin", "demo==1.0").expect(0)
    build_wheel("dist", "demo", "2.0", FILES)
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("dist").absolute()))
    gated("--to", "2.0")
    build_wheel("dist", "demo", "2.0", {**FILES, "demo/core.py": ""})
    patchkit("gate", *QUICK, "--to", "2.0").expect(1)


def test_a_lock_of_plain_wheels_has_no_new_key(index):
    index.publish(files=FILES)
    patchkit("pin", "demo==1.0").expect(0)
    assert list(pins()[0]) == ["target", "version", "wheel", "size", "sha256", "record-sha256"]


def test_an_export_is_checked_with_the_pins_grammar(index):
    write_patch(files={"demo/new.py": "match 1:\n    case _: ...\n"})
    index.publish(files=FILES, tag="cp39-cp39-manylinux_2_28_x86_64")
    patchkit("pin", "demo==1.0").expect(0)
    run = patchkit("export", "--target", "demo", "--format", "wheel", "--out", "out").expect(1)
    assert "Python 3.9 cannot compile" in run.out


@pytest.mark.parametrize(
    "arguments",
    [
        ["ftp://example.com/demo.whl"],
        ["https://example.com/demo"],
        ["demo==1.0", "--assume-version", "1.0"],
        ["./missing.tar.gz"],
        ["./demo-1.0.tar.gz", "--tag", "aarch64"],
        ["--drop", "demo", "--pre"],
    ],
)
def test_bad_input(arguments):
    patchkit("pin", *arguments).expect(2)
    assert not Path("patches").exists()


def test_lock_names_the_edit_that_no_pin_is_for(index):
    write_patch(edits=TIMEOUT + '[[edit]]\nfile = "demo/other.py"\nreleases = ">=2"\nadd = "A = 1"')
    index.publish(files=FILES)
    patchkit("pin", "demo==1.0").expect(0)
    assert "edit 2 of timeout" in patchkit("lock", "--target", "demo").expect(0).out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("1.0", ARM), ("2.0", X86)),
        (("1.0+rocm6", X86), ("2.0", X86)),
        (("1.0", X86), ("2.0+cpu", X86)),
    ],
)
def test_a_build_for_other_hardware_never_stands_in(index, old, new):
    write_patch()
    for version, tag in (old, new):
        index.publish(version=version, files=FILES, tag=tag)
    patchkit("pin", f"demo=={old[0]}").expect(0)
    assert "is built like the pin" in patchkit("upgrade", *QUICK, "--to", "2.0").expect(2).err
    gated("--to", "2.0:x86_64")


def test_a_build_that_lags_behind_is_still_gated(index, two_builds):
    index.publish(version="2.0", files=FILES, tag=X86)
    index.publish(version="2.0", files={**FILES, "demo/core.py": ""}, tag=ARM)
    patchkit("upgrade", *QUICK, "--to", "2.0").expect(0)
    patchkit("gate", *QUICK, "--to", "2.0").expect(1)


def test_one_index_never_answers_for_another(index, tmp_path):
    write_patch()
    index.publish(version="2.0", files=FILES)
    gated("--to", "2.0")
    with serve_index(tmp_path / "corp") as corp:
        corp.login = "me:secret"
        patchkit("gate", *QUICK, "--to", "2.0", "--index-url", corp.url).expect(3)


@pytest.mark.parametrize(("kind", "version"), [("folder", "2.0"), ("wheel-url", "2.0+corp")])
def test_a_forks_fix_is_not_upstreams(index, kind, version):
    write_patch()
    patchkit("pin", base("wheel-url", index, "1.0", FILES)).expect(0)
    fork = base(kind, index, version, {**FILES, "demo/core.py": PATCHED})
    assert "fixed-in =" not in patchkit("gate", *QUICK, "--to", fork).expect(0).out
    patchkit("upgrade", *QUICK, "--to", fork).expect(0)
    assert "fixed-in" not in Path("patches/demo/timeout/patch.toml").read_text()


def test_a_rebase_saves_no_login(index):
    write_patch()
    index.login = "me:secret"
    old = base("wheel-url", index, "1.0", FILES).replace("://", "://me:secret@")
    new = build_wheel("dist", "demo", "2.0", {"demo/core.py": CORE.replace("get()", "get(1)")})
    patchkit("rebase", "--target", "demo", "--base", old, "--to", new).expect(1)
    assert "secret" not in Path("patches/_rebase/demo/.state.json").read_text()


def test_the_subdirectory_of_a_folder(index):
    write_patch()
    write_files(Path("repo"), {**FILES, "next/demo/__init__.py": ""})
    address = f"{Path('repo').absolute().as_uri()}#subdirectory=next"
    patchkit("gate", *QUICK, "--to", address).expect(1)
