"""An edit as the text of its `[[edit]]` table. The opposite of `tables`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import tomlkit

from patchkit.compat import tomllib
from patchkit.source import is_python
from patchkit.spec.model import (
    Add,
    Edit,
    Either,
    Insert,
    Remove,
    Replace,
    ReplaceText,
    Step,
    WholeFile,
    steps_of,
)

_Keys = Mapping[str, str | int | None]


def render_edit(edit: Edit) -> str:
    if not isinstance(edit, Either):
        return _table("edit", _keys(edit))
    releases, steps = {"releases": edit.releases or None}, steps_of(edit)
    if edit.releases and len(steps) == 1:
        return _table("edit", {**releases, **_keys(steps[0])})
    shared = _shared(steps)
    tables = [_table("edit", {**releases, **shared})]
    for form in edit.forms:
        own = _shared(form) if len(form) > 1 else _keys(form[0])
        tables.append(_table("edit.either", own, shared))
        if len(form) > 1:
            tables += [_table("edit.either.edit", _keys(step), own) for step in form]
    return "\n".join(tables)


def _shared(steps: Sequence[Step]) -> _Keys:
    values = {"file": {step.file for step in steps}, "scope": {step.scope for step in steps}}
    return {key: found.pop() or None for key, found in values.items() if len(found) == 1}


def _keys(step: Step) -> _Keys:
    """None stands for a key that is left out."""
    keys: dict[str, str | int | None] = {"file": step.file, "scope": step.scope or None}
    keys["within"] = getattr(step, "within", "") or None
    match step:
        case Replace() | ReplaceText():
            keys["exact"] = (isinstance(step, ReplaceText) and is_python(step.file)) or None
            if step.match:
                keys["match"] = f"{step.match.index or 'all'} of {step.match.total}"
            keys |= {"before": step.before, "after": step.after}
        case Add():
            keys |= {"below": step.below, "add": step.code}
        case Remove():
            keys["remove"] = step.code
        case Insert():
            keys["prepend" if step.at == "start" else "append"] = step.code
        case WholeFile():
            keys |= {"sha256": step.old_sha256, "delete": step.content is None or None}
    return keys | {"copies": getattr(step, "copies", 0) or None}


def _table(name: str, keys: _Keys, inherited: _Keys | None = None) -> str:
    rows = [
        f"{key} = {render_value(value)}\n"
        for key, value in keys.items()
        if value is not None and value != (inherited or {}).get(key)
    ]
    return f"[[{name}]]\n{''.join(rows)}"


def render_value(value: str | int) -> str:
    """The most readable spelling that reads back as the same value."""
    for spelling in _spellings(value) if isinstance(value, str) else ():
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(f"key = {spelling}") == {"key": value}:
                return spelling
    return tomlkit.item(value).as_string()


def _spellings(text: str) -> Iterator[str]:
    if "\n" not in text:
        yield from (f'"{text}"', f"'{text}'", f"'''{text}'''")
    else:
        yield f"'''\n{text}'''"
        yield '"""\n' + text.replace("\\", "\\\\").replace('"""', '""\\"') + '"""'
