"""The ways in which a command can fail, one class for each exit code."""

from typing import ClassVar


class PatchkitError(Exception):
    """A failure with a known cause. `hint` is the next step to take."""

    exit_code: ClassVar[int]

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


class RefusalError(PatchkitError):
    """The patches and the code disagree."""

    exit_code = 1


class InputError(PatchkitError):
    """Bad usage, or a bad spec, lock, receipt or diff."""

    exit_code = 2


class SurroundingsError(PatchkitError):
    """The network, the disk, permissions or a probe's environment failed."""

    exit_code = 3
