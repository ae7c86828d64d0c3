"""The JSON Schemas agree with the loader, and the docs with both."""

import itertools
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from patchkit.compat import tomllib
from patchkit.errors import InputError
from patchkit.spec.load import SHIPPED
from patchkit.spec.tables import EditTable, PatchTable, TargetTable, WaiverTable, read_edit
from tests.spec.bad_specs import BAD_SHAPES, REASON, SWAP, WAIVER
from tests.support.cli import patchkit

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validators():
    schemas = {kind: patchkit("schema", kind).expect(0).json for kind in ("patch", "target")}
    for schema in schemas.values():
        Draft7Validator.check_schema(schema)
    return {kind: Draft7Validator(schema) for kind, schema in schemas.items()}


@pytest.mark.parametrize("folder", [SHIPPED, ROOT / "tests/fixtures"], ids=["shipped", "fixtures"])
@pytest.mark.parametrize("kind", ["patch", "target"])
def test_real_specs_are_valid(validators, folder, kind):
    paths = list(folder.rglob(f"{kind}.toml"))
    assert paths
    for path in paths:
        validators[kind].validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize("text", [text for text, _ in BAD_SHAPES])
def test_bad_specs_are_not(validators, text):
    assert not validators["patch"].is_valid(tomllib.loads(text))


def test_a_waiver_is_valid(validators):
    validators["patch"].validate(tomllib.loads(SWAP + WAIVER + REASON))


def test_an_unknown_setting_is_not(validators):
    assert not validators["target"].is_valid({"package": "demo"})


def test_both_allow_the_same_keys_together(validators):
    values = {"match": "1 of 2", "sha256": "0" * 64, "copies": 0, "exact": True, "delete": True}
    values |= {key: [{"add": "A = 1"}] for key in ("either", "edit")}
    keys = [key for key in EditTable.__struct_encode_fields__ if key not in ("file", "scope")]
    for chosen in (c for size in (1, 2, 3) for c in itertools.combinations(keys, size)):
        edit = {"file": "a.py"} | {key: values.get(key, "a") for key in chosen}
        try:
            loads = bool(read_edit(edit, {} if "delete" in edit else {"a.py": b""}, ""))
        except InputError:
            loads = False
        assert validators["patch"].is_valid({"edit": [edit]}) == loads, chosen


@pytest.mark.parametrize("table", [PatchTable, EditTable, WaiverTable, TargetTable])
def test_the_reference_names_every_key(table):
    reference = (ROOT / "docs/specs.md").read_text()
    for key in table.__struct_encode_fields__:
        assert any(form in reference for form in (f"`{key}`", f"`{key} =", f"{key}]]`")), key
