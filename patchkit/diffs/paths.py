"""From a path in a diff to the target's own path: finding the root that the diff was made from."""

import re
from collections.abc import Collection, Sequence
from posixpath import dirname

from patchkit.diffs.build_paths import BuildFiles
from patchkit.diffs.model import Action, FileDiff

# A repository keeps these beside its package, and they often mirror the package's folders.
_ASIDE = re.compile(r"(?:tests?|docs?|examples?|benchmarks?|\.github)/")


class Paths:
    """Reads the paths of one saved diff. `known` are the files that the target has."""

    def __init__(
        self,
        files: Sequence[FileDiff],
        package: str,
        known: Collection[str],
        build: BuildFiles | None = None,
    ) -> None:
        self._package, self.build = package, build
        self._known = known
        self._folders = set(map(dirname, known))
        names = {tidy(name) for file in files for name in (file.old, file.new)}
        created = {tidy(file.new) for file in files if file.action is Action.CREATE}
        found = {name: path for name in names - created if (path := self.existing(name))}
        self._roots = {name.removesuffix(path) for name, path in found.items()}
        # Paths start inside the package if that explains more of them than its name does.
        inner = [f"{package}/{name}" for name in names if not self._readings(name)]
        self._starts_inside = sum(path in known for path in inner) > len(found)
        if names == created and len(inner) == len(names):  # then only their folders can tell
            folders = {dirname(f"{package}/{name}") for name in names if not is_aside(name)}
            self._starts_inside = not folders.isdisjoint(self._folders - {package})
        is_built = build and any(name in build.paths for name in names)
        is_top = is_built and not all(path in known for path in inner)
        if is_top or any(name.startswith(f"{package}/") for name in names):
            self._starts_inside = False

    def of(self, *spellings: str) -> str | None:
        """The target's path for a file, or None if it lies outside the package."""
        paths = [path for name in spellings if (path := self._one(tidy(name)))]
        return next((path for path in paths if path in self._known), paths[0] if paths else None)

    def _one(self, name: str) -> str | None:
        if self._starts_inside:
            return f"{self._package}/{name}"
        root = min(self._roots, key=len, default=None)
        built = self.build.path_of(name, root) if self.build else None
        if self.build and built and self.build.has_folder_of(built):
            return built
        return self._in_package(name) or built

    def _in_package(self, name: str) -> str | None:
        readings = self._readings(name)
        if self._roots:
            rooted = (path for path in readings if name.removesuffix(path) in self._roots)
            return next(rooted, name if name in self._known or name in readings else None)
        return self.likeliest(name)

    def likeliest(self, name: str) -> str | None:
        """The target's path for a new file, where no other file shows the root."""
        readings = self._readings(name)
        if name in readings and not name.startswith(f"{self._package}/{self._package}/"):
            return name
        return max(reversed(readings), key=self._known_depth, default=None)

    def _readings(self, name: str) -> list[str]:
        """The target paths that a name could mean. A checkout is often called like its package."""
        package = rf"(?:^|(?<=/)){re.escape(self._package)}(?=/|\.py$)"
        paths = [name[found.start() :] for found in re.finditer(package, name)]
        return [] if is_aside(name) else [p for p in paths if "/" in p or p in self._known]

    def existing(self, name: str) -> str | None:
        return next((path for path in self._readings(name) if path in self._known), None)

    def _known_depth(self, path: str) -> int:
        folder = dirname(path)
        while folder and folder not in self._folders:
            folder = dirname(folder)
        return len(folder)


def is_aside(name: str) -> bool:
    return _ASIDE.match(name) is not None


def tidy(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in ("", "."))
