"""Where a file of the base is in the new release, if that is beyond doubt.

The likeness must hold both ways: one new file alone is like the old, and no other old file is as
like the new. Upstream's models are near copies of each other, and come and go.
"""

from collections import Counter
from functools import cached_property
from posixpath import basename, dirname, splitext

from patchkit.merging.release import Address, Release
from patchkit.source import Source
from patchkit.syntax.runs import ALIKE

MOVED = 0.5  # how alike a file, or a definition that kept its name, must be


class FileFollower:
    def __init__(self, base: Source, new: Source) -> None:
        self.base, self.new = Release(base), Release(new)
        self._files: dict[str, str | None] = {}
        self._usurpers: dict[str, str | None] = {}
        self._new_rows: dict[str, dict[str, str]] = {}
        self._resembled: set[Address] = set()  # lost, though some new code is like it

    def has(self, path: str) -> bool:
        """Whether the new release has that file."""
        return self.new.has(path)

    def file(self, path: str) -> str | None:
        if path not in self._files:
            self._files[path] = path if self.has(path) else self._moved_file(path)
        return self._files[path]

    def new_rows(self, suffix: str) -> dict[str, str]:
        """For each such file, the rows that the new release has added or changed, as one text."""
        if suffix not in self._new_rows:
            self.base.files(suffix)  # which fetches them together
            found = self._new_rows[suffix] = {}
            for path in self.new.files(suffix):
                old, new = (side.read(path) or b"" for side in (self.base, self.new))
                if old != new:
                    was, now = Counter(old.splitlines()), Counter(new.splitlines())
                    rows = (row for row, count in now.items() - was.items() if count > was[row])
                    found[path] = b" ".join(rows).decode(errors="replace")
        return self._new_rows[suffix]

    def usurper(self, path: str) -> str | None:
        """Its other version, such as `v2/worker.py` or `worker_v2.py`, if that has its path now."""
        if path not in self._usurpers:
            self._usurpers[path] = self._usurper(path)
        return self._usurpers[path]

    def _usurper(self, path: str) -> str | None:
        if self.base.read(path) == self.new.read(path) or not self.has(path):
            return None
        stem, suffix = splitext(path)
        lost = (
            p for p in self._gone if basename(p) == basename(path) or dirname(p) == dirname(path)
        )
        longer = (p for p in self.base.source.paths() if p.startswith(stem) and p != path)
        self.base.source.prefetch(
            others := sorted(p for p in {*lost, *longer} if p.endswith(suffix))
        )
        was, now = self.base.rows(path), self.new.rows(path)
        for other in others:
            rows = self.base.rows(other)
            has_left = len((was - rows) & now) <= ALIKE * len(was - rows)
            if has_left and _likeness(now, rows) > max(MOVED, _likeness(now, was)):
                return other
        return None

    @cached_property
    def _gone(self) -> set[str]:
        return set(self.base.source.paths()).difference(self.new.source.paths())

    def _moved_file(self, path: str) -> str | None:
        wanted, suffix = self.base.rows(path), splitext(path)[1]
        new = set(self.new.source.paths()).difference(self.base.source.paths())
        added = sorted(other for other in new if wanted and splitext(other)[1] == suffix)
        self.new.source.prefetch(added)
        if alike := [other for other in added if _likeness(wanted, self.new.rows(other)) >= MOVED]:
            self._resembled.add(Address(path))
        found = [other for other in alike if self._is_origin(path, other)]
        return found[0] if len(found) == 1 and self._keeps_a_name(path, found[0]) else None

    def _keeps_a_name(self, old: str, new: str) -> bool:
        """Its own, or one in it. Else it may be another model, or another GPU's table."""
        return basename(old) == basename(new) or bool(self.base.names(old) & self.new.names(new))

    def _is_origin(self, path: str, new: str) -> bool:
        """Whether the new file is more like this one of the base's than like any other."""

        def rank(old: str) -> tuple[float, bool]:
            alike = _likeness(self.new.rows(new), self.base.rows(old))
            return alike, basename(old) == basename(new)

        def may_be_as_like(old: str) -> bool:
            """Even if it had no other rows than those that it shares. This is far quicker."""
            rows = self.new.rows(new)
            return _likeness(rows, rows & self.base.all_rows(old)) >= own[0]

        own, others = rank(path), self.base.files(splitext(path)[1])
        others.sort(key=self.has)  # What is gone is likelier to be its origin, which saves time.
        return all(rank(other) < own for other in filter(may_be_as_like, others) if other != path)


def _likeness(a: frozenset[bytes], b: frozenset[bytes]) -> float:
    """As `likeness`, on sets: counters are too slow for every file of a release."""
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1
