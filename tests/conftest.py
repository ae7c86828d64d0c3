"""Tests that compare with git or GNU patch are skipped without them. `.ci/run` insists on both."""

import shutil

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    error = call.excinfo and call.excinfo.value
    program = error.filename if isinstance(error, FileNotFoundError) else None
    if program in ("git", "patch") and not shutil.which(program):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"{program} is not installed")
    return report
