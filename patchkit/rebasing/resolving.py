"""Taking what a person has changed in the work tree of an upgrade into the patches."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from patchkit.capturing.revise import Files, files_of
from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.layers import Layer, revised, stacked
from patchkit.rebasing.markers import MARKER, Dispute, as_resolved, with_rows, with_sides
from patchkit.rebasing.owners import Claims, FileChange
from patchkit.source import Source
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError


def marked_files(merged: Workspace, disputes: Sequence[Dispute], upstream: str) -> Files:
    """The files of the work tree that are not as the release has them."""
    files = {p: f.data for p, f in merged.files.items() if f.data != merged.original(p).data}
    for path in {dispute.path for dispute in disputes}:
        files[path] = with_sides(merged.file(path), disputes, lambda d: d.marked(upstream))
    return files


def with_both_sides(
    merged: Workspace, disputes: Sequence[Dispute], chosen: Sequence[Dispute], changed: Files
) -> Files:
    """The changed files, as if a person had kept both sides of the chosen disputes."""
    upstream = merged.source.version or ""
    files, marked = dict(changed), marked_files(merged, disputes, upstream)
    for dispute in chosen:
        document = None
        with suppress(UnreadableError):
            file = File(dispute.path, files.get(dispute.path, marked[dispute.path]))
            document = _replaced(file.document, dispute.marked(upstream), dispute.both)
        if document is None:
            raise RefusalError(
                f"you have changed the markers of {dispute.label} in {dispute.path}",
                "Finish that conflict in the work tree, and --continue without --both for it.",
            )
        files[dispute.path] = document.encode()
    return files


def _replaced(document: Document, marked: str, text: str) -> Document | None:
    if (found := document.text.find(marked)) < 0:
        return None
    first = document.text.count("\n", 0, found)
    return with_rows(document, [(range(first, first + marked.count("\n")), text)])


def absorbed(
    release: Source,
    layers: Sequence[Layer],
    disputes: Sequence[Dispute],
    changed: Files,
    claims: Claims,
    is_given_up: Callable[[Dispute], bool],
) -> list[Layer]:
    """The layers that give the `changed` files. A dispute that still has its markers stays open."""
    stack, settled, files = stacked(release, layers), list[Dispute](), dict[str, bytes | None]()
    for path, data in changed.items():
        own = [dispute for dispute in disputes if dispute.path == path]
        files[path], closed = _unmarked(stack[-1].file(path), data, own, release.version or "")
        settled += closed
    _refuse_halves([d for d in disputes if not is_given_up(d)], settled)
    changes = [
        FileChange(path, data, layers, stack, settled, claims)
        for path, data in files.items()
        if data != stack[-1].file(path).data
    ]
    start, result = stack[0], []
    for level, layer in enumerate(layers, 1):
        own, paths = [d for d in settled if d.patch == layer.name], files_of(layer.carried)
        wanted = {d.path: stack[level].file(d.path).data for d in own}
        for change in changes:
            is_near = change.path in paths or change.path in wanted
            if level in change.levels or (is_near and min(change.levels) < level):
                wanted[change.path] = change.at(level)
        result.append(revised(layer, start, wanted, own) if wanted else layer)
        start = result[-1].over(start)
    for change in changes:
        if start.file(change.path).data != change.at(len(layers)):
            raise RefusalError(
                f"no edits were found that give {change.path} as it is in the work tree",
                f"Give all its changes to one patch, with --into PATCH:{change.path}.",
            )
    return result


def _unmarked(
    merged: File, data: bytes | None, disputes: Sequence[Dispute], upstream: str
) -> tuple[bytes | None, list[Dispute]]:
    """The file with upstream's side where its markers are untouched, and the other disputes."""
    may_vanish, closed = any(dispute.may_vanish for dispute in disputes), []
    if data is None:
        if disputes and not may_vanish:
            raise RefusalError(
                f"{merged.path} had conflicts, and is missing from the work tree",
                "Put it back, as `git checkout --merge FILE` does there.",
            )
        return None, list(disputes)
    with suppress(UnreadableError):  # which `as_resolved` reports
        document = File(merged.path, data).document
        for dispute in disputes:
            if unmarked := _replaced(document, dispute.marked(upstream), dispute.theirs):
                document = unmarked
            else:
                closed.append(dispute)
        # A heading's underline, say, looks like a marker.
        innocent = set(MARKER.findall(merged.document.text + "".join(d.ours for d in disputes)))
        if left := [row for row in MARKER.findall(document.text) if row not in innocent]:
            raise RefusalError(
                f"{merged.path} still has the marker `{left[0]}` of a conflict that was changed",
                "Finish that conflict in the work tree, and --continue again.",
            )
        if may_vanish and not document.text.strip():
            return None, closed
        data = document.encode()
    return as_resolved(data, merged), closed


def _refuse_halves(disputes: Sequence[Dispute], settled: Collection[Dispute]) -> None:
    """An edit is settled as a whole."""
    begun: Mapping[tuple[str, int], Dispute] = {(d.patch, i): d for d in settled for i in d.indexes}
    for dispute in (dispute for dispute in disputes if dispute not in settled):
        if any((dispute.patch, index) in begun for index in dispute.indexes):
            raise RefusalError(
                f"{dispute.label} is partly resolved, and still has markers in {dispute.path}",
                "Resolve those too, and --continue again.",
            )
