from typing import Any

import click

from patchkit.actions.rebase import abort_rebase, continue_rebase, rebase
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.rebased import abort_fields, abort_lines, rebase_fields, rebase_lines


@click.command(
    "rebase",
    epilog=options.examples(
        "patchkit rebase --target vllm --to 0.26.0",
        "patchkit rebase --target vllm --continue",
        "patchkit rebase --target sglang --tree ~/src/sglang --base 0.5.21",
    ),
)
@options.target
@options.new_release
@click.option("--tree", type=options.FOLDER, metavar="DIR", help="The new release, as a folder.")
@click.option(
    "--base",
    metavar="DIR|VERSION",
    help="The release that the specs fit. Default: the nearest pin below the new one.",
)
@click.option("--continue", "resume", is_flag=True, help="Go on, with the conflicts resolved.")
@click.option("--abort", is_flag=True, help="Discard the work tree of a rebase that has stopped.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@options.patches
@options.assume_version
@options.index_url
@options.pre
@options.no_checks
@options.verbose
@options.as_json
def command(
    target: str,
    resume: bool,
    abort: bool,
    dry_run: bool,
    no_checks: bool,
    verbose: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Move the specs to a new release, by a three-way merge.

    Where both sides changed the same code it exits 1, leaves the specs as they are, and writes
    the files with conflict markers for you to resolve.
    """
    patches = given.pop("patches")
    if (resume or abort) and (any(given.values()) or (abort and (resume or dry_run))):
        raise click.UsageError(
            "--continue and --abort go with no release, and --abort with no --dry-run"
        )
    if abort:
        folder = abort_rebase(target, patches=patches)
        if as_json:
            show_json(abort_fields(folder))
        else:
            show(abort_lines(folder))
        finish(0)
    common = {"patches": patches, "checks": not no_checks, "dry_run": dry_run, "progress": progress}
    result = continue_rebase(target, **common) if resume else rebase(target, **common, **given)
    if as_json:
        show_json(rebase_fields(result))
    else:
        flags = options.patches_flags(patches)
        flags += ["--no-checks"] if no_checks and result.plan is None else []
        show(rebase_lines(result, flags, dry_run, verbose))
    finish(0 if result.ok else 1)
