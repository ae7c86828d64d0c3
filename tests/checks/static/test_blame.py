"""Which edit a finding is put down to."""

import pytest

from patchkit.checks.static.blame import placed
from patchkit.checks.static.finding import Finding
from tests.support.planning import FILE, Tree, patch, swap

CODE = """\
LIMIT = 1


class Client:
    def __init__(self, size):
        self.size = size

    def wait(self):
        return self.queue.get()

    def close(self):
        return self.queue.get()


def retry(timeout):
    return timeout
"""
USER = "demo/user.py"
FILES = {FILE: CODE, USER: "from demo.a import *\n", "demo/old.py": ""}
EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

# Later patches win a tie, so each of these also uses words of the findings that are not its own.
PATCHES = {
    "a-wait": swap("def wait(self):", "def wait(self, timeout):", scope="Client.wait"),
    "b-init": swap("self, size", "self, size, depth", scope="Client.__init__"),
    "c-get": swap("self.queue.get()", "self.queue.get(block=FAST)", scope="Client.wait"),
    "d-limit": {"remove": "LIMIT"},
    "e-delete": {"file": "demo/old.py", "sha256": EMPTY, "delete": True},
    "f-get": swap("self.queue.get()", "self.queue.get(block=FAST)", scope="Client.close"),
    "g-retry": swap("return timeout", "return timeout or RATE_LIMIT or depth", scope="retry"),
    "h-add": {"add": "def later(client):\n    return client.wait(timeout=older)"},
}


def blamed(patches, file, code, subject, owner="", nth=0):
    plan = Tree(FILES).plan(*patches)
    assert plan.ok
    lines = (plan.patched_files.get(file) or code.encode()).decode().splitlines()
    line = [number for number, text in enumerate(lines, 1) if text.strip() == code][nth]
    finding = Finding(
        check="any", file=file, line=line, code=code, subject=subject, message="", owners=(owner,)
    )
    return placed(finding, plan, plan.patched_files.get(file) or b"")


@pytest.mark.parametrize(
    ("finding", "name"),
    [
        ((FILE, "return self.queue.get(block=FAST)", "FAST"), "c-get"),
        ((FILE, "return self.queue.get(block=FAST)", "FAST", "", 1), "f-get"),
        ((FILE, "return self.queue.get(block=FAST)", "Client.queue"), "c-get"),
        ((FILE, "return client.wait(timeout=older)", "timeout"), "h-add"),
        ((USER, "client.wait()", "timeout"), "a-wait"),
        ((USER, "client.wait()", "Client.wait"), "a-wait"),
        ((USER, "3,", "depth", "Client.__init__"), "b-init"),
        ((USER, "Client(3)", "depth"), "b-init"),
        ((USER, "print(a.LIMIT)", "a.LIMIT"), "d-limit"),
        ((USER, "import demo.old", "demo.old"), "e-delete"),
        ((USER, "print(other)", "other"), ""),
    ],
)
def test_names_the_patch(finding, name):
    assert blamed([patch(*pair) for pair in PATCHES.items()], *finding).patch == name


@pytest.mark.parametrize(("subject", "line"), [("depth", 20), ("timeout", 10), ("other", 1)])
def test_a_single_patch_is_always_named_with_the_edit_if_one_stands_out(subject, line):
    only = patch("fix", PATCHES["a-wait"], PATCHES["b-init"], edit_lines=(10, 20))
    finding = blamed([only], USER, "call()", subject)
    assert (finding.patch, finding.spec_line) == ("fix", line)
