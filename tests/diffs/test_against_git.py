"""Seeded comparisons with the real `git apply`, and a fuzz of the reader."""

import random
import re

import pytest

from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.naming import names_for, summary_for
from patchkit.diffs.placing import place
from patchkit.diffs.reader import read_diffs
from patchkit.errors import InputError
from patchkit.source import MemorySource
from tests.support.diffs import git_apply, git_diff
from tests.support.trees import write_files

CASES = 200


def fit(diff, files):
    [placed] = place([read_diffs(diff, "x.diff")], "demo", files)
    return AppliedDiff(placed.files, MemorySource(files))


def edited(rng, lines, words, edits):
    lines = list(lines)
    for _ in range(edits):
        start = rng.randint(0, len(lines))
        lines[start : start + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 3))
    return lines


def versions(rng):
    """A file, the patched file, and the file as it drifted. Few words make repeated context."""
    end = rng.choice(["\n", "\n", "\r\n"])
    words = [word + end for word in ["", "-- a", "++ b", "@@ c", *"defghijk"][: rng.randint(2, 12)]]
    old = rng.choices(words, k=rng.randint(1, 12)) * rng.randint(1, 4)
    new = edited(rng, old, words, rng.randint(1, 3))
    drifted = edited(rng, old, words, rng.randint(0, 2))
    if rng.random() < 0.3:
        drifted = old[: rng.randint(0, len(old))] + drifted
    last = rng.choice(["", "", "", "last"])
    tails = (last, rng.choice([last, last, "", "last"]), last)
    return [
        ("".join(f) + tail).encode() for f, tail in zip((old, new, drifted), tails, strict=True)
    ]


def random_cases(folder, seed, context):
    rng = random.Random(seed)
    cases = {f"demo/f{number}.txt": versions(rng) for number in range(CASES)}
    old, new, drifted = ({path: case[n] for path, case in cases.items()} for n in range(3))
    whole = git_diff(folder, old, new, f"-U{context}")
    for diff in re.split(rb"(?m)^(?=diff --git)", whole)[1:]:
        path = diff.split()[2][2:].decode()
        yield path, diff, old[path], new[path], drifted[path]


@pytest.mark.parametrize("context", [1, 2, 3])
def test_hunks_land_where_git_puts_them_and_fail_where_it_fails(tmp_path, context):
    seen = {"refused": 0, "moved": 0}
    for path, diff, old, new, drifted in random_cases(tmp_path, context, context):
        assert fit(diff, {path: old}).changed == {path: new}
        tree = write_files(tmp_path / "tree", {path: drifted})
        git = git_apply(tree, diff)
        ours = fit(diff, {path: drifted})
        if any("several places" in misfit.message for misfit in ours.misfits):  # git guesses
            seen["moved"] += 1
            continue
        assert bool(ours.misfits or ours.present) == bool(git.returncode), (diff, drifted)
        if not git.returncode:
            assert ours.changed.get(path, drifted) == (tree / path).read_bytes(), (diff, drifted)
        seen["refused"] += bool(git.returncode)
        seen["moved"] += bool(ours.warnings)
    assert min(seen.values()) >= 5, seen


def test_a_diff_without_context_gives_the_file_that_it_was_made_from(tmp_path):
    for path, diff, old, new, _ in random_cases(tmp_path, 0, 0):
        headers = re.findall(rb"(?m)^@@ -(\S+)", diff)
        if len(headers) > 1 or not re.fullmatch(rb"0,0|1(,[1-9]\d*)?", headers[0]):
            # A lone hunk at line 1 stands for the whole file, as it does for git.
            assert fit(diff, {path: old}).changed == {path: new}, diff


def test_a_wrong_line_count_is_never_taken_for_a_whole_diff(tmp_path):
    rng = random.Random(0)
    text = "".join(f"line {n}\n" for n in range(60))
    old = {"demo/a.txt": text, "demo/b.txt": text}
    new = {path: re.sub(r"line ([135]2)\n", r"new \1\nmore\n", text) for path in old}
    git = git_diff(tmp_path, old, new)
    plain = re.sub(rb"(?m)^(diff|index) .*\n", b"", git)
    for diff in (git, plain, git + b"-- \n2.39.5\n"):
        for header in re.finditer(rb"@@ -\d+,(\d+) \+\d+,(\d+) @@", diff):
            for more in [
                (1, 1),
                (1, 0),
                (0, 1),
                (-4, -4),
                (rng.randint(-7, -2), rng.randint(-7, 3)),
            ]:
                counts = (int(header[1]) + more[0], int(header[2]) + more[1])
                line = re.sub(rb",\d+", b",%d", header[0]) % counts
                if more in [(-2, -2), (-3, -3)]:  # which leaves out only context
                    continue
                with pytest.raises(
                    InputError, match=r"x\.diff:\d+: broken diff: the hunk's header"
                ):
                    read_diffs(diff[: header.start()] + line + diff[header.end() :], "x.diff")


def damaged(rng, data):
    lines = data.splitlines(keepends=True)
    for _ in range(rng.randint(1, 4)):
        row, other = rng.randrange(len(lines)), rng.choice(lines)
        line, cut = lines[row], rng.randint(0, len(lines[row]))
        noise = rng.choice([b'"', b"\\", b"\0", b"\xff", b"\r", b"/..", b" ", b"9" * 5000, b"=?"])
        lines[row] = rng.choice(
            [b"", other, line + other, line[:cut], line[cut:], line[:cut] + noise + line[cut:]]
        )
    start = rng.choice([b""] * 20 + [b"\xff\xfe", b"Content-Transfer-Encoding: base64\n"])
    return start + b"".join(lines[: rng.choice([None, None, rng.randint(1, len(lines))])])


def test_a_damaged_diff_is_read_or_refused_with_its_name_and_a_next_step(tmp_path):
    text = "".join(f"line {n}\n" for n in range(9))
    old = {"demo/a.py": text, "demo/é b.py": "x", "demo/c.py": text * 2, "demo/d.bin": b"\0"}
    new = {"demo/a.py": text[7:] + "z", "demo/e.py": text * 2 + "1\n", "demo/f.py": "", "t/g": "g"}
    sample = b"From 1234567 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] =?UTF-8?q?Caf=C3=A9?=\n\n"
    sample += git_diff(tmp_path, old, new) + b"-- \n2.39.5\n"
    files = {path: data.encode() if isinstance(data, str) else data for path, data in old.items()}
    rng, outcomes = random.Random(0), set()
    for _ in range(3000):
        try:
            diffs = place([read_diffs(damaged(rng, sample), "x.diff")], "demo", files)
        except InputError as error:
            assert error.message.startswith("x.diff") and error.hint
            outcomes.add("broken")
            continue
        for name, placed in zip(names_for(diffs), diffs, strict=True):
            assert re.fullmatch(r"[a-z0-9-]+", name) and summary_for(placed).isprintable()
            result = AppliedDiff(placed.files, MemorySource(files))
            assert all(re.fullmatch(r"demo/(?!.*(?<=/)\.\./).+", p) for p in result.changed)
            outcomes.add("misfit" if result.misfits else "fits")
    assert outcomes == {"broken", "misfit", "fits"}
