"""From probe runs to verdicts. Nothing that did not run counts as a pass or as a failure."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from patchkit.checks.probes.model import CaseOutcome, ProbeRun, Proof, Verdict
from patchkit.plan.model import PatchResult, PatchState

_ONLY_ASSERTIONS = (
    "Only a failed assertion shows the bug. Catch the exception and call `pytest.fail`, and do "
    "not import what the patch adds."
)


def judge_change(result: PatchResult, before: ProbeRun, after: ProbeRun, *, pinned: bool) -> Proof:
    """Judge a patch that changes the release."""
    patch = result.patch
    proof = partial(Proof, name=patch.name, path=patch.folder, before=before, after=after)
    if not _ran(before):
        hint = _ONLY_ASSERTIONS if before.having(CaseOutcome.ERROR) and _ran(after) else ""
        return replace(_could_not_run(proof, before, "without the patch"), hint=hint)
    if after.trouble:
        return _could_not_run(proof, after, "with the patch")
    # The probe ran without the patch, so an exception with it is the patch's doing.
    if broken := after.having(CaseOutcome.FAILED) + after.having(CaseOutcome.ERROR):
        if not pinned and _upstream_suffices(before):
            message = "No longer needed: the probe passes without the patch, and fails with it."
            return proof(verdict=Verdict.HARMFUL, message=message, culprits=broken)
        return proof(
            verdict=Verdict.FAILS,
            message="The probe fails with the patch.",
            hint="The edits fit but do not do their job on this release: change the patch.",
            culprits=broken,
        )
    failed = before.having(CaseOutcome.FAILED)
    passed = {test.name for test in after.having(CaseOutcome.PASSED)}
    if unrun := [test.name for test in failed if test.name not in passed]:
        trouble = f"{unrun[0]} was skipped or not collected"
        return _could_not_run(proof, replace(after, trouble=trouble), "with the patch")
    if pinned and not failed:
        return proof(
            verdict=Verdict.PROVES_NOTHING,
            message="The probe passes without the patch, so it proves nothing.",
            hint="Add a test that fails without the patch, or set `fixed-in` if it is not needed.",
        )
    if not pinned and _upstream_suffices(before):
        beyond = ", but for tests that go beyond upstream's fix" if failed else ""
        message = f"No longer needed: the probe passes without the patch{beyond}."
        return proof(verdict=Verdict.NOT_NEEDED, message=message)
    return proof(verdict=Verdict.PROVEN, message="The probe fails before and passes after.")


def judge_untouched(result: PatchResult, run: ProbeRun) -> Proof:
    """Judge a patch that is upstream, is said to be, or does not fit."""
    patch = result.patch
    proof = partial(Proof, name=patch.name, path=patch.folder, before=run)
    failed = run.having(CaseOutcome.FAILED)
    if not _ran(run):
        return _could_not_run(proof, run, "without the patch")
    if result.state not in (PatchState.PRESENT, PatchState.FIXED_UPSTREAM):
        if failed:
            message = "Still needed: the probe fails without the patch."
            return proof(verdict=Verdict.STILL_NEEDED, message=message)
        message = "No longer needed: the probe passes without the patch."
        return proof(verdict=Verdict.NOT_NEEDED, message=message)
    if not failed:
        return proof(verdict=Verdict.HOLDS, message="The probe passes without the patch.")
    if result.state == PatchState.FIXED_UPSTREAM:
        message = f'`fixed-in = "{patch.fixed_in}"` is false: the probe fails on this release.'
        hint = "Raise `fixed-in`, or remove it."
    else:
        message = "Upstream has every edit, yet the probe fails."
        hint = "Extend the patch, or mark tests that go further than upstream `beyond_upstream`."
    return proof(verdict=Verdict.FALSE_FIX, message=message, hint=hint, culprits=failed)


def judge_contract(file: Path, shared: ProbeRun) -> Proof:
    """Judge one file of contracts, out of the run that it shared with the others."""
    tests = tuple(test for test in shared.tests if test.name.partition("::")[0] == file.name)
    run = replace(shared, tests=tests)
    if not run.trouble and len(run.having(CaseOutcome.SKIPPED)) == len(tests):
        run = replace(run, trouble="every test was skipped" if tests else "it has no test to run")
    proof = partial(Proof, name=f"{file.parent.name}/{file.name}", path=file, after=run)
    if not run.trouble and (failed := run.having(CaseOutcome.FAILED)):
        return proof(
            verdict=Verdict.FAILS,
            message="The contract is broken.",
            hint="Clients rely on this: adapt them and the contract, or patch it back.",
            culprits=failed + run.having(CaseOutcome.ERROR),
        )
    if not _ran(run):
        return _could_not_run(proof, run, "on this release")
    return proof(verdict=Verdict.HOLDS, message="The contract holds.")


def no_probe(result: PatchResult) -> Proof:
    return Proof(
        name=result.patch.name,
        path=result.patch.folder,
        verdict=Verdict.NO_PROBE,
        message="It has no probe, so nothing shows that it works.",
        hint="Add a test_probe.py beside its patch.toml. Only files named test_*.py count.",
    )


def _ran(run: ProbeRun) -> bool:
    return not run.trouble and not run.having(CaseOutcome.ERROR)


def _upstream_suffices(run: ProbeRun) -> bool:
    failed = run.having(CaseOutcome.FAILED)
    shown = not failed or any(not test.beyond_upstream for test in run.having(CaseOutcome.PASSED))
    return shown and all(test.beyond_upstream for test in failed)


def _could_not_run(proof: partial[Proof], run: ProbeRun, where: str) -> Proof:
    errors = run.having(CaseOutcome.ERROR)
    cause = run.trouble or errors[0].message.partition("\n")[0]
    return proof(
        verdict=Verdict.COULD_NOT_RUN,
        message=f"Could not run {where}: {cause}",
        culprits=errors,
    )
