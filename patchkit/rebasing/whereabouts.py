"""Where the new release has the lines that are gone from the place of a conflict."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from math import ceil
from typing import NamedTuple

from patchkit.merging.release import Address, Release
from patchkit.source import Source, is_python
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import ALIKE
from patchkit.syntax.scopes import enclosing_scopes


class Sighting(NamedTuple):
    places: tuple[Address, ...] = ()  # all that have equally many
    lines: int = 0


class Whereabouts:
    """Only tells a person where to look. No change is ever made on its word."""

    def __init__(self, base: Source, new: Source) -> None:
        self._base, self._new = Release(base), Release(new)

    def find(self, lines: Collection[str], home: Address, origin: Address) -> Sighting:
        """The scopes that newly have at least half: in the file of `home`, or else in any."""
        near = self._sighting(lines, [home.file], home, origin)
        if near.places or not lines:
            return near
        # A file with half of the lines has one of any larger share, so the rest need no search.
        longest = sorted(lines, key=len)[ceil(ALIKE * len(lines)) - 1 :]
        paths = sorted({path for line in longest for path in self._holders(line)})
        wanted = [line.encode(errors="replace") for line in lines]
        held = (sum(line in self._new.python_files[p] for line in wanted) for p in paths)
        paths = [p for p, count in zip(paths, held, strict=True) if count >= ALIKE * len(lines)]
        return self._sighting(lines, paths, home, origin)

    def newly_defining(self, name: str) -> list[str]:
        """The files with a class or function of this name, which they did not have."""
        heads = [head.format(name).encode() for head in ("def {}(", "class {}(", "class {}:")]

        def defines(data: bytes | None) -> bool:
            return any(head in (data or b"") for head in heads)

        paths = (path for path, data in self._new.python_files.items() if defines(data))
        return [path for path in paths if not defines(self._base.file(path).data)]

    def mentions(self, word: str) -> bool:
        return bool(self._holders(word))

    def _holders(self, text: str) -> list[str]:
        wanted = text.encode(errors="replace")
        return [path for path, data in self._new.python_files.items() if wanted in data]

    def _sighting(
        self, lines: Collection[str], paths: Sequence[str], home: Address, origin: Address
    ) -> Sighting:
        counts, shown = Counter[Address](), set[Address]()
        for line in lines:
            now = {place for path in paths for place in self._places(self._new, path, line)}
            now.discard(home)
            new = {place for place in now if not self._had(place, line, home, origin)}
            counts.update(new)
            shown |= new if new == now else set()  # A line that other code had too shows nothing.
        most = max((counts[place] for place in shown), default=0)
        best = sorted((place for place in shown if counts[place] == most), key=str)
        return Sighting(tuple(best), most) if most >= ALIKE * len(lines) else Sighting()

    def _had(self, place: Address, line: str, home: Address, origin: Address) -> bool:
        path = origin.file if place.file == home.file else place.file
        return Address(path, place.scope) in self._places(self._base, path, line)

    def _places(self, release: Release, path: str, line: str) -> list[Address]:
        file, found = release.file(path), []
        if is_python(path) and line.encode(errors="replace") in (file.data or b""):
            with suppress(UnreadableError):
                # What follows a bracket may be on the same row now.
                end = "" if line.endswith(("(", "[", "{")) else r"[ \t]*(?:#|$)"
                document, row = file.document, rf"(?m)^[ \t]*{re.escape(line)}{end}"
                for hit in re.finditer(row, document.text):
                    scopes = enclosing_scopes(document, document.index_at(hit.start()))
                    found += [Address(path, scopes[0][0])]
        return found
