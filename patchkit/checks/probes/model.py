"""What running and judging probes returns."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from patchkit.compat import StrEnum


class CaseOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # by an assertion of the probe's own, in the test's body
    ERROR = "error"  # by any other exception, or outside the body
    SKIPPED = "skipped"


class CaseResult(Struct, frozen=True):
    name: str  # pytest's id, from the probe's folder: `test_probe.py::test_timeout[sync]`
    outcome: CaseOutcome
    message: str = ""
    beyond_upstream: bool = False
    raised_at: str = ""  # an error's last `file:line` in the target or in the probe's own code


class ProbeRun(Struct, frozen=True, kw_only=True):
    """One pytest process on one tree."""

    tests: tuple[CaseResult, ...] = ()
    trouble: str = ""  # why the run as a whole cannot be believed
    log: Path | None = None
    executed: Mapping[str, frozenset[int]] = {}  # the lines of each file, if it was traced

    def having(self, outcome: CaseOutcome) -> tuple[CaseResult, ...]:
        return tuple(test for test in self.tests if test.outcome == outcome)

    @property
    def tally(self) -> str:
        """The number of tests with each outcome, such as `3 failed, 5 passed`."""
        counts = Counter(test.outcome for test in self.tests)
        return ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))


class Verdict(StrEnum):
    PROVEN = "proven"  # fails without the patch, passes with it
    NOT_NEEDED = "not-needed"  # passes without the patch
    STILL_NEEDED = "still-needed"  # fails without the patch, which could not be tried
    HOLDS = "holds"  # upstream has the fix, or a contract passes
    FALSE_FIX = "false-fix"  # `fixed-in` or the code says fixed, and the probe fails
    FAILS = "fails"  # fails on the patched tree
    HARMFUL = "harmful"  # passes without the patch, and fails with it
    PROVES_NOTHING = "proves-nothing"  # passes on a pin that the patch is meant to change
    COULD_NOT_RUN = "could-not-run"
    NO_PROBE = "no-probe"

    @property
    def exit_code(self) -> int:
        if self in (Verdict.FALSE_FIX, Verdict.FAILS, Verdict.HARMFUL, Verdict.PROVES_NOTHING):
            return 1
        return 3 if self is Verdict.COULD_NOT_RUN else 0


class Proof(Struct, frozen=True, kw_only=True):
    """What a patch's probe, or one file of contracts, shows on one release."""

    name: str  # the patch, or `contracts/test_pooling.py`
    path: Path  # the patch's folder, or the contract's file
    verdict: Verdict
    message: str
    hint: str = ""
    culprits: tuple[CaseResult, ...] = ()  # the tests behind a bad verdict
    before: ProbeRun | None = None  # with only the patch's requirements applied
    after: ProbeRun | None = None
