"""The names that patchkit gives its own files in a tree."""

from patchkit.spec.model import Target

RECEIPT_NAME = "patchkit-receipt.json"
SCRATCH_MARK = ".patchkit-"  # in the name of every file that exists only during a write


def package_path(target: Target) -> str:
    return target.import_name.replace(".", "/")


def receipt_path(target: Target, *, single_module: bool = False) -> str:
    """Where the receipt lies: inside the package, to travel with it, or beside a single module."""
    return package_path(target) + ("." if single_module else "/") + RECEIPT_NAME


def own_receipt_path(target: Target) -> str:
    """For a target in a namespace package, where another distribution may have the usual name."""
    return f"{package_path(target)}/{target.name}.{RECEIPT_NAME}"


def is_target_file(path: str) -> bool:
    """Whether a path is the target's own, and not metadata, bytecode or one of patchkit's files."""
    name = path.rpartition("/")[2]
    if "/__pycache__/" in f"/{path}" or ".dist-info/" in path or ".egg-info/" in path:
        return False
    return not name.endswith((".pyc", RECEIPT_NAME)) and SCRATCH_MARK not in name
