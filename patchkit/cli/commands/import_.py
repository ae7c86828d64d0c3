from typing import Any

import click

from patchkit.actions.import_ import abort_import, continue_import, import_diffs
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.imported import import_fields, import_lines
from patchkit.report.rebased import abort_fields, abort_lines

_FROM_THE_START = ("files", "base", "file", "reverse", "merge", "assume_version")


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
@click.option(
    "--merge",
    is_flag=True,
    help="Merge hunks whose context is stale, and leave the rest in a work tree to resolve.",
)
@click.option("--continue", "resume", is_flag=True, help="Go on from the work tree of --merge.")
@click.option("--abort", is_flag=True, help="Discard the work tree of --merge.")
@options.patches
@options.assume_version
@options.no_checks
@options.verbose
@options.as_json
def command(
    resume: bool, abort: bool, no_checks: bool, verbose: bool, as_json: bool, **given: Any
) -> None:
    """Turn unified diffs into patches.

    Each commit, or each FILE without commits, becomes one patch. FILE may be - for standard
    input, a quilt series, or a folder of diffs. Either every patch is written or none is.
    """
    if bool(given["files"]) + resume + abort != 1:
        raise click.UsageError("Give the diffs to import, or --continue, or --abort")
    if not given["files"] and any(given.pop(key) for key in _FROM_THE_START):
        raise click.UsageError("Of the import's options, only --name and --exclude can be changed")
    if abort:
        folder = abort_import(given["target"], patches=given["patches"])
        if as_json:
            show_json(abort_fields(folder, "import"))
        else:
            show(abort_lines(folder))
        finish(0)
    run = continue_import if resume else import_diffs
    result = run(**given, checks=not no_checks, progress=progress)
    flags = options.patches_flags(given["patches"])
    flags += ["--no-checks"] if no_checks and result.work_tree else []
    if as_json:
        show_json(import_fields(result, flags))
    else:
        show(import_lines(result, flags, verbose))
    finish(0 if result.ok else 1)
