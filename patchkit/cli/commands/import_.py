from typing import Any

import click

from patchkit.actions.import_ import import_diffs
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.imported import import_fields, import_lines


@click.command(
    "import",
    epilog=options.examples(
        "patchkit import fix.diff --target vllm",
        "patchkit import 00*.patch --target sglang --base 0.5.21",
        "patchkit import debian/patches --target vllm",
        "git diff | patchkit import - --target vllm --name short-timeout",
    ),
)
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, readable=False, allow_dash=True),
)
@options.target
@click.option(
    "--base",
    metavar="DIR|VERSION",
    help="What the diffs were made against; a wheel will do too. Default: the newest pin.",
)
@click.option("--file", metavar="PATH", help="The file that hunks with no file header change.")
@click.option(
    "--name",
    metavar="NAME",
    help="The patch's name; several are numbered. Default: from the subject or the file's name.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out these files or this folder. Repeatable.",
)
@click.option("--reverse", is_flag=True, help="Import what undoes the diffs.")
@options.patches
@options.assume_version
@options.no_checks
@options.verbose
@options.as_json
def command(no_checks: bool, verbose: bool, as_json: bool, **given: Any) -> None:
    """Turn unified diffs into patches.

    Each commit, or each FILE without commits, becomes one patch. FILE may be - for standard
    input, a quilt series, or a folder of diffs. Either every patch is written or none is.
    """
    result = import_diffs(**given, checks=not no_checks, progress=progress)
    flags = options.patches_flags(given["patches"])
    if as_json:
        show_json(import_fields(result, flags))
    else:
        show(import_lines(result, flags, verbose))
    finish(0 if result.ok else 1)
