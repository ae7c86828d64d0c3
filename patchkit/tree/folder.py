"""A target's files in a folder, as a source."""

import os
import stat
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from patchkit.errors import InputError, SurroundingsError
from patchkit.limits import MAX_TEXT_BYTES
from patchkit.plan.receipt import Receipt, decode_receipt, receipt_target
from patchkit.source import ABOVE, is_safe_path
from patchkit.spec.model import Target
from patchkit.tree import layout, metadata
from patchkit.tree.checkout import SOURCE_MARK, checkout_of, files_around, is_build_input
from patchkit.tree.interpreter import Environment
from patchkit.tree.owner import dist_infos, installs_of, is_namespace, owner_among

_MAX_RECEIPT_BYTES = 16 * MAX_TEXT_BYTES  # it holds the originals of all patched files


class Tree:
    """A target on disk. `location` is its folder or single module; `root` is where paths start."""

    def __init__(
        self, target: Target, location: Path, environment: Environment | None = None
    ) -> None:
        self.target = target
        self.location = location
        self.environment = environment
        self.single_module = not location.is_dir()
        self._package = layout.package_path(target)
        self.root = location.parents[self._package.count("/")]
        self._receipt_paths = [layout.receipt_path(target, single_module=self.single_module)]
        self._receipt_paths += [] if self.single_module else [layout.own_receipt_path(target)]
        self.receipt_files = list(map(self.on_disk, self._receipt_paths))  # where it may lie
        self.home = self.receipt_files[0].parent

    def forget(self) -> None:
        """Look at the disk anew, after a change that was not planned on this tree."""
        for name in ("receipt_path", "installs", "dist_info", "version"):
            self.__dict__.pop(name, None)

    @cached_property
    def receipt_path(self) -> str:
        """The usual one, unless it is that of another distribution in a namespace package."""
        usual, own = self._receipt_paths[0], self._receipt_paths[-1]
        if self.on_disk(own).exists():
            return own
        holder = receipt_target(read_file(self.on_disk(usual), _MAX_RECEIPT_BYTES) or b"")
        return (
            own if holder and holder != self.target.name and self.is_shared_with(holder) else usual
        )

    def is_shared_with(self, name: str) -> bool:
        """Whether `name` is another distribution in this folder, and no other name for this one."""
        if self.single_module:
            return False
        if self.installs and (theirs := dist_infos(self.root, [name])):
            return not set(theirs) & set(self.installs)
        return is_namespace(self.read(f"{self._package}/__init__.py"))

    def on_disk(self, path: str) -> Path:
        if not is_safe_path(path):
            raise InputError(f"{path!r} lies outside the tree")
        # An editable install may map the package to a folder of another name.
        if not self.single_module and path.startswith(self._package + "/"):
            return self.location / path[len(self._package) + 1 :]
        if path.startswith(ABOVE) and self._top != self.root:
            return self._top / path.removeprefix(ABOVE)
        return self.root / path

    def path_of(self, file: Path) -> str:
        """The path that `on_disk` takes to this file."""
        if file.is_relative_to(self.root):
            return file.relative_to(self.root).as_posix()
        return ABOVE + file.relative_to(self._top).as_posix()

    def top_for(self, file: Path) -> Path:
        """The folder that this file of the tree must stay within."""
        return self.root if file.is_relative_to(self.root) else self._top

    @cached_property
    def checkout(self) -> Path | None:
        """The top of the checkout or unpacked sdist, if the package is in one."""
        if self.dist_info:
            return self.root if (self.dist_info / SOURCE_MARK).exists() else None
        return checkout_of(self.target, self.root)

    @property
    def is_checkout(self) -> bool:
        return self.checkout is not None

    @property
    def subdirectory(self) -> str:
        """The folder of the checkout that holds the package."""
        return "" if self._top == self.root else self.root.relative_to(self._top).as_posix()

    @property
    def _top(self) -> Path:
        return self.checkout or self.root

    def outer_paths(self) -> Collection[str]:
        """The files of a checkout that lie outside the package."""
        files = files_around(self.checkout, self.root, self.location) if self.checkout else ()
        return [path for path, _ in files]

    def build_paths(self) -> Collection[str]:
        return list(filter(is_build_input, self.outer_paths()))

    def read(self, path: str) -> bytes | None:
        return read_file(self.on_disk(path))

    def paths(self) -> Collection[str]:
        if self.single_module:
            return [self._package + ".py"]
        found: list[str] = []
        start = len(str(self.location))
        for folder, folders, names in os.walk(self.location, onerror=_raise):
            folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
            found += (f"{self._package}{folder[start:]}/{name}" for name in names)
        return sorted(filter(layout.is_target_file, found))

    def prefetch(self, paths: Iterable[str]) -> None:
        """Local files need no fetching."""

    def receipt_bytes(self) -> bytes | None:
        return read_file(self.on_disk(self.receipt_path), _MAX_RECEIPT_BYTES)

    def read_receipt(self) -> Receipt | None:
        data = self.receipt_bytes()
        return None if data is None else decode_receipt(data, str(self.on_disk(self.receipt_path)))

    @cached_property
    def installs(self) -> list[Path]:
        """Each dist-info that claims these files: one, unless an install was laid over another."""
        module_file = self._package + (".py" if self.single_module else "/__init__.py")
        return installs_of(self.root, self.target.distributions, module_file)

    @cached_property
    def dist_info(self) -> Path | None:
        """The metadata that lists these files. Checkouts and editable installs have none."""
        if len(self.installs) <= 1:
            return next(iter(self.installs), None)
        return owner_among(self.installs, self.target.name, self._coded_version())

    @cached_property
    def version(self) -> str | None:
        """Upstream's version. What the tree itself says comes before an editable install's
        metadata, which goes stale when the checkout moves to another commit."""
        return next(map(metadata.upstream_version, filter(None, self._versions())), None)

    def _versions(self) -> Iterable[str | None]:
        yield metadata.metadata_version(self.dist_info) if self.dist_info else None
        yield self._coded_version()
        names = self.target.distributions
        for folder in (self.root, self.root.parent):
            yield from (metadata.project_version(folder, name) for name in names)
        yield from (metadata.installed_version(name, [self.root]) for name in names)
        yield metadata.metadata_version(self.checkout / "PKG-INFO") if self.checkout else None
        if self.environment:
            path = self.environment.import_path
            yield from (metadata.editable_version(name, path, self.location) for name in names)

    def _coded_version(self) -> str | None:
        usual = [f"{self._package}/{name}.py" for name in ("_version", "version", "__init__")]
        module = [f"{self._package}.py"] if self.single_module else []
        sources = map(self.read, [*(self.target.version_files or usual), *module])
        return next(filter(None, map(metadata.assigned_version, filter(None, sources))), None)


def read_file(file: Path, limit: int = MAX_TEXT_BYTES) -> bytes | None:
    """The file's bytes, or None. Pipes and devices are refused, as reading them could hang."""
    try:
        status = file.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise SurroundingsError(f"{file} is not a regular file")
    if status.st_size > limit:
        raise InputError(f"{file} is larger than the limit of {limit // 2**20} MiB")
    with file.open("rb", buffering=0) as opened:  # A check may read every file of the tree.
        return opened.read()


def _raise(error: OSError) -> None:
    raise error
