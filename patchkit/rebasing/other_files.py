"""What the rest of the release says against a merge that is clean in its own file."""

import builtins
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from keyword import iskeyword
from posixpath import basename, dirname, splitext

from patchkit.checks.static.modules import files_for, module_name
from patchkit.edits.file import File
from patchkit.edits.workspace import Taken, Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.gains import Mark, codes_of, gainer, words_of
from patchkit.merging.release import Address, Release
from patchkit.placement.comparison import MisplacedError
from patchkit.rebasing.bindings import Binding, binding_of, target_of
from patchkit.source import is_python
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import body_start, bound_names, imports_of, is_used
from patchkit.syntax.nodes import variables
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import ALIKE, common_ends
from patchkit.syntax.scopes import Scope, all_scopes, find_scopes, module_scope, own_statements


@dataclass(frozen=True)
class OtherFiles:
    """Each public method raises `MisplacedError`."""

    end: Workspace  # the base with the whole patch
    follower: Follower

    def refuse_moved_removal(self, taken: Taken) -> None:
        """A file or a definition that we remove may seem gone, and have only moved."""
        follow = self.follower.follow
        for old in self._removed(taken):
            if now := follow(old):
                is_in_place = (now.name, now.outer) == (old.name, follow(old.outer))
                if now != old and not (old.scope and (is_in_place or self._is_wanted(old, now))):
                    raise MisplacedError(f"what it removes has only moved, to {now}")
            elif self.follower.may_live_on(old):
                raise MisplacedError("what it removes has only moved, or has left a near copy")

    def refuse_merge(self, taken: Taken, theirs: File, result: File, new: Workspace) -> None:
        """`result` is what the merge of that step has made of their file."""
        path, is_made = taken.step.file, result.data == theirs.data
        rules: list[Iterator[str]] = []  # each gives its reasons against the merge
        if not taken.before.exists:
            rules.append(self._lost_folder(path))
        if is_made:
            rules.append(self._moved_code(taken, theirs.path))
        if is_python(path) and taken.before.exists and taken.after.exists:
            rules.append((self._shim if taken.step.scope else self._lost_users)(taken, theirs))
            if result.path != path and not is_made:
                rules += self._other_imports(taken, result), self._other_names(taken, result, new)
        for rule in rules:
            with suppress(UnreadableError):
                for reason in rule:
                    raise MisplacedError(reason)

    def _removed(self, taken: Taken) -> list[Address]:
        base, path = taken.before, taken.step.file
        removed = [Address(path)] if base.exists and not taken.after.exists else []
        with suppress(UnreadableError):
            if is_python(path) and any(statement.name for statement in _difference(taken)[0]):
                kept = (all_scopes(file.document) for file in (taken.after, self.end.file(path)))
                gone = set(all_scopes(base.document)).difference(*kept)
                outermost = (s for s in sorted(gone) if Address(path, s).outer.scope not in gone)
                removed += (Address(path, scope) for scope in outermost)
        return removed

    def _is_wanted(self, old: Address, now: Address) -> bool:
        """Whether the patch has it there too."""
        files = (self.end.file(path) for path in (old.file, now.file))
        return any(now.scope in all_scopes(file.document) for file in files)

    def _lost_folder(self, path: str) -> Iterator[str]:
        """A new file is found through its folder, by a scan or by a module's name."""
        folder, (base, new) = dirname(path), (self.follower.base, self.follower.new)
        if _has_siblings(base, path) and not _has_siblings(new, path):
            yield f"the folder of this new file, {folder}, has no such files any more"
        while folder and not _has_folder(base, folder):
            folder = dirname(folder)
        if folder and not _has_folder(new, folder):
            yield f"the folder of this new file, {folder}, is gone"

    def _moved_code(self, taken: Taken, home: str) -> Iterator[str]:
        """For a deletion that upstream seems to have made."""
        was, now = (Counter(codes_of(file)) for file in (taken.before, taken.after))
        for statement in _difference(taken)[0] if is_python(home) else ():
            # Any file may import what it uses. An import that nothing uses is there for its effect.
            if any(is_used(taken.before.document, name.binds) for name in imports_of(statement)):
                del was[statement.code]
        lost, added = ([words_of(code, home) for code in run] for run in (was - now, now - was))
        old, new = (Counter(word for each in side for word in each) for side in (lost, added))
        if new - old:
            return  # It writes new code, and that shows where it has been made.
        # Of a statement that stays, only the words that it takes out count.
        marks = [frozenset(old - new)] if new else map(frozenset, lost)
        if path := gainer(marks, home, self.end, self.follower):
            yield f"what it removes has only moved: {path} has such code now"

    def _shim(self, taken: Taken, theirs: File) -> Iterator[str]:
        path = self._body_taken_by(Address(taken.step.file, taken.step.scope))
        if path not in (None, theirs.path):
            yield f"little of it is left: most of its code is in {path} now"

    def _body_taken_by(self, old: Address) -> str | None:
        follower = self.follower
        if not follower.had(old) or not (now := follower.follow(old)):
            return None
        if follower.base.text(old) == follower.new.text(now):
            return None
        was, kept = (
            _body(side.document(a.file), a)
            for side, a in ((follower.base, old), (follower.new, now))
        )
        lost = [mark for mark in was - kept if not any(mark <= other for other in kept)]
        is_hollow = len(lost) > ALIKE * len(was)
        return gainer(lost, now.file, self.end, follower) if is_hollow else None

    def _lost_users(self, taken: Taken, theirs: File) -> Iterator[str]:
        """A change to a module's constant or import must still reach the code that used it."""
        path, follower = taken.step.file, self.follower
        if not (names := self._rebound(taken)):
            return
        ours = self.end.file(path).document
        for user, scope in all_scopes(ours).items():
            codes = _own_codes(ours, scope)
            used = sorted(names.intersection(word for code in codes for word in words(code)))
            if not (user and used and follower.had(old := Address(path, user))):
                continue
            now = follower.follow(old)
            home = self._body_taken_by(old) or (now.file if now else theirs.path)
            for name in used if home != theirs.path else ():
                there = binding_of(follower.new.file(home), name)
                if there and (there.code or there == binding_of(taken.before, name)):
                    yield f"`{user}` is in {home} now, with its own `{name}`"

    def _rebound(self, taken: Taken) -> set[str]:
        """The module's names that the step gives another value, or whose value it changes."""
        lost, added = _difference(taken)
        was, now = ({name for each in side for name in imports_of(each)} for side in (lost, added))
        names = {name.binds for name in was - now}
        for file, changed in ((taken.before, lost), (taken.after, added)):
            codes = _own_codes(file.document, module_scope(file.document))
            codes &= {statement.code for statement in changed}
            names |= {word for code in codes for word in words(code)[:1] if not iskeyword(word)}
        ours = self.end.file(taken.step.file)
        bindings = ((n, binding_of(taken.before, n), binding_of(ours, n)) for n in names)
        return {name for name, old, new in bindings if old and new and (old != new or old.code)}

    def _other_imports(self, taken: Taken, result: File) -> Iterator[str]:
        """A relative import must still find the module that it found."""
        for name in (name for each in _difference(taken)[1] for name in imports_of(each)):
            was, now = (target_of(name, path) for path in (taken.step.file, result.path))
            targets = (was, now), (was.rpartition(".")[0], now.rpartition(".")[0])
            files = ((path, new) for old, new in targets for path in files_for(old))
            file, module = next((f for f in files if self.end.file(f[0]).exists), ("", ""))
            if was != now and file and module_name(self.follower.file(file) or "") != module:
                yield f"in {result.path}, `{name.code}` would import something else"

    def _other_names(self, taken: Taken, result: File, new: Workspace) -> Iterator[str]:
        """In another file, the module's names in our code must mean what they did."""
        (lost, added), path, document = _difference(taken), taken.step.file, taken.after.document
        if self.follower.file(path) == result.path:
            return
        scopes = find_scopes(document, taken.step.scope) if taken.step.scope else []
        own = (s for scope in scopes for s in document.statements[scope.first : scope.stop])
        local = {name for statement in own for name in bound_names(statement)}
        for name in sorted(_variables(added) - _variables(lost) - local):
            meant, found = binding_of(self.end.file(path), name), binding_of(result, name)
            if meant == binding_of(self.end.original(path), name):
                meant = binding_of(new.original(path), name)
            if not meant and hasattr(builtins, name):
                meant = Binding(f"builtins.{name}")
            # Each module has a logger of its own, made from its name.
            if meant and found and meant.target != found.target and "__name__" not in found.code:
                yield f"it uses `{name}`, which is something else in {result.path}"


def _has_folder(release: Release, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") for path in release.source.paths())


def _has_siblings(release: Release, path: str) -> bool:
    kind = dirname(path), splitext(path)[1]
    others = (other for other in release.source.paths() if basename(other) != "__init__.py")
    return any((dirname(other), splitext(other)[1]) == kind for other in others)


def _own_codes(document: Document, scope: Scope) -> set[str]:
    return {document.statements[index].code for index, _ in own_statements(document, scope)}


@remembered
def _body(document: Document, address: Address) -> set[Mark]:
    scopes = find_scopes(document, address.scope)
    runs = (range(body_start(document, scope), scope.stop) for scope in scopes)
    codes = (document.statements[index].code for run in runs for index in run)
    return {mark for code in codes if (mark := frozenset(words_of(code, address.file)))}


def _difference(taken: Taken) -> tuple[list[Statement], list[Statement]]:
    """The statements that the step takes out, and those that it writes."""
    was, now = (file.document.statements for file in (taken.before, taken.after))
    head, tail = common_ends(was, now)
    was, now = was[head : len(was) - tail], now[head : len(now) - tail]
    old, new = (Counter(statement.code for statement in side) for side in (was, now))
    return (
        [statement for statement in was if old[statement.code] > new[statement.code]],
        [statement for statement in now if new[statement.code] > old[statement.code]],
    )


def _variables(statements: Iterable[Statement]) -> set[str]:
    return {node.label for statement in statements for node in variables(tree_of(statement))}
