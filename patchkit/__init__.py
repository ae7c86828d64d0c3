"""Carry source patches on Python packages.

    import patchkit

    result = patchkit.apply("vllm")  # raises unless every change is in the tree

Names are imported on first use, so that no command pays for another's modules.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from patchkit.errors import InputError, PatchkitError, RefusalError, SurroundingsError

if TYPE_CHECKING:
    from patchkit.actions.apply import apply, apply_all, status, status_all
    from patchkit.actions.assessment import Assessment
    from patchkit.actions.backport import BackportResult, backport
    from patchkit.actions.candidate import ProbeSettings
    from patchkit.actions.capture import CaptureResult, capture
    from patchkit.actions.capture_commits import CommitsResult, capture_commits
    from patchkit.actions.export import export
    from patchkit.actions.gate import gate
    from patchkit.actions.import_ import abort_import, continue_import, import_diffs
    from patchkit.actions.import_result import ImportResult
    from patchkit.actions.lock import LockResult, lock
    from patchkit.actions.pin import drop_pin, pin
    from patchkit.actions.rebase import abort_rebase, continue_rebase, rebase
    from patchkit.actions.rebase_result import RebaseResult
    from patchkit.actions.revert import revert, revert_all
    from patchkit.actions.tree_result import Outcome, TreeRefusalError, TreeResult
    from patchkit.actions.upgrade import abort_upgrade, continue_upgrade, upgrade
    from patchkit.actions.upgrade_result import UpgradeResult
    from patchkit.actions.vendor import vendor
    from patchkit.actions.verify import verify

__all__ = [
    "Assessment",
    "BackportResult",
    "CaptureResult",
    "CommitsResult",
    "ImportResult",
    "InputError",
    "LockResult",
    "Outcome",
    "PatchkitError",
    "ProbeSettings",
    "RebaseResult",
    "RefusalError",
    "SurroundingsError",
    "TreeRefusalError",
    "TreeResult",
    "UpgradeResult",
    "abort_import",
    "abort_rebase",
    "abort_upgrade",
    "apply",
    "apply_all",
    "backport",
    "capture",
    "capture_commits",
    "continue_import",
    "continue_rebase",
    "continue_upgrade",
    "drop_pin",
    "export",
    "gate",
    "import_diffs",
    "lock",
    "pin",
    "rebase",
    "revert",
    "revert_all",
    "status",
    "status_all",
    "upgrade",
    "vendor",
    "verify",
]

_ACTION_MODULES = {
    "apply": "apply",
    "apply_all": "apply",
    "status": "apply",
    "status_all": "apply",
    "Assessment": "assessment",
    "backport": "backport",
    "BackportResult": "backport",
    "ProbeSettings": "candidate",
    "capture": "capture",
    "CaptureResult": "capture",
    "capture_commits": "capture_commits",
    "CommitsResult": "capture_commits",
    "export": "export",
    "gate": "gate",
    "import_diffs": "import_",
    "continue_import": "import_",
    "abort_import": "import_",
    "ImportResult": "import_result",
    "lock": "lock",
    "LockResult": "lock",
    "pin": "pin",
    "drop_pin": "pin",
    "rebase": "rebase",
    "continue_rebase": "rebase",
    "abort_rebase": "rebase",
    "RebaseResult": "rebase_result",
    "revert": "revert",
    "revert_all": "revert",
    "Outcome": "tree_result",
    "TreeRefusalError": "tree_result",
    "TreeResult": "tree_result",
    "upgrade": "upgrade",
    "continue_upgrade": "upgrade",
    "abort_upgrade": "upgrade",
    "UpgradeResult": "upgrade_result",
    "vendor": "vendor",
    "verify": "verify",
}

if not TYPE_CHECKING:  # type checkers would let any name through

    def __getattr__(name: str) -> object:
        if name not in _ACTION_MODULES:
            raise AttributeError(f"module 'patchkit' has no attribute {name!r}")
        return getattr(import_module(f"patchkit.actions.{_ACTION_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
