from pathlib import Path
from typing import Any

import click

from patchkit.actions.backport import DEFAULT_BUDGET, DEFAULT_MAX_LINES, backport
from patchkit.actions.candidate import DEFAULT_TIMEOUT, ProbeSettings
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.backported import backport_fields, backport_lines

_FILE = click.Path(exists=True, dir_okay=False, readable=False, path_type=Path)
_SECONDS = click.FloatRange(0, min_open=True)


@click.command(
    "backport",
    epilog=options.examples(
        "patchkit backport fix --target vllm --from 0.25.0 vllm/v1/request.py:Request",
        "patchkit backport fix --target vllm --from 0.25.0 --diff 44297.diff",
        "patchkit backport fix --target vllm --from 0.25.0 --probe test_probe.py",
    ),
)
@click.argument("name")
@click.argument("definitions", nargs=-1, metavar="[FILE[:DEFINITION]]...")
@options.target
@click.option(
    "--from",
    "later",
    required=True,
    metavar="DIR|VERSION",
    help="The later release to take code from; a wheel will do too.",
)
@click.option(
    "--diff",
    type=click.Path(exists=True, readable=False, allow_dash=True),
    metavar="FILE",
    help="Take this change of upstream's.",
)
@click.option(
    "--probe", type=_FILE, metavar="FILE", help="Take what makes these tests pass, and keep them."
)
@click.option(
    "--base",
    metavar="DIR|VERSION",
    help="The release to patch. Default: the newest pin below --from.",
)
@click.option("--summary", metavar="TEXT", help="What the patch does, in one line.")
@click.option(
    "--max-lines",
    type=click.IntRange(1),
    default=DEFAULT_MAX_LINES,
    metavar="N",
    help=f"Stop past this many changed lines. Default: {DEFAULT_MAX_LINES}.",
)
@click.option(
    "--budget",
    type=_SECONDS,
    default=DEFAULT_BUDGET,
    metavar="SECONDS",
    help=f"End the search of --probe after this long. Default: {DEFAULT_BUDGET:g}.",
)
@options.interpreter(
    "--probe-python", help="Run the probe with this interpreter instead of building an environment."
)
@click.option(
    "--probe-timeout",
    type=_SECONDS,
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"Stop one run of the probe after this long. Default: {DEFAULT_TIMEOUT:g}.",
)
@options.patches
@options.no_checks
@options.verbose
@options.as_json
def command(
    probe_python: Path | None,
    probe_timeout: float,
    no_checks: bool,
    verbose: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Take code from a later release, as the patch NAME.

    Say what to take by naming files or definitions, by a diff, or by a probe. What that code
    needs comes along, until the checks find nothing.
    """
    context = click.get_current_context()
    for name in () if given["probe"] else ("budget", "probe_python", "probe_timeout"):
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} goes with --probe")
    probes = ProbeSettings(python=probe_python, timeout=probe_timeout)
    result = backport(**given, probes=probes, checks=not no_checks, progress=progress)
    flags = options.patches_flags(given["patches"])
    if as_json:
        show_json(backport_fields(result, flags))
    else:
        show(backport_lines(result, flags, verbose))
    finish(0 if result.ok else 1)
