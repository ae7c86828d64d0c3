"""A name and a summary for the patch that a diff becomes."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import count
from pathlib import PurePath

from patchkit.diffs.placing import Placed
from patchkit.spec.write import is_name

STDIN = "standard input"
SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_LONGEST_NAME = 48
_TAGS = re.compile(r"\[[^\]]*\]|\(#\d+\)")  # [Bugfix], (#1234)


def names_for(diffs: Sequence[Placed], given: str | None = None) -> list[str]:
    """A patch name for each diff. Where several would get one name, they are numbered."""
    wanted = [given or _name(placed) for placed in diffs]
    counts = Counter(wanted)
    free = {name: _numbered(name, counts) for name in counts}
    return [name if counts[name] == 1 else next(free[name]) for name in wanted]


def summary_for(placed: Placed) -> str:
    diff = placed.diff
    origin = PurePath(diff.origin).name.encode(errors="replace").decode()
    return diff.message.summary or f"Imported from {origin}"


def name_from(subject: str) -> str:
    return _slug(_TAGS.sub(" ", subject))


def name_of_file(file: PurePath) -> str:
    """Without the number that gave its place. One that is fit for a patch stays as it is."""
    stem = file.stem if file.suffix in SUFFIXES else file.name
    stem = re.sub(r"^0\d+[-_]", "", stem)
    return stem if is_name(stem) else _slug(stem)


def _numbered(name: str, taken: Container[str]) -> Iterator[str]:
    return (numbered for n in count(1) if (numbered := f"{name}-{n}") not in taken)


def _name(placed: Placed) -> str:
    diff = placed.diff
    file = PurePath(diff.origin)
    saved_as = "" if diff.origin == STDIN or file.is_relative_to("/dev") else file.stem
    changed = PurePath(placed.files[0].new).stem if placed.files else ""
    subject = name_from(diff.message.summary) if diff.is_commit else ""
    sources = (subject, re.sub(r"^0\d{3}-", "", saved_as), changed)
    own = filter(is_name, (*diff.message.names, diff.name))
    return next(own, "") or next(filter(None, map(_slug, sources)), "imported")


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = " ".join(re.findall(r"[a-z0-9]+", plain.lower().replace("'", "")))
    return "".join(textwrap.wrap(words, _LONGEST_NAME)[:1]).replace(" ", "-")
