import subprocess

import pytest

from patchkit.actions.export import export
from patchkit.spec.load import SHIPPED
from patchkit.spec.lock import read_lock
from tests.wheels.project import contents


@pytest.mark.wheels
@pytest.mark.parametrize("pin", read_lock(SHIPPED), ids=lambda pin: f"{pin.target}-{pin.version}")
def test_the_diff_of_the_shipped_patches_applies(pin, tmp_path):
    diff = tmp_path / "patches.diff"
    result = export(pin.target, "diff", diff, patches=["shipped"], pin=pin.version, checks=False)
    assert result.ok
    plan = result.checked.plan
    for tool in (["git", "apply"], ["patch", "-p1"]):
        tree = tmp_path / tool[0]
        for file in plan.changes:
            (tree / file.path).parent.mkdir(parents=True, exist_ok=True)
            if file.original is not None:
                (tree / file.path).write_bytes(file.original)
        subprocess.run(tool, input=diff.read_bytes(), cwd=tree, check=True)
        assert contents(tree) == {
            path: new for path, new in plan.patched_files.items() if new is not None
        }
