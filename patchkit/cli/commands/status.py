from typing import Any

import click

from patchkit.actions.apply import status_all
from patchkit.cli import options
from patchkit.cli.tree_commands import conclude


@click.command(
    "status",
    epilog=options.examples(
        "patchkit status --target vllm",
        "patchkit status --all --check && vllm serve ...",
    ),
)
@options.targets
@options.every_target(help="Every target that has patches.")
@options.tree
@options.python
@options.patches
@options.layer(help="The layer that these patches are. The other layers are shown too.")
@options.only
@options.skip
@click.option("--check", is_flag=True, help="Exit 1 unless the tree is fully patched.")
@options.assume_versions
@options.as_json
def command(check: bool, as_json: bool, **given: Any) -> None:
    """Show the state of every patch.

    The digest is the same on two machines that have the same release and the same patched files.
    """
    conclude(status_all, **given, must_be_complete=check)
