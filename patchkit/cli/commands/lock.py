import click

from patchkit.actions.lock import lock
from patchkit.cli import options
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.report.locked import lock_fields, lock_lines
from patchkit.spec.load import list_targets


@click.command(
    "lock",
    epilog=options.examples(
        "patchkit lock --target vllm",
        "patchkit lock --target vllm --base 0.25.0",
        "patchkit lock --check",
    ),
)
@click.option(
    "--target", multiple=True, metavar="NAME", help="The package. Repeatable. Default: every one."
)
@click.option(
    "--base", multiple=True, metavar="DIR|VERSION", help="Record this release too. Repeatable."
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if one is missing or stale.")
@options.patches
@options.as_json
def command(
    target: tuple[str, ...],
    base: tuple[str, ...],
    check: bool,
    patches: tuple[str, ...],
    as_json: bool,
) -> None:
    """Write each patch's context.json, after you change a spec.

    It holds hashes of the code around each edit, on every pin. With it, `apply` refuses a match
    that is not the code which the edit was written for.
    """
    targets = target or list_targets(patches)
    if base and len(targets) != 1:
        raise click.UsageError("--base needs one --target")
    results = [lock(t, base=base, patches=patches, check=check, progress=progress) for t in targets]
    if as_json:
        show_json(lock_fields(results))
    else:
        show(lock_lines(results, options.patches_flags(patches)))
    finish(0 if all(result.ok for result in results) else 1)
