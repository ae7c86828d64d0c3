"""The names in a folder of patches."""

import re

from patchkit.errors import InputError

LOCK_NAME = "patchkit.lock"
REBASE_TREE, UPGRADE_TREE = WORK_TREES = "_rebase", "_upgrade"  # No target can have these names.

# In a target's folder.
TARGET_NAME = "target.toml"
CONTRACTS, HARNESS, REQUIREMENTS = "contracts", "harness", "probe-requirements"

# In a patch's folder.
SPEC_NAME, CONTEXT_NAME, FILES, PROBES = "patch.toml", "context.json", "files", "test_*.py"

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?")


def is_plain_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def normalise_target(name: str) -> str:
    if not is_plain_name(name):
        raise InputError(f"{name!r} is not the name of a package", "Give one such as vllm.")
    return re.sub(r"[-_.]+", "-", name).lower()
