"""Finding the folders of patches that are in use, and reading a target's patches from them."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from patchkit.errors import InputError, os_errors
from patchkit.limits import MAX_TEXT_BYTES
from patchkit.source import is_safe_path
from patchkit.spec.inventory import refuse_strays
from patchkit.spec.journal import recover
from patchkit.spec.layout import (
    CONTEXT_NAME,
    FILES,
    SPEC_NAME,
    TARGET_NAME,
    is_plain_name,
    normalise_target,
)
from patchkit.spec.model import Patch, PatchSet, Target, WholeFile, steps_of
from patchkit.spec.tables import PatchTable, TargetTable, read_edit, read_waiver
from patchkit.spec.toml import convert, header_rows, read_toml, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "patches"
LOCAL = Path("patches")


def load_patch_set(
    target: str, patches: Sequence[str | Path] = (), *, missing_ok: bool = False
) -> PatchSet:
    """`missing_ok` suits commands that write the first patch or pin of a target.

    Those also put up with strays, such as the diffs that are yet to be imported.
    """
    name = normalise_target(target)
    roots, folders = _folders(name, patches, missing_ok)
    settings = _read_target(name, folders)
    for root in () if missing_ok else roots if patches else [LOCAL]:
        with os_errors():
            refuse_strays(root, name, settings.import_name.partition(".")[0])
    if not folders and not missing_ok:
        searched = " or ".join(map(str, roots if patches else ["./patches", "the shipped patches"]))
        known = {*list_targets(patches), *list_targets(patches or ["shipped"])}
        hint = (
            f"{suggestion(name, tuple(sorted(known)))} To start patching {name}, run `patchkit pin "
            f"{name}`. To use patches that exist, give --patches the folder that holds {name}/."
        ).lstrip()
        raise InputError(f"there is no folder for {name} in {searched}", hint)
    found: dict[str, Patch] = {}
    for patch in (patch for folder in folders for patch in _patches_in(folder)):
        if other := found.get(patch.name):
            message = f"two patches are named {patch.name}: {other.folder} and {patch.folder}"
            raise InputError(message, "Rename one of them.")
        found[patch.name] = patch
    return PatchSet(settings, tuple(found.values()), tuple(roots))


def load_target(target: str, patches: Sequence[str | Path] = ()) -> Target:
    """The target's settings, without reading a patch."""
    name = normalise_target(target)
    with os_errors():
        return _read_target(name, _folders(name, patches, missing_ok=True)[1])


def default_target(name: str) -> Target:
    """The settings of a target that has no target.toml of yours."""
    return _read_target(name, [])


def list_targets(patches: Sequence[str | Path] = ()) -> tuple[str, ...]:
    """Without `--patches`: the targets in ./patches, or if it has none, the shipped ones."""
    for roots in [_roots(patches, False)] if patches else [[LOCAL], [SHIPPED]]:
        if names := {normalise_target(f.name) for root in roots for f in _subfolders(root)}:
            return tuple(sorted(names))
    return ()


def writable_root(target: str, patches: Sequence[str | Path] = ()) -> Path:
    """The folder that commands write specs and locks into. It may not exist yet."""
    own = [Path(root) for root in patches if root != "shipped"] if patches else [LOCAL]
    own = [root for root in own if not root.resolve().is_relative_to(_PACKAGE)]
    if not own:
        raise InputError(
            "the shipped patches cannot be changed", "Add --patches with a folder of your own."
        )
    return next((root for root in own if target_folder(root, normalise_target(target))), own[0])


def target_folder(root: Path, name: str) -> Path | None:
    return next((f for f in _subfolders(root) if normalise_target(f.name) == name), None)


def load_patch(folder: Path) -> Patch:
    path = folder / SPEC_NAME
    if not folder.name.isprintable():
        raise InputError(f"{folder} has a name that not every system allows", "Rename it.")
    text, raw = read_toml(path)
    table = convert(raw, PatchTable, str(path))
    _check_header(table, path)
    rows, waiver_rows = header_rows(text, "edit"), header_rows(text, "waive") if table.waive else []

    def origin(rows: Sequence[int], index: int) -> str:
        return f"{path}:{rows[index]}" if index < len(rows) else str(path)

    waivers = [read_waiver(raw, origin(waiver_rows, n)) for n, raw in enumerate(table.waive)]
    files = _read_files(folder / FILES)
    edits = [read_edit(edit, files, origin(rows, index)) for index, edit in enumerate(table.edit)]
    named = {
        s.file
        for edit in edits
        for s in steps_of(edit)
        if isinstance(s, WholeFile) and s.content is not None
    }
    edits += [
        WholeFile(file=file, old_sha256=None, content=data)
        for file, data in files.items()
        if file not in named
    ]
    if not edits:
        raise InputError(f"{path} changes nothing", "Add an [[edit]], or new files under files/.")
    return Patch(
        name=folder.name,
        summary=table.summary,
        description=table.description.strip("\n"),
        author=table.author,
        edits=tuple(edits),
        upstream=table.upstream,
        since=table.since,
        fixed_in=table.fixed_in,
        parked=table.parked,
        parked_at=table.parked_at,
        requires=table.requires,
        needs=table.needs,
        waivers=tuple(waivers),
        folder=folder,
        edit_lines=tuple(rows),
        waiver_lines=tuple(waiver_rows),
        context=_read_context(folder / CONTEXT_NAME),
    )


def _read_context(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_TEXT_BYTES:
        message = f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MiB"
        raise InputError(message, "Delete it, and run `patchkit lock`.")
    return path.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def _folders(
    name: str, patches: Sequence[str | Path], missing_ok: bool
) -> tuple[list[Path], list[Path]]:
    """The folders of patches in use, and the target's folders in them."""
    roots = _roots(patches, missing_ok) or [LOCAL if target_folder(LOCAL, name) else SHIPPED]
    return roots, [f for r in roots for f in _subfolders(r) if normalise_target(f.name) == name]


def _roots(patches: Sequence[str | Path], missing_ok: bool) -> list[Path]:
    roots = {
        r.resolve(): r for r in (SHIPPED if root == "shipped" else Path(root) for root in patches)
    }
    for root in roots.values():
        if not root.is_dir() and (root.exists() or not missing_ok):
            raise InputError(
                f"{root} is not a folder", "Give --patches a folder, or the word shipped."
            )
    return list(roots.values())


def _subfolders(root: Path) -> list[Path]:
    recover(root)
    entries = sorted(root.iterdir()) if root.is_dir() else []
    return [entry for entry in entries if is_plain_name(entry.name) and entry.is_dir()]


def _patches_in(target: Path) -> list[Patch]:
    entries = sorted(target.iterdir())
    return [load_patch(entry) for entry in entries if (entry / SPEC_NAME).is_file()]


def _read_target(name: str, folders: Sequence[Path]) -> Target:
    """The keys of every target.toml add up. The shipped one gives the defaults."""
    own = [folder / TARGET_NAME for folder in folders if folder != SHIPPED / name]
    given: dict[str, tuple[object, Path]] = {}
    for path in filter(Path.is_file, own):
        for key, value in _read_settings(path).items():
            if (first := given.setdefault(key, (value, path)))[0] != value:
                raise InputError(f"{first[1]} and {path} differ in `{key}`", "Make them agree.")
    shipped = SHIPPED / name / TARGET_NAME
    settings = _read_settings(shipped) if shipped.is_file() else {}
    table = convert(settings | {key: value for key, (value, _) in given.items()}, TargetTable, name)
    return Target(
        name=name,
        import_name=table.import_name or name.replace("-", "_"),
        checkout_folder=table.checkout_folder,
        version_files=table.version_files or (),
        provided_by=tuple(map(normalise_target, table.provided_by)),
    )


def _read_settings(path: Path) -> dict[str, object]:
    raw = read_toml(path)[1]
    table = convert(raw, TargetTable, str(path))
    for part in filter(
        None, (table.import_name, table.checkout_folder, *(table.version_files or ()))
    ):
        if not is_safe_path(part):
            raise InputError(f"{path}: {part!r} is not a path inside the tree", "Make it relative.")
    for name in table.provided_by:
        if not is_plain_name(name):
            hint = "Give names as pip takes them, with no version."
            raise InputError(f"{path}: `provided-by` holds {name!r}", hint)
    return raw


def _bound(key: str, text: str, path: Path) -> Version:
    with suppress(ValueError):
        # A local part never counts in a tree's version, so such a bound could not be reached.
        if (version := Version(text)).local is None:
            return version
    raise InputError(f"{path}: `{key}` holds {text!r}", 'Give one release, such as "0.24.0".')


def _check_header(table: PatchTable, path: Path) -> None:
    given = {"since": table.since, "fixed-in": table.fixed_in}
    bounds = [_bound(key, text, path) for key, text in given.items() if text is not None]
    if len(bounds) == 2 and bounds[0] > bounds[1]:
        raise InputError(f"{path}: `fixed-in` is below `since`", "Correct one of them.")
    if table.parked_at is not None:
        _bound("parked-at", table.parked_at, path)
    if bool(table.parked) != bool(table.parked_at):
        hint = "Give the reason and the release that the patch still fits, or neither."
        raise InputError(f"{path}: `parked` and `parked-at` go together", hint)
    if table.needs:
        from packaging.requirements import Requirement

        try:
            for need in table.needs:
                Requirement(need)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}: `needs` holds {need!r}", 'Give one such as "orjson>=3".'
            ) from error


def _below(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, it does not pass over a folder that cannot be read."""
    with os_errors():
        entries = list(folder.iterdir()) if folder.is_dir() else []
    for entry in entries:
        yield entry
        yield from () if entry.is_symlink() else _below(entry)


def _read_files(folder: Path) -> dict[str, bytes]:
    files, size = {}, 0
    for path in sorted(_below(folder)):
        name = path.relative_to(folder).as_posix()
        is_litter = "__pycache__" in name.split("/") or path.name == ".DS_Store"
        if is_litter or (path.is_dir() and not path.is_symlink()):
            continue
        if not path.is_file():
            raise InputError(f"{path} is not a regular file", "Put the files themselves there.")
        if not (is_safe_path(name) and name.isprintable()):
            raise InputError(f"{path} has a name that not every system allows", "Rename it.")
        if (size := size + path.stat().st_size) > MAX_TEXT_BYTES:
            message = f"{folder} holds more than {MAX_TEXT_BYTES // 2**20} MiB"
            raise InputError(message, "Ship large files another way.")
        files[name] = path.read_bytes()
    return files
