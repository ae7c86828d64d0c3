"""The reports of `pin`, `vendor` and `export`."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path

from patchkit.actions.export import ExportResult
from patchkit.actions.patched_wheel import CheckedPlan
from patchkit.actions.pin import PinResult
from patchkit.actions.vendor import VendorResult
from patchkit.plan.model import PatchState
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, plan_fields
from patchkit.report.plan_text import patch_lines, refusal_lines, waived_lines
from patchkit.report.text import (
    bad,
    command_line,
    count,
    good,
    heading,
    next_lines,
    prose,
    safe,
    short_path,
    spaced,
    warning_lines,
)
from patchkit.report.tree import folder_names
from patchkit.spec.lock import Pin

MOST_LISTED = 20
SITE_PACKAGES = '"${SITE_PACKAGES:?}"'  # a guess could mount files where nothing imports them


def pin_lines(result: PinResult, flags: Sequence[str]) -> list[str]:
    pin = result.added or result.removed
    assert pin
    verdict = "Dropped. " if result.added is None else "Pinned. "
    if result.added == result.removed:
        verdict = "Nothing to do. "
    versions = ", ".join(pin.label for pin in result.pins)
    state = f"{pin.target} is pinned at {versions}." if versions else f"{pin.target} has no pin."
    if result.added and result.removed not in (None, result.added):
        state = f"It replaces another wheel of that release. {state}"
    return spaced(
        _heading(pin, sha256=pin.sha256, lock=short_path(result.lock)),
        warning_lines(*result.warnings),
        [*prose(state, good(verdict)), *next_lines(_after_pin(result, flags))],
    )


def pin_fields(result: PinResult, flags: Sequence[str]) -> Fields:
    return {
        **verdict_fields("pin", 0),
        "lock": result.lock.absolute(),
        "added": result.added and _pin_fields(result.added),
        "removed": result.removed and _pin_fields(result.removed),
        "pins": list(map(_pin_fields, result.pins)),
        "warnings": result.warnings,
        "next": _after_pin(result, flags),
    }


def vendor_lines(result: VendorResult, flags: Sequence[str]) -> list[str]:
    folders = folder_names(result.patch_set.roots)
    top = _heading(result.pin, tree=short_path(result.tree), patches=folders)
    if result.uncaptured:
        edited = [f"  {safe(path)}" for path in result.uncaptured[:MOST_LISTED]]
        if more := len(result.uncaptured) - len(edited):
            edited.append(f"  and {more} more")
        message = (
            f"No patch holds the edits to {count(len(result.uncaptured), 'file')}. Nothing was "
            "written. Capture them, or delete the package's folder to give them up."
        )
        verdict = [*prose(message, bad("Refused: ")), *next_lines(_after_vendor(result, flags))]
        warnings = result.checked.warnings if result.checked else []
        return spaced(top, [bad("edited:"), *edited], warning_lines(*warnings), verdict)
    state = "patched" if result.checked else "as released"
    verdict = prose(f"The tree is the wheel, {state}.", good("Nothing to do. "))
    if result.written:
        verdict = prose(f"Wrote {count(result.written, 'file')}, {state}.", good("Vendored. "))
    advice = "Edit it, and turn the edits into a patch."
    if result.commits is not None:
        advice = "Change the commits with git, and write them back as patches."
        stack = (
            f"The repository has {count(result.commits, 'commit')} on top of the tag `upstream`."
        )
        is_new = result.written or result.is_rebuilt
        verdict = prose(stack, good("Vendored. " if is_new else "Nothing to do. "))
    if following := _after_vendor(result, flags):
        verdict += [*prose(advice), *next_lines(following)]
    return spaced(top, *_outcome(result.checked, verdict))


def vendor_fields(result: VendorResult, flags: Sequence[str]) -> Fields:
    return {
        **_planned_fields("vendor", result),
        "tree": result.tree.absolute(),
        "pristine": result.checked is None,
        "files_written": result.written,
        "commits": result.commits,
        "uncaptured": result.uncaptured,
        "next": _after_vendor(result, flags),
    }


def export_lines(result: ExportResult, site_packages: str | None) -> list[str]:
    verdict = []
    if result.path:
        files = count(len(result.checked.plan.changes), "file")
        verdict = warning_lines(*result.warnings) + prose(
            f"Wrote {short_path(result.path)}, which changes {files}.", good("Exported. ")
        )
        verdict += _usage(result, result.path, site_packages)
    top = _heading(result.pin, patches=folder_names(result.patch_set.roots))
    return spaced(top, *_outcome(result.checked, verdict))


def export_fields(result: ExportResult, site_packages: str | None) -> Fields:
    mounted = result.format == "overlay" and result.path
    return {
        **_planned_fields("export", result),
        "export_format": result.format,
        "path": result.path and result.path.absolute(),
        "mounts": _mounts(result, mounted, site_packages) if mounted else None,
        "mails": [mail.name for mail in result.mails] if result.format == "series" else None,
        "warnings": [*result.checked.warnings, *result.warnings],
    }


def _usage(result: ExportResult, path: Path, site_packages: str | None) -> list[str]:
    if result.format == "wheel":
        return next_lines([shlex.join(["pip", "install", "--no-deps", str(path.absolute())])])
    if not result.checked.plan.changes:
        return warning_lines("It is empty: this release needs none of the patches.")
    if result.format == "series":
        mails = f"{shlex.quote(str(path.absolute()))}/*.patch"
        note = f"Run this in upstream's repository, at the release {result.pin.version}."
        return [*prose(note), *next_lines([f"git am --keep --keep-cr {mails}"])]
    if result.format == "diff" and result.pin.is_source:
        note = f"Run this at the top of {result.pin.title}, before the build."
        return [*prose(note), *next_lines([f"patch -p1 < {shlex.quote(str(path.absolute()))}"])]
    if result.format == "diff":
        folder = SITE_PACKAGES if site_packages is None else shlex.quote(site_packages)
        return next_lines([f"patch -p1 -d {folder} < {shlex.quote(str(path.absolute()))}"])
    note = f"Give these to `docker run` or `podman run`, only with {result.pin.target} "
    note += f"{result.pin.version} in the image."
    if site_packages is None:
        note += " SITE_PACKAGES is the image's folder that holds the package."
    arguments = [f"  --mount {safe(mount)}" for mount in _mounts(result, path, site_packages)]
    return [*prose(note), *(f"{line} \\" for line in arguments[:-1]), arguments[-1]]


def _mounts(result: ExportResult, overlay: Path, site_packages: str | None) -> list[str]:
    """The values of `--mount`, which are rows of CSV, quoted for a shell."""
    mounts = []
    unknown = "\ud800"  # stands for the shell's variable until the rest is quoted; no path holds it
    folder = unknown if site_packages is None else site_packages.rstrip("/")
    for file in result.checked.plan.changes:
        fields = [f"src={overlay.absolute() / file.path}", f"dst={folder}/{file.path}"]
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow(["type=bind", *fields, "readonly"])
        mounts.append(SITE_PACKAGES.join(map(shlex.quote, row.getvalue().split(unknown))))
    return mounts


def _after_pin(result: PinResult, flags: Sequence[str]) -> list[str]:
    if result.added is None:
        return []
    target = ["--target", result.added.target, *flags]
    if result.has_patches:
        return [command_line("verify", *target)]
    return [command_line("vendor", *target, "--tree", "vendor", "--pin", result.added.label)]


def _after_vendor(result: VendorResult, flags: Sequence[str]) -> list[str]:
    words = ["--target", result.pin.target, "--tree", result.tree, *flags]
    if result.commits is not None:
        return [command_line("capture", "--git", *words)]
    is_due = result.uncaptured or not result.patch_set.patches
    return [command_line("capture", "NAME", *words)] if is_due else []


def _outcome(checked: CheckedPlan | None, verdict: list[str]) -> list[list[str]]:
    if checked is None:
        return [verdict]
    warnings = waived_lines(checked.checks.waived) + warning_lines(*checked.warnings)
    if checked.ok:
        states = patch_lines(checked.plan, {PatchState.PENDING: PatchState.APPLIED})
        return [states, warnings, verdict]
    return [
        patch_lines(checked.plan),
        refusal_lines(checked.plan, checked.findings)[1:],
        warnings,
        prose("The patches do not fit this pin. Nothing was written.", bad("Refused: ")),
    ]


def _heading(pin: Pin, **rows: str) -> list[str]:
    return heading(
        f"{pin.target} {pin.label}", **{"wheel" if pin.wheel else "from": pin.title}, **rows
    )


def _planned_fields(command: str, result: VendorResult | ExportResult) -> Fields:
    checked = result.checked
    unplanned: Fields = {"patches": [], "problems": [], "findings": [], "waived": [], "changes": []}
    return {
        **verdict_fields(command, 0 if result.ok else 1),
        **_pin_fields(result.pin),
        "patch_folders": [root.absolute() for root in result.patch_set.roots],
        **(
            plan_fields(checked.plan, checked.findings, checked.checks.waived)
            if checked
            else unplanned
        ),
        "warnings": checked.warnings if checked else [],
    }


def _pin_fields(pin: Pin) -> Fields:
    return {
        "target": pin.target,
        "version": pin.version,
        "build": pin.build or None,
        "wheel": pin.wheel or None,
        "address": pin.address or None,
        "sha256": pin.sha256,
    }
