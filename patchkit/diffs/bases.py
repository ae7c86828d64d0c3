"""What a diff was made on top of: the base alone, earlier diffs, or patches in the folder."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from patchkit.capturing.draft import plan_of
from patchkit.capturing.revise import Files, files_of
from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.model import FileDiff
from patchkit.edits.result import Conflict
from patchkit.plan.model import Plan
from patchkit.plan.selection import all_required, bound_state
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Patch, PatchSet

PatchNames = frozenset[str]


class Bases:
    """The base under any stack of the folder's patches, which grow by each imported one."""

    def __init__(self, patch_set: PatchSet, base: Source, version: str | None) -> None:
        self.patch_set = patch_set
        self.base = base
        self._version = version
        self._imported = PatchNames()
        self._sources: dict[PatchNames, Source | None] = {PatchNames(): base}

    def fit(self, files: Sequence[FileDiff]) -> tuple[PatchNames, AppliedDiff]:
        """The first stack that the diff fits, or else the one that it comes nearest to."""
        tried: dict[PatchNames, AppliedDiff] = {}
        for stack in self._candidates({path for file in files for path in (file.old, file.new)}):
            if stack not in tried and (source := self._source(stack)):
                tried[stack] = AppliedDiff(files, source)
                if not tried[stack].misfits:
                    return stack, tried[stack]
        return min(tried.items(), key=lambda item: len(item[1].misfits))

    def clash(self, patch: Patch, stack: PatchNames) -> Conflict | None:
        """Why a new patch cannot be applied beside those that it was not made on top of."""
        beside = self._completed(*self._touching(files_of(patch.edits))) - stack
        together = stack.union(name for name in beside if self._source(self._completed(name)))
        if together == stack or self._source(together) is None:
            return None
        results = self._plan(together, patch).patches
        return next((e.conflict for result in results for e in result.edits if e.conflict), None)

    def add(self, patch: Patch, stack: PatchNames, changed: Files) -> None:
        self.patch_set = replace(self.patch_set, patches=(*self.patch_set.patches, patch))
        self._imported |= {patch.name}
        self._sources[stack | {patch.name}] = MemorySource(changed, self._sources[stack])

    def under(self, stack: PatchNames) -> Source:
        """The base with a stack that `fit` has returned."""
        source = self._source(stack)
        assert source is not None
        return source

    def files_of(self, stack: PatchNames) -> Files:
        """Those that the stack edits, as it leaves them."""
        edits = [edit for p in self.patch_set.patches if p.name in stack for edit in p.edits]
        return {path: self.under(stack).read(path) for path in sorted(files_of(edits))}

    def _candidates(self, paths: Collection[str]) -> Iterator[PatchNames]:
        yield self._completed(*self._imported)  # as `git apply` takes them, one after the other
        yield PatchNames()
        related = self._touching(paths)
        for name in related:
            yield self._completed(name, *self._imported)
            yield self._completed(name)
        yield self._completed(*related, *self._imported)

    def _touching(self, paths: Collection[str]) -> list[str]:
        patches = self.patch_set.patches
        return [patch.name for patch in patches if not files_of(patch.edits).isdisjoint(paths)]

    def _completed(self, *names: str) -> PatchNames:
        """These patches and those that they require, less any that are not for this release."""
        patches = {patch.name: patch for patch in self.patch_set.patches}
        needed = set(names).union(*(all_required(name, patches) for name in names))
        return PatchNames(
            name for name in needed if bound_state(patches[name], self._version) is None
        )

    def _source(self, stack: PatchNames) -> Source | None:
        """The base with these patches applied, or None if they do not apply to it."""
        if stack not in self._sources:
            planned = self._plan(stack)
            source = MemorySource(planned.patched_files, self.base)
            self._sources[stack] = source if planned.ok else None
        return self._sources[stack]

    def _plan(self, stack: PatchNames, *more: Patch) -> Plan:
        patches = [patch for patch in self.patch_set.patches if patch.name in stack]
        return plan_of(self.base, self.patch_set, [*patches, *more])
