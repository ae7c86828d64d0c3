"""What goes between markers, and what is said of it. The cases are in disputes.toml."""

from operator import attrgetter
from pathlib import Path

import pytest

from patchkit.capturing.revise import revise
from patchkit.compat import tomllib
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Follower
from patchkit.placement.comparison import MisplacedError
from patchkit.rebasing.advice import advice_on
from patchkit.rebasing.disputes import disputes_in
from patchkit.rebasing.markers import compile_fault, with_bases, with_sides
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.regions import regions_of
from patchkit.source import MemorySource
from patchkit.spec.model import Patch

CASES = tomllib.loads(Path(__file__).with_name("disputes.toml").read_text())
CORE, OTHER = "demo/core.py", "demo/other.py"


def disputed(case):
    """Every edit counts as a conflict, so that the cases outlast a cleverer merge."""
    base = MemorySource({CORE: case["base"].encode(), OTHER: case.get("was", "").encode()})
    new = MemorySource({CORE: case["theirs"].encode(), OTHER: case.get("other", "").encode()})
    edits = revise([], base, {CORE: case["ours"].encode()}).steps
    carrier = Carrier(
        Patch(name="p", edits=edits), Workspace(base), Workspace(new), Follower(base, new)
    )
    entries = [entry.refused(MisplacedError("")) for entry in carrier.entries()]
    disputes = disputes_in("p", regions_of(carrier, entries, carrier.new), carrier.new)
    return carrier.new.file(CORE), advice_on(disputes, carrier)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_hunks_and_advice(case):
    file, advice = disputed(case)
    disputes = list(advice)
    if "hunks" in case:
        assert [[each.ours, each.theirs] for each in disputes] == case["hunks"]
    if "upstream" in case:
        assert {each.upstream for each in advice.values()} == {case["upstream"]}
    assert {each.likely for each in advice.values()} == {case.get("likely")}
    assert with_sides(file, disputes, attrgetter("theirs")) == file.data
    if not case.get("orphan"):
        assert not compile_fault(with_bases(file, disputes))
        for chosen in (disputes, *([each] for each in disputes)):
            assert not compile_fault(with_sides(file, chosen, attrgetter("ours")))
