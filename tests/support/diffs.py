"""Diffs made and applied by the real git."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.trees import write_files

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_DIR": os.devnull,  # `git apply` does nothing in a folder within a repository
}


class Repository:
    """A repository whose first commit holds `files`."""

    def __init__(self, parent, files):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.tree = self.folder / "tree"
        self.tree.mkdir()
        self.git("init")
        self.commit(files)

    def git(self, *words):
        identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
        env = {**GIT_ENV, "GIT_DIR": self.folder / "git", "GIT_WORK_TREE": self.tree}
        command = ["git", *identity, *words]
        return subprocess.run(
            command, cwd=self.tree, env=env, capture_output=True, check=True
        ).stdout

    def commit(self, files, subject="Change"):
        """Commit exactly these files."""
        shutil.rmtree(self.tree)
        self.tree.mkdir()
        write_files(self.tree, files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", subject)
        return self


def git_diff(scratch, old, new, *options):
    return Repository(scratch, old).commit(new).git("diff", *options, "HEAD~")


def git_apply(tree, diff, *options):
    command = ["git", "apply", *options]
    return subprocess.run(command, input=diff, cwd=tree, env=GIT_ENV, capture_output=True)
