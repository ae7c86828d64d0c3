"""The keys of patch.toml and target.toml, and how an `[[edit]]` table becomes an edit."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field

from patchkit.errors import InputError
from patchkit.source import is_python, is_safe_path
from patchkit.spec.model import (
    Add,
    Edit,
    Either,
    Insert,
    Occurrence,
    Remove,
    Replace,
    ReplaceText,
    Step,
    WholeFile,
)
from patchkit.spec.toml import convert

_OCCURRENCE = r"^(all|[1-9][0-9]{0,5}) of ([1-9][0-9]{0,5})$"


class PatchTable(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    summary: str = ""
    upstream: tuple[str, ...] = ()
    since: str | None = None
    fixed_in: str | None = None
    requires: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    edit: tuple[dict[str, Any], ...] = ()


class TargetTable(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    import_name: str | None = None
    checkout_folder: str = ""
    version_files: tuple[str, ...] | None = None


class EditTable(Struct, frozen=True, forbid_unknown_fields=True):
    file: str = ""
    scope: str = ""
    before: str = ""
    after: str = ""
    exact: bool = False
    match: str | None = None
    copies: Annotated[int, Meta(ge=0)] = 0
    add: str = ""
    below: str | None = None
    remove: str = ""
    prepend: str = ""
    append: str = ""
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")] | None = None
    delete: bool = False
    either: tuple[dict[str, Any], ...] = ()
    steps: tuple[dict[str, Any], ...] = field(default=(), name="edit")


Files = Mapping[str, bytes]
"""The content of a patch's files/ folder."""


def _replace(table: EditTable, files: Files) -> Step:
    match = None
    if table.match is not None:
        found = re.match(_OCCURRENCE, table.match)
        if not found or (found[1] != "all" and int(found[1]) > int(found[2])):
            raise ValueError(f'`match` must read like "2 of 3" or "all of 3", not {table.match!r}')
        match = Occurrence(None if found[1] == "all" else int(found[1]), int(found[2]))
    before, after = (text.replace("\r\n", "\n") for text in (table.before, table.after))
    if is_python(table.file) and not table.exact:
        return Replace(
            file=table.file,
            scope=table.scope,
            before=before,
            after=after,
            match=match,
            copies=table.copies,
        )
    if table.copies:
        raise ValueError("`copies` does not go with exact text")
    return ReplaceText(file=table.file, scope=table.scope, before=before, after=after, match=match)


def _whole_file(table: EditTable, files: Files) -> Step:
    if table.delete == (table.file in files):
        raise ValueError(f"`sha256` needs either delete = true or files/{table.file}, but not both")
    return WholeFile(file=table.file, old_sha256=table.sha256, content=files.get(table.file))


class _Kind(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    build: Callable[[EditTable, Files], Step]


KINDS = (
    _Kind(("before", "after"), ("exact", "match", "copies"), _replace),
    _Kind(
        ("add",),
        ("below",),
        lambda t, _: Add(file=t.file, scope=t.scope, code=t.add, below=t.below),
    ),
    _Kind(("remove",), (), lambda t, _: Remove(file=t.file, scope=t.scope, code=t.remove)),
    _Kind(
        ("prepend",),
        ("copies",),
        lambda t, _: Insert(
            file=t.file, scope=t.scope, code=t.prepend, at="start", copies=t.copies
        ),
    ),
    _Kind(
        ("append",),
        ("copies",),
        lambda t, _: Insert(file=t.file, scope=t.scope, code=t.append, at="end", copies=t.copies),
    ),
    _Kind(("sha256",), ("delete",), _whole_file),
)


def read_edit(raw: dict[str, Any], files: Files, origin: str) -> Edit:
    if "either" not in raw:
        return _read_step(raw, files, origin)
    forms = []
    for form in _children(raw, "either", origin):
        steps = _children(form, "edit", origin) if "edit" in form else [form]
        forms.append(tuple(_read_step(step, files, origin) for step in steps))
    return Either(tuple(forms))


def _children(raw: dict[str, Any], key: str, origin: str) -> list[dict[str, Any]]:
    """The tables under `key`, each with the `file` and `scope` that it inherits."""
    table = convert(raw, EditTable, origin)
    inherited = {name: raw[name] for name in ("file", "scope") if name in raw}
    if extra := sorted(raw.keys() - {key, *inherited}):
        raise InputError(
            f"{origin}: `{extra[0]}` does not go with `{key}`", "Move it into each form."
        )
    if not (children := table.either or table.steps):
        raise InputError(f"{origin}: `{key}` is empty", "Give it at least one table.")
    return [inherited | child for child in children]


def _read_step(raw: dict[str, Any], files: Files, origin: str) -> Step:
    table = convert(raw, EditTable, origin)
    try:
        step = _kind_of(raw).build(table, files)
        if not table.file:
            raise ValueError("`file` is missing")
        if not is_safe_path(table.file):
            raise ValueError(
                f"the file {table.file!r} must be a path inside the tree, such as vllm/envs.py"
            )
        needs_python = bool(table.scope) or not isinstance(step, ReplaceText | WholeFile)
        if needs_python and not is_python(table.file):
            raise ValueError(
                f"{table.file} is not Python, so it takes only `before` and `after`, with no scope"
            )
    except ValueError as error:
        raise InputError(
            f"{origin}: {error}", "docs/specs.md describes each kind of edit."
        ) from error
    return step


def _kind_of(raw: dict[str, Any]) -> _Kind:
    kind = next((kind for kind in KINDS if raw.keys() & kind.required), None)
    if kind is None:
        keys = ", ".join(f"`{kind.required[0]}`" for kind in KINDS)
        raise ValueError(f"an edit needs one of {keys} or `either`")
    if missing := [key for key in kind.required if key not in raw]:
        raise ValueError(f"`{missing[0]}` is missing")
    if extra := sorted(raw.keys() - {"file", "scope", *kind.required, *kind.optional}):
        raise ValueError(f"`{extra[0]}` does not go with `{kind.required[0]}`")
    return kind
