"""Finding the command, running it, and turning whatever happens into an exit code."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from patchkit.cli import commands
from patchkit.cli.failures import report_failure
from patchkit.cli.options import examples
from patchkit.cli.repeats import refuse_repeats


class LazyGroup(click.Group):
    """Imports only the command that runs, so that no command pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = Path(commands.__file__).parent.glob("[a-z]*.py")
        return sorted(module.stem.rstrip("_") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in (cmd_name, f"{cmd_name}_"):
            if module.isidentifier() and Path(commands.__path__[0], f"{module}.py").is_file():
                return getattr(import_module(f"{commands.__name__}.{module}"), "command", None)
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            from difflib import get_close_matches

            near = get_close_matches(args[0], self.list_commands(ctx), n=1)
            ctx.fail(f"No such command {args[0]!r}." + "".join(f" Try {n!r}." for n in near))
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, click.Context(command, ctx, name), words)
        return name, command, words


@click.group(
    "patchkit",
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples("patchkit apply --target vllm", "patchkit gate --target vllm --to latest"),
)
@click.version_option(package_name="patchkit", message="%(prog)s %(version)s")
@click.option("--traceback", is_flag=True, help="Show the Python traceback of an error.")
def group(traceback: bool) -> None:
    """Carry source patches on vLLM, SGLang and other Python packages.

    \b
    Exit codes:
      0  done, or nothing to do
      1  the patches and the code disagree
      2  bad usage, or a bad spec, lock or diff
      3  the surroundings failed: network, permissions, disk
    """


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        code = group.main(args, prog_name="patchkit", standalone_mode=False)
    except Exception as error:
        # The arguments may not have parsed, so these two flags are read from the raw words.
        traceback = "--traceback" in args or os.environ.get("PATCHKIT_TRACEBACK") == "1"
        return report_failure(error, as_json="--json" in args, traceback=traceback)
    return code if isinstance(code, int) else 0
