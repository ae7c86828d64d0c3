"""What `verify`, `gate` and `upgrade` share: their options, and where their reports go."""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

from patchkit.actions.assessment import Assessment
from patchkit.actions.candidate import DEFAULT_TIMEOUT, ProbeSettings
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json, show_verbatim
from patchkit.errors import InputError
from patchkit.report.assessment import FILE_FORMATS, github
from patchkit.report.assessment.json import assessment_fields
from patchkit.report.assessment.terminal import assessment_lines

Command = Callable[..., None]

_PROBE_OPTIONS = (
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
)


def probe_options(command: Command) -> Command:
    return _with(_PROBE_OPTIONS, command)


def report_option(name: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{name}",
        type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
        metavar="FILE",
        help=f"Also write a {name} report. '-' prints it in place of the usual one.",
    )


def shared_options(command: Command) -> Command:
    only = options.patch_names(
        "--only", help="Only this patch, with what it requires, or 'contracts'. Repeatable."
    )
    first = (options.patches, only, options.assume_version, options.no_checks, *_PROBE_OPTIONS)
    last = (options.verbose, options.as_json, *map(report_option, FILE_FORMATS))
    return _with((*first, *last), command)


def _with(decorators: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    for option in reversed(decorators):
        command = option(command)
    return command


def prepare_reports(files: Mapping[str, Path], as_json: bool) -> list[str]:
    """Empty the files of these formats. Returns the one that goes to standard output, if any."""
    printed = [name for name, file in files.items() if file == Path("-")]
    if len(printed) + as_json > 1:
        raise InputError("only one report can go to standard output", "Name files for the others.")
    for file in (file for name, file in files.items() if name not in printed):
        # A bad path must fail before the probes run, and an old report must not outlive an error.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")
    return printed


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
    printed = prepare_reports(files, as_json)
    saved = {name: file for name, file in files.items() if name not in printed}

    settings = ProbeSettings(python=probe_python, timeout=probe_timeout, jobs=jobs)
    probes = None if no_probes else settings
    assessment = action(**given, checks=not no_checks, probes=probes, progress=progress)

    with github_report(assessment, err=as_json or bool(printed)):
        if as_json:
            show_json(assessment_fields(assessment))
        elif printed:
            show_verbatim(FILE_FORMATS[printed[0]](assessment))
        else:
            flags = options.patches_flags(given["patches"])
            show(assessment_lines(assessment, flags, verbose=verbose))
    for name, file in saved.items():
        file.write_text(FILE_FORMATS[name](assessment), encoding="utf-8")
    finish(assessment.exit_code)


@contextmanager
def github_report(assessment: Assessment | None, *, err: bool) -> Iterator[None]:
    """On GitHub Actions, keep the runner from obeying text in the report, then annotate."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = secrets.token_hex(16)
    show_verbatim(f"::stop-commands::{token}", err=err)
    try:
        yield
    finally:
        show_verbatim(f"::{token}::", err=err)
    if assessment is None:
        return
    for line in github.annotations(assessment, Path(os.environ.get("GITHUB_WORKSPACE", "."))):
        show_verbatim(line, err=err)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("ab") as summary:
            summary.write(
                github.step_summary(assessment, github.MOST_SUMMARY_BYTES - summary.tell())
            )
