"""Sorting a diff's files: the target's, those to leave out, and those that cannot be imported."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from msgspec.structs import replace

from patchkit.diffs.build_paths import BuildFiles
from patchkit.diffs.model import Action, Diff, FileDiff
from patchkit.diffs.notes import Misfit, Note
from patchkit.diffs.paths import Paths, is_aside
from patchkit.diffs.sides import without_sides
from patchkit.errors import InputError
from patchkit.litter import is_litter
from patchkit.source import is_safe_path
from patchkit.tree.layout import is_target_file

_COMPILED = {
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".metal", ".mm", ".pyx", ".rs", ".go"),
    *(".h", ".hh", ".hpp", ".cuh", ".inl", ".pxd", ".cmake"),
}
_NAME_IT = "Say which file of the target is meant, with --file PATH."


class Placed:
    """One diff, with `files` under the target's own paths."""

    def __init__(
        self, diff: Diff, paths: Paths, known: Collection[str], exclude: Sequence[str]
    ) -> None:
        self.diff = diff
        self.files: list[FileDiff] = []
        self.left_out: list[Note] = []
        self.refused: list[Misfit] = []
        self.warnings = list(diff.warnings)
        self._paths, self._known, self._exclude = paths, known, exclude
        for file in diff.files:
            self._place(file)
        for row, name in diff.unlisted:
            self._place_unlisted(row, name)

    def _place_unlisted(self, row: int, name: str) -> None:
        """A file of the package that comes or goes would be missing from the patch."""
        path = self._paths.likeliest(name) or self._paths.of(name)
        file = FileDiff(row=row, old=name, new=name, action=Action.CREATE)
        if reason := self._reason_to_leave(file, path, path):
            self.left_out.append(Note(path or name, reason))
        elif path is None or is_litter(path):
            self.warnings.append(Note(name, "the diff names this file without its content"))
        else:
            cause = "Only one side has this, and the diff lacks its content. Use `diff -N`."
            self.refused.append(Misfit(row=row, path=path, message=cause, excludable=True))

    def _place(self, file: FileDiff) -> None:
        if file.has_two_files:
            old, new = self._paths.of(file.old), self._paths.of(file.new)
        else:
            old = new = self._paths.of(file.new, file.old)
        path = new or old or file.new
        if reason := self._reason_to_leave(file, old, new):
            self.left_out.append(Note(path, reason))
        elif message := self._reason_to_refuse(file, old, new):
            self.refused.append(Misfit(row=file.row, path=path, message=message, excludable=True))
        elif old and new:
            if not all(is_safe_path(name) and name.isprintable() for name in (old, new)):
                where = f"{self.diff.origin}:{file.row}"
                message = f"{where}: {path!r} is not a plain path inside the package"
                raise InputError(message, "Correct the path, or leave it out with --exclude.")
            self.files.append(replace(file, old=old, new=new))
            if file.sets_mode:
                self.warnings.append(Note(path, "a patch does not carry the file's new mode"))
        else:
            self.left_out.append(Note(path, "outside the package"))

    def _reason_to_leave(self, file: FileDiff, old: str | None, new: str | None) -> str:
        names = [name for name in (file.old, file.new, old, new) if name]
        globs = [glob for given in self._exclude for glob in _globs(given)]
        if any(fnmatchcase(name, glob) for name in names for glob in globs):
            return "excluded"
        if new and not is_target_file(new):
            return "bytecode or metadata"
        if new and file.action is Action.EDIT and not file.hunks and not file.special:
            return "only its mode changes, which a patch does not carry"
        if new is None and file.action is Action.COPY and not self._is_unshipped(file.new):
            return "outside the package"
        return ""

    def _reason_to_refuse(self, file: FileDiff, old: str | None, new: str | None) -> str:
        if self._is_unshipped(old or file.old, is_new=bool(new) and file.action is Action.CREATE):
            return (
                "This is a compiled source that the wheel lacks. "
                "For a source build, give --base a checkout, an sdist or git+URL@REV."
            )
        if (old is None) != (new is None):
            return f"{file.old} becomes {file.new}, and only one of the two is in the package."
        if new and file.special:
            return f"This is {file.special}, and only text can be imported."
        return ""

    def _is_unshipped(self, path: str, is_new: bool = False) -> bool:
        """Whether it is a compiled source that the wheel lacks. Some ship kernels to compile."""
        name = PurePosixPath(path)
        built = name.suffix in _COMPILED or name.name == "CMakeLists.txt" or path[:5] == "csrc/"
        if self._paths.build or not built or is_aside(path) or path in self._known:
            return False
        return not (is_new and any(known.endswith(name.suffix) for known in self._known))


def place(
    inputs: Sequence[Sequence[Diff]],
    package: str,
    known: Collection[str],
    file: str | None = None,
    exclude: Sequence[str] = (),
    build: BuildFiles | None = None,
) -> list[Placed]:
    """Sort the files of every commit. Each of `inputs` is a saved diff, with a single root."""
    known, placed = set(known), []
    for saved in _with_file(inputs, file, package, known):
        diffs = without_sides(saved, package, Paths((), package, known))
        paths = Paths([part for diff in diffs for part in diff.files], package, known, build)
        for diff in diffs:
            placed.append(Placed(diff, paths, known, exclude))
            known.update(part.new for part in placed[-1].files if part.action is not Action.EDIT)
    # One commit of a series may well touch only tests. Any other such diff was misunderstood.
    has_files = any(each.files or each.refused for each in placed)
    for each in placed:
        outside = all(note.message == "outside the package" for note in each.left_out)
        if outside and not (each.files or each.refused or (each.diff.is_commit and has_files)):
            example = each.left_out[0].path
            message = f"{each.diff.origin} changes no file of {package}: it names {example!r}"
            raise InputError(message, f"Check --target and --base. {_NAME_IT}")
    return placed


def _with_file(
    inputs: Sequence[Sequence[Diff]], file: str | None, package: str, known: Collection[str]
) -> Iterator[list[Diff]]:
    """Give `--file` to the hunks that have no file header, or else to the only changed file."""
    parts = [(diff, part) for diffs in inputs for diff in diffs for part in diff.files]
    names = {part.new for _, part in parts}
    if file is None:
        for diff, part in parts:
            if not part.new:
                raise InputError(
                    f"{diff.origin}:{part.row}: this hunk has no file header", _NAME_IT
                )
        yield from map(list, inputs)
        return
    if "" not in names and (len(names) > 1 or any(part.has_two_files for _, part in parts)):
        message = "--file stands for one file, but the diff names several"
        raise InputError(message, "Drop --file. To leave files out, use --exclude.")
    given = FileDiff(row=0, old=file, new=file)
    path = Paths([given], package, known).of(file) or f"{package}/{file}"
    meant = "" if "" in names else names.pop()
    for diffs in inputs:
        yield [_renamed(diff, meant, path) for diff in diffs]


def _renamed(diff: Diff, name: str, path: str) -> Diff:
    files = (replace(f, old=path, new=path) if f.new == name else f for f in diff.files)
    return replace(diff, files=tuple(files))


def _globs(given: str) -> tuple[str, ...]:
    return given, given.rstrip("/") + "/*"
