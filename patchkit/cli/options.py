"""Options that several commands share. Each is a decorator, named as its parameter is."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from patchkit.errors import PatchkitError

FOLDER = click.Path(exists=True, file_okay=False, readable=False, path_type=Path)


def examples(*commands: str) -> str:
    """The end of a command's help: pass it as `epilog`."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


def patches_flags(patches: Sequence[str]) -> list[str]:
    """The same `--patches`, for the command that a report suggests next."""
    return [word for folder in patches for word in ("--patches", folder)]


def complete_target(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from patchkit.spec.load import list_targets

    try:
        targets = list_targets(ctx.params.get("patches") or ())
    except PatchkitError:
        return []
    return [name for name in targets if name.startswith(start)]


def complete_patch(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from patchkit.spec.load import list_targets, load_patch_set

    given, patches = ctx.params.get("target") or (), ctx.params.get("patches") or ()
    try:
        names = [given] if isinstance(given, str) else given or list_targets(patches)
        found = [patch for name in names for patch in load_patch_set(name, patches).patches]
    except PatchkitError:
        return []
    return [patch.name for patch in found if patch.name.startswith(start)]


# Kinds of option. Each takes a flag and its help, as `click.option` does.
folder = partial(click.option, type=FOLDER, metavar="DIR")
interpreter = partial(click.option, type=click.Path(readable=False, path_type=Path), metavar="EXE")
patch_names = partial(click.option, multiple=True, metavar="NAME", shell_complete=complete_patch)

target = click.option(
    "--target",
    required=True,
    metavar="NAME",
    shell_complete=complete_target,
    help="The distribution to patch, such as vllm.",
)
targets = click.option(
    "--target",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_target,
    help="The distribution to patch, such as vllm. Repeatable.",
)
every_target = partial(click.option, "--all", "every", is_flag=True)
layer = partial(click.option, "--layer", metavar="NAME")
patches = click.option(
    "--patches",
    multiple=True,
    metavar="DIR",
    type=click.Path(readable=False),
    help="A folder of patches, or the word 'shipped'. Repeatable. "
    "Default: ./patches if it holds the target, else the shipped ones.",
)
tree = folder(
    "--tree", help="The folder that holds the package, the package itself, or a checkout."
)
python = interpreter(
    "--python",
    help="Use the copy that this interpreter would import. Default: the active environment.",
)
pin = click.option(
    "--pin", metavar="VERSION[:BUILD]", help="Which of the target's pins. Default: the newest."
)
new_release = click.option(
    "--to",
    metavar="RELEASE",
    help="The new release: a version, 'latest', a wheel or sdist by path or URL, git+URL@REV or a "
    "folder.",
)
index_url = click.option(
    "--index-url", default="", metavar="URL", help="Look for the release here, as for a nightly."
)
pre = click.option("--pre", is_flag=True, help="Let 'latest' and ranges take pre-releases too.")
only = patch_names("--only", help="Consider only this patch. Repeatable.")
skip = patch_names("--skip", help="Leave this patch out. Repeatable.")
assume_version = click.option(
    "--assume-version",
    metavar="VERSION",
    help="Take the target to be this release, where its own version is missing or wrong.",
)
assume_versions = click.option(
    "--assume-version",
    multiple=True,
    metavar="[NAME==]VERSION",
    help="Take a target to be this release, where its own version is missing or wrong.",
)
no_checks = click.option(
    "--no-checks", is_flag=True, help="Leave out every check of the code but compiling."
)
verbose = click.option(
    "--verbose", is_flag=True, help="Show every finding, however long the report."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
