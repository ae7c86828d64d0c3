import click

from patchkit.actions.pin import drop_pin, pin
from patchkit.cli import options
from patchkit.cli.output import progress, show, show_json
from patchkit.report.wheels import pin_fields, pin_lines


@click.command(
    "pin",
    epilog=options.examples(
        "patchkit pin vllm==0.24.0",
        "patchkit pin vllm==0.24.0 --tag aarch64",
        "patchkit pin --drop vllm==0.24.0",
    ),
)
@click.argument("release")
@click.option("--tag", default="", metavar="TEXT", help="Take a wheel with this in its name.")
@click.option("--drop", is_flag=True, help="Take the pin out of the lock.")
@options.patches
@options.as_json
def command(release: str, tag: str, drop: bool, patches: tuple[str, ...], as_json: bool) -> None:
    """Fix an upstream wheel by hash in patchkit.lock.

    RELEASE is NAME==VERSION, NAME alone for the latest release, or a wheel file. The wheel is
    downloaded and checked once. The target's other pins stay.
    """
    if drop:
        result = drop_pin(release, patches=patches)
    else:
        result = pin(release, patches=patches, tag=tag, progress=progress)
    if as_json:
        show_json(pin_fields(result, options.patches_flags(patches)))
    else:
        show(pin_lines(result, options.patches_flags(patches)))
