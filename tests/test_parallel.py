import os
import threading
import time

import pytest

from patchkit import parallel
from patchkit.parallel import parallel_map

TASKS = range(40)


@pytest.fixture(autouse=True)
def alone_on_four_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 4)
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # The test runner has threads.


def after_a_worker(flag, in_worker):
    """A task of which a worker gets at least one, since its parent waits for that."""

    def task(number):
        if parallel.is_worker:
            flag.touch()
            in_worker()
        deadline = time.monotonic() + 30
        while not flag.exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return number, parallel.is_worker

    return task


def test_results_come_in_order_from_several_processes(tmp_path):
    results = parallel_map(after_a_worker(tmp_path / "flag", lambda: None), range(600))
    assert [number for number, _ in results] == list(range(600))
    assert any(in_worker for _, in_worker in results)


@pytest.mark.parametrize(
    "fault", [lambda: os._exit(1), parallel.require_parent], ids=["dies", "needs its parent"]
)
def test_the_tasks_of_a_failed_worker_are_done_again(tmp_path, fault):
    results = parallel_map(after_a_worker(tmp_path / "flag", fault), TASKS)
    assert results == [(number, False) for number in TASKS]


def test_the_error_is_that_of_the_first_task_that_fails():
    def task(number):
        if number % 7 == 5:
            raise ValueError(number)

    with pytest.raises(ValueError, match=r"^5$"):
        parallel_map(task, TASKS)


def test_a_program_with_threads_is_not_forked(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    monkeypatch.delattr(os, "fork")
    assert parallel_map(str, TASKS) == list(map(str, TASKS))
