"""The shipped patches come with their context."""

import pytest

from tests.support.cli import patchkit


@pytest.mark.wheels
def test_every_context_is_current():
    report = patchkit("lock", "--check", "--patches", "shipped", "--json").json
    assert {patch["target"] for patch in report["patches"]} == {"sglang", "vllm"}
    assert [patch["name"] for patch in report["patches"] if patch["was"] != "current"] == []
