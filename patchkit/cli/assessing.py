"""What `verify` and `gate` share: their options, and where their reports go."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

from patchkit.actions.assessment import Assessment
from patchkit.actions.candidate import DEFAULT_TIMEOUT, ProbeSettings
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.errors import InputError
from patchkit.report.assessment import FILE_FORMATS, github
from patchkit.report.assessment.json import assessment_fields
from patchkit.report.assessment.terminal import assessment_lines

Command = Callable[..., None]

_OPTIONS = (
    options.patches,
    options.patch_names(
        "--only", help="Only this patch, with what it requires, or 'contracts'. Repeatable."
    ),
    options.assume_version,
    options.no_checks,
    click.option("--no-probes", is_flag=True, help="Run nothing, and read only parts of wheels."),
    options.interpreter(
        "--probe-python",
        help="Run probes with this interpreter instead of building an environment.",
    ),
    click.option(
        "--probe-timeout",
        type=click.FloatRange(0, min_open=True),
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"Stop one run of a probe after this long. Default: {DEFAULT_TIMEOUT:g}.",
    ),
    click.option(
        "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Probe runs side by side."
    ),
    options.verbose,
    options.as_json,
    *(
        click.option(
            f"--{name}",
            type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
            metavar="FILE",
            help=f"Also write a {name} report. '-' prints it in place of the usual one.",
        )
        for name in FILE_FORMATS
    ),
)


def shared_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def run(
    action: Callable[..., Assessment],
    *,
    no_checks: bool,
    no_probes: bool,
    probe_python: Path | None,
    probe_timeout: float,
    jobs: int,
    verbose: bool,
    as_json: bool,
    **given: Any,
) -> NoReturn:
    files = {name: file for name in FILE_FORMATS if (file := given.pop(name))}
    printed = [name for name, file in files.items() if file == Path("-")]
    if len(printed) + as_json > 1:
        raise InputError("only one report can go to standard output", "Name files for the others.")
    saved = {name: file for name, file in files.items() if name not in printed}
    for file in saved.values():
        # A bad path must fail before the probes run, and an old report must not outlive an error.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")

    settings = ProbeSettings(python=probe_python, timeout=probe_timeout, jobs=jobs)
    probes = None if no_probes else settings
    assessment = action(**given, checks=not no_checks, probes=probes, progress=progress)

    with _github_report(assessment, err=as_json or bool(printed)):
        if as_json:
            show_json(assessment_fields(assessment))
        elif printed:
            show([FILE_FORMATS[printed[0]](assessment)])
        else:
            flags = options.patches_flags(given["patches"])
            show(assessment_lines(assessment, flags, verbose=verbose))
    for name, file in saved.items():
        file.write_text(FILE_FORMATS[name](assessment), encoding="utf-8")
    finish(assessment.exit_code)


@contextmanager
def _github_report(assessment: Assessment, *, err: bool) -> Iterator[None]:
    """On GitHub Actions, keep the runner from obeying text in the report, then annotate."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = secrets.token_hex(16)
    show([f"::stop-commands::{token}"], err=err)
    try:
        yield
    finally:
        show([f"::{token}::"], err=err)
    for line in github.annotations(assessment, Path(os.environ.get("GITHUB_WORKSPACE", "."))):
        show([line], err=err)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("ab") as summary:
            summary.write(
                github.step_summary(assessment, github.MOST_SUMMARY_BYTES - summary.tell())
            )
