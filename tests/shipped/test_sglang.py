"""Which of the shipped SGLang patches each real release gets. The probes show that they work."""

import pytest

from patchkit.checks.static import check_plan
from patchkit.plan.model import PatchState, Selection
from patchkit.plan.planner import plan
from patchkit.source import MemorySource
from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore
from tests.support.shipped import new_unused_imports

pytestmark = pytest.mark.wheels

EFFORT, ALIAS, CAP = "dsv41-effort-table", "dsv41-thinking-alias", "dsv41-token-cap"
ENCODER = "sglang/srt/entrypoints/openai/encoding_dsv41.py"
PENDING, PRESENT = PatchState.PENDING, PatchState.PRESENT
EARLY, FIXED = PatchState.TOO_EARLY, PatchState.FIXED_UPSTREAM


@pytest.fixture(scope="module")
def patches():
    return load_patch_set("sglang", ["shipped"])


@pytest.fixture(scope="module")
def release(patches):
    store = WheelStore()
    return lambda version: store.open(patches, version)


def states(result):
    assert result.ok
    return {patch.patch.name: patch.state for patch in result.patches}


@pytest.mark.parametrize(
    ("version", "harmony", "effort", "alias_and_cap"),
    [
        ("0.4.10.post2", PENDING, EARLY, EARLY),
        ("0.5.0rc0", FIXED, EARLY, EARLY),
        ("0.5.21", FIXED, PRESENT, PENDING),
        ("0.5.22", FIXED, PRESENT, PENDING),
        ("0.5.23", FIXED, FIXED, PENDING),
        ("1.0.1", FIXED, FIXED, PENDING),
    ],
)
def test_each_release_gets_its_patches(patches, release, version, harmony, effort, alias_and_cap):
    source = release(version)
    result = plan(patches, source)
    assert states(result) == {
        "force-reasoning": harmony,
        "harmony-chat": harmony,
        EFFORT: effort,
        ALIAS: alias_and_cap,
        CAP: alias_and_cap,
    }
    assert new_unused_imports(result) == []
    assert check_plan(result, source, patches.target) == ()


def test_a_development_build_with_the_old_efforts_becomes_the_release(patches, release):
    wheel = release("0.5.21")
    released = wheel.read(ENCODER)
    old = released.replace(b'"low": 50,\n    "high": 75,', b'"low": 25,\n    "high": 50,')
    assert old != released

    result = plan(patches, MemorySource({ENCODER: old}, wheel, "0.5.21.dev7+g1a2b3c4"))

    assert states(result)[EFFORT] is PENDING
    assert result.patched_files[ENCODER] == released


def test_a_development_build_without_the_encoder_does_not_conflict(patches, release):
    build = MemorySource({}, release("0.5.23"), "0.5.23.dev7+g1a2b3c4")
    assert build.read(ENCODER) is None
    assert states(plan(patches, build))[EFFORT] is FIXED


@pytest.mark.parametrize(("first", "second"), [(ALIAS, CAP), (CAP, ALIAS)])
def test_the_alias_and_the_cap_stand_alone_and_need_no_receipt(patches, release, first, second):
    wheel = release("0.5.21")
    alone = plan(patches, wheel, selection=Selection(only=(first,)))
    assert states(alone)[first] is PENDING
    assert check_plan(alone, wheel, patches.target) == ()

    with_one = MemorySource(alone.patched_files, wheel)
    rest = plan(patches, with_one)
    assert (states(rest)[first], states(rest)[second]) == (PRESENT, PENDING)

    again = plan(patches, MemorySource(rest.patched_files, with_one))
    assert (states(again)[first], states(again)[second]) == (PRESENT, PRESENT)
    assert again.changes == ()
