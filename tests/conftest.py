"""Tests that compare with git or GNU patch are skipped without them. `.ci/run` insists on both."""

import io
import os
import pathlib
import shutil
import sys

import pytest


def _looked_up_at_each_call(module, name):
    return staticmethod(lambda *args, **keywords: getattr(module, name)(*args, **keywords))


# Python 3.10's pathlib keeps these from its import, so the faults that tests plant would miss it.
if sys.version_info < (3, 11):
    pathlib._NormalAccessor.open = _looked_up_at_each_call(io, "open")
    for call in ("rename", "replace", "link", "symlink", "unlink", "mkdir", "rmdir", "chmod"):
        setattr(pathlib._NormalAccessor, call, _looked_up_at_each_call(os, call))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    error = call.excinfo and call.excinfo.value
    program = error.filename if isinstance(error, FileNotFoundError) else None
    if program in ("git", "patch") and not shutil.which(program):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"{program} is not installed")
    return report
