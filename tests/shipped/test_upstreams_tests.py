"""vLLM's own tests of structured output, from the first sdist with both fixes, on 0.24.0."""

import shutil

import pytest

from patchkit.checks.probes.model import CaseOutcome
from patchkit.spec.load import default_target
from patchkit.wheels.store import WheelStore
from tests.support.shipped import copy_patches, run_contracts

pytestmark = pytest.mark.probes

SDIST_SHA256 = "862671641625d6cfb7aaab98a5386126738b59ca50e5d01ca539a4e32f63ffcb"
FILES = [
    "tests/v1/structured_output/test_reasoning_structured_output.py",
    "tests/v1/structured_output/test_backend_guidance.py",
    "tests/v1/structured_output/test_utils.py",
    "tests/v1/structured_output/test_validation.py",
    "tests/v1/structured_output/test_regex_compilation_timeout.py",
    "tests/v1/spec_decode/test_mtp_structured_output.py",
]
# Their default model is large, and they read only its configuration.
CONFTEST = """
from functools import partial
from harness.model import model_path
import pytest

@pytest.fixture(autouse=True)
def scripted_model(request, monkeypatch):
    if hasattr(request.module, "TOKENIZER"):
        config = partial(request.module.ModelConfig, model=model_path())
        monkeypatch.setattr(request.module, "ModelConfig", config)

def pytest_collection_modifyitems(items):  # This one downloads a tokenizer, and tests no patch.
    items[:] = [item for item in items if "mistral_tokenizer" not in item.name]
"""
STILL_FAILING = {
    "test_structured_outputs_rejected_for_diffusion_models": "0.24.0 raises a plain ValueError",
    "test_degenerate_structured_outputs_rejected": "0.24.0 lacks that check of a request",
}


def failing(folder, patched):
    sdist = WheelStore().from_index(default_target("vllm"), "0.27.0", tag="sdist")
    assert sdist.sha256 == SDIST_SHA256
    patches = copy_patches(folder, "vllm")
    for each in [patches / "contracts", *([] if patched else patches.glob("reasoning-*"))]:
        shutil.rmtree(each)
    (patches / "contracts").mkdir()
    (patches / "contracts/conftest.py").write_text(CONFTEST)
    for path in FILES:
        (patches / "contracts" / path.rpartition("/")[2]).write_bytes(sdist.read(path))
    tests = [test for proof in run_contracts(patches, "0.24.0") for test in proof.after.tests]
    assert len(tests) == 46
    return [test.name for test in tests if test.outcome is not CaseOutcome.PASSED]


def test_what_still_fails_has_nothing_to_do_with_the_patches(tmp_path):
    names = failing(tmp_path, patched=True)
    assert {name.partition("::")[2].partition("[")[0] for name in names} == STILL_FAILING.keys()
    assert len(names) == 3


def test_without_the_patches_more_fail(tmp_path):
    assert len(failing(tmp_path, patched=False)) == 14
