from typing import Any

import click

from patchkit.actions.capture import capture
from patchkit.actions.capture_commits import capture_commits
from patchkit.cli import options
from patchkit.cli.output import progress, show, show_json
from patchkit.report.captured import capture_fields, capture_lines
from patchkit.report.commits import commits_fields, commits_lines

_FOR_ONE_PATCH = ("name", "base", "only", "exclude", "summary", "assume_version")


@click.command(
    "capture",
    epilog=options.examples(
        "patchkit capture short-timeout --target vllm --tree work",
        "patchkit capture backport --target vllm --tree new --base 0.24.0 --only vllm/envs.py",
        "patchkit capture --git --target vllm --tree work",
    ),
)
@click.argument("name", required=False, shell_complete=options.complete_patch)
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
@click.option("--git", is_flag=True, help="Write each commit of `vendor --git` back as a patch.")
@click.option(
    "--prune", is_flag=True, help="With --git, delete the patches whose commits are gone."
)
@click.option("--dry-run", is_flag=True, help="Show the spec, and write nothing.")
@options.patches
@options.assume_version
@options.no_checks
@options.verbose
@options.as_json
def command(
    git: bool, prune: bool, no_checks: bool, verbose: bool, as_json: bool, **given: Any
) -> None:
    """Turn an edited tree into the patch NAME, or with --git, its commits into patches.

    Changes that other patches made to the tree are left out. If NAME exists, it is updated.
    """
    flags = options.patches_flags(given["patches"])
    if git:
        for key in _FOR_ONE_PATCH:
            if given.pop(key):
                word = "NAME" if key == "name" else "--" + key.replace("_", "-")
                raise click.UsageError(f"--git takes every commit as it is, and so no {word}")
        commits = capture_commits(**given, prune=prune, checks=not no_checks, progress=progress)
        if as_json:
            show_json(commits_fields(commits))
        else:
            show(commits_lines(commits, flags, verbose))
        return
    if given["name"] is None or prune:
        raise click.UsageError("Give a NAME for the patch, or --git; --prune goes only with --git")
    result = capture(**given, checks=not no_checks, progress=progress)
    if as_json:
        show_json(capture_fields(result))
    else:
        show(capture_lines(result, flags, verbose))
