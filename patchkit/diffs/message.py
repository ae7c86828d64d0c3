"""What a patch says of itself, as a spec, a commit and a mail all hold it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from patchkit.spec.model import Patch

NAME_TRAILER = "Patch-Name"
NOBODY = "patchkit", "patchkit@localhost"  # git takes no commit without a name and an address

_TRAILER = re.compile(rf"(?m)^{NAME_TRAILER}: *(\S+)[ \t]*$\n?")
_ADDRESS = re.compile(r"(.*?) *<([^<>]*)>")
_LONGEST = 1000  # characters of a line that are read


class Message(Struct, frozen=True, kw_only=True):
    summary: str = ""
    description: str = ""
    author: str = ""  # `Name <address>`, or either alone
    names: tuple[str, ...] = ()  # of patches, by its trailers; a squashed commit has several

    @classmethod
    def of(cls, patch: Patch) -> "Message":
        return cls(
            summary=one_line(patch.summary) or patch.name,
            description=patch.description,
            author=one_line(patch.author),
            names=(patch.name,),
        )

    @classmethod
    def read(cls, subject: str, body: str, author: str) -> "Message":
        paragraphs = (_TRAILER.sub("", each) for each in body.replace("\r", "").split("\n\n"))
        name, address = _split(one_line(author))
        name, address = "" if name == NOBODY[0] else name, "" if address == NOBODY[1] else address
        return cls(
            summary=one_line(subject),
            description="\n\n".join(p.rstrip("\n") for p in paragraphs if p.strip()).strip("\n"),
            author=f"{name} <{address}>"
            if name not in ("", address) and address
            else name or address,
            names=tuple(_TRAILER.findall(body)),
        )

    @property
    def identity(self) -> tuple[str, str]:
        """The author's name and address, as git needs them."""
        name, address = _split(self.author)
        return name or address or NOBODY[0], address or NOBODY[1]

    @property
    def commit_text(self) -> str:
        trailers = "\n".join(f"{NAME_TRAILER}: {name}" for name in self.names)
        return "\n\n".join(filter(None, (self.summary, self.description, trailers))) + "\n"

    def onto(self, patch: Patch) -> Patch:
        return replace(
            patch, summary=self.summary, description=self.description, author=self.author
        )


def one_line(text: str) -> str:
    """Make the text fit for a spec's summary: printable, and with single spaces."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:_LONGEST]).split())


def _split(author: str) -> tuple[str, str]:
    if found := _ADDRESS.fullmatch(author):
        return found[1], found[2]
    return ("", author) if re.fullmatch(r"\S+@\S+", author) else (author, "")
