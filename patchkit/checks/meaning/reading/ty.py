"""Runs the type checker ty on files of the target, with none of the target's dependencies."""

import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from patchkit.errors import SurroundingsError
from patchkit.limits import MAX_TY_SECONDS

# One version for every host, so that a verdict does not depend on where it was reached.
_PYTHON = "3.12"
_SETTINGS = f"""
[environment]
root = ["code"]
python = "empty"
python-version = "{_PYTHON}"
python-platform = "linux"

[analysis]
respect-type-ignore-comments = false
return-type-inference = "always"

[rules]
all = "ignore"
"""
# A known fault. A run that does not report it would not report the patch's either.
_CANARY, _CANARY_CODE, _CANARY_RULE = "patchkit_canary.py", b"len.absent\n", "missing-attribute"
_HINT = "Install patchkit again, which brings a ty that it knows, or use --no-checks."


class Position(Struct, frozen=True):
    line: int
    column: int  # in characters, from 1


class Span(Struct, frozen=True):
    begin: Position
    end: Position


class Location(Struct, frozen=True):
    path: str
    positions: Span


class Diagnostic(Struct, frozen=True):
    """An entry of ty's GitLab format."""

    rule: str = msgspec.field(name="check_name")
    description: str
    location: Location


class Ty:
    """Works in `folder`, which starts empty."""

    def __init__(self, folder: Path, rules: Collection[str]) -> None:
        self._folder, self._rules = folder, {*rules, _CANARY_RULE}
        (folder / f"empty/lib/python{_PYTHON}/site-packages").mkdir(parents=True)
        enabled = "".join(f'{rule} = "error"\n' for rule in self._rules)
        (folder / "ty.toml").write_text(_SETTINGS + enabled)
        self.write({_CANARY: _CANARY_CODE})

    def write(self, files: Mapping[str, bytes | None]) -> None:
        """Put these in the code that is checked. None takes a file out."""
        for path, data in files.items():
            file = self._folder / "code" / path
            if data is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data.decode(errors="replace").encode())  # ty reads only UTF-8

    def check(self, paths: Collection[str]) -> list[Diagnostic]:
        output = self._run([f"./{path}" for path in (_CANARY, *paths)])
        try:
            found = msgspec.json.decode(output, type=list[Diagnostic])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise SurroundingsError(f"ty's output is not as expected: {error}", _HINT) from error
        # Whether a file compiles is for the target's own Python to say.
        found = [each for each in found if each.rule != "invalid-syntax"]
        for each in found:
            if each.rule not in self._rules or each.location.path not in {_CANARY, *paths}:
                raise SurroundingsError(f"ty reports {each.description}", _HINT)
        if not any(each.location.path == _CANARY for each in found):
            raise SurroundingsError("ty did not report a fault that was put in to test it", _HINT)
        return [each for each in found if each.location.path != _CANARY]

    def _run(self, paths: list[str]) -> bytes:
        # The user's own settings and environments must not reach it.
        kept = {name: os.environ[name] for name in os.environ.keys() & {"PATH", "SYSTEMROOT"}}
        environment = kept | {"HOME": str(self._folder), "APPDATA": str(self._folder)}
        options = ["--project", str(self._folder), "--output-format", "gitlab", "--exit-zero"]
        try:
            from ty import find_ty_bin

            done = subprocess.run(
                [find_ty_bin(), "check", *options, *paths],
                cwd=self._folder / "code",
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=MAX_TY_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise SurroundingsError(f"ty ran for over {MAX_TY_SECONDS} s", _HINT) from error
        except (ImportError, OSError) as error:
            message = f"ty cannot be started from {sys.prefix}: {str(error).splitlines()[0]}"
            raise SurroundingsError(message, _HINT) from error
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[:300]
            raise SurroundingsError(f"ty exited {done.returncode}: {said or 'no message'}", _HINT)
        return done.stdout
