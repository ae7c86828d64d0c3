"""The repository of `vendor --git`: a release, and a commit for each patch on top of it."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import CalledProcessError

import msgspec
from msgspec import Struct

from patchkit.capturing.revise import Files
from patchkit.diffs.commits import PatchCommit
from patchkit.diffs.message import NOBODY, Message
from patchkit.errors import InputError, RefusalError, SurroundingsError
from patchkit.litter import LITTER
from patchkit.plan.source_builds import is_in_package
from patchkit.rebasing.repository import RELEASE_TAG, Repository
from patchkit.source import sha256
from patchkit.spec.lock import Pin
from patchkit.spec.model import Patch, Target
from patchkit.tree.checkout import is_build_input
from patchkit.tree.layout import RECEIPT_NAME, is_target_file, package_path
from patchkit.wheels.cache import read_note, write_note
from patchkit.wheels.vendored import NOTES_FOLDER
from patchkit.wheels.wheel import Wheel

_IGNORED = (
    *(f"/{NOTES_FOLDER}/", "/*.dist-info/", f"*{RECEIPT_NAME}"),
    *(pattern.removeprefix("*/").replace("#", "\\#") for pattern in LITTER),
)
_UNDER_WAY = ("rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "CHERRY_PICK_HEAD")
_RELEASE_TIME = 10**9  # fixed, so that a pin is always the same commit
_PLAIN_MODES = (b"000000", b"100644", b"100755")


class Commit(Struct, frozen=True):
    id: str
    authored: int  # seconds; git keeps it through `rebase` and `commit --amend`
    message: Message

    def __str__(self) -> str:
        return f"{self.id[:10]} ({self.message.summary})"


class Agreed(Struct, frozen=True):
    """A patch and its commit, when they last were the same."""

    commit: Commit
    edits: str  # a hash
    message: Message  # as the spec had it

    @classmethod
    def of(cls, commit: Commit, patch: Patch) -> "Agreed":
        return cls(commit, sha256(msgspec.json.encode(patch.edits)), Message.of(patch))

    def has_edits_of(self, patch: Patch) -> bool:
        return self.edits == Agreed.of(self.commit, patch).edits


class BranchNote(Struct, frozen=True):
    """What `vendor` or `capture` last left. It tells a changed commit from a changed spec."""

    pin: Pin
    release: str = ""  # its commit; empty until the first `vendor` has finished
    head: str = ""
    patches: dict[str, Agreed] = {}


class PatchBranch:
    def __init__(self, folder: Path, target: Target) -> None:
        if shutil.which("git") is None:
            hint = "Install it, or leave out --git."
            raise SurroundingsError("--git needs git, which is not on PATH", hint)
        self.folder, self._target, self._repository = folder, target, Repository(folder)
        self._note_path = folder / ".git" / "patchkit"
        self.note = self._read_note()

    def commits(self, note: BranchNote) -> list[Commit]:
        """From the release up to HEAD."""
        commits, below = [], note.release
        for row in self._text("rev-list", "--reverse", "--parents", f"{below}..HEAD").splitlines():
            name, *parents = row.split()
            commits.append(self._commit(name))
            if parents != [below]:
                raise RefusalError(
                    f"{commits[-1]} is not in one straight line of commits on top of the release",
                    f"Run `git rebase {RELEASE_TAG}` in {self.folder}.",
                )
            below = name
        return commits

    def changes(self, commit: Commit) -> Files:
        """What the commit makes of the files that it changes, all of which a patch can hold."""
        is_source, files = bool(self.note and self.note.pin.is_source), {}
        for path, modes, blobs in self._differences(f"{commit.id}^", commit.id):
            is_own = is_in_package(path, self._target) or (is_source and is_build_input(path))
            is_plain = all(mode in _PLAIN_MODES for mode in modes)
            old, new = map(self._blob, blobs) if is_plain else (None, None)
            if not (is_own and is_plain and is_target_file(path)) or b"\0" in (new or old or b""):
                raise RefusalError(
                    f"{commit} changes {path}, and a patch holds only text files of the package",
                    "Take that file out of the commit.",
                )
            if old != new:
                files[path] = new
        return files

    def with_new_modes(self, commit: Commit) -> list[str]:
        """The files that it makes executable, or no longer so."""
        return [
            path
            for path, (old, new), _ in self._differences(f"{commit.id}^", commit.id)
            if new != b"000000" and (old == b"100755") != (new == b"100755")
        ]

    def patched_files(self, note: BranchNote) -> Files:
        """Those that HEAD has otherwise than the release."""
        differences = self._differences(note.release, "HEAD")
        return {p: self._blob(blobs[1]) for p, modes, blobs in differences if modes[1] != b"160000"}

    def refuse_unfinished(self) -> None:
        if any((self.folder / ".git" / name).exists() for name in _UNDER_WAY):
            message = f"git is in the middle of a rebase, merge or the like in {self.folder}"
            raise RefusalError(message, "Finish or abort it. `git status` there says how.")
        status = self._run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        package = package_path(self._target)
        for row in os.fsdecode(status).split("\0")[:-1]:
            if not row.startswith("??") or row[3:].startswith(f"{package}/"):
                message = f"{self.folder / row[3:]} has changes that are not committed"
                raise RefusalError(message, "Commit them, or put them aside with `git stash -u`.")

    def refuse_uncaptured(self, note: BranchNote) -> None:
        """The branch may be made anew if the patches, or another branch, hold its commits."""
        head = self._text("rev-parse", "HEAD")
        words = "--contains=HEAD", "--format=%(HEAD)%(refname)", "refs/heads", "refs/tags"
        holders = self._text("for-each-ref", *words)
        is_kept = any(not row.startswith("*") for row in holders.splitlines())
        if head != note.head and not is_kept:
            raise RefusalError(
                f"the commits in {self.folder} have changed since they were captured or vendored",
                "Write them back with `patchkit capture --git`, or keep them aside with `git "
                "branch NAME` there.",
            )

    def create(self, pin: Pin) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._repository.create(_IGNORED)
        except CalledProcessError as error:
            raise _failure(error) from error
        self.save(BranchNote(pin))
        self._run("symbolic-ref", "HEAD", "refs/heads/patches")

    def rebuild(self, pin: Pin, wheel: Wheel, commits: Sequence[PatchCommit]) -> bool:
        """Give the branch these commits, whose result is in the folder. False if it has them."""
        if self._holds(pin, commits):
            return False
        originals = {file.path: file.original for commit in commits for file in commit.files}
        paths = [*wheel.paths(), *wheel.outer_paths()]
        self._run("read-tree", "--empty")
        try:
            self._repository.add([path for path in paths if path not in originals])
        except CalledProcessError as error:
            raise _failure(error) from error
        title = Message(summary=f"{pin.target} {pin.version}")
        head = release = self._new_commit(originals, title, _RELEASE_TIME, None)
        agreed, start = {}, int(time.time()) - len(commits)
        for authored, each in enumerate(commits, start):
            files = {file.path: file.patched for file in each.files}
            head = self._new_commit(files, Message.of(each.patch), authored, head)
            agreed[each.patch.name] = Agreed.of(self._commit(head), each.patch)
        if any(re.search(r"(?m)^#", each.message.commit_text) for each in agreed.values()):
            self._run("config", "core.commentChar", ";")  # or rewording would drop those lines
        self._run("update-ref", f"refs/tags/{RELEASE_TAG}", release)
        self._run("update-ref", "-m", "patchkit vendor", "HEAD", head)
        self._run("update-index", "-q", "--refresh")
        self.save(BranchNote(pin, release, head, agreed))
        return True

    def save(self, note: BranchNote) -> None:
        if note != self.note:
            write_note(self._note_path, msgspec.json.encode(note))
        self.note = note

    def _holds(self, pin: Pin, commits: Sequence[PatchCommit]) -> bool:
        note = self.note
        if not (note and note.head and note.pin == pin):
            return False
        return (
            note.head == self._text("rev-parse", "HEAD")
            and list(note.patches) == [each.patch.name for each in commits]
            and all(
                agreed == Agreed.of(agreed.commit, each.patch)
                and agreed.commit.message.names == (each.patch.name,)
                for agreed, each in zip(note.patches.values(), commits, strict=True)
            )
            and self.patched_files(note)
            == {
                file.path: file.patched
                for file in {f.path: f for each in commits for f in each.files}.values()
                if file.patched != file.original
            }
        )

    def _read_note(self) -> BranchNote | None:
        """None if the folder is no repository."""
        if not (self.folder / ".git").exists():
            return None
        hint = "Give --tree a new folder, and make the repository with `patchkit vendor --git`."
        try:
            note = msgspec.json.decode(read_note(self._note_path) or b"", type=BranchNote)
        except msgspec.DecodeError as error:
            message = f"{self.folder} is a repository that `patchkit vendor --git` did not make"
            raise InputError(message, hint) from error
        if note.pin.target != self._target.name:
            raise InputError(f"{self.folder} is the repository of {note.pin.target}", hint)
        return note

    def _new_commit(
        self, files: Mapping[str, bytes | None], message: Message, when: int, parent: str | None
    ) -> str:
        """Written out here, since `git commit-tree` would tidy the author's name."""
        for path, data in files.items():
            if data is None:
                self._run("update-index", "--force-remove", "--", path)
            else:
                blob = self._text("hash-object", "-w", "--stdin", data=data)
                self._run("update-index", "--add", "--replace", "--cacheinfo", "100644", blob, path)
        name, address = (re.sub("[<>]", "", part) for part in message.identity)
        rows = [
            f"tree {self._text('write-tree')}",
            *([f"parent {parent}"] if parent else []),
            f"author {name} <{address}> {when} +0000",
            f"committer {NOBODY[0]} <{NOBODY[1]}> {when} +0000",
        ]
        text = "\n".join([*rows, "", message.commit_text.replace("\0", "")])
        return self._text("hash-object", "-t", "commit", "-w", "--stdin", data=text.encode())

    def _commit(self, name: str) -> Commit:
        fields = "--format=%x00%at%x00%an <%ae>%x00%s%x00%b"
        text = self._text("rev-list", "-1", "--encoding=UTF-8", fields, name)
        _, authored, author, subject, body = text.split("\0", 4)
        return Commit(name, int(authored or 0), Message.read(subject, body, author))

    def _differences(self, old: str, new: str) -> Iterable[tuple[str, list[bytes], list[bytes]]]:
        """Each path with its modes and its blobs, on either side."""
        parts = self._run("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")
        for row, path in zip(parts[0::2], parts[1::2], strict=False):
            words = row.lstrip(b":").split()
            yield os.fsdecode(path), words[:2], words[2:4]

    def _blob(self, name: bytes) -> bytes | None:
        return self._run("cat-file", "blob", name.decode()) if name.strip(b"0") else None

    def _text(self, *words: str, data: bytes = b"") -> str:
        return self._run(*words, data=data).decode(errors="replace").strip()

    def _run(self, *words: str, data: bytes = b"") -> bytes:
        try:
            return self._repository.run(*words, data=data)
        except CalledProcessError as error:
            raise _failure(error) from error


def _failure(error: CalledProcessError) -> SurroundingsError:
    return SurroundingsError(f"git failed: {error.stderr.decode(errors='replace').strip()}")
