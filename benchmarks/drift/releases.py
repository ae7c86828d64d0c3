"""The Python files of real releases."""

import subprocess
import sys
import zipfile
from pathlib import Path


def sources(requirement: str, wheels: Path) -> dict[str, str]:
    """The Python files of `name==version`, downloading its wheel if need be."""
    name, version = requirement.split("==")
    pattern = f"{name}-{version}-*.whl"
    if not any(wheels.glob(pattern)):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "-d", wheels, requirement], check=True)
    with zipfile.ZipFile(next(wheels.glob(pattern))) as wheel:
        wanted = (n for n in wheel.namelist() if n.startswith(f"{name}/") and n.endswith(".py"))
        return {n: wheel.read(n).decode() for n in wanted}


def renames(a: dict[str, str], b: dict[str, str]) -> list[tuple[str, str]]:
    """Each file that left `a`, with the new file of `b` that shares most of its lines."""
    added = {path: set(text.splitlines()) for path, text in b.items() if path not in a}
    found = []
    for path in sorted(a.keys() - b.keys()):
        mine = set(a[path].splitlines())
        alike = {
            p: len(mine & theirs) / len(mine | theirs) for p, theirs in added.items() if theirs
        }
        if alike and len(mine) > 20 and max(alike.values()) >= 0.6:
            found.append((path, max(alike, key=alike.__getitem__)))
    return found
