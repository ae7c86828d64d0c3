"""Probes and contracts on trees that `verify` never sees: other releases, and altered pins."""

import re
import shutil

import pytest

import patchkit
from patchkit.actions.vendor import vendor
from patchkit.checks.probes.model import CaseOutcome, Verdict
from tests.support.shipped import PATCHES, copy_patches, replace_contracts, run_contracts

pytestmark = pytest.mark.probes

MASK, ADVANCE = "reasoning-end-mask", "reasoning-end-advance"


def functions(tests):
    return {test.name.partition("::")[2].partition("[")[0] for test in tests}


def test_each_of_the_five_faults_shows_on_untouched_vllm(tmp_path):
    # `verify` runs the second probe with the first patch applied.
    folder = copy_patches(tmp_path, "vllm")
    replace_contracts(folder, [folder / name / "test_probe.py" for name in (MASK, ADVANCE)])
    for patch in list(folder.glob("reasoning-*")):
        shutil.rmtree(patch)

    runs = [proof.after for proof in run_contracts(folder, "0.24.0")]

    assert not any(run.having(CaseOutcome.ERROR) for run in runs)
    failed = [test for run in runs for test in run.having(CaseOutcome.FAILED)]
    assert functions(failed) >= {
        "test_drafts_after_the_marker_are_constrained",
        "test_bonus_token_after_the_marker_is_constrained",
        "test_structural_tag_is_not_fed_reasoning",
        "test_answer_in_the_markers_step_advances_the_grammar",
        "test_marker_among_accepted_drafts_is_found",
    }
    sweeps = [re.search(r"(\d+) of (\d+) scenarios", test.message) for test in failed]
    assert [sum(int(each[n]) for each in sweeps if each) for n in (1, 2)] == [390, 720]


def test_the_second_reasoning_patch_works_on_upstreams_own_first():
    (release,) = patchkit.gate("vllm", "0.25.0", patches=[PATCHES], only=[MASK, ADVANCE]).releases
    verdicts = {patch.name: patch.verdict for patch in release.patches if patch.proof}
    assert verdicts == {MASK: Verdict.HOLDS, ADVANCE: Verdict.PROVEN}


def test_upstreams_own_harmony_release_passes_the_probes_that_do_not_go_beyond_it():
    both = ["force-reasoning", "harmony-chat"]
    (release,) = patchkit.gate("sglang", "0.5.0rc0", patches=[PATCHES], only=both).releases
    verdicts = {patch.name: patch.verdict for patch in release.patches if patch.proof}
    assert verdicts == dict.fromkeys(both, Verdict.HOLDS)


def test_the_deepseek_patches_work_on_the_newest_release():
    both = ["dsv41-thinking-alias", "dsv41-token-cap"]
    (release,) = patchkit.gate("sglang", "1.0.1", patches=[PATCHES], only=both).releases
    verdicts = {patch.name: patch.verdict for patch in release.patches if patch.proof}
    assert verdicts == dict.fromkeys(both, Verdict.PROVEN)


def test_the_effort_table_is_proven_where_the_old_budgets_are_put_back(tmp_path):
    assert vendor("sglang", tmp_path, patches=[PATCHES], pin="0.5.21", pristine=True).ok
    encoder = tmp_path / "sglang/srt/entrypoints/openai/encoding_dsv41.py"
    old = encoder.read_bytes().replace(b'"low": 50,\n    "high": 75', b'"low": 25,\n    "high": 50')
    encoder.write_bytes(old)

    name = "dsv41-effort-table"
    (release,) = patchkit.gate("sglang", tmp_path, patches=[PATCHES], only=[name]).releases

    assert [patch.verdict for patch in release.patches if patch.name == name] == [Verdict.PROVEN]


# Each stands for a later release, which has a new field in the request and one in the response.
NEW_FIELDS = {
    "vllm": """
        [[edit]]
        file = "vllm/entrypoints/pooling/pooling/protocol.py"
        scope = "PoolingCompletionRequest"
        add = "novelty: int | None = None"

        [[edit]]
        file = "vllm/entrypoints/pooling/pooling/protocol.py"
        scope = "PoolingResponseData"
        add = "novelty: int = 1"
    """,
    "sglang": """
        [[edit]]
        file = "sglang/srt/managers/io_struct.py"
        scope = "GenerateReqInput"
        add = "novelty: Optional[int] = None"

        [[edit]]
        file = "sglang/srt/managers/schedule_batch.py"
        scope = "FINISH_LENGTH.to_json"
        before = '"type": "length",'
        after = '"type": "length", "novelty": 1,'
    """,
}
CHANGED_DEFAULT = {
    "vllm": """
        [[edit]]
        file = "vllm/entrypoints/pooling/pooling/protocol.py"
        scope = "PoolingCompletionRequest"
        add = 'endianness: str = "big"'
    """,
    "sglang": """
        [[edit]]
        file = "sglang/srt/managers/io_struct.py"
        scope = "GenerateReqInput._normalize_single_inputs"
        before = "self.top_logprobs_num = 0"
        after = "self.top_logprobs_num = 1"
    """,
}


def contract_after(change, folder, target, version):
    patches = copy_patches(folder, target)
    (patches / "upstream-change").mkdir()
    (patches / "upstream-change" / "patch.toml").write_text(f'summary = "A change"\n{change}')
    (release,) = patchkit.verify(target, pin=version, patches=[folder], only=["contracts"]).releases
    (proof,) = release.contracts
    return proof


@pytest.mark.parametrize(("target", "version"), [("vllm", "0.24.0"), ("sglang", "0.5.21")])
def test_a_contract_lets_new_optional_fields_pass(tmp_path, target, version):
    assert contract_after(NEW_FIELDS[target], tmp_path, target, version).verdict == Verdict.HOLDS


@pytest.mark.parametrize(
    ("target", "version", "culprit"),
    [
        ("vllm", "0.24.0", "test_packing_defaults_to_native_float32"),
        ("sglang", "0.5.21", "test_the_logprob_defaults"),
    ],
)
def test_a_contract_fails_on_a_changed_default(tmp_path, target, version, culprit):
    proof = contract_after(CHANGED_DEFAULT[target], tmp_path, target, version)
    assert proof.verdict == Verdict.FAILS
    assert culprit in functions(proof.culprits)
