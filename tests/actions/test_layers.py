"""A later layer of patches on top of an earlier one, whose specs are gone."""

import json
import shutil
from pathlib import Path

import pytest

from patchkit.plan.receipt import decode_receipt, layers_of
from tests.support.cli import patchkit
from tests.support.trees import (
    CLIENT,
    LIMIT,
    TIMEOUT,
    Demo,
    assert_record_agrees,
    identities,
    snapshot,
)

FROZEN = Path(__file__).parents[1] / "fixtures/layers-1"
RECEIPT = "demo/patchkit-receipt.json"
DOUBLE = {
    "file": "demo/client.py",
    "scope": "Client.limit",
    "before": "LIMIT",
    "after": "2 * LIMIT",
}
LONGER = {**TIMEOUT, "before": TIMEOUT["after"], "after": "self.queue.get(timeout=60)"}
SITE = ("--layer", "site")


@pytest.fixture
def base(tmp_path):
    base = Demo.make(tmp_path)
    base.original = snapshot(base.tree)
    base.patch("timeout", TIMEOUT, files={"demo/new/extra.py": "X = 1\n"})
    base.run("apply").expect(0)
    return base


@pytest.fixture
def site(base, tmp_path):
    site = Demo(base.tree, tmp_path / "site")
    site.patch("double", DOUBLE)
    return site


def states(run):
    return [(patch["name"], patch["state"]) for patch in run.json["patches"]]


def test_a_layer_needs_no_spec_of_the_one_below_and_both_come_out_in_order(base, site):
    shutil.rmtree(base.patches)
    first = snapshot(base.tree)
    assert "--layer NAME" in site.refuses("apply").out
    site.run("apply", *SITE).expect(0)
    both = CLIENT.replace("get()", "get(timeout=30)").replace("return LIMIT", "return 2 * LIMIT")
    assert site.read("demo/client.py") == both
    assert_record_agrees(site.tree)

    for flags in (SITE, ()):
        site.refuses("apply", *flags, code=0)
        status = site.run("status", "--check", "--json", *flags).expect(0)
        assert states(status) == [("timeout", "applied"), ("double", "applied")]
        assert status.json["layers"] == [
            {"name": None, "patches": ["timeout"]},
            {"name": "site", "patches": ["double"]},
        ]
    text = site.run("status").out
    assert text.index("the unnamed layer") < text.index("timeout") < text.index("layer site")

    site.run("revert", *SITE).expect(0)
    assert snapshot(site.tree) == first
    site.run("apply", *SITE).expect(0)
    reverted = site.run("revert", "--json").expect(0)
    assert states(reverted) == [("double", "pruned"), ("timeout", "pruned")]
    assert snapshot(site.tree) == base.original


def test_every_layers_folder_gives_the_same_verdict_and_digest(base, site):
    digest = site.run("apply", *SITE, "--json").expect(0).json["digest"]
    for run in (base.run, lambda *flags: site.run(*flags, "--patches", base.patches)):
        before = identities(base.tree)
        assert run("status", "--check", "--json").expect(0).json["digest"] == digest
        run("apply").expect(0)
        assert identities(base.tree) == before


def test_a_lower_edit_that_only_its_context_could_place_stays_where_it_is(tmp_path):
    base, site = Demo.make(tmp_path), Demo(tmp_path / "tree", tmp_path / "site")
    base.write("demo/util.py", "LIMIT = 1\nfirst = 1\nprint(LIMIT)\nlast = 2\n")
    base.patch("loud", {"file": "demo/util.py", "before": "print(LIMIT)", "after": "print(-LIMIT)"})
    base.lock()
    base.write("demo/util.py", "LIMIT = 1\nprint(LIMIT)\nfirst = 1\nprint(LIMIT)\nlast = 2\n")
    base.run("apply").expect(0)
    site.patch("limit", LIMIT)
    site.run("apply", *SITE).expect(0)
    expected = "LIMIT = 2\nprint(LIMIT)\nfirst = 1\nprint(-LIMIT)\nlast = 2\n"
    assert site.read("demo/util.py") == expected


@pytest.mark.parametrize(
    "edit",
    [
        LONGER,
        {**TIMEOUT, "before": TIMEOUT["after"], "after": TIMEOUT["before"]},
        {"file": "demo/new/extra.py", "before": "X = 1", "after": "X = 2"},
    ],
    ids=["changes", "undoes", "changes a new file"],
)
def test_the_code_of_a_lower_patch_is_changed_only_by_one_that_requires_it(base, site, edit):
    site.patch("longer", edit)
    assert 'requires = ["timeout"]' in site.refuses("apply", *SITE).out
    site.patch("longer", edit, requires=["timeout"])
    site.run("apply", *SITE).expect(0)
    assert edit["after"] in site.read(edit["file"])
    for demo in (base, site):
        demo.run("status", "--check").expect(0)
    site.run("revert").expect(0)
    assert snapshot(site.tree) == base.original


def test_a_changed_or_pruned_spec_touches_only_its_own_layer(base, site):
    site.run("apply", *SITE).expect(0)
    site.patch("double", {**DOUBLE, "after": "3 * LIMIT"})
    assert "with --layer site" in site.refuses("apply").out
    site.run("apply", *SITE).expect(0)
    assert "return 3 * LIMIT" in site.read("demo/client.py")
    shutil.rmtree(site.patches / "demo/double")
    site.patch("limit", LIMIT)
    site.refuses("apply", *SITE)
    site.run("apply", *SITE, "--prune").expect(0)
    assert site.read("demo/client.py") == CLIENT.replace("get()", "get(timeout=30)")


def test_a_lower_layer_changes_only_files_that_no_upper_one_has(base, site):
    site.run("apply", *SITE).expect(0)
    base.patch("limit", LIMIT)
    base.run("apply").expect(0)
    site.run("status", "--check").expect(0)
    base.patch("timeout", {**TIMEOUT, "after": LONGER["after"]})
    assert "revert --layer site" in base.refuses("apply").out
    base.run("revert").expect(0)
    assert snapshot(base.tree) == base.original


def test_a_patch_never_takes_the_place_of_its_namesake_in_another_layer(base, site):
    site.patch("timeout", LIMIT)
    assert "has a different patch named timeout" in site.refuses("apply", *SITE).out


def test_a_layer_that_is_no_longer_in_the_tree_fails_the_check(base, site):
    site.run("apply", *SITE).expect(0)
    shutil.rmtree(site.tree / "demo/new")
    assert states(site.refuses("status", "--check", "--json"))[0] == ("timeout", "pending")
    site.write("demo/client.py", CLIENT)
    base.refuses("status", "--check")
    site.run("revert").expect(0)
    assert snapshot(site.tree) == base.original


def test_an_edit_by_hand_between_two_layers_is_never_lost(base, site):
    base.write("demo/client.py", base.read("demo/client.py") + "\n\nBY_HAND = 1\n")
    site.run("apply", *SITE).expect(0)
    assert "--keep-edits" in site.refuses("revert").out
    site.run("revert", "--keep-edits").expect(0)
    assert site.read("demo/client.py") == CLIENT + "\n\nBY_HAND = 1\n"


def test_only_the_top_layer_comes_out_alone(base, site, tmp_path):
    site.run("apply", *SITE).expect(0)
    top = Demo(base.tree, tmp_path / "top")
    top.patch("limit", LIMIT)
    top.run("apply", "--layer", "top").expect(0)
    assert "layer top lies on top" in site.refuses("revert", *SITE).out
    assert "Did you mean 'top'?" in site.refuses("revert", "--layer", "tpo", code=2).err
    site.refuses("apply", "--layer", "a b", code=2)


def test_a_lower_layers_waived_finding_does_not_come_back(tmp_path):
    base, site = Demo.make(tmp_path), Demo(tmp_path / "tree", tmp_path / "site")
    base.patch("odd", {**TIMEOUT, "after": "injected(self)"})
    base.run("apply", "--no-checks").expect(0)
    site.patch("double", {**DOUBLE, "after": "unknown * LIMIT"})
    [finding] = site.refuses("apply", *SITE, "--json").json["findings"]
    assert (finding["name"], finding["patch"]) == ("unknown", "double")


def test_only_a_tree_with_a_named_layer_has_the_newer_format(base, site):
    plain = json.loads(base.read(RECEIPT))
    assert (plain["format"], set(plain)) == (1, {"format", "target", "version", "patches", "files"})
    site.run("apply", *SITE).expect(0)
    assert json.loads(base.read(RECEIPT))["format"] == 2


def test_the_frozen_receipt_of_two_layers(tmp_path):
    data = (FROZEN / RECEIPT).read_bytes()
    receipt = decode_receipt(data, "frozen")
    assert [layer.name for layer in layers_of(receipt)] == ["", "site"]
    tree = shutil.copytree(FROZEN, tmp_path / "tree")
    patchkit("revert", "--target", "demo", "--tree", tree).expect(0)
    assert snapshot(tree / "demo").keys() == {"client.py"}
    assert (tree / "demo/client.py").read_text() == CLIENT
