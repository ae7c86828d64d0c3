"""The work tree of an upgrade as a git repository, for git's own tools and editors' merge views."""

import os
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

RELEASE_TAG = "upstream"
_COMPILED = (".so", ".pyd", ".dll", ".dylib", ".cubin")  # large, and never patched
_SETTINGS = ("core.compression=0", "user.name=patchkit", "user.email=patchkit@localhost")


class Repository:
    """Uses only plumbing, so that no hook, signature or filter of the user's comes into it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def exists(self) -> bool:
        return (self._folder / ".git").is_dir() and shutil.which("git") is not None

    def start(self, paths: Collection[str], title: str) -> None:
        """Commit the release, if git is installed."""
        if shutil.which("git") is None:
            return
        self.create()
        self.add(paths)
        commit = self._git("commit-tree", "--no-gpg-sign", "-m", title, self._git("write-tree"))
        self._git("update-ref", f"refs/tags/{RELEASE_TAG}", commit)

    def create(self, ignored: Sequence[str] = ()) -> None:
        self._git("init", "--quiet", "--template=")
        self._git("config", "core.fileMode", "false")  # No patch changes a mode.
        (info := self._folder / ".git/info").mkdir(exist_ok=True)
        (info / "attributes").write_text("* -text -filter -ident\n")
        ignored = ["__pycache__/", *(f"*{suffix}" for suffix in _COMPILED), *ignored]
        (info / "exclude").write_text("".join(f"{pattern}\n" for pattern in ignored))

    def add(self, paths: Collection[str]) -> None:
        listed = "".join(f"{path}\0" for path in paths if not path.endswith(_COMPILED))
        self._git("update-index", "--add", "-z", "--stdin", data=os.fsencode(listed))

    def show(
        self, merged: Mapping[str, bytes | None], stages: Mapping[str, Sequence[bytes | None]]
    ) -> None:
        """Commit what has merged, and give each file with conflicts its base, ours and theirs."""
        self._git("read-tree", "--reset", RELEASE_TAG)
        self._index([(path, 0, data) for path, data in merged.items()])
        words = ["--no-gpg-sign", "-p", RELEASE_TAG, "-m", "What has merged"]
        self._git("update-ref", "HEAD", self._git("commit-tree", *words, self._git("write-tree")))
        self._index([(path, 0, None) for path in stages])
        self._index(
            [
                (p, n, data)
                for p in stages
                for n, data in enumerate(stages[p], 1)
                if data is not None
            ]
        )

    def _index(self, files: Sequence[tuple[str, int, bytes | None]]) -> None:
        no_object = "0" * len(self._git("rev-parse", RELEASE_TAG))
        rows = [
            f"0 {no_object} 0\t{path}\0"
            if data is None
            else f"100644 {self._git('hash-object', '-w', '--stdin', data=data)} {stage}\t{path}\0"
            for path, stage, data in files
        ]
        self._git("update-index", "-z", "--index-info", data=os.fsencode("".join(rows)))

    def _git(self, *words: str, data: bytes = b"") -> str:
        return self.run(*words, data=data).decode().strip()

    def run(self, *words: str, data: bytes = b"") -> bytes:
        # A hook or a CI job may have pointed these at the user's own repository.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_DIR": ".git"}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        done = subprocess.run(
            ["git", *settings, *words],
            cwd=self._folder,
            env=env,
            input=data,
            capture_output=True,
            check=True,
        )
        return done.stdout
