"""What `pin`, `vendor` and `export` share."""

from collections.abc import Sequence

import click

pin = click.option(
    "--pin", metavar="VERSION", help="Which of the target's pins. Default: the newest."
)


def patches_flags(patches: Sequence[str]) -> list[str]:
    """The same `--patches`, for the command that a report suggests next."""
    return [word for folder in patches for word in ("--patches", folder)]
