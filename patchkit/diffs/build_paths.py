"""From a path in a diff to a file that the package is built from, such as setup.py."""

from collections.abc import Collection

from msgspec import Struct

from patchkit.source import ABOVE
from patchkit.tree.checkout import is_build_input


class BuildFiles(Struct, frozen=True):
    """What a checkout has outside its package."""

    subdirectory: str  # that holds the package
    paths: Collection[str]

    def path_of(self, name: str, root: str | None) -> str | None:
        """`root` is what the diff has before the package's path, if any of its files shows that."""
        own = f"{self.subdirectory}/".lstrip("/")
        if root is None:
            root = "" if name in self.paths and ABOVE + name not in self.paths else own
        top = root.removesuffix(own) if root.endswith(own) else root
        if name.startswith(root):
            path = name.removeprefix(root)
        elif name.startswith(top):
            path = ABOVE + name.removeprefix(top)
        else:
            return None
        return path if is_build_input(path) else None

    def has_folder_of(self, path: str) -> bool:
        """Whether it is known, or lies below one of these files' topmost folders."""
        above = ABOVE if path.startswith(ABOVE) else ""
        top, slash, _ = path.removeprefix(above).partition("/")
        start = above + top + slash
        return any(each.startswith(start) if slash else each == path for each in self.paths)
