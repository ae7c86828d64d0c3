from pathlib import Path
from typing import Any

import click

from patchkit.actions.vendor import vendor
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.wheels import vendor_fields, vendor_lines


@click.command(
    "vendor",
    epilog=options.examples(
        "patchkit vendor --target vllm --tree vendor",
        "patchkit vendor --target vllm --tree work --git",
        "patchkit vendor --target sglang --tree work --pin 0.5.21 --pristine",
    ),
)
@options.target
@click.option(
    "--tree",
    required=True,
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    metavar="DIR",
    help="The folder to hold the package. Other targets may share it.",
)
@options.pin
@click.option("--pristine", is_flag=True, help="Apply no patches.")
@click.option(
    "--git", is_flag=True, help="Make the folder a repository, with one commit for each patch."
)
@options.patches
@options.only
@options.skip
@options.no_checks
@options.as_json
def command(no_checks: bool, as_json: bool, **given: Any) -> None:
    """Unpack a pinned wheel into a folder, patched.

    A second run writes only what differs. Edits that no patch holds are never overwritten.
    """
    result = vendor(**given, checks=not no_checks, progress=progress)
    flags = options.patches_flags(given["patches"])
    if as_json:
        show_json(vendor_fields(result, flags))
    else:
        show(vendor_lines(result, flags))
    finish(0 if result.ok else 1)
