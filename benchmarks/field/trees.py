"""The text files of a package, in memory and on disk."""

from pathlib import Path

from patchkit.spec.load import load_patch_set
from patchkit.wheels.store import WheelStore

Tree = dict[str, str]

# Chosen by name, so that the compiled files, which are most of a wheel, are never fetched.
TEXT = (
    *(".py", ".pyi", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp"),
    *(".jinja", ".json", ".md", ".proto", ".sh", ".toml", ".txt", ".yaml", ".yml"),
)


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def release(target: str, version: str, patches: Path) -> Tree:
    """From the wheel that patchkit chooses for the project with these patches."""
    wheel = WheelStore().open_wheel(load_patch_set(target, [patches]), version)
    paths = sorted(p for p in wheel.paths() if p.startswith(f"{target}/") and p.endswith(TEXT))
    wheel.prefetch(paths)
    return {path: decoded(wheel.read(path) or b"") for path in paths}


def write(folder: Path, tree: Tree) -> Path:
    for path, text in tree.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(encoded(text))
    return folder


def read(folder: Path, target: str) -> Tree:
    return {
        file.relative_to(folder).as_posix(): decoded(file.read_bytes())
        for file in (folder / target).rglob("*")
        if file.name.endswith(TEXT) and file.name != "patchkit-receipt.json" and file.is_file()
    }
