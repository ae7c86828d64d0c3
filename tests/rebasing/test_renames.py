"""What a finding's `renamed_to` and `moved_to` make of a patch's code."""

import pytest

from patchkit.capturing.revise import revise
from patchkit.checks.static import Finding
from patchkit.merging.release import Address
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.layers import Layer, stacked
from patchkit.rebasing.renames import with_renames
from patchkit.source import MemorySource

PATH = "demo/core.py"
UPSTREAM = "from demo.a import kept\n\n\ndef theirs(job):\n    return job.old\n"
RENAMED, MOVED = {"renamed_to": "new"}, {"moved_to": "demo.b"}

# The check and its answer; our code, with `#!` on each line that has the finding; and the result.
CARRIED = {
    "an attribute": (
        "attributes",
        RENAMED,
        "x = 'é', job.old, job.old.a #!",
        "'é', job.new, job.new.a",
    ),
    "a keyword": ("calls", RENAMED, "f(old=old, b=job.old) #!", "f(new=old, b=job.old)"),
    "a variable": ("names", RENAMED, "x = old + 1 #!", "x = new + 1"),
    "a variable that left": ("names", MOVED, "x = old #!", "from demo.b import old\n"),
    "an import": ("imports", RENAMED, "from demo.c import old #!\nx = old", "new #!\nx = new"),
    "an import whose new name is taken": (
        *("imports", RENAMED, "from demo.c import old #!\nnew = old"),
        "from demo.c import new as old #!\nnew = old",
    ),
    "a moved import": ("imports", MOVED, "from .c import old as o #!", "demo.b import old as o"),
    "one name of an import": (
        *("imports", MOVED, "def f():\n    from demo.c import a, old #!"),
        "    from demo.c import a #!\n    from demo.b import old\n",
    ),
}
LEFT = {
    "two objects on one line": ("attributes", RENAMED, "x = job.old + other.old #!"),
    "a use that no check has seen": ("attributes", RENAMED, "x = job.old #!\njob.old = 1"),
    "the name as text": ("attributes", RENAMED, "x = job.old #!\ny = hasattr(job, 'old')"),
    "two calls on one line": ("calls", RENAMED, "f(old=g(old=1)) #!"),
    "a local with the new name": ("names", RENAMED, "def f(new):\n    return old #!"),
    "a module's attribute that moved": ("attributes", MOVED, "x = module.old #!"),
    "upstream's own line": ("attributes", RENAMED, "x = 1"),
}


def carried(check, answer, ours):
    release, text = MemorySource({PATH: UPSTREAM.encode()}), f"{UPSTREAM}\n\n{ours}\n"
    edits = revise([], release, {PATH: text.encode()}).steps
    entries = (Entry(Fate.FITS, (i,), (edit,), Address(PATH)) for i, edit in enumerate(edits))
    lines = [n for n, row in enumerate(text.splitlines(), 1) if "#!" in row] or [5]
    common = {"check": check, "file": PATH, "message": "", "subject": "old", "patch": "p"}
    findings = [Finding(line=line, **common, **answer) for line in lines]
    [layer], done = with_renames(release, [Layer("p", edits, tuple(entries))], findings)
    assert not layer.has_work
    assert all(rename.is_in([layer]) for rename in done.values())
    result = stacked(release, [layer])[-1].file(PATH).document.text
    assert bool(done) == (result != text)
    return result if done else None


@pytest.mark.parametrize(("check", "answer", "ours", "wanted"), CARRIED.values(), ids=CARRIED)
def test_what_is_plain_is_carried(check, answer, ours, wanted):
    result = carried(check, answer, ours)
    assert wanted in result
    assert "return job.old" in result


@pytest.mark.parametrize(("check", "answer", "ours"), LEFT.values(), ids=LEFT)
def test_what_is_in_doubt_is_left(check, answer, ours):
    assert carried(check, answer, ours) is None
