"""How `apply`, `status` and `revert` end: the report, the commands to run next, the exit code."""

from collections.abc import Callable
from typing import NoReturn

import click

from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult
from patchkit.cli.output import finish, show, show_json
from patchkit.edits.result import Cause
from patchkit.report.text import command_line, short_path
from patchkit.report.tree import tree_fields, tree_lines

_PLACE = ("target", "tree", "python", "patches")
_SELECTION = ("only", "skip", "assume_version", "prune", "no_checks", "keep_edits")


def conclude(action: Callable[[], TreeResult], *, must_be_complete: bool = False) -> NoReturn:
    context = click.get_current_context()
    command = context.command.name or ""
    try:
        result = action()
        exit_code = int(must_be_complete and not result.complete)
    except TreeRefusalError as refusal:
        result, exit_code = refusal.result, refusal.exit_code
    following = _next_commands(command, result)
    if context.params["as_json"]:
        show_json(tree_fields(command, result, following, exit_code))
    else:
        show(tree_lines(command, result, following, diff=context.params.get("dry_run", False)))
    finish(exit_code)


def _next_commands(command: str, result: TreeResult) -> list[str]:
    writer = "apply" if command == "status" else command
    again = [writer, *_given(*_PLACE, *_SELECTION)]
    if result.complete:
        return []
    if result.outcome != Outcome.REFUSED:
        return [command_line(*again)]
    # A problem's hint names the flag that settles it. Only a flag without a value can be added.
    hints = " ".join(problem.hint for problem in result.plan.problems)
    flags = [flag for flag in ("--prune", "--keep-edits") if flag in hints and flag not in again]
    if command == "revert" or result.plan.problems:
        asks_version = "--assume-version" in hints and "--assume-version" not in again
        flags += ["--assume-version", "VERSION"] if asks_version else []
        return [command_line(*again, *flags)] if flags else []
    causes = {e.conflict.cause for p in result.plan.patches for e in p.edits if e.conflict}
    if causes - {Cause.OVERLAP, Cause.EDITED, Cause.MISFIT, Cause.UNREADABLE}:
        tree = ["--tree", short_path(result.location.parent)]
        return [command_line("rebase", *_given("target", "patches", "assume_version"), *tree)]
    # Only a change to a spec or to the tree helps; this shows whether it did.
    return [command_line(*again, "--dry-run")]


def _given(*names: str) -> list[object]:
    """These options as the user gave them, to be repeated in another command."""
    params = click.get_current_context().params
    words: list[object] = []
    for name in names:
        flag, given = "--" + name.replace("_", "-"), params.get(name)
        for value in given if isinstance(given, tuple) else filter(None, [given]):
            words += [flag] if value is True else [flag, value]
    return words
