"""What `gate --no-probes` says of real releases."""

import ast

import pytest

from patchkit import gate
from patchkit.report.assessment import FILE_FORMATS
from patchkit.report.assessment.overview import table_of
from tests.support.cli import patchkit
from tests.support.probing import patches_in

pytestmark = pytest.mark.wheels

MASK, ADVANCE = "reasoning-end-mask", "reasoning-end-advance"
ALIAS, CAP = "dsv41-thinking-alias", "dsv41-token-cap"
EARLY, FIXED, CHANGED = "too early", "fixed upstream", "applies, scope changed"
WHEEL_BYTES = 303_698_761  # of vllm 0.26.0


def read_only(target, to, *args, patches="shipped", env=None):
    words = ("--target", target, "--to", to, "--patches", patches, "--no-probes")
    return patchkit("gate", *words, *args, env=env)


def sweep(target, releases):
    """The assessment, and its table as plain rows."""
    result = gate(target, releases, patches=["shipped"], probes=None)
    for report in FILE_FORMATS.values():
        assert "not checked" in report(result)
    table = table_of(result)
    rows = {name: [status for status, _ in row] for name, row in table.rows.items()}
    return result, {"": table.headings, **rows}


def failing(result):
    return [release.label for release in result.releases if release.exit_code]


def calls(release, file):
    """The name and the keywords of every call in a file, once it is patched."""
    nodes = ast.walk(ast.parse(release.plan.patched_files[file]))
    return {
        (ast.unparse(node.func).rpartition(".")[2], *(each.arg for each in node.keywords))
        for node in nodes
        if isinstance(node, ast.Call)
    }


@pytest.mark.parametrize(("words", "share"), [((), 0.06), (("--no-checks",), 0.01)])
def test_a_cold_gate_finds_one_patch_upstream_in_a_small_part_of_the_wheel(tmp_path, words, share):
    cache = {"PATCHKIT_CACHE": str(tmp_path)}
    run = read_only("vllm", "0.26.0", "--json", *words, env=cache).expect(0)
    patches = patches_in(run)
    assert (patches[MASK]["fit"], patches[ADVANCE]["fit"]) == ("fixed-upstream", "scope-changed")
    [change] = patches[ADVANCE]["edits"][0]["scope_changes"]
    assert change["scope"] == "Scheduler.update_from_output"
    assert "trim_reasoning_for_advance" in change["diff"]
    assert "torchcodec>=0.14" in run.json["releases"][0]["new_requirements"]
    assert 0 < run.json["traffic"]["bytes"] <= WHEEL_BYTES * share


@pytest.mark.slow
def test_every_vllm_release():
    result, table = sweep("vllm", "0.19.0..0.35.0")
    assert table[""] == [
        "0.19.0..0.23.0",
        "0.24.0",
        "0.25.0..0.26.0",
        "0.27.0..0.31.0",
        "0.32.0..0.35.0",
    ]
    assert table[MASK] == [EARLY, "applies", FIXED, FIXED, FIXED]
    assert table[ADVANCE] == [EARLY, "applies", CHANGED, FIXED, FIXED]
    assert table["reasoning-end-tool-call"] == [EARLY, "applies", CHANGED, CHANGED, FIXED]
    labels = [release.label for release in result.releases]
    assert failing(result) == labels[: labels.index("0.24.0")]
    for release in result.releases[labels.index("0.24.0") : labels.index("0.27.0")]:
        found = calls(release, "vllm/v1/core/sched/scheduler.py")
        assert {("should_advance", "new_token_ids"), ("trim_reasoning_for_advance",)} <= found
        assert ("should_advance",) in found  # the calls for drafts stay as they are


@pytest.mark.slow
def test_every_sglang_release():
    result, table = sweep("sglang", "0.4.10..1.0.1")
    early, middle, late = "0.4.10..0.4.10.post1", "0.5.1..0.5.20", "0.5.23..1.0.1"
    assert table[""] == [early, "0.4.10.post2", middle, "0.5.21", "0.5.22", late]
    assert table["harmony-chat"] == table["force-reasoning"] == [EARLY, "applies", *[FIXED] * 4]
    assert table["dsv41-effort-table"] == [*[EARLY] * 3, "upstream", "upstream", FIXED]
    assert table[ALIAS] == table[CAP] == [*[EARLY] * 3, "applies", CHANGED, CHANGED]
    assert failing(result) == ["0.4.10", "0.4.10.post1"]
    for release in result.releases[-4:]:
        found = calls(release, "sglang/srt/entrypoints/openai/serving_chat.py")
        assert {"align_thinking_switches", "cap_new_tokens"} <= {name for name, *_ in found}


def test_without_fixed_in_every_edit_is_accounted_for_on_the_rewritten_manager(without_fixed_in):
    out = read_only("vllm", "0.30.0", "--verbose", patches=without_fixed_in).expect(1).out
    assert f"  {ADVANCE}: conflict\n    conflict: edit 1\n    gone: edits 2, 3, 4, 5\n" in out
    assert "defines no StructuredOutputManager.should_advance" in out
    assert "+ if new_token_ids and not self.structured_output_manager.accept_tokens(" in out
    assert "$ patchkit upgrade --target vllm --to 0.30.0" in out
    assert "fixed-in =" not in out  # only a probe can tell
