from typing import Any

import click

from patchkit.actions.apply import status
from patchkit.cli import options
from patchkit.cli.output import progress
from patchkit.cli.tree_commands import conclude


@click.command(
    "status",
    epilog=options.examples(
        "patchkit status --target vllm",
        "patchkit status --target vllm --check && vllm serve ...",
    ),
)
@options.target
@options.tree
@options.python
@options.patches
@options.only
@options.skip
@click.option("--check", is_flag=True, help="Exit 1 unless the tree is fully patched.")
@options.assume_version
@options.as_json
def command(check: bool, as_json: bool, **given: Any) -> None:
    """Show the state of every patch.

    The digest is the same on two machines that have the same release and the same patched files.
    """
    conclude(lambda: status(**given, progress=progress), must_be_complete=check)
