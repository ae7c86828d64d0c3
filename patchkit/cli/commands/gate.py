from typing import Any

import click

from patchkit.actions.gate import gate
from patchkit.cli import assessing, options


@click.command(
    "gate",
    epilog=options.examples(
        "patchkit gate --target vllm --to latest",
        "patchkit gate --target vllm --to 0.24.0..latest --no-probes",
        "patchkit gate --target sglang --to ../sglang --junit gate.xml",
    ),
)
@options.target
@click.option(
    "--to",
    required=True,
    multiple=True,
    metavar="RELEASE",
    help="A version, 'latest', a range FIRST..LAST, a wheel or sdist by path or URL, "
    "git+URL@REV or a folder. Repeatable.",
)
@options.index_url
@options.pre
@assessing.shared_options
def command(**given: Any) -> None:
    """Say whether a new release can be used, and what it takes.

    Exits 0 only if `apply` would, with the specs as they are, and no check, probe or contract
    fails.
    """
    assessing.run(gate, **given)
