"""Which of the shipped vLLM patches each real release gets. The probes show that they work."""

import pytest

from patchkit.checks.static import check_plan
from patchkit.plan.model import PatchState, Selection
from patchkit.plan.planner import plan
from patchkit.source import MemorySource
from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore
from tests.support.shipped import new_unused_imports

pytestmark = pytest.mark.wheels

MASK, ADVANCE, CALL = (f"reasoning-end-{name}" for name in ("mask", "advance", "tool-call"))
MANAGER = "vllm/v1/structured_output/__init__.py"
REQUEST = "vllm/v1/structured_output/request.py"
SCHEDULER = "vllm/v1/core/sched/scheduler.py"
PENDING, PRESENT, FIXED = PatchState.PENDING, PatchState.PRESENT, PatchState.FIXED_UPSTREAM


@pytest.fixture(scope="module")
def patches():
    return load_patch_set("vllm", ["shipped"])


@pytest.fixture(scope="module")
def release(patches):
    store = WheelStore()
    return lambda version: store.open(patches, version)


def states(result):
    assert result.ok
    return {patch.patch.name: patch.state for patch in result.patches}


@pytest.mark.parametrize(
    ("version", "mask", "advance", "call", "changed"),
    [
        ("0.24.0", PENDING, PENDING, PENDING, {MANAGER, REQUEST, SCHEDULER}),
        ("0.25.0", FIXED, PENDING, PENDING, {MANAGER, SCHEDULER}),
        ("0.26.0", FIXED, PENDING, PENDING, {MANAGER, SCHEDULER}),
        ("0.27.0", FIXED, FIXED, PENDING, {MANAGER}),
        ("0.30.0", FIXED, FIXED, PENDING, {MANAGER}),
        ("0.32.0", FIXED, FIXED, FIXED, set()),
    ],
)
def test_each_release_gets_its_patches(patches, release, version, mask, advance, call, changed):
    source = release(version)
    result = plan(patches, source)
    assert states(result) == {MASK: mask, ADVANCE: advance, CALL: call}
    assert new_unused_imports(result) == []
    assert set(result.patched_files) == changed
    assert check_plan(result, source, patches.target) == ()


def test_a_release_before_the_patches_is_refused_untouched(patches, release):
    result = plan(patches, release("0.23.0"))
    assert not result.ok
    assert {patch.state for patch in result.patches} == {PatchState.TOO_EARLY}
    assert result.changes == ()


@pytest.mark.parametrize(
    ("file", "code"),
    [
        (MANAGER, b"new_token_ids: list[int] | None = None"),
        (MANAGER, b"def trim_reasoning_for_advance("),
        (REQUEST, b"reasoning_end_token_index: int | None = None"),
        (SCHEDULER, b"new_token_ids=new_token_ids\n"),
    ],
)
def test_the_public_names_are_those_of_upstreams_fix(patches, release, file, code):
    assert code not in release("0.24.0").read(file)
    assert code in plan(patches, release("0.24.0")).patched_files[file]
    assert code in release("0.27.0").read(file)


def test_the_code_alone_shows_how_far_a_tree_is_patched(patches, release):
    wheel = release("0.24.0")
    first = plan(patches, wheel, selection=Selection(only=(MASK,)))
    assert check_plan(first, wheel, patches.target) == ()

    half = MemorySource(first.patched_files, wheel)
    second = plan(patches, half)
    assert states(second) == {MASK: PRESENT, ADVANCE: PENDING, CALL: PENDING}
    assert first.patched_files | second.patched_files == plan(patches, wheel).patched_files

    again = plan(patches, MemorySource(second.patched_files, half))
    assert states(again) == {MASK: PRESENT, ADVANCE: PRESENT, CALL: PRESENT}
    assert again.changes == ()
