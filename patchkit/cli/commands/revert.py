from typing import Any

import click

from patchkit.actions.revert import revert_all
from patchkit.cli import options
from patchkit.cli.tree_commands import conclude


@click.command(
    "revert",
    epilog=options.examples(
        "patchkit revert --target vllm",
        "patchkit revert --target vllm --tree vendor/vllm --keep-edits",
        "patchkit revert --all --layer site",
    ),
)
@options.targets
@options.every_target(help="Every target that has a receipt.")
@options.tree
@options.python
@options.patches
@options.layer(help="Take out only this layer, the top one. Default: every layer, from the top.")
@click.option(
    "--keep-edits",
    is_flag=True,
    help="In files that were edited since, take out only the patches and keep those edits.",
)
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@options.as_json
def command(as_json: bool, **given: Any) -> None:
    """Take out every applied patch.

    The tree's receipt gives back each original byte, so the specs are not needed.
    """
    conclude(revert_all, **given)
