"""Law 7, over generated programs: what `apply` takes with context, the merge gives too."""

from collections import Counter
from random import Random

import pytest

from benchmarks.laws.checks import BrokenLawError
from benchmarks.laws.upgrades import check_upgrades, upgraded, with_base
from patchkit.edits.guide import Guide
from tests.laws.programs import Program
from tests.laws.test_laws import SEEDS, Case
from tests.support.planning import FILE, Tree, patch, syntax_of


def random_upgrades(seed):
    return check_upgrades(FILE, "".join(Program(seed).pieces(style=seed)).encode(), Random(seed))


def test_apply_gives_what_the_merge_gives():
    counts = sum(map(random_upgrades, SEEDS), Counter())
    tried, taken = counts.values()
    assert tried / 5 < taken < tried


def test_the_law_breaks_once_the_context_is_ignored(monkeypatch):
    monkeypatch.setattr(
        Guide, "knows", lambda self, step, file, only_rebased=False: not only_rebased
    )
    with pytest.raises(BrokenLawError, match="law 7"):
        for seed in range(100):
            random_upgrades(seed)


def test_changes_to_different_statements_add_up_or_are_refused():
    """The expected program owes nothing to the merge, so a fault that both share shows here."""
    taken = 0
    for seed in SEEDS:
        case = Case(seed)
        upstream = Tree(case.source)
        upstream.apply(patch("theirs", *case.edits[:-1]))
        ours = with_base(patch("ours", case.edits[-1]), FILE, case.source)
        if result := upgraded(ours, FILE, case.source, upstream.files[FILE]):
            assert syntax_of(result) == syntax_of(case.expected), seed
            taken += 1
    assert taken > len(SEEDS) / 2
