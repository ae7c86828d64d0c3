"""The imports that a patch needs once upstream has moved a module, or the patch's own code."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from patchkit.checks.static.modules import files_for, module_name
from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.release import Address
from patchkit.source import is_python
from patchkit.spec.model import Add, Step, new_code
from patchkit.syntax.document import Splice
from patchkit.syntax.lexer import UnreadableError, masked, words
from patchkit.syntax.members import import_statements, imports_of
from patchkit.syntax.scopes import module_scope


def with_moved_modules(
    steps: Sequence[Step], files: Mapping[str, File], start: Workspace, follower: Follower
) -> dict[str, File]:
    """The files, with each `from` import that the steps add taken from where that module is now."""
    paths = {s.file for s in steps if is_python(s.file) and "import" in new_code(s)} & files.keys()
    changed = dict(files)
    for path in paths:
        with suppress(UnreadableError):
            changed[path] = _with_moved_modules(start.file(path), files[path], follower)
    return changed


def _with_moved_modules(theirs: File, result: File, follower: Follower) -> File:
    document, known = result.document, {statement.code for statement in theirs.document.statements}
    for index, statement in reversed(list(enumerate(document.statements))):
        for name in imports_of(statement)[:1] if statement.code not in known else ():
            if now := _moved(name.module, follower):
                module = re.compile(rf"(?<=\s){re.escape(name.module)}(?=\s)")
                code = module.sub(now, statement.code, 1)
                document = document.spliced(Splice(*document.code_span(index), code))
    return result if document is result.document else File(result.path, document)


def _moved(module: str, follower: Follower) -> str | None:
    if not module or module.startswith("."):
        return None
    paths = files_for(module)
    was = next((path for path in paths if follower.had(Address(path))), None)
    if was is None or any(map(follower.has, paths)):
        return None
    return module_name(now) if (now := follower.file(was)) else None


def doubled_imports(result: File, *sides: File) -> set[str]:
    """The names that a merged module imports twice, and more often than either side does."""
    with suppress(UnreadableError):
        merged, *others = map(_import_counts, (result, *sides))
        return {name for name, n in merged.items() if n > max(1, *(each[name] for each in others))}
    return set()


def _import_counts(file: File) -> Counter[str]:
    statements = import_statements(file.document, module_scope(file.document))
    return Counter(
        name.binds for names in statements.values() for name in names if name.name != "*"
    )


def missing_imports(steps: Sequence[Step], old: File, new: File) -> Iterator[Add]:
    """Those of the old file that the steps' code uses, and the new file lacks."""
    written = map(new_code, steps)
    with suppress(UnreadableError):
        has = re.findall(r"(?<![\w.])\w+", masked(new.document.text))
        missing = {word for code in written for word in words(code)}.difference(has)
        for names in import_statements(old.document, module_scope(old.document)).values():
            for name in names:
                if name.binds in missing and not name.module.startswith("."):
                    yield Add(file=new.path, code=name.code)
