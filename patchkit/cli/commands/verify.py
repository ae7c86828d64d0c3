from typing import Any

import click

from patchkit.actions.verify import verify
from patchkit.cli import assessing, options


@click.command(
    "verify",
    epilog=options.examples(
        "patchkit verify --target vllm",
        "patchkit verify --no-probes",
        "patchkit verify --target vllm --python /opt/venv/bin/python --no-probes",
    ),
)
@click.option(
    "--target",
    multiple=True,
    metavar="NAME",
    shell_complete=options.complete_target,
    help="The distribution whose patches to prove. Repeatable. Default: every one.",
)
@click.option("--pin", metavar="VERSION[:BUILD]", help="Only this pin. Default: every one.")
@options.folder("--tree", help="Also prove that this tree is exactly its pin plus the patches.")
@options.interpreter("--python", help="The same, for the copy that this interpreter would import.")
@assessing.shared_options
def command(**given: Any) -> None:
    """Prove the patches on the pinned wheels.

    Each probe must fail without its patch and pass with it, and each contract must pass.
    """
    assessing.run(verify, **given)
