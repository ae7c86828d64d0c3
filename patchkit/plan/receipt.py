"""What `apply` leaves in a tree, so that the tree can be audited and restored."""

import msgspec
from msgspec import Struct

from patchkit.errors import InputError
from patchkit.source import is_safe_path, sha256
from patchkit.spec.model import Edit, Patch, Step, forms_of, steps_of

RECEIPT_FORMAT = 1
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


class _Header(Struct):
    format: int


def encode_receipt(receipt: Receipt) -> bytes:
    return msgspec.json.format(msgspec.json.encode(receipt, order="deterministic")) + b"\n"


def decode_receipt(data: bytes, origin: str) -> Receipt:
    """Read a receipt. `origin` names it in errors."""
    try:
        if (found := msgspec.json.decode(data, type=_Header).format) != RECEIPT_FORMAT:
            raise InputError(f"{origin} has receipt format {found}", "Upgrade patchkit.")
        receipt = msgspec.json.decode(data, type=Receipt)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{origin} is damaged: {error}", DAMAGED_HINT) from error
    if flaw := _flaw(receipt):
        raise InputError(f"{origin} is damaged: {flaw}", DAMAGED_HINT)
    return receipt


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
