"""Everything that the checks want to know about a file, from one parse."""

from typing import TypedDict

from patchkit.checks.static.portable.interface import Interface, interface_of
from patchkit.checks.static.portable.names import NameFault, name_faults
from patchkit.checks.static.portable.syntax import parse


class Facts(TypedDict):
    interface: Interface
    name_faults: list[NameFault] | None  # None unless they were asked for, as they cost the most


def facts_of(path: str, source: bytes, with_names: bool) -> Facts | None:
    """Parse a file and gather its facts. None if it does not parse."""
    tree = parse(source)
    if isinstance(tree, tuple):
        return None
    return {
        "interface": interface_of(path, source, tree),
        "name_faults": name_faults(path, tree) if with_names else None,
    }
