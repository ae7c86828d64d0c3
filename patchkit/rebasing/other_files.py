"""What the rest of the release says against a merge that is clean in its own file.

Each function raises `MisplacedError`. `end` is the base with the whole patch.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from posixpath import dirname, splitext

from patchkit.checks.static.modules import files_for, module_name
from patchkit.edits.file import File
from patchkit.edits.workspace import Taken, Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.release import Address, telling_rows
from patchkit.placement.comparison import MisplacedError
from patchkit.source import Source, is_python
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import (
    Imported,
    imports_of,
    is_used,
    member_at,
    members_named,
    other_bindings,
)
from patchkit.syntax.nodes import variables
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import ALIKE
from patchkit.syntax.scopes import all_scopes, module_scope, own_statements


def refuse_lost_folder(taken: Taken, follower: Follower) -> None:
    """A new file is found through its folder, by a scan or by a module's name."""
    folder = "" if taken.before.exists else dirname(taken.step.file)
    while folder and not _has_folder(follower.base.source, folder):
        folder = dirname(folder)
    if folder and not _has_folder(follower.new.source, folder):
        raise MisplacedError(f"the folder of this new file, {folder}, is gone")


def _has_folder(source: Source, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") for path in source.paths())


def refuse_moved_removal(taken: Taken, end: Workspace, follower: Follower) -> None:
    """A file or a definition that we remove may seem gone, and have only moved."""
    base, path = taken.before, taken.step.file
    lost = [Address(path)] if base.exists and not taken.after.exists else []
    kept: dict[str, object] = {}
    if base.exists and is_python(path) and base is not taken.after:
        with suppress(UnreadableError):
            kept = dict(all_scopes(end.file(path).document))
            gone = all_scopes(base.document).keys() - all_scopes(taken.after.document) - kept.keys()
            lost += (old for scope in gone if (old := Address(path, scope)).outer.scope not in gone)
    for old in lost:
        now = follower.follow(old)
        if old.scope and now:
            is_in_place = (now.name, now.outer) == (old.name, follower.follow(old.outer))
            has_moved = not is_in_place and now.scope not in kept
        else:
            has_moved = now not in (old, None) or follower.may_live_on(old)
        if has_moved:
            raise MisplacedError("what it removes has only moved")


def refuse_moved_rows(taken: Taken, home: str, end: Workspace, follower: Follower) -> None:
    """For a deletion that upstream seems to have made: no other file may have gained the code."""
    if is_python(home):
        lost, added = _difference(taken)
        if any(statement.code != "pass" for statement in added):
            return
        # Any file may import a name that it uses. One that nothing uses is there for its effect.
        document = taken.before.document
        own = (s for s in lost if not any(is_used(document, name.binds) for name in imports_of(s)))
        rows = telling_rows("\n".join(statement.code for statement in own).encode())
    else:
        was, now = telling_rows(taken.before.data), telling_rows(taken.after.data)
        rows = Counter() if now - was else was - now
    for path, file in end.files.items():  # We may have moved it ourselves.
        if path != taken.step.file:
            rows -= telling_rows(file.data) - follower.base.rows(path)
    for path in follower.changed_files(splitext(home)[1]) if rows else ():
        gained = (rows & follower.new.rows(path)) - follower.base.rows(path)
        if path != home and len(gained) >= ALIKE * len(rows):
            raise MisplacedError(f"what it removes has only moved: {path} has such code now")


def refuse_lost_users(taken: Taken, theirs: File, end: Workspace, follower: Follower) -> None:
    """A change to a module's constant or import must still reach the code that used it."""
    path, document = taken.step.file, taken.before.document
    own = (document.statements[i] for i, _ in own_statements(document, module_scope(document)))
    lost = {statement.code for statement in _difference(taken)[0]}
    names = {name for statement in own if statement.code in lost for name in _bound(statement)}
    ours = end.file(path).document
    for user, scope in all_scopes(ours).items() if names else ():
        if not user or "." in user or not follower.had(Address(path, user)):
            continue
        code = "\n".join(s.code for s in ours.statements[scope.first : scope.stop])
        used = sorted(names.intersection(words(code)))
        if used and (now := follower.follow(Address(path, user))) and now.file != theirs.path:
            there = File(now.file, follower.new.document(now.file))
            for name in used:
                if _meaning(there, name)[0] not in ("", f"{module_name(theirs.path)}.{name}"):
                    raise MisplacedError(f"`{user}` is in {now.file} now, with its own `{name}`")


def refuse_other_names(taken: Taken, result: File, old: Sequence[File], follower: Follower) -> None:
    """In another file, the names and relative imports of our code must mean what they did.

    `old` is our file with the patch, without it, and as upstream has it now.
    """
    (lost, added), (ours, base, theirs) = _difference(taken), old
    for name in (name for statement in added for name in imports_of(statement)):
        was, now = (_absolute(name, path).rpartition(".")[0] for path in (ours.path, result.path))
        if was != now and any(map(follower.has, files_for(was))):
            raise MisplacedError(f"in {result.path}, `{name.code}` would import something else")
    if follower.file(ours.path) == result.path:
        return
    for variable in sorted(_variables(added) - _variables(lost)):
        meant = _meaning(ours, variable)
        meant = _meaning(theirs, variable) if meant == _meaning(base, variable) else meant
        found = _meaning(result, variable)
        if meant[0] and found[0] and meant[0] != found[0] and meant[1] != found[1]:
            raise MisplacedError(f"it uses `{variable}`, which is something else in {result.path}")


def _difference(taken: Taken) -> tuple[list[Statement], list[Statement]]:
    """The statements that the step takes out, and those that it writes."""
    was, now = (file.document.statements for file in (taken.before, taken.after))
    old, new = (Counter(statement.code for statement in side) for side in (was, now))
    return (
        [statement for statement in was if old[statement.code] > new[statement.code]],
        [statement for statement in now if new[statement.code] > old[statement.code]],
    )


def _variables(statements: Sequence[Statement]) -> set[str]:
    return {node.label for statement in statements for node in variables(tree_of(statement))}


def _bound(statement: Statement) -> Iterator[str]:
    yield from (name.binds.partition(".")[0] for name in imports_of(statement))
    if not statement.keyword and (field := member_at([statement], 0)):
        yield field.name


def _meaning(file: File, name: str) -> tuple[str, str]:
    """The dotted path that a name of the module stands for, and the code that binds it there."""
    document = file.document
    scope, statements = module_scope(document), document.statements
    for member in members_named(document, scope, name):
        code = "\n".join(s.code for s in statements[member.first : member.stop])
        return f"{module_name(file.path)}.{name}", code
    for index in other_bindings(document, scope, name):
        for imported in imports_of(statements[index]):
            if imported.binds == name:
                return _absolute(imported, file.path), _absolute(imported, file.path)
    return "", ""


def _absolute(imported: Imported, path: str) -> str:
    """The dotted path of what it imports into that file."""
    module = imported.module.lstrip(".")
    dots = len(imported.module) - len(module)
    package = path.split("/")[:-dots] if dots else []
    return ".".join(filter(None, [*package, module, imported.name]))
