"""A user's folder of patches for the target `demo`."""

from pathlib import Path

CORE = "def wait(queue):\n    return queue.get()\n"
PATCHED = CORE.replace("get()", "get(timeout=30)")
FILES = {"demo/__init__.py": "", "demo/core.py": CORE, "demo/other.py": "other = 1\n"}
TIMEOUT = """
[[edit]]
file = "demo/core.py"
scope = "wait"
before = "queue.get()"
after = "queue.get(timeout=30)"
"""


def write_patch(name="timeout", edits=TIMEOUT, files=None):
    folder = Path("patches/demo", name)
    contents = {f"files/{path}": data for path, data in (files or {}).items()}
    for path, data in {"patch.toml": f'summary = "{name}"\n{edits}', **contents}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data.encode() if isinstance(data, str) else data)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def identities(folder):
    """Changes if any file is written, even with the same bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}
