"""Carry source patches on Python packages.

    import patchkit

    result = patchkit.apply("vllm")  # raises unless every change is in the tree

Names are imported on first use, so that no command pays for another's modules.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from patchkit.errors import InputError, PatchkitError, RefusalError, SurroundingsError

if TYPE_CHECKING:
    from patchkit.actions.apply import apply, status
    from patchkit.actions.assessment import Assessment
    from patchkit.actions.candidate import ProbeSettings
    from patchkit.actions.gate import gate
    from patchkit.actions.revert import revert
    from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult
    from patchkit.actions.verify import verify

__all__ = [
    "Assessment",
    "InputError",
    "Outcome",
    "PatchkitError",
    "ProbeSettings",
    "RefusalError",
    "SurroundingsError",
    "TreeRefusalError",
    "TreeResult",
    "apply",
    "gate",
    "revert",
    "status",
    "verify",
]

_ACTION_MODULES = {
    "apply": "apply",
    "status": "apply",
    "revert": "revert",
    "verify": "verify",
    "gate": "gate",
    "Assessment": "assessment",
    "ProbeSettings": "candidate",
    "Outcome": "tree_result",
    "TreeRefusalError": "tree_result",
    "TreeResult": "tree_result",
}

if not TYPE_CHECKING:  # type checkers would let any name through

    def __getattr__(name: str) -> object:
        if name not in _ACTION_MODULES:
            raise AttributeError(f"module 'patchkit' has no attribute {name!r}")
        return getattr(import_module(f"patchkit.actions.{_ACTION_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
