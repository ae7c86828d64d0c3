"""A function's JSON Schema, in the terms that harmony can show to the model.

Its renderer knows `type`, `oneOf` and `nullable`. It shows a `$ref`, an `anyOf` or an `allOf` as
`any`, and those are what pydantic writes for nested and optional fields.
"""

from __future__ import annotations

from functools import reduce
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_MOST_PARTS = 20_000  # a few references that repeat can stand for billions
_NOTES = ("title", "description", "default", "examples")


def plain_parameters(root: Schema) -> Schema:
    """Raises ValueError, with a message for the client."""
    try:
        return _Simplifier(root).plain(root, ("#",))
    except (RecursionError, AttributeError, TypeError) as error:
        raise ValueError("The parameters of a tool are malformed or nested too deeply.") from error


class _Simplifier:
    def __init__(self, root: Schema) -> None:
        self._root, self._parts = root, 0

    def plain(self, given: object, within: tuple[str, ...]) -> Schema:
        """`within` holds the references that led here."""
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise ValueError(f"The parameters of a tool have more than {_MOST_PARTS:,} parts.")
        schema = dict(given) if isinstance(given, dict) else {}
        bases = [self.plain(each, within) for each in schema.pop("allOf", ())]
        # A type that holds itself has no end, so it stays `any` there.
        if (reference := schema.pop("$ref", "#")) not in within:
            target = self.plain(self._resolved(reference), (*within, reference))
            bases.append({key: value for key, value in target.items() if key != "title"})
        if "properties" in schema:
            members = schema["properties"].items()
            schema["properties"] = {name: self.plain(each, within) for name, each in members}
        if "items" in schema:
            schema["items"] = self.plain(schema["items"], within)
        choices = [*schema.pop("anyOf", ()), *schema.pop("oneOf", ())]
        schema = _typed(reduce(_merged, [*bases, schema]))
        variants = [self.plain(each, within) for each in choices]
        # Beside a type, choices only narrow it, as by saying which fields are required.
        return _union(schema, variants) if variants and "type" not in schema else schema

    def _resolved(self, reference: str) -> object:
        """One that leads out of the schema, or nowhere, allows anything."""
        found: Any = self._root if reference.startswith("#/") else {}
        for step in unquote(reference).split("/")[1:]:
            if isinstance(found, list):
                found = {str(index): each for index, each in enumerate(found)}
            found = found.get(step.replace("~1", "/").replace("~0", "~"), {})
        return found


def _merged(base: Schema, own: Schema) -> Schema:
    merged = base | own
    if "properties" in merged:
        merged["properties"] = base.get("properties", {}) | own.get("properties", {})
        merged["required"] = [*base.get("required", ()), *own.get("required", ())]
    return merged


def _typed(schema: Schema) -> Schema:
    """The renderer looks at `enum`, `properties` and `items` only under their one type."""
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    kinds = schema.get("type")
    if isinstance(kinds, list) and {"enum", "properties", "items"} & schema.keys():
        shape = {key: value for key, value in schema.items() if key not in _NOTES}
        notes = {key: value for key, value in schema.items() if key in _NOTES}
        return _union(notes, [shape | {"type": kind} for kind in kinds])
    if kinds is None and "properties" in schema:
        schema["type"] = "object"
    elif kinds is None and {type(value) for value in schema.get("enum", ())} == {str}:
        schema["type"] = "string"
    return schema


def _union(notes: Schema, variants: list[Schema]) -> Schema:
    others = [each for each in variants if each.get("type") != "null"]
    if 0 < len(others) < len(variants):
        others[-1] = others[-1] | {"nullable": True}
    return others[0] | notes if len(others) == 1 else notes | {"oneOf": others or [{}]}
