from typing import Any

import click

from patchkit.actions.apply import apply_all
from patchkit.cli import options
from patchkit.cli.tree_commands import conclude


@click.command(
    "apply",
    epilog=options.examples(
        "patchkit apply --target vllm",
        "patchkit apply --target vllm --python /opt/venv/bin/python --dry-run",
        "patchkit apply --target sglang --tree ~/src/sglang --patches ./patches",
        "patchkit apply --all --patches site-patches --layer site",
    ),
)
@options.targets
@options.every_target(help="Every target that has patches.")
@options.tree
@options.python
@options.patches
@options.layer(help="Apply these patches as this layer, and keep those of other layers.")
@options.only
@options.skip
@click.option("--prune", is_flag=True, help="Take out applied patches that this set lacks.")
@click.option("--dry-run", is_flag=True, help="Check, show the diff, and write nothing.")
@options.assume_versions
@options.no_checks
@options.as_json
def command(no_checks: bool, as_json: bool, **given: Any) -> None:
    """Put every patch into every target, or change nothing.

    Exit 0 means that every change is in the tree. A second run writes nothing.
    """
    conclude(apply_all, **given, checks=not no_checks)
