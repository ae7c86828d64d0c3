"""The ways in which a command can fail, one class for each exit code."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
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


class NotFoundError(InputError):
    """The target is not where it was looked for."""


class SurroundingsError(PatchkitError):
    """The network, the disk, permissions or a probe's environment failed."""

    exit_code = 3


_OS_HINTS = {
    errno.EACCES: "Run as a user who has that access.",
    errno.EPERM: "Run as a user who has that access.",
    errno.EROFS: "Do this while the file system is writable, such as in the image's build.",
    errno.ENOSPC: "Free some disk space, then run the command again.",
    errno.EDQUOT: "Free some of your quota, then run the command again.",
}


def from_os_error(error: OSError, doing: str = "") -> SurroundingsError:
    """`doing` says what failed, such as "cannot write x.py"; the default is the error's file."""
    parts = (doing or error.filename, error.strerror or error)
    message = ": ".join(str(part) for part in parts if part)
    return SurroundingsError(message, _OS_HINTS.get(error.errno or 0, ""))


@contextmanager
def os_errors() -> Iterator[None]:
    """Raise a `SurroundingsError` in place of an `OSError`."""
    try:
        yield
    except OSError as error:
        raise from_os_error(error) from error
