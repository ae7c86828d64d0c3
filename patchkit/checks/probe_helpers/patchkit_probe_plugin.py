"""The pytest plugin through which patchkit learns how a probe went.

It runs in the probe's environment, and writes one JSON file when the session ends.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

BEYOND_UPSTREAM = "beyond_upstream"

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--patchkit-tree", type=Path, help="the folder that holds the package")
    parser.addoption("--patchkit-scratch", type=Path, help="the folder to work in")
    parser.addoption("--patchkit-package", help="the target's import name")
    parser.addoption("--patchkit-results", type=Path, help="where to write the results")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{BEYOND_UPSTREAM}: tests more than upstream's own fix")
    config.pluginmanager.register(Recorder(config))
    os.chdir(config.getoption("patchkit_scratch"))
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    """Kill the run's process group once patchkit is gone: a signal to patchkit misses it."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(0, signal.SIGKILL)


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._tree: Path = config.getoption("patchkit_tree").resolve()
        self._shared_code = config.rootpath.resolve().parent
        self._package: str = config.getoption("patchkit_package")
        self._results: Path = config.getoption("patchkit_results")
        self._tests: dict[str, dict[str, Any]] = {}
        self._selected = 0

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = len(session.items)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._record(report.nodeid, "skipped", _skip_reason(report))

    def pytest_exception_interact(
        self, call: pytest.CallInfo[Any], report: pytest.CollectReport | pytest.TestReport
    ) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            error = call.excinfo.value
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            self._record(report.nodeid, "error", _describe(error), raised_at=self._place(error))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.skipped:
            outcome, message = "skipped", _skip_reason(report)
        elif report.failed:
            outcome = "failed" if self._is_probes_assertion(call) else "error"
            message = _describe(call.excinfo.value) if call.excinfo else report.longreprtext
        elif call.when == "call":
            outcome, message = "passed", ""
        else:
            return
        self._record(
            item.nodeid,
            outcome,
            message,
            beyond_upstream=item.get_closest_marker(BEYOND_UPSTREAM) is not None,
            raised_at=self._place(call.excinfo.value)
            if outcome == "error" and call.excinfo
            else "",
        )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A subtest's failure may reach this hook alone, and its test then passes.
        if report.failed and report.nodeid not in self._tests:
            self._record(report.nodeid, "failed", report.longreprtext)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        files = [Path(file).resolve() for file in self._loaded_files()]
        strays = [str(file) for file in files if not file.is_relative_to(self._tree)]
        ended_normally = exitstatus in (0, 1, pytest.ExitCode.NO_TESTS_COLLECTED)
        results = {
            "tests": list(self._tests.values()),
            "complete": ended_normally and len(self._tests) >= self._selected,
            "imported": bool(files),
            "stray": min(strays, default=None),
        }
        self._results.write_text(json.dumps(results), encoding="utf-8")

    def _record(self, name: str, outcome: str, message: str, **details: object) -> None:
        earlier = self._tests.get(name, {}).get("outcome")
        if earlier == "error" or (earlier == "failed" and outcome != "error"):
            return
        self._tests[name] = {
            "name": name,
            "outcome": outcome,
            "message": message[:2000].encode(errors="backslashreplace").decode(),
            **details,
        }

    def _place(self, error: BaseException) -> str:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            for root in (self._tree, self._shared_code):
                if (file := Path(frame.filename).resolve()).is_relative_to(root):
                    return f"{file.relative_to(root)}:{frame.lineno}"
        return ""

    def _is_probes_assertion(self, call: pytest.CallInfo[None]) -> bool:
        """Whether the probe's own assertion failed. One in the target is a crash like any other."""
        if call.when != "call" or call.excinfo is None:
            return call.when == "call"
        raised_in = Path(str(call.excinfo.traceback[-1].path)).resolve()
        is_assertion = call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        return is_assertion and not raised_in.is_relative_to(self._tree)

    def _loaded_files(self) -> list[str]:
        # Not getattr: lazy modules import their contents on any access.
        namespaces = [
            getattr(module, "__dict__", {})
            for name, module in list(sys.modules.items())
            if f"{name}.".startswith(f"{self._package}.")
        ]
        return [names["__file__"] for names in namespaces if names.get("__file__")]


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _skip_reason(report: pytest.CollectReport | pytest.TestReport) -> str:
    return report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
