from typing import Any

import click

from patchkit.actions.capture import capture
from patchkit.cli import options
from patchkit.cli.output import progress, show, show_json
from patchkit.report.captured import capture_fields, capture_lines


@click.command(
    "capture",
    epilog=options.examples(
        "patchkit capture short-timeout --target vllm --tree work",
        "patchkit capture backport --target vllm --tree new --base 0.24.0 --only vllm/envs.py",
    ),
)
@click.argument("name", shell_complete=options.complete_patch)
@options.target
@options.folder("--tree", required=True, help="The edited tree.")
@click.option(
    "--base",
    metavar="DIR|VERSION",
    help="What the tree was before your edits; a wheel will do too. Default: its pin.",
)
@click.option(
    "--only", multiple=True, metavar="PATH", help="Take only this file, folder or glob. Repeatable."
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="PATH",
    help="Leave out this file, folder or glob. Repeatable.",
)
@click.option("--summary", metavar="TEXT", help="What the patch does, in one line.")
@click.option("--dry-run", is_flag=True, help="Show the spec, and write nothing.")
@options.patches
@options.assume_version
@options.no_checks
@options.verbose
@options.as_json
def command(no_checks: bool, verbose: bool, as_json: bool, **given: Any) -> None:
    """Turn an edited tree into the patch NAME.

    Changes that other patches made to the tree are left out. If NAME exists, it is updated.
    """
    result = capture(**given, checks=not no_checks, progress=progress)
    if as_json:
        show_json(capture_fields(result))
    else:
        show(capture_lines(result, options.patches_flags(given["patches"]), verbose))
