"""Which text of a file each patch wrote."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from patchkit.syntax.document import Splice


@dataclass
class Regions:
    """In the order of writing, and where they stand now. Lists of numbers are quick to move."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    owners: list[tuple[str, bool]] = field(default_factory=list)  # and whether it ends a row

    def claim(self, splice: Splice, patch: str) -> None:
        end = splice.start + len(splice.text)
        # A newline in front may end a row of upstream's that had none.
        self.starts.append(end - len(splice.text.lstrip("\n")))
        self.ends.append(end)
        self.owners.append((patch, splice.text.endswith("\n")))

    def claim_all(self, patch: str) -> None:
        self.starts, self.ends, self.owners = [-1], [sys.maxsize], [(patch, False)]

    def starts_of(self, patch: str) -> list[int]:
        return [s for s, (owner, _) in zip(self.starts, self.owners, strict=True) if owner == patch]

    def hit(self, splice: Splice) -> Iterator[str]:
        """The patches whose text the splice would change."""
        low, high, text = splice
        regions = zip(self.starts, self.ends, self.owners, strict=True)
        for end, (patch, ends_row) in [(e, o) for s, e, o in regions if low < e and s < high]:
            # Deleting the end of a file that has no last newline takes the newline above.
            if low < end - (ends_row and not text):
                yield patch

    def moved(self, splice: Splice) -> "Regions":
        low, high, text = splice
        growth = len(text) - (high - low)
        starts = [
            start if end <= low else start + growth if start >= high else min(start, low)
            for start, end in zip(self.starts, self.ends, strict=True)
        ]
        ends = [
            end if end <= low else end + growth if end + growth > low else low for end in self.ends
        ]
        return Regions(starts, ends, self.owners.copy())
