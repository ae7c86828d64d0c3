import hashlib
from pathlib import Path

import pytest

from patchkit.spec.lock import read_lock
from tests.support.cli import patchkit
from tests.support.wheels import build_wheel
from tests.wheels.project import FILES, contents, identities

pytestmark = pytest.mark.usefixtures("empty_folder")


def pinned(root="patches"):
    return [pin.wheel for pin in read_lock(Path(root))]


def test_a_new_target_in_an_empty_folder(index, monkeypatch):
    wheel = index.publish(files=FILES)
    index.login = "me:secret"
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//me:secret@"))
    run = patchkit("pin", "Demo==1.0").expect(0)
    lock = Path("patches/patchkit.lock").read_text()
    assert hashlib.sha256(wheel.read_bytes()).hexdigest() in lock
    assert not [word for word in ("secret", "127.0.0.1", "://") if word in lock + run.text]
    index.requests.clear()
    patchkit(*run.out.partition("$ patchkit ")[2].split()).expect(0)
    assert contents("vendor/demo").keys() == {"__init__.py", "core.py", "other.py"}
    assert index.requests == []


def test_pins_are_added_kept_replaced_and_dropped(index):
    old, new = index.publish(), index.publish(version="2.0")
    index.publish(version="3.0rc1")
    patchkit("pin", "demo").expect(0)
    patchkit("pin", "demo==1.0").expect(0)
    assert pinned() == [old.name, new.name]
    before = identities("patches")
    assert "Nothing to do" in patchkit("pin", "demo==1").expect(0).out
    assert identities("patches") == before

    rebuilt = index.publish(build="1")
    report = patchkit("pin", "demo==1.0", "--json").expect(0).json
    assert (report["removed"]["wheel"], report["added"]["wheel"]) == (old.name, rebuilt.name)

    index.requests.clear()
    assert "demo==1.0 or demo==2.0" in patchkit("pin", "--drop", "demo").expect(2).err
    patchkit("pin", "--drop", "demo==1.0").expect(0)
    assert pinned() == [new.name]
    assert "no pin" in patchkit("pin", "--drop", "demo==1.0").expect(2).err
    assert index.requests == []


def test_a_chosen_platform_carries_over_to_the_next_release(index):
    for version in ("1.0", "2.0"):
        for machine in ("x86_64", "aarch64"):
            index.publish(version=version, tag=f"cp38-abi3-manylinux_2_28_{machine}")
    assert "aarch64.whl" in patchkit("pin", "demo==1.0", "--tag", "riscv").expect(2).err
    patchkit("pin", "demo==1.0", "--tag", "aarch64", "--patches", "mine").expect(0)
    patchkit("pin", "demo==2.0", "--patches", "shipped", "--patches", "mine").expect(0)
    assert [name.endswith("aarch64.whl") for name in pinned("mine")] == [True, True]


def test_a_wheel_file_is_pinned_without_an_index(index):
    wheel = build_wheel("dist", version="1.0+corp", files=FILES)
    patchkit("pin", wheel).expect(0)
    wheel.unlink()
    patchkit("vendor", "--target", "demo", "--tree", "vendor").expect(0)
    assert index.requests == []


def test_a_package_of_another_name_is_noted(index):
    index.publish("py-demo", files={"dmo/__init__.py": "", "_dmo/__init__.py": ""})
    index.publish("two", files={"a.py": "", "b.py": ""})
    patchkit("pin", "py_demo").expect(0)
    assert Path("patches/py-demo/target.toml").read_text() == 'import-name = "dmo"\n'
    assert "Set `import-name`" in patchkit("pin", "two").expect(0).out


def test_hiding_the_shipped_patches_is_said(index):
    index.publish("vllm")
    assert "--patches shipped" in patchkit("pin", "vllm").expect(0).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo>=1"], "does not name one release"),
        (["demo==1.*"], "does not name one release"),
        (["de mo==1.0"], "does not name one release"),
        (["demo==1.1"], "nearest releases are 1.0"),
        (["absent"], "no wheel of absent"),
        (["broken"], "does not have its hash in RECORD"),
        (["demo", "--patches", "shipped"], "cannot be changed"),
    ],
)
def test_a_bad_request_writes_nothing(index, arguments, message):
    index.publish()
    index.publish("broken", tampered={"broken/__init__.py": ""})
    assert message in patchkit("pin", *arguments).expect(2).err
    assert list(Path().iterdir()) == []


def test_a_download_that_keeps_failing_is_exit_3(index):
    index.publish()
    index.drops = 100
    patchkit("pin", "demo").expect(3)
    assert list(Path().iterdir()) == []
