"""Which build of a release a tree is, and where the builds of one release differ."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from email.parser import BytesHeaderParser

from packaging.tags import parse_tag

from patchkit.actions.candidate import CandidateRelease
from patchkit.plan.selection import known_version
from patchkit.spec.builds import processors_of, tags_of
from patchkit.spec.lock import Pin, is_version, pins_named
from patchkit.tree.folder import Tree, read_file
from patchkit.wheels.cache import file_sha256
from patchkit.wheels.store import WheelStore

_MOST_COMPARED = 200  # of the files in which builds differ
_MOST_PLACES = 3


def pins_for(tree: Tree, pins: Sequence[Pin], version: str) -> list[Pin]:
    """The pins of that version. A checkout's files do not have the label of its commit."""
    commits = [pin for pin in pins_named(pins, version) if pin.git] if tree.is_checkout else []
    return list(dict.fromkeys([*(pin for pin in pins if is_version(pin, version)), *commits]))


def build_of(tree: Tree, pins: Sequence[Pin], store: WheelStore) -> Pin:
    """Of the pins of one release, the one that agrees with the tree where they differ."""
    if len(pins) == 1:
        return pins[0]
    same_kind = [pin for pin in pins if pin.is_source == tree.is_checkout] or pins
    wheels = {pin: store.pinned(pin) for pin in same_kind}
    paths = sorted({path for wheel in wheels.values() for path in wheel.paths()})
    disputed = [path for path in paths if len({w.sha256_of(path) for w in wheels.values()}) > 1]
    found = {path: file_sha256(tree.on_disk(path)) for path in disputed[:_MOST_COMPARED]}

    def likeness(pin: Pin) -> tuple[int, bool]:
        agreeing = sum(wheels[pin].sha256_of(path) == digest for path, digest in found.items())
        return agreeing, not other_machine(tree, pin)

    return max(same_kind, key=likeness)


def other_machine(tree: Tree, pin: Pin) -> str:
    """The processor that the tree was built for, if the pin is for another."""
    data = read_file(tree.dist_info / "WHEEL") if tree.dist_info and pin.wheel else None
    stated = BytesHeaderParser().parsebytes(data or b"").get_all("Tag", ())
    tags = (tag for text in stated if text.count("-") == 2 for tag in parse_tag(text))
    # A wheel is often renamed from `linux` to `manylinux` after it is built.
    own, pinned = processors_of(tags), processors_of(tags_of(pin.wheel))
    return min(own) if own and pinned and own.isdisjoint(pinned) else ""


def build_differences(candidates: Sequence[CandidateRelease]) -> Iterator[str]:
    """A warning for each patched file that upstream does not give every build alike."""
    first: dict[tuple[str, object], CandidateRelease] = {}
    for other in candidates:
        one = first.setdefault((other.plan.target, known_version(other.plan.version)), other)
        paths = {file.path for each in (one, other) for file in each.plan.files if one is not other}
        for path in sorted(paths):
            if (a := one.source.read(path)) != (b := other.source.read(path)):
                builds = f"the builds {one.label} and {other.label} of {one.plan.target}"
                where = "only one has it" if a is None or b is None else _places(a, b)
                yield f"{builds} differ in {path}: {where}"


def _places(a: bytes, b: bytes) -> str:
    changes = SequenceMatcher(None, a.splitlines(True), b.splitlines(True)).get_opcodes()
    rows = [str(start + 1) for kind, start, *_ in changes if kind != "equal"]
    more = " and more" * (len(rows) > _MOST_PLACES)
    return f"at line {', '.join(rows[:_MOST_PLACES])}{more} of the first"
