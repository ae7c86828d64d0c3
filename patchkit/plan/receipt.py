"""What `apply` leaves in a tree, so that the tree can be audited and restored."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from patchkit.errors import InputError
from patchkit.source import is_safe_path, sha256
from patchkit.spec.model import Edit, Patch, Step, forms_of, steps_of

RECEIPT_FORMAT = 1
LAYERED_FORMAT = 2  # only for a tree with a named layer, so that older releases read the others
DAMAGED_HINT = "Reinstall the package, or delete the receipt to let the code alone decide."


class RecordedEdit(Struct, frozen=True):
    edit: Edit
    form: int  # which alternative fitted
    undo: tuple[Step, ...]  # empty where upstream had the change already

    @property
    def steps(self) -> tuple[Step, ...]:
        """Those of the form that fitted."""
        return forms_of(self.edit)[self.form]


class RecordedPatch(Struct, frozen=True):
    name: str
    requires: tuple[str, ...]
    edits: tuple[RecordedEdit, ...]

    def as_patch(self) -> Patch:
        edits = tuple(record.edit for record in self.edits)
        return Patch(name=self.name, requires=self.requires, edits=edits)


class RecordedFile(Struct, frozen=True):
    """None stands for a file that does not exist. `original` is kept only if it was changed."""

    original_sha256: str | None
    patched_sha256: str | None
    original: bytes | None = None


class Receipt(Struct, frozen=True, kw_only=True):
    format: int = RECEIPT_FORMAT
    target: str
    version: str | None
    patches: tuple[RecordedPatch, ...]  # in the order of applying
    files: dict[str, RecordedFile]  # every file that an edit looked at


class Layer(Struct, frozen=True):
    """One run's patches. The originals of its receipt are what the layer below left."""

    name: str  # empty for that of a run without --layer
    receipt: Receipt


class _Layered(Receipt, frozen=True, kw_only=True):
    """Its `patches` and `files` sum up the layers, and are not stored."""

    layers: tuple[Layer, ...]  # from the bottom


class _StoredLayers(Struct):
    format: int
    target: str
    layers: tuple[Layer, ...]


class _Header(Struct):
    format: int
    target: object = None


def layers_of(receipt: Receipt | None) -> tuple[Layer, ...]:
    if isinstance(receipt, _Layered):
        return receipt.layers
    return (Layer("", receipt),) if receipt else ()


def stacked(layers: Sequence[Layer]) -> Receipt | None:
    """The receipt of a tree with these layers, from the bottom."""
    if not any(layer.name for layer in layers):
        return layers[0].receipt if layers else None
    files: dict[str, RecordedFile] = {}
    for path, upper in (item for layer in layers for item in layer.receipt.files.items()):
        lower = files.get(path, upper)
        first = upper if lower.original is None and lower.original_sha256 else lower
        files[path] = RecordedFile(first.original_sha256, upper.patched_sha256, first.original)
    return _Layered(
        format=LAYERED_FORMAT,
        target=layers[0].receipt.target,
        version=layers[0].receipt.version,
        patches=tuple(patch for layer in layers for patch in layer.receipt.patches),
        files=files,
        layers=tuple(layers),
    )


def encode_receipt(receipt: Receipt) -> bytes:
    stored: Struct = receipt
    if isinstance(receipt, _Layered):
        stored = _StoredLayers(LAYERED_FORMAT, receipt.target, receipt.layers)
    return msgspec.json.format(msgspec.json.encode(stored, order="deterministic")) + b"\n"


def decode_receipt(data: bytes, origin: str) -> Receipt:
    """Read a receipt. `origin` names it in errors."""
    try:
        found = msgspec.json.decode(data, type=_Header).format
        if found == RECEIPT_FORMAT:
            layers = layers_of(msgspec.json.decode(data, type=Receipt))
        elif found == LAYERED_FORMAT:
            layers = msgspec.json.decode(data, type=_StoredLayers).layers
        else:
            raise InputError(f"{origin} has receipt format {found}", "Upgrade patchkit.")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{origin} is damaged: {error}", DAMAGED_HINT) from error
    receipt = stacked(layers)
    if receipt is None or len({layer.name for layer in layers}) < len(layers):
        raise InputError(f"{origin} is damaged: a layer is missing or doubled", DAMAGED_HINT)
    if flaw := next(filter(None, (_flaw(layer.receipt) for layer in layers)), None):
        raise InputError(f"{origin} is damaged: {flaw}", DAMAGED_HINT)
    return receipt


def receipt_target(data: bytes) -> str | None:
    """The target that a receipt is for, or None if it is too damaged to say."""
    try:
        target = msgspec.json.decode(data, type=_Header).target
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return target if isinstance(target, str) else None


def _flaw(receipt: Receipt) -> str | None:
    for path, file in receipt.files.items():
        if not is_safe_path(path):
            return f"{path!r} lies outside the tree"
        kept = None if file.original is None else sha256(file.original)
        if file.original_sha256 != file.patched_sha256 and kept != file.original_sha256:
            return f"the original of {path} does not have its recorded hash"
    if len({patch.name for patch in receipt.patches}) < len(receipt.patches):
        return "a patch is recorded twice"
    for patch in receipt.patches:
        for record in patch.edits:
            forms = forms_of(record.edit)
            if not (0 <= record.form < len(forms) and all(forms)):
                return f"an edit of {patch.name} lacks its recorded form"
            for step in (*steps_of(record.edit), *record.undo):
                if step.file not in receipt.files:
                    return f"{patch.name} edits {step.file!r}, which is not recorded"
    return None
