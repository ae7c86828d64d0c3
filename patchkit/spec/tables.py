"""The keys of patch.toml and target.toml, and how an `[[edit]]` table becomes an edit."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from patchkit.errors import InputError
from patchkit.limits import MAX_CHANGED_MATCHES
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
    Waiver,
    WholeFile,
    forms_of,
)
from patchkit.spec.releases import bounds
from patchkit.spec.toml import convert, suggestion

OCCURRENCE = r"(all|[1-9][0-9]{0,5}) of ([1-9][0-9]{0,5})"
INHERITED = ("file", "scope")
REQUIRED_IN_WAIVER = ("check", "file", "name", "reason")
WAIVABLE_CHECKS = (
    *("names", "imports", "attributes", "calls", "classes", "types", "bypass", "hidden"),
    *("import-cycle", "type-checking", "unreachable", "cut-off", "duplicate"),
)

Tables = tuple[dict[str, Any], ...]


def _means(description: str) -> Meta:
    """Editors show this through the schema, and a wrong value gets it as its hint."""
    return Meta(description=description)


class PatchTable(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    summary: Annotated[str, _means("What the patch does, in one line.")] = ""
    description: Annotated[str, _means("Why, at any length: the body of a commit message.")] = ""
    author: Annotated[str, _means('Who wrote the patch: "Name <address>".')] = ""
    upstream: Annotated[
        tuple[str, ...], _means("A list of links to upstream's issues or pull requests.")
    ] = ()
    since: Annotated[
        str | None, _means('The first release that the patch is for, in quotes: "0.24.0".')
    ] = None
    fixed_in: Annotated[
        str | None, _means('The first release that does not need it, in quotes: "0.27.0".')
    ] = None
    parked: Annotated[str, _means("Why the patch was left behind in an upgrade.")] = ""
    parked_at: Annotated[
        str | None, _means('The release that a parked patch still fits, in quotes: "0.24.0".')
    ] = None
    requires: Annotated[
        tuple[str, ...], _means('A list of patches that are applied first: ["other-patch"].')
    ] = ()
    needs: Annotated[
        tuple[str, ...], _means('A list of packages that the patched code uses: ["orjson>=3"].')
    ] = ()
    edit: Annotated[Tables, _means("The changes, in order, each under its own [[edit]].")] = ()
    waive: Annotated[Tables, _means("Findings to excuse, each under its own [[waive]].")] = ()


class WaiverTable(Struct, frozen=True, forbid_unknown_fields=True):
    check: Annotated[str, _means("The check that reports the finding, such as names.")] = ""
    file: Annotated[str, _means("The file of the finding, such as vllm/envs.py.")] = ""
    name: Annotated[str, _means("The name that the finding is about.")] = ""
    reason: Annotated[str, _means("Why the finding is harmless.")] = ""
    scope: Annotated[
        str | None, _means('The class or function of the finding, or "" for the top level.')
    ] = None
    releases: Annotated[str, _means('Only for these releases, such as ">=2.0".')] = ""


class TargetTable(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    import_name: Annotated[str | None, _means("The package's folder.")] = None
    checkout_folder: Annotated[str, _means("The folder of a checkout that holds the package.")] = ""
    version_files: Annotated[
        tuple[str, ...] | None, _means("A list of files that assign `__version__`.")
    ] = None
    provided_by: Annotated[
        tuple[str, ...], _means("A list of other distributions that install the same package.")
    ] = ()


class EditTable(Struct, frozen=True, forbid_unknown_fields=True):
    file: Annotated[str, _means("A path from the folder that holds the package.")] = ""
    scope: Annotated[
        str, _means("A dotted path of classes and functions. Leave it out for the module.")
    ] = ""
    within: Annotated[
        str, _means('The header of the block to look in, such as "if self.ready:".')
    ] = ""
    before: Annotated[str, _means("The code to find, at any indentation.")] = ""
    after: Annotated[str, _means("The code that takes its place.")] = ""
    exact: Annotated[bool, _means("true matches exact text instead of syntax.")] = False
    match: Annotated[
        str | None, _means('Which of several matches to change: "2 of 3" or "all of 3".')
    ] = None
    copies: Annotated[
        int,
        Meta(ge=0, le=999_999),
        _means("How many copies of the inserted code the scope has already."),
    ] = 0
    add: Annotated[str, _means("Functions, classes, fields or imports to add.")] = ""
    below: Annotated[str | None, _means("The name that the added code follows.")] = None
    remove: Annotated[str, _means("A name, an import or a whole definition to remove.")] = ""
    prepend: Annotated[str, _means("Statements for the start of the scope.")] = ""
    append: Annotated[str, _means("Statements for the end of the scope.")] = ""
    sha256: Annotated[
        str,
        Meta(pattern="^[0-9a-f]{64}$", max_length=64),
        _means("The hash of the file to replace or delete, as `sha256sum` prints it."),
    ] = ""
    delete: Annotated[bool, _means("true deletes the file.")] = False
    releases: Annotated[
        str, _means('The releases that this edit is for: "<2.0", ">=2.0" or ">=2.0,<3.0".')
    ] = ""
    either: Annotated[
        Tables, _means("Alternative forms, each under [[edit.either]]. Exactly one must fit.")
    ] = ()
    steps: Annotated[Tables, _means("The steps of one form, each under [[edit.either.edit]].")] = (
        field(default=(), name="edit")
    )


_MISPLACED = dict.fromkeys(PatchTable.__struct_encode_fields__, "Move it above the first [[edit]].")
_MISPLACED_IN_WAIVER = dict.fromkeys(_MISPLACED, "Move it above the first [[waive]] or [[edit]].")
_MISPLACED_IN_WAIVER["line"] = "A waiver goes by `file`, `scope` and `name`, since lines drift."

Files = Mapping[str, bytes]
"""The content of a patch's files/ folder."""


def _replace(table: EditTable, files: Files) -> Step:
    match = None
    if table.match is not None:
        if not (found := re.fullmatch(OCCURRENCE, table.match)):
            raise ValueError(f'`match` must read like "2 of 3" or "all of 3", not {table.match!r}')
        match = Occurrence(None if found[1] == "all" else int(found[1]), int(found[2]))
        if match.index is None and match.total > MAX_CHANGED_MATCHES:
            raise ValueError(f"one edit may change at most {MAX_CHANGED_MATCHES} places")
    before, after = table.before, table.after
    if is_python(table.file) and not table.exact:
        return Replace(
            file=table.file,
            scope=table.scope,
            before=before,
            after=after,
            match=match,
            copies=table.copies,
            within=table.within,
        )
    if table.copies or table.within:
        raise ValueError(f"`{'copies' if table.copies else 'within'}` does not go with exact text")
    return ReplaceText(file=table.file, scope=table.scope, before=before, after=after, match=match)


def _insert(table: EditTable, code: str, at: Literal["start", "end"]) -> Step:
    return Insert(
        file=table.file,
        scope=table.scope,
        code=code,
        at=at,
        copies=table.copies,
        within=table.within,
    )


def _whole_file(table: EditTable, files: Files) -> Step:
    if table.scope:
        raise ValueError("`scope` does not go with `sha256`, which is for a whole file")
    if table.delete == (table.file in files):
        raise ValueError(f"`sha256` needs either delete = true or files/{table.file}, but not both")
    return WholeFile(file=table.file, old_sha256=table.sha256, content=files.get(table.file))


class _KeySet(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    build: Callable[[EditTable, Files], Step]


KINDS = (
    _KeySet(("before", "after"), ("exact", "match", "copies", "within"), _replace),
    _KeySet(
        ("add",),
        ("below",),
        lambda t, _: Add(file=t.file, scope=t.scope, code=t.add, below=t.below),
    ),
    _KeySet(("remove",), (), lambda t, _: Remove(file=t.file, scope=t.scope, code=t.remove)),
    _KeySet(("prepend",), ("copies", "within"), lambda t, _: _insert(t, t.prepend, "start")),
    _KeySet(("append",), ("copies", "within"), lambda t, _: _insert(t, t.append, "end")),
    _KeySet(("sha256",), ("delete",), _whole_file),
)


def read_waiver(raw: dict[str, Any], origin: str) -> Waiver:
    table = convert(raw, WaiverTable, origin, _MISPLACED_IN_WAIVER)
    for key in REQUIRED_IN_WAIVER:
        # A few findings are about no name.
        if key not in raw or not (key == "name" or raw[key].strip()):
            hint = "A waiver has the `check`, `file` and `name` that the report shows, and your "
            hint += "`reason` why the finding is harmless."
            raise InputError(f"{origin}: `{key}` is {'empty' if key in raw else 'missing'}", hint)
    if table.check == "compile":
        message = f"{origin}: a file that does not compile cannot be waived"
        raise InputError(message, "Correct the edit, and delete the waiver.")
    if table.check not in WAIVABLE_CHECKS:
        message = f"{origin}: there is no check {table.check!r}"
        raise InputError(message, suggestion(table.check, WAIVABLE_CHECKS))
    if not is_safe_path(table.file):
        message = f"{origin}: the file {table.file!r} is not a path inside the tree"
        raise InputError(message, "Give it as the report does, such as vllm/envs.py.")
    if "releases" in raw:
        _check_releases(table.releases, origin)
    return Waiver(**asdict(table))


def _check_releases(releases: str, origin: str) -> None:
    with suppress(ValueError):
        if any(bounds(releases)):
            return
    hint = 'Give "<2.0", ">=2.0" or ">=2.0,<3.0".'
    raise InputError(f"{origin}: `releases` holds {releases!r}", hint)


def read_edit(raw: dict[str, Any], files: Files, origin: str) -> Edit:
    if "releases" in raw:
        releases = _edit_table(raw, origin).releases
        edit = read_edit({k: v for k, v in raw.items() if k != "releases"}, files, origin)
        _check_releases(releases, origin)
        return Either(forms_of(edit), releases)
    if "either" not in raw:
        return _read_step(raw, files, origin)
    forms = []
    for form in _children(raw, "either", origin):
        steps = _children(form, "edit", origin) if "edit" in form else [form]
        forms.append(tuple(_read_step(step, files, origin) for step in steps))
    return Either(tuple(forms))


def _children(raw: dict[str, Any], key: str, origin: str) -> list[dict[str, Any]]:
    """The tables under `key`, each with the `file` and `scope` that it inherits."""
    table = _edit_table(raw, origin)
    inherited = {name: raw[name] for name in INHERITED if name in raw}
    if extra := sorted(raw.keys() - {key, *inherited}):
        raise InputError(
            f"{origin}: `{extra[0]}` does not go with `{key}`", "Move it into each form."
        )
    if not (children := table.either or table.steps):
        raise InputError(f"{origin}: `{key}` is empty", "Give it at least one table.")
    return [inherited | child for child in children]


def _edit_table(raw: dict[str, Any], origin: str) -> EditTable:
    # New code takes the line ends of the file that it goes into.
    plain = {k: re.sub(r"\r\n?", "\n", v) if isinstance(v, str) else v for k, v in raw.items()}
    return convert(plain, EditTable, origin, _MISPLACED)


def _read_step(raw: dict[str, Any], files: Files, origin: str) -> Step:
    table = _edit_table(raw, origin)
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


def _kind_of(raw: dict[str, Any]) -> _KeySet:
    kind = next((kind for kind in KINDS if raw.keys() & kind.required), None)
    if kind is None and (nested := sorted(raw.keys() & {"either", "edit"})):
        raise ValueError(f"`{nested[0]}` cannot be nested here")
    if kind is None:
        keys = ", ".join(f"`{kind.required[0]}`" for kind in KINDS)
        raise ValueError(f"an edit needs one of {keys} or `either`")
    if missing := [key for key in kind.required if key not in raw]:
        raise ValueError(f"`{missing[0]}` is missing")
    if extra := sorted(raw.keys() - {*INHERITED, *kind.required, *kind.optional}):
        raise ValueError(f"`{extra[0]}` does not go with `{kind.required[0]}`")
    return kind
