"""Writing patches to their folders. What has not changed stays as its author wrote it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import tomlkit
from msgspec.structs import asdict, replace

from patchkit.errors import InputError, from_os_error
from patchkit.spec.journal import Changes, commit
from patchkit.spec.layout import CONTEXT_NAME
from patchkit.spec.load import load_patch
from patchkit.spec.model import Edit, Patch, Waiver, WholeFile, steps_of
from patchkit.spec.render import render_edit, render_value
from patchkit.spec.toml import header_rows, read_toml

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_STRING_OR_COMMENT = re.compile(
    r"""'''.*?'{3,5}|\"\"\"(?:[^\\]|\\.)*?"{3,5}|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|(#[^\n]*)""",
    re.DOTALL,
)
_HEADER_FIELDS = (
    *("summary", "description", "author", "upstream", "since", "fixed_in", "parked", "parked_at"),
    *("requires", "needs"),
)


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str) -> None:
    if not is_name(name):
        hint = "Use letters, digits and hyphens, such as short-timeout."
        raise InputError(f"{name!r} cannot be the name of a patch", hint)


def is_creation(edit: Edit) -> bool:
    """A new file has no `[[edit]]`: it only lies in files/."""
    return isinstance(edit, WholeFile) and edit.old_sha256 is None


def in_spec_order(edits: Sequence[Edit]) -> tuple[Edit, ...]:
    """As a patch is read back: its new files come last."""
    created = sorted(filter(is_creation, edits), key=lambda edit: Path(steps_of(edit)[0].file))
    return (*(edit for edit in edits if not is_creation(edit)), *created)


def write_patches(patches: Sequence[Patch], beside: Mapping[Path, Changes] | None = None) -> None:
    """Write these, and the changes `beside` them, which go by their folder of patches.

    Every patch is read back before anything changes. Each such folder changes all or not at all.
    """
    by_root = {root.absolute(): _absolute(changes) for root, changes in (beside or {}).items()}
    try:
        for patch in patches:
            root = patch.folder.absolute().parents[1]
            by_root.setdefault(root, {}).update(_absolute(_changes(patch)))
    except OSError as error:
        raise from_os_error(error) from error
    for root, changes in reversed(by_root.items()):  # A lock comes after the specs that it is for.
        commit(root, changes)


def write_new_patch(patch: Patch, others: Mapping[str, bytes]) -> None:
    """Make the patch's folder, with these other files in it, all or none."""
    folder = patch.folder.absolute()
    commit(folder.parents[1], {folder: {**_files(patch), **others}})


def whole_files(patch: Patch) -> dict[str, bytes]:
    """What its files/ holds, by the path from the patch's folder."""
    steps = (step for edit in patch.edits for step in steps_of(edit))
    whole = (step for step in steps if isinstance(step, WholeFile))
    return {f"files/{step.file}": step.content for step in whole if step.content is not None}


def spec_text(patch: Patch) -> str:
    """The patch.toml for this patch, on the pattern of the one in its folder."""
    old = load_patch(patch.folder) if patch.spec_path.is_file() else Patch(name=patch.name)
    if replace(patch, context=old.context) == old:
        return patch.spec_path.read_bytes().decode()
    text = read_toml(patch.spec_path)[0] if old.edits else ""
    header, blocks = _split(text, sorted([*old.edit_lines, *old.waiver_lines]))
    unused = list(zip(old.edits, map(blocks.__getitem__, old.edit_lines), strict=False))
    edits = [edit for edit in patch.edits if not is_creation(edit)]
    texts, fresh = [], []
    for index, edit in enumerate(edits):
        if kept := next((entry for entry in unused if entry[0] == edit), None):
            unused.remove(kept)
        else:
            fresh.append(index)
        texts.append(kept[1] if kept else render_edit(edit))
    for edit, block in reversed(unused):  # The comments of a rewritten edit go to the most similar.
        comments = "".join(_comments(block))
        if fresh and comments:
            nearest = max(fresh, key=lambda index: _similarity(edit, edits[index]))
            texts[nearest] = comments + texts[nearest]
        else:
            texts.append(comments)
    above = [row for row in old.waiver_lines if row < old.line_of(0)]
    texts = [*(blocks[row] for row in above), *texts]
    texts += (blocks[row] for row in old.waiver_lines if row not in above)
    texts += (_waiver_text(waiver) for waiver in patch.waivers if waiver not in old.waivers)
    parts = [_header(header, old, patch), *texts]
    return "\n".join(part.strip("\n") + "\n" for part in parts if part.strip())


def with_lines(patch: Patch) -> Patch:
    """The patch with the lines that its edits and waivers will have, once it is written."""
    text = spec_text(patch)
    rows = iter(header_rows(text, "edit"))
    lines = tuple(1 if is_creation(edit) else next(rows, 1) for edit in patch.edits)
    return replace(patch, edit_lines=lines, waiver_lines=tuple(header_rows(text, "waive")))


def _split(text: str, lines: Sequence[int]) -> tuple[str, dict[int, str]]:
    """The header, and the table at each line with the comments that stand right above it."""
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    comments = {found.start(1) for found in _STRING_OR_COMMENT.finditer(text)}
    cuts = [0]
    for row in (line - 1 for line in lines):
        while row and starts[row - 1] in comments and not text.startswith("#:", starts[row - 1]):
            row -= 1
        cuts.append(starts[row])
    header, *blocks = (text[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True))
    return header, dict(zip(lines, blocks, strict=True))


def _similarity(old: Edit, new: Edit) -> int:
    def traits(edit: Edit) -> Iterator[tuple[str, object]]:
        for step in steps_of(edit):
            yield from ((name, getattr(step, name)) for name in step.__struct_fields__)

    return len(set(traits(old)) & set(traits(new)))


def _header(text: str, old: Patch, new: Patch) -> str:
    document = tomlkit.parse(text.rstrip("\n") + "\n" if text else "")
    document.pop("edit", None)  # written as an inline array
    for field in _HEADER_FIELDS:
        key, value = field.replace("_", "-"), getattr(new, field)
        if value != getattr(old, field) and field == "description" and "\n" in value:
            document[key] = tomlkit.value(render_value(value + "\n"))
        elif value != getattr(old, field) and value:
            document[key] = list(value) if isinstance(value, tuple) else value
        elif value != getattr(old, field):
            del document[key]
    kept = _comments(header := document.as_string())
    return header + "".join(comment for comment in _comments(text) if comment not in kept)


def _waiver_text(waiver: Waiver) -> str:
    table = {key: value for key, value in asdict(waiver).items() if value or key == "scope"}
    return tomlkit.dumps({"waive": [table]})


def _comments(text: str) -> list[str]:
    return [f"{found}\n" for found in _STRING_OR_COMMENT.findall(text) if found]


def _files(patch: Patch) -> dict[str, bytes]:
    files = {"patch.toml": spec_text(patch).encode(), **whole_files(patch)}
    files |= {CONTEXT_NAME: patch.context} if patch.context else {}
    _read_back(patch, files)
    return files


def _changes(patch: Patch) -> Changes:
    files = _files(patch)
    if not patch.folder.exists():
        return {patch.folder: files}
    whole = {path.removeprefix("files/"): data for path, data in whole_files(patch).items()}
    parts = {"files": whole or None, **{n: files.get(n) for n in (CONTEXT_NAME, "patch.toml")}}
    return {
        patch.folder / name: new for name, new in parts.items() if _held(patch.folder / name) != new
    }


def _read_back(patch: Patch, files: Mapping[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, patch.name)
        for path, data in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        found = load_patch(folder)
    wanted = replace(patch, edits=in_spec_order(patch.edits), folder=folder)
    if found != replace(wanted, edit_lines=found.edit_lines, waiver_lines=found.waiver_lines):
        message = f"{patch.name} cannot be written so that it reads back the same"
        raise InputError(message, "Leave out its unusual files, and please report this.")


def _held(path: Path) -> bytes | dict[str, bytes] | None:
    if path.is_file():
        return path.read_bytes()
    files = (file for file in path.rglob("*") if file.is_file())
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files} or None


def _absolute(changes: Changes) -> dict[Path, bytes | Mapping[str, bytes] | None]:
    return {path.absolute(): new for path, new in changes.items()}
