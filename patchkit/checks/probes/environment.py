"""Virtual environments for probes, built once with uv and kept in the cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from patchkit.checks.probes.requirements import Requirements
from patchkit.errors import SurroundingsError
from patchkit.progress import Progress
from patchkit.source import sha256
from patchkit.spec.layout import REQUIREMENTS
from patchkit.wheels.cache import locked
from patchkit.wheels.settings import read_settings


def environment_python(requirements: Requirements, cache: Path, progress: Progress) -> Path:
    """The interpreter of an environment that holds these requirements."""
    settings = read_settings()
    cutoffs = filter(None, (settings.exclude_newer, *settings.exclude_newer_packages))
    identity = repr((requirements, sys.version, sys.base_prefix, *cutoffs))
    folder = cache / "environments" / sha256(identity.encode())[:16]
    python = folder / "bin" / "python"
    # An environment cannot be renamed into place, so a last file marks it as whole.
    finished = folder / "patchkit-requirements.txt"
    with locked(folder.with_suffix(".lock")):
        if not (finished.exists() and python.exists()):
            with progress("Building the probe environment"):
                shutil.rmtree(folder, ignore_errors=True)
                _uv("venv", "--no-project", "--python", sys.executable, str(folder))
                _install(python, requirements.with_dependencies)
                _install(python, requirements.alone, "--no-deps")
            finished.write_text("\n".join(requirements.with_dependencies + requirements.alone))
    return python


def _install(python: Path, lines: tuple[str, ...], *options: str) -> None:
    if lines:
        arguments = ("--python", str(python), *read_settings().uv_arguments(), *options)
        _uv("pip", "install", *arguments, "-r", "-", stdin="\n".join(lines))


def _uv(*arguments: str, stdin: str = "") -> None:
    settings = read_settings()
    hint = f"Check {REQUIREMENTS}/ and the index settings, or pass --probe-python."
    try:
        done = subprocess.run(
            # Index settings arrive in variables; a project's overrides must not arrive at all.
            [find_uv_bin(), "--quiet", "--no-config", "--color=never", *arguments],
            input=stdin,
            env={**os.environ, **settings.uv_environment()},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise SurroundingsError(f"cannot run uv: {error}", hint) from error
    if done.returncode:
        output = settings.redact(done.stderr.strip())[-2000:]
        raise SurroundingsError(f"uv could not build the probe environment:\n{output}", hint)
