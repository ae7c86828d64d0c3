"""Which files of a tree are not as they were expected to be."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from patchkit.capturing.revise import Files
from patchkit.errors import InputError, RefusalError
from patchkit.litter import is_litter
from patchkit.source import Source, is_python
from patchkit.tree.checkout import is_build_input, is_build_product
from patchkit.tree.folder import Tree
from patchkit.tree.layout import package_path
from patchkit.wheels.cache import file_sha256
from patchkit.wheels.wheel import Wheel

_COMPILED = (".so", ".pyd", ".dll", ".dylib", ".cubin")  # too large to read just to find that out
_MOST_NAMED = 10


def changed_files(
    tree: Tree,
    expected: Source,
    base: Source,
    patched: Collection[str],
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> tuple[Files, list[str]]:
    """The changed files, and the new ones that were left out as backups or other litter.

    `expected` is `base` but for the files in `patched`. Changed binaries are refused.
    """
    package, here = package_path(tree.target), set(tree.paths())
    there = {path for path in expected.paths() if path.startswith((f"{package}/", f"{package}.py"))}
    if tree.is_checkout and base.is_checkout:
        assert isinstance(base, Wheel | Tree)
        here.update(tree.build_paths())
        there.update(base.build_paths(), filter(is_build_input, patched))
        there -= {path for path in patched if expected.read(path) is None}
    paths = sorted(here | there)
    for pattern in only:
        if not any(_matches(path, [pattern], package) for path in paths):
            hint = f"Give a path such as {package}/module.py, a folder or a glob."
            raise InputError(f"--only {pattern} names no file of the tree or the base", hint)

    def differs(path: str) -> bool:
        if path not in here or path not in there:
            return True
        if path in patched:
            return tree.read(path) != expected.read(path)
        return _hash(tree, path) != _hash(base, path)

    chosen = (path for path in paths if not only or _matches(path, only, package))
    changed = [path for path in chosen if not _matches(path, exclude, package) and differs(path)]
    named = {form for path in only for form in (path, f"{package}/{path}")}
    litter = [
        path
        for path in changed
        if path not in there and path not in named
        if is_litter(path)
        or (base.is_checkout and is_build_product(path))
        or _is_backup(path, tree, expected, there)
    ]
    changed = [path for path in changed if path not in litter]
    expected.prefetch(path for path in changed if not path.endswith(_COMPILED))
    _refuse([p for p in changed if p.endswith(_COMPILED) or _is_binary(p, tree, expected)])
    return {path: tree.read(path) for path in changed}, litter


def changed_aside(tree: Tree, base: Source) -> list[str]:
    """A warning of the checkout's files that no patch will hold, such as changed tests."""
    assert isinstance(base, Wheel | Tree)
    if tree.is_checkout and not base.is_checkout:
        return [
            "the base is no checkout, so files outside the package, such as setup.py and csrc/, "
            "were not compared. To capture those, pin a commit or an sdist."
        ]
    paths = (path for path in base.outer_paths() if tree.is_checkout and not is_build_input(path))
    changed = [path for path in paths if _hash(tree, path) != _hash(base, path)]
    return [f"left out, as no part of the build: {_named(changed)}"] if changed else []


def _named(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _is_backup(path: str, tree: Tree, expected: Source, known: Collection[str]) -> bool:
    """Whether it is a file as that was, under its name with any ending, as `sed -i` leaves it."""
    names = (path[:end] for end in range(path.rfind("/") + 2, len(path)) if path[:end] in known)
    return not is_python(path) and any(
        expected.read(name) == tree.read(path) != tree.read(name)
        for name in names
        if not name.endswith(_COMPILED)
    )


def _matches(path: str, patterns: Sequence[str], package: str) -> bool:
    """A pattern is a path, a folder or a glob, with or without the package's folder."""
    bare = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    forms = (form for pattern in bare for form in (pattern, f"{package}/{pattern}"))
    return any(path == f or fnmatchcase(path, f) or fnmatchcase(path, f"{f}/*") for f in forms)


def _hash(source: Source, path: str) -> str | None:
    """Without reading a large file into memory, or a remote one at all."""
    if isinstance(source, Tree):
        return file_sha256(source.on_disk(path))
    assert isinstance(source, Wheel)
    return source.sha256_of(path)


def _is_binary(path: str, *sources: Source) -> bool:
    try:
        return any(b"\0" in (source.read(path) or b"") for source in sources)
    except InputError:  # It is past the limit for text.
        return True


def _refuse(binaries: Sequence[str]) -> None:
    if binaries:
        raise RefusalError(
            f"a patch cannot hold changed binary files: {_named(binaries)}",
            "Leave them out with --exclude, as in --exclude '*.so', or narrow with --only.",
        )
