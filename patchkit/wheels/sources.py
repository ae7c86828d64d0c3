"""Getting source code into a folder: from an sdist, or from a commit of a git repository."""

import lzma
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from packaging.version import InvalidVersion, Version

from patchkit import limits
from patchkit.errors import InputError, SurroundingsError
from patchkit.source import is_safe_path, sha256
from patchkit.wheels import cache
from patchkit.wheels.address import public_url

_Member = tuple[str, int, Callable[[], IO[bytes] | None]]  # its name and mode, and how to open it

# As a plain clone has the files, whatever the user's settings and the project's export rules are.
_ATTRIBUTES = "* -export-ignore -export-subst -filter\n"
_SETTINGS = ("-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "gc.autoDetach=false")


def unpack_source(file: Path, folder: Path) -> Path:
    """Unpack a tar or zip file, and return its top folder. A link becomes a copy of its file."""
    try:
        allowed = max(limits.MAX_TEXT_BYTES, file.stat().st_size * limits.MAX_WHEEL_EXPANSION)
        room = limit = min(allowed, limits.MAX_WHEEL_BYTES)
        folder.mkdir()
        for count, (name, mode, opened) in enumerate(_members(file), 1):
            if not is_safe_path(name := name.removeprefix("./")):
                raise InputError(f"{file.name} holds {name!r}, which would lie outside the tree")
            if count > limits.MAX_WHEEL_MEMBERS:
                most = limits.MAX_WHEEL_MEMBERS
                raise InputError(f"{file.name} has more than the limit of {most:,} files")
            if (room := room - _write(opened(), folder / name, mode, room)) < 0:
                raise InputError(f"{file.name} unpacks to more than its limit of {limit:,} bytes")
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        reason = "it is no whole tar or zip file"
        raise InputError(f"{file.name} is damaged: {reason}", "Get that file again.") from error
    entries = list(folder.iterdir())
    is_wrapped = len(entries) == 1 and entries[0].is_dir()
    return entries[0] if is_wrapped and not (entries[0] / "__init__.py").exists() else folder


def _members(file: Path) -> Iterator[_Member]:
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as zipped:
            for entry in (entry for entry in zipped.infolist() if not entry.is_dir()):
                yield entry.filename, entry.external_attr >> 16, partial(zipped.open, entry)
        return
    with tarfile.open(file) as tar:
        for member in (member for member in tar if not member.isdir()):
            yield member.name, member.mode, partial(_extracted, tar, member)


def _extracted(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes] | None:
    """None for a device, and for a link that leads to no file of the archive."""
    with suppress(KeyError, RecursionError):
        return tar.extractfile(member)
    return None


def _write(stream: IO[bytes] | None, file: Path, mode: int, most: int) -> int:
    """Returns the size, and stops soon after `most`."""
    if stream is None:
        return 0
    file.parent.mkdir(parents=True, exist_ok=True)
    with stream, file.open("wb") as out:
        while out.tell() <= most and (chunk := stream.read(2**20)):
            out.write(chunk)
        file.chmod(0o755 if mode & 0o111 else 0o644)
        return out.tell()


class Mirror:
    """A repository's history in the cache. git brings the user's own logins and settings."""

    def __init__(self, url: str) -> None:
        if shutil.which("git") is None:
            hint = "Install it, or name an archive of that commit."
            raise SurroundingsError("git+URL needs git, which is not on PATH", hint)
        self._url, self._shown = url, public_url(url)
        self._folder = cache.cache_root() / "git" / sha256(self._shown.encode())[:32]

    def commit(self, revision: str) -> str:
        """What a branch, tag or hash names now. Only a whole hash is known without asking."""
        if revision.startswith(("-", "+")) or re.search(r"[\s:*]", revision):
            raise InputError(f"{revision!r} is not the name of a branch, tag or commit")
        with cache.locked(self._folder.with_suffix(".lock")):
            if not (attributes := self._folder / "info" / "attributes").exists():
                self._git("init", "--quiet", "--bare", "--template=")
                with cache.writing(attributes) as file:
                    file.write(_ATTRIBUTES.encode())
            is_hash = re.fullmatch(r"[0-9a-f]{40}", revision)
            if is_hash and self._resolved(revision):
                return revision
            self._fetch("--prune", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            if revision not in ("", "HEAD") and not revision.startswith("refs/"):
                found = self._resolved(revision)
                if found:
                    return found
            try:  # The default branch, a pull request, or a commit that no branch holds.
                self._fetch(f"+{revision or 'HEAD'}:refs/patchkit/asked")
            except SurroundingsError as error:
                message = f"{self._shown} has no branch, tag or commit {revision or 'HEAD'!r}"
                raise InputError(message, "Give one that it has, after `@`.") from error
            return self._resolved("refs/patchkit/asked")

    def unpack(self, commit: str, folder: Path) -> Path:
        tar = folder.with_suffix(".tar")
        self._git("archive", "--format=tar", "--prefix=checkout/", f"--output={tar}", commit)
        return unpack_source(tar, folder)

    def version(self, commit: str, stated: Version | None) -> str:
        """A commit's version: that of its tag, or else one with the commit in its label.

        `stated` is what its files say, which `apply` will go by. Without one it is the next after
        the last tag, as setuptools-scm has it.
        """
        tag, distance = self._last_tag(commit)
        if tag and not distance and stated in (None, tag):
            return str(tag)
        label = f"g{commit[:9]}"
        if stated is None and tag:
            bumped = re.sub(r"\d+$", lambda n: str(int(n[0]) + 1), tag.public.partition(".dev")[0])
            return f"{bumped}.dev{distance}+{label}"
        count = self._git("rev-list", "--count", commit)  # which puts commits in their order
        return f"{stated.public if stated else 0}+{count}.{label}"

    def _last_tag(self, commit: str) -> tuple[Version | None, int]:
        with suppress(SurroundingsError, InvalidVersion):
            forms = "--match=v[0-9]*", "--match=[0-9]*"
            tag, count, _ = self._git("describe", "--tags", "--long", *forms, commit).rsplit("-", 2)
            return Version(tag), int(count)
        return None, 0

    def _resolved(self, revision: str) -> str:
        with suppress(SurroundingsError):
            return self._git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        return ""

    def _fetch(self, *words: str) -> None:
        # With no remote and no FETCH_HEAD, the address and its login are written nowhere.
        self._git("fetch", "--quiet", "--no-write-fetch-head", self._url, *words)

    def _git(self, *words: str) -> str:
        # A hook or a CI job may have pointed these at the user's own repository.
        elsewhere = r"GIT_(WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+)"
        env = {name: text for name, text in os.environ.items() if not re.fullmatch(elsewhere, name)}
        env |= {"GIT_DIR": str(self._folder), "GIT_TERMINAL_PROMPT": "0"}
        done = subprocess.run(
            ["git", *_SETTINGS, *words], env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            parts = urlsplit(self._url)
            if secret := parts.password or (self._shown != self._url and parts.username):
                said = said.replace(secret, "***").replace(unquote(secret), "***")
            hint = "Check the address, the network and git's own login for it."
            raise SurroundingsError(f"git cannot read {self._shown}: {said}", hint)
        return done.stdout.decode().strip()
