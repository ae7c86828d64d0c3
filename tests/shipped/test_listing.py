"""docs/shipped.md lists what is shipped."""

import re

from patchkit.checks.probes.prove import contract_files
from patchkit.spec.load import list_targets, load_patch_set
from tests.support.shipped import PATCHES

PAGE = (PATCHES.parent / "docs" / "shipped.md").read_text(encoding="utf-8")


def test_the_page_has_each_patch_with_its_bounds_and_each_contract():
    patch_sets = [load_patch_set(target, [PATCHES]) for target in list_targets([PATCHES])]
    patch_rows = re.findall(r"^\| (\w+) \| `([\w-]+)` \| (\S*) ?\| (\S*) ?\|", PAGE, re.MULTILINE)
    assert set(patch_rows) == {
        (each.target.name, patch.name, str(patch.since or ""), str(patch.fixed_in or ""))
        for each in patch_sets
        for patch in each.patches
    }
    assert set(re.findall(r"^\| (\w+) \| `(test_\w+\.py)` \|", PAGE, re.MULTILINE)) == {
        (each.target.name, file.name) for each in patch_sets for file in contract_files(each)
    }
