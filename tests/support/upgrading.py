"""What a person does in the work tree of an upgrade."""

import re
from pathlib import Path

from patchkit.compat import tomllib

WORK = Path("patches/_upgrade/demo")
MARKERS = re.compile(
    r"<{7} (?P<label>\S+)\n(?P<ours>.*?)\|{7} base\n(?P<base>.*?)={7}\n(?P<theirs>.*?)>{7} \S+\n",
    re.DOTALL,
)


def changed(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def edit(path, *changes):
    file = WORK / "demo" / path
    file.write_text(changed(file.read_text(), *changes))


def resolve(label, text="{ours}", path="core.py"):
    """Put this text, in which the sides may be named, in place of each conflict with the label."""
    file = WORK / "demo" / path
    assert f"<<<<<<< {label}\n" in file.read_text()
    file.write_text(
        MARKERS.sub(
            lambda found: text.format(**found.groupdict()) if found["label"] == label else found[0],
            file.read_text(),
        )
    )


def pins():
    return [p["version"] for p in tomllib.loads(Path("patches/patchkit.lock").read_text())["pin"]]


def states(report):
    return {p["name"]: [p["state"], *(e["state"] for e in p["edits"])] for p in report["patches"]}
