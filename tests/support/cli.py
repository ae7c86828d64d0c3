"""Run the command line, in this process or in its own."""

import json
import subprocess
import sys
from dataclasses import dataclass

from click.testing import CliRunner

from patchkit.cli.main import run

COMMAND = (sys.executable, "-m", "patchkit")


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code):
        assert self.code == code, f"exit {self.code}, not {code}:\n{self.text}"
        return self


def patchkit(*args, env=None):
    """Run in this process. An unexpected exception fails the test, whatever it expects."""
    words = [str(arg) for arg in args]
    with CliRunner().isolation(env=env) as (out, err, _):
        code = run(words)
        sys.stdout.flush()
        sys.stderr.flush()
        result = Run(code, out.getvalue().decode(), err.getvalue().decode())
    assert "failed unexpectedly" not in result.err, result.err
    return result


def patchkit_process(*args, **options):
    """Run in a new process. `options` go to `subprocess.run`."""
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, **options)
    return Run(done.returncode, done.stdout, done.stderr)
