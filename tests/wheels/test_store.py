"""Which wheel a name stands for."""

from pathlib import Path

import pytest

from patchkit.errors import InputError, SurroundingsError
from patchkit.spec.load import default_target, load_patch_set
from patchkit.spec.lock import pins_of, write_lock
from patchkit.spec.model import PatchSet, Target
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import LocalWheel
from tests.support.index import serve_index
from tests.support.wheels import build_wheel, unpack_wheel

X86, ARM = "manylinux_2_28_x86_64", "manylinux_2_28_aarch64"


@pytest.fixture
def patch_set(tmp_path):
    return PatchSet(Target(name="demo", import_name="demo"), (), (tmp_path,))


@pytest.mark.parametrize("json", [True, False], ids=["JSON", "HTML"])
def test_latest_is_the_newest_ordinary_release(index, patch_set, json):
    index.json = json
    for version in ("0.9", "0.10", "2.0rc1", "2.0.dev1"):
        index.publish(version=version)
    index.publish(version="1.0", yanked=True)
    store = WheelStore()
    assert store.open(patch_set, "latest").version == "0.10"
    assert store.versions("demo") == ("0.9", "0.10")
    assert [store.open(patch_set, named).version for named in ("1", "2.0rc1")] == ["1.0", "2.0rc1"]
    assert [request.path for request in index.requests].count("/simple/demo/") == 1


def test_every_way_of_naming_a_source(index, patch_set, tmp_path):
    pins = [LocalWheel(index.publish(version=v)).proven_pin() for v in ("1.0", "2.0")]
    write_lock(tmp_path, pins)
    index.publish(version="1.0", build="1")
    index.publish(version="3.0+cu130", requires=["numpy>=2", 'torch; extra == "gpu"'])
    local = build_wheel(tmp_path, version="4.0+patchkit.h1")
    folder = unpack_wheel(build_wheel(tmp_path, version="5.0"), tmp_path / "tree")
    store = WheelStore()
    named = [None, "1.0", "3.0", local, str(local), folder, str(folder)]
    versions = [store.open(patch_set, which).version for which in named]
    assert versions == ["2.0", "1.0", "3.0+cu130", "4.0", "4.0", "5.0", "5.0"]
    assert store.open(patch_set, "1.0.0").sha256 == pins[0].sha256
    assert store.open(patch_set, "3.0").requires_dist == ("numpy>=2", 'torch; extra == "gpu"')


@pytest.mark.parametrize(
    ("which", "message"),
    [
        (None, "demo has no pin"),
        ("1.5", "no wheel of demo 1.5"),
        ("newest", "not a version, `latest`, a wheel, an sdist, a folder"),
        ("demo-9-py3-none-any.whl", "there is no file"),
        ("renamed.whl", "not the name of a wheel"),
        ("other-1.0-py3-none-any.whl", "a wheel of other, not of demo"),
    ],
)
def test_what_names_nothing_is_refused(index, patch_set, tmp_path, monkeypatch, which, message):
    index.publish()
    monkeypatch.chdir(build_wheel(tmp_path, "other").parent)
    with pytest.raises(InputError, match=message):
        WheelStore().open(patch_set, which)


@pytest.mark.parametrize(
    ("offered", "like", "chosen"),
    [
        ([f"cp38-abi3-{X86}", f"cp38-abi3-{ARM}", "cp311-cp311-macosx_14_0_arm64"], None, 0),
        ([f"cp314-cp314-{X86}", "cp311-cp311-win_amd64", "py3-none-any"], None, 0),
        ([f"cp3{minor}-cp3{minor}-{X86}" for minor in (10, 11, 12)], None, 1),
        ([f"cp3{minor}-cp3{minor}-{X86}" for minor in (10, 11, 12)], f"cp312-cp312-{X86}", 2),
        ([f"cp38-abi3-{X86}", f"cp38-abi3-{ARM}"], "cp38-abi3-manylinux2014_aarch64", 1),
        ([f"cp311-cp311-{X86}", f"cp311-cp311-{ARM}"], "py3-none-any", 0),
        (["py2-none-any", "py3-none-any", "cp311-cp311-win_amd64"], None, 1),
    ],
)
def test_the_choice_of_wheel_ignores_this_machine(index, patch_set, offered, like, chosen):
    wheels = [index.publish(version="2.0", tag=tag) for tag in offered]
    if like:
        write_lock(patch_set.roots[0], [LocalWheel(index.publish(tag=like)).proven_pin()])
    assert WheelStore().open(patch_set, "2.0").filename == wheels[chosen].name


def test_the_highest_build_that_is_not_yanked_is_chosen(index):
    wheels = [index.publish(build=build, yanked=build == "11") for build in ("", "2", "10", "11")]
    assert WheelStore().release(default_target("demo"), "1.0").filename == wheels[2].name


@pytest.mark.parametrize("tag", [f"cp399-cp399-{ARM}", "cp27-cp27m-macosx_10_9_x86_64"])
def test_a_pin_is_read_where_it_could_not_be_installed(index, tag):
    pin = LocalWheel(index.publish(files={"demo/a.py": "a"}, tag=tag)).proven_pin()
    assert WheelStore().pinned(pin).read("demo/a.py") == b"a"


def test_an_index_without_hashes_is_asked_once(index):
    index.hashes = False
    index.publish(files={"demo/a.py": "a"})
    for _ in range(2):
        assert WheelStore().release(default_target("demo"), "1.0").read("demo/a.py") == b"a"
    assert len(index.requests) == 2


def test_another_index_is_asked_again_unless_it_is_down(index, tmp_path, monkeypatch):
    index.publish(files={"demo/a.py": "public"})
    assert WheelStore().release(default_target("demo"), "1.0").read("demo/a.py") == b"public"
    with serve_index(tmp_path) as private:
        private.publish(files={"demo/a.py": "private"})
        monkeypatch.setenv("UV_DEFAULT_INDEX", private.url)
        private.failures = [503] * 4
        assert WheelStore().release(default_target("demo"), "1.0").read("demo/a.py") == b"public"
        assert WheelStore().release(default_target("demo"), "1.0").read("demo/a.py") == b"private"
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/empty")
    with pytest.raises(InputError, match="no wheel of demo"):
        WheelStore().release(default_target("demo"), "1.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert WheelStore().release(default_target("demo"), "1.0").read("demo/a.py") == b"private"


def test_a_failing_index_stops_latest_but_not_a_pin(index, pin, tmp_path, monkeypatch):
    with serve_index(tmp_path) as extra:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)
        extra.failures = [500] * 8 + [403]
        with pytest.raises(SurroundingsError, match="status 500"):
            WheelStore().latest("demo")
        assert WheelStore().pinned(pin).read("demo/middle.py")
        assert WheelStore().latest("demo") == "1.0"


@pytest.mark.parametrize("page", [b"{", b"[]", b'{"files": [3]}', b'{"files": [{"url": 1}]}'])
def test_a_broken_listing_is_an_error(index, page):
    index.answer = lambda request: (200, {"Content-Type": "application/json"}, page)
    with pytest.raises(SurroundingsError, match="cannot be read"):
        WheelStore().versions("demo")


@pytest.mark.wheels
def test_the_shipped_pins_are_the_released_wheels():
    store = WheelStore()
    pins = [
        pin for name in ("vllm", "sglang") for pin in pins_of(load_patch_set(name, ["shipped"]))
    ]
    assert {pin.target for pin in pins} == {"vllm", "sglang"}
    for pin in pins:
        wheel = store.pinned(pin)
        assert f"Version: {pin.version}\n".encode() in wheel.read(
            f"{wheel.record.dist_info}/METADATA"
        )
        assert wheel.read(f"{pin.target}/__init__.py")


def test_the_default_base_image_is_of_the_pinned_release():
    (pin,) = pins_of(load_patch_set("vllm", ["shipped"]))
    assert f"vllm-openai:v{pin.version}\n" in (Path(__file__).parents[2] / "Dockerfile").read_text()
