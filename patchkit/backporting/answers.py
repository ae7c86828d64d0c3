"""The pieces of the later release that a finding asks for."""

import ast
import re
from collections.abc import Collection, Iterator

from patchkit.backporting.grafting import ORDER
from patchkit.backporting.releases import Files, Piece, Releases
from patchkit.checks.meaning.comparing.losses import counterpart, definitions_of
from patchkit.checks.meaning.reading.definitions import Definition
from patchkit.checks.static import Finding
from patchkit.checks.static.modules import files_for


class Answers:
    """For the findings on `files`, which are the base's with the pieces `taken`."""

    def __init__(self, releases: Releases, files: Files, taken: Collection[Piece]) -> None:
        self._releases, self._files, self._taken = releases, files, taken

    def to(self, finding: Finding) -> list[Piece]:
        """The likeliest remedy that has not been tried. Empty if none is left."""
        untried = (filter(self._is_open, pieces) for pieces in self._remedies(finding))
        return next(filter(None, (list(dict.fromkeys(each)) for each in untried)), [])

    def cause(self, finding: Finding) -> Piece | None:
        """The piece that most likely brought the finding about."""
        words = {finding.subject, *finding.owners}
        words |= {word.rpartition(".")[2] for word in words}

        def clues(piece: Piece) -> tuple[bool, ...]:
            old, new = self._releases.texts(piece)
            subject = finding.subject.rpartition(".")[2].encode()
            is_here = piece.path == finding.file
            return (
                is_here and bool(finding.code) and finding.code.encode() in new,
                piece.name in words or piece.name.rpartition(".")[2] in words,
                subject in old and subject not in new,
                subject in new,
                is_here,
            )

        return max(self._taken, key=clues, default=None)

    def _is_open(self, piece: Piece) -> bool:
        return piece not in self._taken and Piece(piece.path) not in self._taken

    def _remedies(self, finding: Finding) -> Iterator[list[Piece]]:
        releases, word = self._releases, finding.subject
        # Old code that a piece has broken: upstream has adapted it. A diff's lines are not old.
        stale, row = self._stale(finding.file, finding.line, word), finding.code.encode()
        is_diffs = finding.file in releases.start and row not in (
            releases.base.read(finding.file) or b""
        )
        yield [] if is_diffs else stale
        yield self._orders(finding) if finding.check == "names" else []
        # New code that old definitions do not serve.
        named_owners = definitions_of(finding.owners, releases.new)
        # An owner that the base lacks is a guess by the attribute's name.
        owners = [each for each in named_owners if counterpart(each, releases.old)]
        members = (d for owner in owners for d in self._members(owner, word))
        yield [piece for member in members for piece in releases.of(member)]
        yield [piece for path, line in finding.causes for piece in self._stale(path, line, word)]
        yield [p for owner in owners if not owner.parent for p in self._spelt(owner.path, word)]
        named = set(re.findall(r"\w+", finding.message))
        for suspects in (owners, [] if finding.is_warning else list(self._used(finding))):
            pieces = [piece for each in suspects for piece in self._interface(each)]
            yield [piece for piece in pieces if piece.name.rpartition(".")[2] in named]
            yield pieces
        if finding.check == "imports":
            paths = (path for owner in finding.owners for path in files_for(owner))
            yield [Piece(path) for path in paths if releases.versions(path).count(None) == 1]
        if finding.check in ("names", "type-checking"):  # It may stand in an annotation.
            yield self._spelt(finding.file, "annotations")
        yield stale

    def _stale(self, path: str, line: int, word: str) -> list[Piece]:
        """The pieces on a line of the patched code that are not yet the later release's."""
        releases = self._releases
        now, new = self._files.get(path, releases.base.read(path)), releases.later.read(path)
        left, change = releases.between(path, now, new), releases.change(path)
        if left is None or change is None:
            return releases.named(path, "")
        names = left.at(line, word, in_old=True)
        return [Piece(path, piece) for name in names for piece in change.holding(name)]

    def _orders(self, finding: Finding) -> list[Piece]:
        """For a name that the patched class or file does bind, but too late."""
        data = self._files.get(finding.file)
        module = self._releases.parsed(finding.file, data) if data else None
        for prefix in (f"{finding.scope}.", ""):
            if module and module.find(prefix + finding.subject):
                return self._releases.named(finding.file, prefix + ORDER)
        return []

    def _spelt(self, path: str, word: str) -> list[Piece]:
        change = self._releases.change(path)
        return [Piece(path, name) for name in change.spelt(word)] if change else []

    def _members(self, owner: Definition, name: str) -> list[Definition]:
        """Its own, or else those of its subclasses, as for a mixin."""
        names = self._releases.new.names
        if owner.is_function:
            return []
        found = names.members(owner, name)
        family = names.descendants(owner) if owner.is_class and not found else []
        return found or [each for cls in family for each in cls.members.get(name, ())]

    def _interface(self, definition: Definition) -> list[Piece]:
        """A function or a variable; of a class, what says how it is built."""
        releases = self._releases
        if definition.parent is None:
            return []
        if not definition.is_class:
            return releases.of(definition)
        lineage = releases.new.names.lineage(definition)
        builders = releases.new.names.members(definition, "__init__")[:1]
        pieces = [piece for each in (*lineage, *builders) for piece in releases.of(each)]
        fields = (piece for cls in lineage for piece in releases.fields(cls.path, cls.qualname))
        return pieces if builders else [*pieces, *fields]

    def _used(self, finding: Finding) -> Iterator[Definition]:
        """What the names in the finding's statement stand for in the later release."""
        code = self._releases.new
        if (module := code.module(finding.file)) is None:
            return
        scope = module.find(finding.scope) if finding.scope else None
        for line, row in enumerate(code.lines(finding.file), 1):
            if row.strip() != finding.code.encode() or (scope and line not in scope.lines):
                continue
            inner = module.scope_at(line)
            spanning = (chain[0] for chain in module.nodes_on(line))
            simple = (n for n in spanning if isinstance(n, ast.expr | ast.Assign | ast.AnnAssign))
            for node in dict.fromkeys(each for top in simple for each in ast.walk(top)):
                if isinstance(node, ast.Name):
                    yield from code.names.bindings(node.id, inner)  # an import, and then its source
                if isinstance(node, ast.Name | ast.Attribute):
                    yield from code.names.binders(node, inner)
                if isinstance(node, ast.Call) and (callee := code.names.value(node.func, inner)):
                    yield callee.definition  # such as the class behind `cls`
