"""What `gate` says of real releases once it has run their code. Each takes a minute or two."""

import pytest

from tests.support.cli import patchkit
from tests.support.probing import patches_in, verdicts

pytestmark = pytest.mark.probes

MASK, ADVANCE, CALL = (f"reasoning-end-{name}" for name in ("mask", "advance", "tool-call"))


def gate(target, to, *only):
    words = (word for name in only for word in ("--only", name))
    return patchkit("gate", "--target", target, "--to", to, "--patches=shipped", "--json", *words)


def contract(run):
    [only] = run.json["releases"][0]["contracts"]
    return only


def test_vllm_0_26_has_one_patch_upstream_and_needs_the_others():
    run = gate("vllm", "0.26.0").expect(0)
    assert verdicts(run) == {MASK: "holds", ADVANCE: "proven", CALL: "proven"}
    after = patches_in(run)[ADVANCE]["probe"]["after"]["tests"]
    assert [test["outcome"] for test in after if "test_sweep" in test["name"]] == ["passed"] * 4
    assert contract(run)["verdict"] == "holds"


@pytest.mark.parametrize(
    ("version", "patch", "verdict"),
    [("0.27.0", ADVANCE, "holds"), ("0.31.0", CALL, "proven"), ("0.32.0", CALL, "holds")],
)
def test_the_probes_agree_with_the_bounds(version, patch, verdict):
    assert verdicts(gate("vllm", version, patch).expect(0))[patch] == verdict


def test_vllm_0_35_breaks_the_pooling_contract_and_nothing_else():
    run = gate("vllm", "0.35.0").expect(1)
    assert verdicts(run) == {MASK: "holds", ADVANCE: "holds", CALL: "holds"}
    [broken] = [test for test in contract(run)["after"]["tests"] if test["outcome"] != "passed"]
    assert broken["outcome"] == "failed"
    assert "add_special_tokens defaults to null, not true" in broken["message"]


def test_without_fixed_in_vllm_0_30_gives_the_line_to_add(without_fixed_in):
    words = ("--target", "vllm", "--to", "0.30.0", "--only", MASK, "--only", ADVANCE)
    out = patchkit("gate", *words, "--patches", without_fixed_in).expect(1).out
    for name in (MASK, ADVANCE):
        assert f"{name}: conflict, no longer needed" in out
        assert f'Set `fixed-in = "0.30.0"` in {without_fixed_in}/vllm/{name}/patch.toml.' in out
    assert "rebase" not in out


def test_sglang_0_5_23_keeps_the_alias_and_the_cap():
    run = gate("sglang", "0.5.23").expect(0)
    found = verdicts(run)
    assert (found["dsv41-thinking-alias"], found["dsv41-token-cap"]) == ("proven", "proven")
    assert found["dsv41-effort-table"] == "holds"
    assert contract(run)["verdict"] == "holds"
