from pathlib import Path
from typing import Any, get_args

import click

from patchkit.actions.export import ExportFormat, export
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.text import warning_lines
from patchkit.report.wheels import export_fields, export_lines


@click.command(
    "export",
    epilog=options.examples(
        "patchkit export --target vllm --format diff --out vllm.diff",
        "patchkit export --target sglang --format series --out mails",
        "patchkit export --target vllm --format overlay --out overlay",
        "patchkit export --target vllm --format wheel --out dist",
    ),
)
@options.target
@click.option(
    "--format",
    required=True,
    type=click.Choice(get_args(ExportFormat)),
    help="A unified diff, one mail for each patch, the changed files, or a whole patched wheel.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(readable=False, allow_dash=True),
    metavar="PATH",
    help="A file for a diff, and else a folder. A diff or a series takes - for standard output.",
)
@click.option(
    "--site-packages",
    metavar="DIR",
    help="Where the package lies in the deployment, for the printed commands and mounts.",
)
@options.pin
@options.patches
@options.only
@options.skip
@options.no_checks
@options.as_json
def command(
    out: str, site_packages: str | None, no_checks: bool, as_json: bool, **given: Any
) -> None:
    """Write a pin's patches out for use without patchkit."""
    piped = out == "-"
    if piped and as_json:
        raise click.UsageError("--json and --out - cannot share standard output.")
    if site_packages and given["format"] not in ("diff", "overlay"):
        raise click.UsageError("--site-packages goes with --format diff or overlay.")
    result = export(
        **given, out=None if piped else Path(out), checks=not no_checks, progress=progress
    )
    if as_json:
        show_json(export_fields(result, site_packages))
    elif piped and result.ok:
        click.echo(result.diff, nl=False)
        for warning in (*result.checked.plan.context_warnings, *result.warnings):
            show(warning_lines(warning), err=True)
    else:
        show(export_lines(result, site_packages), err=piped)
    finish(0 if result.ok else 1)
