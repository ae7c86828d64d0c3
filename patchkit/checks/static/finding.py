"""What a check reports."""

from msgspec import Struct


class Finding(Struct, frozen=True, kw_only=True):
    """A fault that the patches bring into the code."""

    check: str
    file: str
    line: int  # in the patched file
    message: str
    hint: str = ""
    subject: str = ""  # the name that is at fault, if one is
    code: str = ""  # the text of the line
    patch: str = ""  # the likely cause, with its place in the patch's folder
    spec_file: str = ""
    spec_line: int = 1
    upstream: str = ""  # what upstream did that brought it about
    is_warning: bool = False  # it may be harmless, and so fails nothing
    waived_because: str = ""  # the reason that its patch's spec gives

    @property
    def can_be_waived(self) -> bool:
        return self.check != "compile"
