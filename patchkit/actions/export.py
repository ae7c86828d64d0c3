"""Write the patches out in a form that needs no patchkit where it is used."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.patched_wheel import CheckedPlan, checked_plan
from patchkit.diffs.commits import commits_of
from patchkit.diffs.mailing import FIRST_LINE, Mail, mails_of
from patchkit.diffs.saved import SERIES, series_names
from patchkit.errors import InputError
from patchkit.plan.model import Plan, Selection
from patchkit.progress import Progress, silent
from patchkit.source import from_top
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import Pin, find_pin
from patchkit.spec.model import PatchSet, Target
from patchkit.tree.folder import read_file
from patchkit.wheels import repack
from patchkit.wheels.cache import disk_errors, writing
from patchkit.wheels.store import WheelStore
from patchkit.wheels.unified import unified_diff
from patchkit.wheels.wheel import Wheel

ExportFormat = Literal["diff", "series", "overlay", "wheel"]


class ExportResult(Struct, frozen=True, kw_only=True):
    patch_set: PatchSet
    pin: Pin
    format: ExportFormat
    checked: CheckedPlan
    path: Path | None  # None where nothing was written
    mails: tuple[Mail, ...] = ()  # of a series

    @property
    def ok(self) -> bool:
        return self.checked.ok

    @property
    def diff(self) -> bytes:
        """For a series, its mails as one mailbox."""
        if self.format == "series":
            return b"".join(mail.data for mail in self.mails)
        return _diff(self.pin, self.checked.plan)

    @property
    def warnings(self) -> list[str]:
        return [
            f"{mail.name}: lines of the description are quoted with >, or git would end it there"
            for mail in self.mails
            if mail.is_escaped
        ]


def export(
    target: str,
    format: ExportFormat,
    out: Path | None,
    *,
    patches: Sequence[str | Path] = (),
    pin: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    checks: bool = True,
    progress: Progress = silent,
) -> ExportResult:
    """Write a pin's patches to `out`. Without `out`, the caller takes the result's `diff`."""
    if out is None and format not in ("diff", "series"):
        raise InputError(
            "only a diff or a series can go to standard output", "Give --out a folder."
        )
    patch_set = load_patch_set(target, patches)
    chosen = find_pin(patch_set, pin)
    if (format == "wheel" and not chosen.wheel) or (format == "overlay" and chosen.is_source):
        hint = "Use --format diff or series, or name a wheel's pin with --pin."
        raise InputError(f"{chosen.title} is no wheel, and gives no {format}", hint)
    wheel = WheelStore(progress).pinned(chosen)
    checked = checked_plan(patch_set, wheel, Selection(only=tuple(only), skip=tuple(skip)), checks)
    path, mails = None, []
    if checked.ok and format == "series":
        is_checkout = chosen.git or chosen.checkout
        folder = chosen.subdirectory if is_checkout else patch_set.target.checkout_folder
        mails = mails_of(commits_of(checked.plan, wheel), folder)
    if checked.ok and out is not None:
        writers: dict[ExportFormat, Callable[[Plan, Path], Path]] = {
            "diff": partial(_write_diff, chosen),
            "series": lambda _, folder: _write_series(mails, folder),
            "overlay": _write_overlay,
            "wheel": partial(_write_wheel, wheel, patch_set.target, progress),
        }
        path = writers[format](checked.plan, out)
    return ExportResult(
        patch_set=patch_set,
        pin=chosen,
        format=format,
        checked=checked,
        path=path,
        mails=tuple(mails),
    )


def _diff(pin: Pin, plan: Plan) -> bytes:
    """For a source build, its paths start at the top of the checkout."""
    folder = pin.subdirectory if pin.is_source else ""
    return unified_diff([replace(file, path=from_top(file.path, folder)) for file in plan.changes])


def _write_diff(pin: Pin, plan: Plan, out: Path) -> Path:
    # The diff is renamed into place, which would destroy a pipe, or a link such as /dev/stdout.
    if out.is_symlink() or (out.exists() and not out.is_file()):
        hint = "Give --out the name of a file, or - for standard output."
        raise InputError(f"{out} is not a regular file", hint)
    with writing(out) as file:
        file.write(_diff(pin, plan))
    return out


def _write_overlay(plan: Plan, out: Path) -> Path:
    files = {path: data for path, data in plan.patched_files.items() if data is not None}
    if deleted := plan.patched_files.keys() - files.keys():
        message = f"the patches delete {min(deleted)}, which an overlay cannot do"
        raise InputError(message, "Use --format wheel or --format diff.")
    return _write_folder(files, out, "overlay")


def _write_series(mails: Sequence[Mail], out: Path) -> Path:
    """It takes the place of an earlier export, and of nobody else's series."""
    earlier = [
        file for file in out.glob("*.patch") if (read_file(file) or b"").startswith(FIRST_LINE)
    ]
    names = {file.name for file in earlier}
    foreign = {file.name for file in out.glob("*.patch")}.union(series_names(out / SERIES)) - names
    if foreign:
        hint = "Give --out a new or empty folder."
        raise InputError(f"{out / min(foreign)} belongs to another series", hint)
    files = {mail.name: mail.data for mail in mails}
    files[SERIES] = "".join(f"{mail.name}\n" for mail in mails).encode()
    _write_folder(files, out, "series", names)
    for name in names - files.keys():
        (out / name).unlink()
    return out


def _write_folder(
    files: Mapping[str, bytes], out: Path, kind: str, outdated: Collection[str] = ()
) -> Path:
    if out.is_file():
        raise InputError(f"{out} is a file", "Give --out the name of a folder.")
    # Whatever else lay there would pass for a part of it.
    for path in out.rglob("*"):
        if not path.is_dir() and path.relative_to(out).as_posix() not in {*files, *outdated}:
            hint = "Give --out a new or empty folder."
            raise InputError(f"{path} is not a part of this {kind}", hint)
    with disk_errors(out):
        out.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        with writing(out / name) as file:
            file.write(data)
    return out


def _write_wheel(wheel: Wheel, target: Target, progress: Progress, plan: Plan, out: Path) -> Path:
    version = repack.labelled_version(wheel, plan)
    filename = repack.with_version(wheel.filename, version)
    path = out if out.suffix == ".whl" else out / filename
    if path.name != filename:
        message = f"installers need this wheel to be named {filename}"
        raise InputError(message, "Give --out a folder.")
    overlay = repack.patched_overlay(wheel, plan, target)
    wheel.file()
    with writing(path) as file:
        repack.write_wheel(wheel, overlay, version, file, progress)
    return path
