"""context.json, beside patch.toml, as far as every run must read it: whether it is up to date.

`placement/context.py` reads the rest.
"""

from collections.abc import Collection, Iterable

import msgspec
from msgspec import Struct

from patchkit.compat import StrEnum
from patchkit.errors import InputError
from patchkit.source import sha256
from patchkit.spec.layout import CONTEXT_NAME
from patchkit.spec.model import Patch, WholeFile, steps_of

CONTEXT_FORMAT = 1


class ContextState(StrEnum):
    CURRENT = "current"
    MISSING = "missing"
    STALE = "stale"  # the edits have changed since it was written


class _ContextHeader(Struct):
    format: int
    edits: object = ""  # a later format may hold anything here


def needs_context(patch: Patch) -> bool:
    """A whole file goes by its hash."""
    return any(not isinstance(s, WholeFile) for edit in patch.edits for s in steps_of(edit))


def edits_digest(patch: Patch) -> str:
    edits = [edit for edit in patch.edits if not isinstance(edit, WholeFile)]
    return sha256(msgspec.json.encode(edits))[:16]


def context_state(patch: Patch) -> ContextState:
    if patch.context is None:
        return ContextState.MISSING if needs_context(patch) else ContextState.CURRENT
    try:
        header = msgspec.json.decode(patch.context, type=_ContextHeader)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise damaged_context(patch, error) from error
    if header.format != CONTEXT_FORMAT:
        message = f"{patch.folder / CONTEXT_NAME} has context format {header.format}"
        raise InputError(message, "Upgrade patchkit.")
    return ContextState.CURRENT if header.edits == edits_digest(patch) else ContextState.STALE


def damaged_context(patch: Patch, error: Exception) -> InputError:
    hint = "Restore it from version control, or delete it and run `patchkit lock`."
    return InputError(f"{patch.folder / CONTEXT_NAME} is damaged: {error}", hint)


def context_warnings(patches: Iterable[Patch], targets: Collection[str]) -> list[str]:
    """One warning for all the patches whose context is not in use, or none."""
    states = dict.fromkeys((patch.name, context_state(patch)) for patch in patches)
    lacking = [f"{name} ({state})" for name, state in states if state is not ContextState.CURRENT]
    if not lacking:
        return []
    option = f" --target {min(targets)}" if len(targets) == 1 else ""
    return [
        f"without a current context, an edit may land on code that only looks like its own: "
        f"{', '.join(lacking)}. Run `patchkit lock{option}`."
    ]
