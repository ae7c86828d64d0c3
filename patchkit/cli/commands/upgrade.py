from pathlib import Path
from typing import Any

import click

from patchkit.actions.candidate import ProbeSettings
from patchkit.actions.upgrade import abort_upgrade, continue_upgrade, upgrade
from patchkit.cli import assessing, options
from patchkit.cli.output import finish, progress, show, show_json, show_verbatim
from patchkit.report.rebased import abort_fields, abort_lines
from patchkit.report.upgraded import upgrade_fields, upgrade_lines, upgrade_markdown


@click.command(
    "upgrade",
    epilog=options.examples(
        "patchkit upgrade --target sglang --to 0.5.16",
        "patchkit upgrade --continue",
        "patchkit upgrade --continue --theirs top-p:3",
        "patchkit upgrade --continue --park top-p --reason 'The sampler was rewritten'",
    ),
)
@click.option(
    "--target",
    metavar="NAME",
    shell_complete=options.complete_target,
    help="The distribution to upgrade. Default: the one whose upgrade is under way.",
)
@options.new_release
@options.index_url
@options.pre
@options.assume_version
@click.option("--continue", "resume", is_flag=True, help="Go on from the work tree as it is now.")
@click.option("--abort", is_flag=True, help="Discard the work tree of an upgrade that has stopped.")
@click.option(
    "--keep-pin/--drop-pin", default=None, help="Whether the old release stays pinned. Default: no."
)
@click.option(
    "--theirs",
    multiple=True,
    metavar="PATCH[:EDIT]",
    help="Take upstream's side of one edit, or of a whole patch. Repeatable.",
)
@click.option(
    "--both",
    multiple=True,
    metavar="PATCH[:EDIT]",
    help="Where both sides add code, keep upstream's and then yours. Repeatable.",
)
@options.patch_names("--park", help="Leave this patch behind until the next upgrade. Repeatable.")
@click.option("--reason", default="", metavar="TEXT", help="Why --park leaves it behind.")
@click.option(
    "--into",
    multiple=True,
    metavar="PATCH[:FILE]",
    help="The patch that takes the changes to that file, or those that no patch is near.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@options.patches
@options.no_checks
@assessing.probe_options
@options.verbose
@options.as_json
@assessing.report_option("markdown")
def command(
    target: str | None,
    to: str | None,
    resume: bool,
    abort: bool,
    keep_pin: bool | None,
    into: tuple[str, ...],
    as_json: bool,
    markdown: Path | None,
    **given: Any,
) -> None:
    """Move to a new release: merge the patches, check and probe them, and pin it.

    It changes all of that or nothing. Where a person is needed it exits 1, and leaves the whole
    new release in a work tree, with everything that merged and markers for the rest.
    """
    patches, dry_run, reason = given["patches"], given["dry_run"], given["reason"]
    if bool(to) + resume + abort != 1 or (to and not target):
        raise click.UsageError("Give --target and --to, or --continue, or --abort")
    if ((into or given["both"]) and not resume) or (reason and not given["park"]):
        raise click.UsageError("--into and --both go with --continue, and --reason with --park")
    lookup = {name: given[name] for name in ("index_url", "pre", "assume_version")}
    if any(lookup.values()) and not to:
        raise click.UsageError("--index-url, --pre and --assume-version go with --to")
    if abort and (dry_run or given["theirs"] or given["park"]):
        raise click.UsageError("--abort goes with no --dry-run, --theirs or --park")
    if abort:
        folder = abort_upgrade(target, patches=patches)
        if as_json:
            show_json(abort_fields(folder, "upgrade"))
        else:
            show(abort_lines(folder))
        finish(0)

    printed = assessing.prepare_reports({"markdown": markdown} if markdown else {}, as_json)
    probes = ProbeSettings(
        python=given["probe_python"], timeout=given["probe_timeout"], jobs=given["jobs"]
    )
    common = {
        "patches": patches,
        "theirs": given["theirs"],
        "park": dict.fromkeys(given["park"], reason),
        "checks": not given["no_checks"],
        "probes": None if given["no_probes"] else probes,
        "dry_run": dry_run,
        "progress": progress,
    }
    if target and to:
        result = upgrade(target, to, keep_pin=bool(keep_pin), **lookup, **common)
    else:
        result = continue_upgrade(
            target, keep_pin=keep_pin, into=into, both=given["both"], **common
        )

    flags = options.patches_flags(patches)
    flags += [f"--no-{name}" for name in ("checks", "probes") if given[f"no_{name}"]]
    flags += ["--probe-python", str(probes.python)] if probes.python else []
    with assessing.github_report(result.gate, err=as_json or bool(printed)):
        if as_json:
            show_json(upgrade_fields(result, flags))
        elif printed:
            show_verbatim(upgrade_markdown(result, flags, dry_run))
        else:
            show(upgrade_lines(result, flags, dry_run, given["verbose"]))
    if markdown and not printed:
        markdown.write_text(upgrade_markdown(result, flags, dry_run), "utf-8", "backslashreplace")
    finish(result.exit_code)
