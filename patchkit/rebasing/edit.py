"""Locating and merging one edit: what the new release must come to, whatever its anchors match."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.guide import checked, text_hash
from patchkit.edits.kinds import evaluate
from patchkit.edits.recording import difference_for, has_place, with_origin, written_by
from patchkit.edits.result import Cause, Conflict, Pending
from patchkit.edits.workspace import Attempt, Taken, Workspace
from patchkit.merging.excerpts import merge
from patchkit.merging.follow import Follower
from patchkit.merging.release import Address
from patchkit.merging.rows import Clash, merged
from patchkit.placement.comparison import ChangedError, MisplacedError
from patchkit.placement.difference import Difference
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.fingerprint import fingerprint
from patchkit.rebasing.extractions import Extractions
from patchkit.rebasing.new_place import refuse_other_effect, refuse_stranded_variables
from patchkit.rebasing.other_files import OtherFiles
from patchkit.source import is_python
from patchkit.spec.model import Add, Insert, Remove, Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.lexer import UnreadableError, comments
from patchkit.syntax.runs import common_start
from patchkit.syntax.scopes import enclosing_scopes, find_scopes, same_code, scope_span

_NOT_THERE = (Cause.MISSING_ANCHOR, Cause.MISFIT, Cause.AMBIGUOUS)


class MergedEdit(Struct, frozen=True):
    steps: tuple[Step, ...]  # as they were, at the new address of their code
    files: dict[str, File]  # those that it changes; none if upstream has the edit
    # If an earlier edit has made the change, in code that both share: the file without it.
    shared: dict[str, bytes | None] = {}


class Merger:
    """`start` is the base as the patch finds it, and `end` as it leaves it."""

    def __init__(self, start: Workspace, on_base: Sequence[Attempt], follower: Follower) -> None:
        self._start, self.end, self._follower = start, start.copy(), follower
        self._on_base = on_base
        for attempt in on_base:
            self.end.keep(attempt)
        self._trail = [taken for attempt in on_base for taken in attempt.trail]
        self._written = cache(written_by)
        self._extractions = Extractions(start, self.end, follower)
        self.other_files = OtherFiles(self.end, follower)

    def merge(self, index: int, new: Workspace) -> MergedEdit:
        """Raises `MisplacedError` if that takes a person."""
        try:
            return self._merged_edit(index, new, self._located)
        except MisplacedError:
            if extracted := self._in_extracted_code(index, new):
                return extracted
            raise

    def _merged_edit(
        self, index: int, new: Workspace, locate: Callable[[Step], Step]
    ) -> MergedEdit:
        steps, files = [], dict[str, File]()
        for taken in self._on_base[index].trail:
            with _refusing_unreadable():
                step = locate(taken.step)
                theirs = files.get(step.file) or new.file(step.file)
                self.other_files.refuse_moved_removal(taken)
                result, step = self._merged(with_origin(taken), step, theirs)
                self.other_files.refuse_merge(taken, theirs, result, new)
            steps.append(step)
            files |= {step.file: result} if result.data != theirs.data else {}
        return MergedEdit(tuple(steps), files)

    def _in_extracted_code(self, index: int, new: Workspace) -> MergedEdit | None:
        """The edit in the function of another file that has the body of its own now."""
        steps = self._on_base[index].steps
        old, *others = {Address(step.file, step.scope) for step in steps}
        is_plain = not others and all(isinstance(step, Replace | ReplaceText) for step in steps)
        if not (home := is_plain and self._extractions.home(old)):
            return None

        def locate(step: Step) -> Step:
            return replace(step, file=home.file, scope=home.scope)

        with suppress(MisplacedError, UnreadableError):
            # All of the function's edits go there or none, whatever others have made there since.
            was, now = new.original(home.file), new.file(home.file)
            whole = self._in_whole_scope(steps[0])
            wanted = self._three_way(whole, locate(steps[0]), was)[0]
            self.other_files.refuse_merge(whole, was, wanted, new)
            first, last, goal = (text_hash(file, home.scope) for file in (was, now, wanted))
            if first != last == goal:  # Another caller's edits have made the same changes.
                return MergedEdit(tuple(map(locate, steps)), {}, {was.path: was.data})
            return self._merged_edit(index, new, locate)
        return None

    def _in_whole_scope(self, step: Step) -> Taken:
        """All that the patch does to the step's scope, and nothing else."""
        before = self._start.file(step.file)
        was, now = before.document, self.end.file(step.file).document
        old, new = (scope_span(side, find_scopes(side, step.scope)[0]) for side in (was, now))
        after = was.spliced(Splice(*old, now.text[slice(*new)]))
        return Taken(step, before, File(step.file, after))

    def merge_as_one(self, indexes: Sequence[int], new: Workspace) -> MergedEdit:
        """Edits to one scope, as a single change."""
        trail = [taken for i in indexes for taken in self._on_base[i].trail]
        first, last = trail[0], trail[-1]
        step = self._located(first.step)
        whole, theirs = Taken(first.step, first.before, last.after), new.file(step.file)
        with _refusing_unreadable():
            self.other_files.refuse_moved_removal(whole)
            result, _ = self._three_way(whole, step, theirs)
        self.other_files.refuse_merge(whole, theirs, result, new)
        return MergedEdit((step,), {step.file: result})

    def without(self, index: int, steps: Sequence[Step], new: Workspace) -> dict[str, bytes | None]:
        """Their files with an edit that they have taken out again, where that can be done."""
        files: dict[str, File] = {}
        for taken, step in reversed(list(zip(self._on_base[index].trail, steps, strict=True))):
            with suppress(MisplacedError, UnreadableError):
                theirs = files.get(step.file) or new.file(step.file)
                files[step.file] = self._three_way(
                    Taken(taken.step, taken.after, taken.before), step, theirs
                )[0]
        return {path: f.data for path, f in files.items() if f.data != new.file(path).data}

    def _located(self, step: Step) -> Step:
        if isinstance(step, WholeFile) and (step.old_sha256 is None or step.content is None):
            return step
        old = Address(step.file, step.scope)
        if not self._follower.had(old):
            return self._located_within_patch(step)
        if other := self._follower.usurper(old.file):
            raise MisplacedError(f"upstream has put what was {other} in the place of {old.file}")
        has_anchor = not isinstance(step, Add | Remove | Insert)
        if address := self._follower.follow(old) or (has_anchor and self._follower.successor(old)):
            return replace(step, file=address.file, scope=address.scope)
        if isinstance(step, Remove):
            return step
        if doubt := self._follower.doubt(old):
            raise MisplacedError(f"{old} is gone, and {doubt}")
        raise ChangedError(f"{old} is gone, and nothing has plainly taken its place")

    def _located_within_patch(self, step: Step) -> Step:
        """What a patch has made goes where the scope around it went."""
        old, inner = Address(step.file, step.scope), list[str]()
        while old.scope and not self._follower.had(old):
            old, inner = old.outer, [old.scope.rpartition(".")[2], *inner]
        now = (self._follower.had(old) and self._follower.follow(old)) or old
        return replace(step, file=now.file, scope=".".join(filter(None, [now.scope, *inner])))

    def _merged(self, taken: Taken, step: Step, theirs: File) -> tuple[File, Step]:
        """Their file with the step. A name, an edge or a hash says by itself where it goes."""
        result = evaluate(step, theirs)
        if isinstance(step, Replace | ReplaceText):
            if isinstance(result, Pending) and _is_untouched(taken, step, theirs):
                return File(step.file, result.content), step
        else:
            if has_place(taken):
                difference = self._difference(taken)
                result = checked(step, theirs, result, [difference], sees_renames=True)
            if not isinstance(result, Conflict):
                return File(step.file, result.content) if isinstance(
                    result, Pending
                ) else theirs, step
            is_mergeable = (
                isinstance(step, WholeFile)
                or result.cause in _NOT_THERE
                or (isinstance(step, Add | Insert) and result.cause is Cause.MISPLACED)
                or (isinstance(step, Insert) and result.cause is Cause.DUPLICATE)
            )
            if not is_mergeable:
                raise (ChangedError if result.cause is Cause.DIFFERS else MisplacedError)(
                    result.message
                )
        return self._three_way(taken, step, theirs)

    def _three_way(self, taken: Taken, step: Step, theirs: File) -> tuple[File, Step]:
        if theirs.exists and not taken.before.exists:
            raise MisplacedError("upstream has added another file of that name")
        if taken.before is taken.after or not all(
            f.exists for f in (taken.before, taken.after, theirs)
        ):
            raise MisplacedError("there is no change to the base that could be merged")
        is_text = isinstance(step, ReplaceText) or not is_python(step.file)
        try:
            document = self._merged_as(not is_text, taken, step, theirs)
        except MisplacedError:
            if not (is_text and is_python(step.file)):
                raise
            was, now = taken.before.document, taken.after.document
            if same_code(was, now):
                if not _is_other_layout(was, now, Excerpt.of(theirs.document, step.scope, True)):
                    raise
                return theirs, step
            document = self._merged_as(True, taken, step, theirs)
        return File(step.file, document), self._at_change(step, theirs.document, document)

    def _merged_as(self, is_code: bool, taken: Taken, step: Step, theirs: File) -> Document:
        base = Excerpt.of(taken.before.document, taken.step.scope, is_code)
        ours, path = base.after(taken.after.document), taken.step.file
        difference = self._difference(taken, base)
        origin = Address(path, taken.step.scope)
        helpers = (
            [h for h in self._follower.helpers(origin) if h.file == step.file] if is_code else []
        )
        now, *others = (
            Excerpt.of(theirs.document, scope, is_code)
            for scope in (step.scope, *(h.scope for h in helpers))
        )
        pieces = merge(base, ours, now, difference, others)
        if errors := [piece.error for piece in pieces if isinstance(piece, Clash)]:
            raise min(errors, key=lambda error: isinstance(error, ChangedError))
        result = merged(theirs.document, pieces)
        if is_code and base.scope:
            has_moved = (step.file, step.scope) != (path, base.scope)
            home = range(now.offset(0), now.offset(len(now.span)) + 1)
            splices = (piece for piece in pieces if isinstance(piece, Splice))
            away = [splice for splice in splices if has_moved or splice.start not in home]
            if away:
                refuse_stranded_variables(base, ours, theirs.document, away)
            for address, helper in zip(helpers, others, strict=True):
                if any(helper.offset(0) < s.start <= helper.offset(len(helper.span)) for s in away):
                    if doubt := self._follower.other_origin(origin, address):
                        raise MisplacedError(doubt)
                    refuse_other_effect(base, ours, [now, *others], helper)
        return result

    def _difference(self, taken: Taken, base: Excerpt | None = None) -> Difference:
        """What the step does. What later edits write in its file counts as ours too."""
        difference = difference_for(taken, self._start, self.end, base)
        trail = [other for other in self._trail if other.step.file == taken.step.file]
        place = next((i for i, other in enumerate(trail) if other.after is taken.after), 0)
        return replace(
            difference, written=frozenset().union(*map(self._written, trail[place + 1 :]))
        )

    def _at_change(self, step: Step, theirs: Document, result: Document) -> Step:
        """The step in the helper, if that is where the change went."""
        if not step.scope or not is_python(step.file) or theirs.text == result.text:
            return step
        index = max(theirs.index_at(common_start(theirs.text, result.text)), 0)
        around = [path for path, _ in enclosing_scopes(theirs, index)]
        own = Excerpt.of(theirs, step.scope, True).span
        return step if own.start <= index <= own.stop else replace(step, scope=around[0])


@contextmanager
def _refusing_unreadable() -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise MisplacedError(f"the file cannot be read: {error}") from error


def _is_other_layout(base: Document, ours: Document, theirs: Excerpt) -> bool:
    """Whether we only lay statements out anew, and they have the same ones in their own layout."""
    pairs = zip(base.statements, ours.statements, strict=True)
    changed = {fingerprint(was.code) for was, now in pairs if was.code != now.code}
    has_all = changed <= {item.key for item in theirs.hashes}
    return has_all and comments(base.text) == comments(ours.text)


def _is_untouched(taken: Taken, step: Step, theirs: File) -> bool:
    """Whether their scope is the base's to the letter, so that the merge of it is ours."""
    if taken.before is taken.after or step != taken.step:
        return False
    return text_hash(theirs, step.scope) == text_hash(taken.before, step.scope)
