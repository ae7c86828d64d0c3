"""How `apply`, `status` and `revert` end: the report, the commands to run next, the exit code."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click

from patchkit.actions.targets import Versions
from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult
from patchkit.cli.output import finish, progress, show, show_json
from patchkit.edits.result import Cause
from patchkit.report.text import command_line, short_path
from patchkit.report.tree import tree_fields, tree_lines, trees_fields, trees_lines
from patchkit.spec.layout import normalise_target

_PLACE = ("target", "every", "tree", "python", "patches", "layer")
_SELECTION = ("only", "skip", "assume_version", "prune", "no_checks", "keep_edits")


def conclude(
    action: Callable[..., Sequence[TreeResult]],
    *,
    target: Sequence[str],
    every: bool,
    must_be_complete: bool = False,
    **given: Any,
) -> NoReturn:
    context = click.get_current_context()
    command = context.command.name or ""
    if not target and not every:
        context.fail("Missing option '--target'.")
    if target and every:
        context.fail("Give --target or --all, not both.")
    if "assume_version" in given:
        given["assume_version"] = _versions(given["assume_version"])
    try:
        results = action(target or None, **given, progress=progress)
        exit_code = int(must_be_complete and not all(result.complete for result in results))
    except TreeRefusalError as refusal:
        results, exit_code = refusal.results, refusal.exit_code
    following, diff = _next_commands(command, results), given.get("dry_run", False)
    if context.params["as_json"] and (every or len(results) > 1):
        show_json(trees_fields(command, results, following, exit_code))
    elif context.params["as_json"]:
        show_json(tree_fields(command, results[0], following, exit_code))
    elif len(results) > 1:
        show(trees_lines(command, results, following, diff=diff))
    else:
        show(tree_lines(command, results[0], following, diff=diff))
    finish(exit_code)


def _versions(words: Sequence[str]) -> Versions:
    if len(words) == 1 and "==" not in words[0]:
        return words[0]
    pairs = [word.partition("==") for word in words]
    versions = {normalise_target(name): version for name, _, version in pairs if version}
    if len(versions) < len(words):
        raise click.UsageError("Give --assume-version once, or as NAME==VERSION once for a target.")
    return versions


def _next_commands(command: str, results: Sequence[TreeResult]) -> list[str]:
    again = ["apply" if command == "status" else command, *_given(*_PLACE, *_SELECTION)]
    if refused := [result for result in results if result.outcome == Outcome.REFUSED]:
        remedies = (_remedy(again, result, alone=len(results) == 1) for result in refused)
        return list(dict.fromkeys(command_line(*words) for words in remedies if words))
    return [] if all(result.complete for result in results) else [command_line(*again)]


def _remedy(again: list[object], result: TreeResult, *, alone: bool) -> list[object]:
    name = result.plan.target
    # A problem's hint names the flag that settles it. Only a flag without a value can be added.
    hints = " ".join(problem.hint for problem in result.plan.problems)
    flags = [flag for flag in ("--prune", "--keep-edits") if flag in hints and flag not in again]
    if again[0] == "revert" or result.plan.problems:
        asks_version = "--assume-version" in hints and "--assume-version" not in again
        version = "VERSION" if alone else f"{name}==VERSION"
        flags += ["--assume-version", version] if asks_version else []
        return [*again, *flags] if flags else []
    causes = {e.conflict.cause for p in result.plan.patches for e in p.edits if e.conflict}
    if Cause.NEEDS_SOURCE in causes:
        return []
    if causes - {Cause.OVERLAP, Cause.EDITED, Cause.MISFIT, Cause.UNREADABLE}:
        words = ["rebase", "--target", name, *_given("patches")]
        words += ["--assume-version", result.plan.version] if _given("assume_version") else []
        return [*words, "--tree", short_path(result.location.parent)]
    # Only a change to a spec or to the tree helps; this shows whether it did.
    return [*again, "--dry-run"]


def _given(*names: str) -> list[object]:
    """These options as the user gave them, to be repeated in another command."""
    context = click.get_current_context()
    flags = {option.name: option.opts[0] for option in context.command.params}
    words: list[object] = []
    for name in names:
        flag, given = flags.get(name), context.params.get(name)
        for value in given if isinstance(given, tuple) else filter(None, [given]):
            words += [flag] if value is True else [flag, value]
    return words
