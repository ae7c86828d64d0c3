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
    owners: tuple[str, ...] = ()  # the modules, classes and functions that it is about, by name
    causes: tuple[tuple[str, int], ...] = ()  # other lines of the patched code that it rests on
    scope: str = ""  # the class or function that holds the line
    code: str = ""  # the text of the line
    patch: str = ""  # the likely cause, with its place in the patch's folder
    spec_file: str = ""
    spec_line: int = 1
    upstream: str = ""  # what upstream did that brought it about
    new_in: str = ""  # the release that brought it about, if that is later than the pin
    renamed_to: str = ""  # the subject's new name, where upstream has plainly renamed it
    moved_to: str = ""  # and the module to import from, where upstream has plainly moved it
    is_warning: bool = False  # it may be harmless, and so fails nothing
    waived_because: str = ""  # the reason that its patch's spec gives

    @property
    def can_be_waived(self) -> bool:
        return self.check != "compile"
