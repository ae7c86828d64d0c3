"""The one place where an exception becomes a message and an exit code."""

import click

from patchkit.cli.output import show, show_json
from patchkit.errors import InputError, PatchkitError, SurroundingsError, from_os_error
from patchkit.report.text import error_lines

INTERRUPTED = 130  # as shells report Ctrl-C
_KINDS = {1: "refusal", 2: "input", 3: "surroundings", INTERRUPTED: "interrupted"}


def report_failure(error: Exception, *, as_json: bool, traceback: bool) -> int:
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        show([error.format_message()], err=True)
        return error.exit_code
    if traceback:
        from traceback import print_exception

        print_exception(error)
    if isinstance(error, click.Abort):
        code, message, hint = INTERRUPTED, "interrupted", ""
    else:
        known = _explain(error)
        code, message, hint = known.exit_code, known.message, known.hint
    if as_json:
        details = {"kind": _KINDS[code], "message": message, "hint": hint or None}
        show_json({"ok": False, "exit_code": code, "error": details})
    show(error_lines(message, hint), err=True)
    return code


def _explain(error: Exception) -> PatchkitError:
    if isinstance(error, PatchkitError):
        return error
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "patchkit"
        return InputError(error.format_message(), f"See `{command} --help`.")
    if isinstance(error, OSError):
        return from_os_error(error)
    if isinstance(error, MemoryError):
        return SurroundingsError("out of memory")
    return SurroundingsError(
        f"patchkit failed unexpectedly: {type(error).__name__}: {error}",
        "This is a bug. Please report it with the output of `patchkit --traceback ...`.",
    )
