"""other_files.toml has the cases."""

import re
from pathlib import Path

import pytest

from patchkit.compat import tomllib

CASES = tomllib.loads(Path(__file__).with_name("other_files.toml").read_text())
ONLY_MERGING = "--no-checks", "--no-probes"
MARKERS = re.compile(r"<{7} .*?\n(.*?)\|{7}.*?>{7} .*?\n", re.DOTALL)
WORK = Path("patches/_upgrade/demo/demo")


def changed(files, changes):
    files = dict(files)
    for path, change in changes.items():
        for old, new in change if isinstance(change, list) else ():
            assert files[path].count(old) == 1
            files[path] = files[path].replace(old, new)
        files[path] = files[path] if isinstance(change, list) else change
    return {path: text for path, text in files.items() if text}


def prepare(project, case):
    project.release("1.0", case["base"], pin=True)
    project.vendor("--pristine")
    ours = changed(case["base"], case["ours"])
    for path in case["ours"]:
        if path in ours:
            project.write(path, ours[path])
        else:
            Path("work/demo", path).unlink()
    project.capture("fix", "--no-checks")
    project.release("2.0", changed(case["base"], case["theirs"]))


REFUSED = [(name, "theirs") for name in CASES if "reason" in CASES[name]]
# Where the file is gone, our side is only a few lines of it.
REFUSED += [(name, "ours") for name, _ in REFUSED if CASES[name]["reason"] != "is gone"]


@pytest.mark.parametrize(("name", "side"), REFUSED)
def test_it_is_a_conflict_that_either_side_resolves(project, name, side):
    prepare(project, CASES[name])
    project.run("gate", "--to", "2.0", *ONLY_MERGING, code=1)
    report = project.run("upgrade", "--to", "2.0", *ONLY_MERGING, "--json", code=1).json
    assert any(CASES[name]["reason"] in conflict["reason"] for conflict in report["conflicts"])
    assert CASES[name]["reason"] in project.run("upgrade", "--continue", *ONLY_MERGING, code=1).out
    for file in map(Path, report["unresolved"] if side == "ours" else ()):
        file.write_text(MARKERS.sub(r"\1", file.read_text()))
    project.run("upgrade", "--continue", *ONLY_MERGING, *["--theirs", "fix"] * (side == "theirs"))


@pytest.mark.parametrize("name", [name for name in CASES if "reason" not in CASES[name]])
def test_it_goes_through(project, name):
    prepare(project, CASES[name])
    project.run("upgrade", "--to", "2.0", *ONLY_MERGING)


def test_a_new_file_can_be_put_where_its_folder_went(project):
    prepare(project, CASES["a new file, whose folder has moved"])
    project.run("upgrade", "--to", "2.0", *ONLY_MERGING, code=1)
    (WORK / "moe/configs/l40s.json").unlink()
    (WORK / "layers/configs/l40s.json").write_text('{"block": 32}')
    project.run("upgrade", "--continue", *ONLY_MERGING)
    assert project.patched("2.0", "layers/configs/l40s.json") == '{"block": 32}'
    assert not Path("work/demo/moe").exists()
