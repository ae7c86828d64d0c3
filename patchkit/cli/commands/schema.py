import json

import click

from patchkit.cli import options
from patchkit.cli.output import show
from patchkit.spec.schema import patch_schema, target_schema

_SCHEMAS = {"patch": patch_schema, "target": target_schema}


@click.command(
    "schema",
    epilog=options.examples(
        "patchkit schema > patches/patch.schema.json",
        "patchkit schema target > patches/target.schema.json",
    ),
)
@click.argument("kind", type=click.Choice(list(_SCHEMAS)), default="patch")
def command(kind: str) -> None:
    """Print the JSON Schema of patch.toml or target.toml.

    An editor checks a spec against it if the spec's first line is

    \b
      #:schema ../../patch.schema.json
    """
    show([json.dumps(_SCHEMAS[kind](), indent=2)])
