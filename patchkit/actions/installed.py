"""Whether an installed tree is exactly a wheel plus the patches."""

from patchkit.actions.assessment import DifferingFile, InstalledTree
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.source_builds import is_in_package
from patchkit.progress import Progress
from patchkit.source import is_python
from patchkit.tree.checkout import is_build_product
from patchkit.tree.folder import Tree
from patchkit.tree.layout import package_path
from patchkit.tree.owner import files_of_others, is_namespace
from patchkit.wheels.cache import file_sha256
from patchkit.wheels.folder import hashes
from patchkit.wheels.wheel import Wheel


def compare_tree(tree: Tree, wheel: Wheel, plan: Plan, progress: Progress) -> InstalledTree:
    """Hash every file. The tree's own receipt and RECORD are not believed: anyone can edit them."""
    listed = [*wheel.paths(), *wheel.build_paths()]
    expected = {path: wheel.sha256_of(path) for path in listed} | hashes(plan.patched_files)
    # In a namespace package, the files of other distributions are not extra.
    is_shared = is_namespace(tree.read(f"{package_path(tree.target)}/__init__.py"))
    theirs = files_of_others(tree.root, tree.installs) if is_shared else set()
    paths = sorted({*expected, *tree.build_paths(), *set(tree.paths()).difference(theirs)})
    if tree.is_checkout or wheel.is_checkout:
        _refuse_built(tree, wheel, plan)
        comparable = {path for path in paths if _is_comparable(path, path in expected, tree, wheel)}
        paths = sorted(comparable.union(plan.patched_files))
    differences = []
    with progress(f"Comparing {tree.location}", len(paths)) as advance:
        for path in paths:
            file = tree.on_disk(path)
            found = file_sha256(file) if file.is_file() else None
            if found != expected.get(path):
                differences.append(_difference(path, found, expected.get(path), wheel))
            advance(1)
    return InstalledTree(tree.location, len(paths), tuple(differences))


def _refuse_built(tree: Tree, wheel: Wheel, plan: Plan) -> None:
    outside = [path for path in plan.patched_files if not is_in_package(path, tree.target)]
    if outside and wheel.is_checkout and not tree.is_checkout:
        raise RefusalError(
            f"{tree.location} is built already, and cannot show whether {outside[0]} was patched",
            "Verify the checkout before the build, or name the other patches with --only.",
        )


def _is_comparable(path: str, is_expected: bool, tree: Tree, wheel: Wheel) -> bool:
    """A build adds files, leaves some of the checkout's out, and keeps the rest as they are."""
    if not is_in_package(path, tree.target):
        return tree.is_checkout and wheel.is_checkout
    if is_build_product(path):
        return is_expected and wheel.is_checkout
    is_in_both = is_expected and tree.on_disk(path).exists()
    return is_python(path) or is_in_both or (is_expected and tree.is_checkout == wheel.is_checkout)


def _difference(path: str, found: str | None, expected: str | None, wheel: Wheel) -> DifferingFile:
    if found == wheel.sha256_of(path):
        return DifferingFile(path, "unpatched")
    if found is None:
        return DifferingFile(path, "missing")
    return DifferingFile(path, "extra" if expected is None else "changed")
