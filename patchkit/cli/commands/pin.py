from typing import Any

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
        "patchkit pin vllm --pre --index-url https://example.com/nightly",
        "patchkit pin 'sglang @ git+https://github.com/sgl-project/sglang@main'",
        "patchkit pin --drop vllm==0.24.0",
    ),
)
@click.argument("release")
@click.option("--tag", default="", metavar="TEXT", help="Take a wheel with this in its name.")
@options.index_url
@options.pre
@options.assume_version
@click.option("--drop", is_flag=True, help="Take the pin out of the lock.")
@options.patches
@options.as_json
def command(
    release: str, drop: bool, patches: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """Fix an upstream build by hash in patchkit.lock.

    RELEASE is NAME==VERSION, or NAME alone for the latest release; or a wheel or sdist by path or
    URL, git+URL@REV or a folder, after 'NAME @' if its files do not say the name. It is fetched and
    checked once. The target's other pins stay.
    """
    if drop and any(given.values()):
        raise click.UsageError("--drop takes only the name of a pin, as NAME==VERSION[:BUILD]")
    if drop:
        result = drop_pin(release, patches=patches)
    else:
        result = pin(release, patches=patches, **given, progress=progress)
    if as_json:
        show_json(pin_fields(result, options.patches_flags(patches)))
    else:
        show(pin_lines(result, options.patches_flags(patches)))
