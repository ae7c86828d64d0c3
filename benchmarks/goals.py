"""How a benchmark starts and ends: the machine that it ran on, and each goal with its verdict."""

import os
import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import click


@dataclass(frozen=True)
class Goal:
    what: str
    measured: float
    limit: float


def machine() -> str:
    return f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores"


def finish(goals: Sequence[Goal]) -> NoReturn:
    click.echo(f"\n{'Goals':<54}{'measured':>9}{'at most':>9}")
    for goal in goals:
        verdict = "" if goal.measured <= goal.limit else "  MISSED"
        click.echo(f"  {goal.what:<52}{goal.measured:9.2f}{goal.limit:9g}{verdict}")
    sys.exit(any(goal.measured > goal.limit for goal in goals))
