"""JSON Schemas for editors, made from the tables that the loader checks against."""

from collections.abc import Sequence
from typing import Any

import msgspec

from patchkit.spec.releases import RELEASES
from patchkit.spec.tables import (
    INHERITED,
    KINDS,
    OCCURRENCE,
    REQUIRED_IN_WAIVER,
    WAIVABLE_CHECKS,
    EditTable,
    PatchTable,
    TargetTable,
    WaiverTable,
)

Schema = dict[str, Any]

_DRAFT = "http://json-schema.org/draft-07/schema#"  # the newest that TOML editors agree on


def target_schema() -> Schema:
    return {"$schema": _DRAFT, "title": "patchkit's target.toml", **_table(TargetTable)}


def patch_schema() -> Schema:
    steps = [_shape(kind.required, kind.optional) for kind in KINDS]
    alone = [_shape(("file", *kind.required), (*kind.optional, "releases")) for kind in KINDS]
    patch = _table(PatchTable)
    patch["properties"]["edit"]["items"] = {"$ref": "#/definitions/edit"}
    patch["properties"]["waive"]["items"] = _waiver()
    definitions = {
        "edit": _edit([*alone, _shape(["either"], ["releases"])]),
        "form": _edit([*steps, _shape(["edit"])]),
        "step": _edit(steps),
    }
    return {
        "$schema": _DRAFT,
        "title": "patchkit's patch.toml",
        **patch,
        "definitions": definitions,
    }


def _table(shape: type[msgspec.Struct]) -> Schema:
    (table,) = msgspec.json.schema_components([shape])[1].values()
    for key in table["properties"].values():
        key.pop("default", None)
        choices = key.pop("anyOf", ())  # TOML has no null.
        key.update(next((choice for choice in choices if choice["type"] != "null"), {}))
    return {"type": "object", "properties": table["properties"], "additionalProperties": False}


def _waiver() -> Schema:
    table = _table(WaiverTable)
    for key in ("file", "reason"):
        table["properties"][key]["pattern"] = r"\S"
    table["properties"]["check"]["enum"] = list(WAIVABLE_CHECKS)
    table["properties"]["releases"] |= {"pattern": f"^{RELEASES}$", "minLength": 1}
    return {**table, "required": list(REQUIRED_IN_WAIVER)}


def _shape(required: Sequence[str], optional: Sequence[str] = ()) -> Schema:
    allowed = sorted({*INHERITED, *required, *optional})
    return {"required": list(required), "propertyNames": {"enum": allowed}}


def _edit(shapes: Sequence[Schema]) -> Schema:
    """A table that has the keys of one of these shapes. Editors offer only those keys."""
    table = _table(EditTable)
    keys = table["properties"]
    keys["match"]["pattern"] = f"^{OCCURRENCE}$"
    keys["releases"].update(pattern=f"^{RELEASES}$", minLength=1)
    for key, child in (("either", "form"), ("edit", "step")):
        keys[key].update(items={"$ref": f"#/definitions/{child}"}, minItems=1)
    allowed = {name for shape in shapes for name in shape["propertyNames"]["enum"]}
    properties = {name: key for name, key in keys.items() if name in allowed}
    return {**table, "properties": properties, "anyOf": list(shapes)}
