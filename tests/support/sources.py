"""Upstream's source code as a checkout, an sdist and a git repository."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.support.trees import write_files

_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Upstream"), ("EMAIL", "upstream@example.com"))
}


def git(folder, *words):
    env = {**os.environ, **_IDENTITY, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *words], cwd=folder, env=env, check=True, capture_output=True)
    return done.stdout.decode()


def commit(folder, files, tag=None):
    """Commit the files to the branch `main` of a repository, and return its address for pip."""
    write_files(Path(folder), files)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=change")
    if tag:
        git(folder, "tag", tag)
    return f"git+{Path(folder).absolute().as_uri()}@main"


def build_sdist(folder, version, files, name="demo"):
    top = Path(folder, f"{name}-{version}")
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    write_files(top, {**files, "PKG-INFO": metadata})
    archive = shutil.make_archive(str(top), "gztar", folder, top.name)
    shutil.rmtree(top)
    return Path(archive)
