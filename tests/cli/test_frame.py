"""What every command shares: help, errors, JSON, colour, pipes and start-up."""

import fcntl
import os
import pty
import shlex
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import click
import pytest

from patchkit.cli.main import group, run
from patchkit.source import sha256
from tests.support.cli import COMMAND, patchkit
from tests.support.trees import CLIENT, TIMEOUT, Demo

COMMANDS = group.list_commands(click.Context(group))
HOSTILE = "[red]%0A|\x1b[2J\r\u202e\n::error::x"


@pytest.fixture
def demo(tmp_path):
    demo = Demo.make(tmp_path / "a folder's name")
    demo.patch("timeout", TIMEOUT)
    return demo


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_every_help_has_an_example(command):
    out = patchkit(*filter(None, [command]), "--help").expect(0).out
    assert f"patchkit {command or ''}" in out.partition("Examples:")[2]


def test_the_version():
    assert patchkit("--version").expect(0).out.startswith("patchkit 0.")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "Commands:"),
        (["aply"], "Try 'apply'"),
        (["__init__"], "No such command"),
        (["apply"], "--target"),
        (["apply", "--target", "demo", "--tree", "absent"], "patchkit apply --help"),
    ],
)
def test_bad_usage(args, said):
    assert said in patchkit(*args).expect(2).err


def test_errors_are_json_too():
    assert patchkit("status", "--json").expect(2).json == {
        "format": 1,
        "ok": False,
        "exit_code": 2,
        "error": {
            "kind": "input",
            "message": "Missing option '--target'.",
            "hint": "See `patchkit status --help`.",
        },
    }


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (OSError(28, "No space left on device", "x.py"), 3, "x.py: No space left on device"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (ZeroDivisionError("oops"), 3, "This is a bug"),
    ],
)
def test_a_traceback_comes_only_on_request(demo, monkeypatch, capsys, error, code, said):
    def fail(*args):
        raise error

    monkeypatch.setattr("patchkit.plan.planner.plan", fail)
    monkeypatch.delenv("PATCHKIT_TRACEBACK", raising=False)
    assert run(demo.args("apply")) == code
    err = capsys.readouterr().err
    assert said in err
    assert "Traceback" not in err
    assert run(["--traceback", *demo.args("apply")]) == code
    assert "Traceback" in capsys.readouterr().err


def test_the_json_of_a_write(demo):
    demo.lock()
    report = demo.run("apply", "--json").expect(0).json
    assert len(report.pop("digest")) == 16
    spec = {"file": str(demo.patches / "demo/timeout/patch.toml"), "line": 3}
    place = {"file": "demo/client.py", "scope": "Client.wait"}
    assert report == {
        "format": 1,
        "ok": True,
        "exit_code": 0,
        "command": "apply",
        "outcome": "written",
        "target": "demo",
        "version": "1.0",
        "tree": str(demo.tree / "demo"),
        "patch_folders": [str(demo.patches)],
        "patches": [
            {
                "name": "timeout",
                "summary": "The timeout patch",
                "state": "applied",
                "reason": None,
                "edits": [
                    {"number": 1, "state": "applied", **place, "spec": spec, "conflict": None}
                ],
            }
        ],
        "problems": [],
        "findings": [],
        "waived": [],
        "changes": [
            {
                "file": "demo/client.py",
                "action": "modify",
                "old_sha256": sha256(CLIENT.encode()),
                "new_sha256": sha256((demo.tree / "demo/client.py").read_bytes()),
            }
        ],
        "warnings": [],
        "next": [],
    }


def test_a_dry_run_shows_a_diff_and_the_command_that_does_it(demo):
    plain = demo.refuses("apply", "--dry-run", code=0).out
    added = "+        return self.queue.get(timeout=30)"
    assert f"\n-        return self.queue.get()\n{added}\n" in plain
    coloured = demo.run("apply", "--dry-run", env={"FORCE_COLOR": "1", "NO_COLOR": None}).out
    assert click.style(added, fg="green") in coloured
    assert click.unstyle(coloured) == plain

    _prompt, _patchkit, *words = shlex.split(plain.splitlines()[-1])
    patchkit(*words).expect(0)
    demo.run("status", "--check").expect(0)


@pytest.mark.parametrize("found", ["queue", "inbox"])
def test_text_from_specs_and_trees_stays_text(demo, found):
    demo.patch("timeout", TIMEOUT, summary=HOSTILE)
    code = CLIENT.replace("queue.get()", f"{found}.get()  # \x1b]0;title\x07")
    demo.write("demo/client.py", code)
    out = demo.run("apply", "--dry-run", env={"FORCE_COLOR": "1"}).out
    assert "[red]%0A|\\x1b[2J" in out
    assert "\x1b[2J" not in out
    text = click.unstyle(out)
    assert text.replace("\n", "").isprintable()
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert demo.run("status", "--json").json["patches"][0]["summary"] == HOSTILE


def test_a_terminal_of_80_columns(demo):
    demo.patch("timeout", TIMEOUT, summary="Many words " * 20)
    demo.write("demo/client.py", CLIENT.replace("def wait", "def wait_for_the_next_message_or_end"))
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    args = [*COMMAND, "status", "--target", "demo", "--tree", "tree"]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(args, stdout=theirs, cwd=demo.tree.parent, env=env, check=True)
    os.close(theirs)
    output = b""
    with suppress(OSError):  # a terminal ends with an error, not with an empty read
        while chunk := os.read(ours, 65536):
            output += chunk
    os.close(ours)
    assert b"\x1b[" in output
    lines = click.unstyle(output.decode()).splitlines()
    assert all(len(line) <= 80 for line in lines if str(demo.tree) not in line)
    assert " ".join(lines).count("words") == 20


def test_only_long_work_is_announced_and_never_among_the_json(demo):
    assert demo.run("status").err == ""
    demo.patch("many", files={f"demo/data/{number}.txt": "" for number in range(300)})
    run = demo.run("status", "--json")
    assert (run.err, run.json["outcome"]) == ("Checking 301 edits ...\n", "pending")


@pytest.mark.parametrize(("args", "code"), [(["apply"], 0), (["status", "--check"], 1)])
def test_a_closed_pipe_does_not_change_the_exit_code(demo, args, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *demo.args(*args)], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sta", "status"),
        ("apply --patches {patches} --target de", "demo"),
        ("apply --patches {patches} --target demo --only t", "timeout"),
    ],
)
def test_shell_completion(demo, monkeypatch, capsys, typed, offered):
    words = "patchkit " + typed.format(patches=shlex.quote(str(demo.patches)))
    monkeypatch.setenv("_PATCHKIT_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", words)
    monkeypatch.setenv("COMP_CWORD", str(len(shlex.split(words)) - 1))
    with pytest.raises(SystemExit):
        run([])
    assert capsys.readouterr().out == f"plain,{offered}\n"


@pytest.mark.parametrize("command", ["apply", "status"])
def test_a_run_with_nothing_to_do_loads_no_parser_and_no_heavy_library(demo, command):
    demo.run("apply").expect(0)
    args = [sys.executable, "-X", "importtime", *COMMAND[1:], *demo.args(command)]
    log = subprocess.run(args, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = {"libcst", "rich", "pyflakes", "unearth", "tomlkit", "filelock"}
    if sys.version_info >= (3, 11):  # before that, msgspec loads it by way of `uuid`
        heavy.add("subprocess")
    assert "click" in loaded
    assert not loaded & {*heavy, "patchkit.syntax.document", "patchkit.checks.static"}
