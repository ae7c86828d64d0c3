"""Edits to what a package is built from, which have no effect once it is built."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from patchkit.edits.result import Cause, Conflict, Place
from patchkit.plan.model import EditResult, EditState, PatchResult, PatchState
from patchkit.source import ABOVE, Source
from patchkit.spec.model import Step, Target, WholeFile

_BUILD_NAMES = (
    r"(setup\.(py|cfg)|pyproject\.toml|CMakeLists\.txt|MANIFEST\.in)$|(csrc|cmake|requirements)/"
)
_HINT = (
    "Apply it to the checkout before the build. If the rest works alone, move this edit to a patch "
    "of its own, and leave that out with --skip."
)


def is_in_package(path: str, target: Target) -> bool:
    package = target.import_name.replace(".", "/")
    return path.startswith(f"{package}/") or path == f"{package}.py"


def with_source_edits_refused(
    results: Mapping[str, PatchResult], source: Source, target: Target
) -> dict[str, PatchResult]:
    """On anything but a checkout, an edit to the build is a conflict even where it could be made.

    A patch may still put a module beside the package, or edit one that is there.
    """
    edits = [edit for result in results.values() for edit in result.edits]
    steps = [step for edit in edits if edit.state is not EditState.LEFT_OUT for step in edit.steps]
    outside = [step for step in steps if not is_in_package(step.file, target)]
    if not outside or source.is_checkout:
        return dict(results)
    created = {step.file for step in outside if isinstance(step, WholeFile) and not step.old_sha256}
    importable = {path.partition("/")[0] for path in created if path.endswith((".py", ".pth"))}
    importable.add(target.import_name.partition(".")[0])

    def is_for_build(step: Step) -> bool:
        top = step.file.partition("/")[0]
        if is_in_package(step.file, target) or top.endswith((".dist-info", ".egg-info")):
            return False
        if step.file.startswith(ABOVE) or re.match(_BUILD_NAMES, step.file):
            return True
        if source.read(f"{top}/__init__.py") is not None:
            return False
        return top not in importable if step.file in created else source.read(step.file) is None

    def judged(edit: EditResult) -> EditResult:
        path = next((step.file for step in edit.steps if is_for_build(step)), None)
        if path is None or edit.state is EditState.LEFT_OUT:
            return edit
        message = (
            f"{path} belongs to a source build, and this {target.name} is built already, as a "
            "wheel is, so that part of the patch would have no effect"
        )
        conflict = Conflict(Cause.NEEDS_SOURCE, message, _HINT, (Place(path),))
        return replace(edit, state=EditState.CONFLICT, conflict=conflict)

    refused = {name: tuple(map(judged, result.edits)) for name, result in results.items()}
    return {
        name: result
        if refused[name] == result.edits
        else replace(result, state=PatchState.CONFLICT, edits=refused[name])
        for name, result in results.items()
    }
