"""The summary, description and author that the text above a diff gives."""

import pytest

from patchkit.diffs.reader import read_diffs

DIFF = "--- a/demo/a.txt\n+++ b/demo/a.txt\n@@ -1 +1 @@\n-a\n+b\n"
START = f"From {'1' * 40} Mon Sep 17 00:00:00 2001\n"
AUTHOR = "Tests <tests@example.com>"


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        (
            f"{START}From: =?UTF-8?q?Caf=C3=A9?= <a@example.com>\nSubject: [PATCH] Fix\n it\n\n"
            "Why.\n\ncommit 1234567\nSubject: no header\n---\n a.txt | 2 +-\n\n",
            ("Fix it", "Why.\n\ncommit 1234567\nSubject: no header", "Café <a@example.com>"),
        ),
        (
            f'{START}From: "Tests, \\"The\\"" <a@example.com>\nSubject: Fix\n\nFixes: #1\n',
            ("Fix", "Fixes: #1", 'Tests, "The" <a@example.com>'),
        ),
        (
            f"{START}From: b@example.com\nSubject: Fwd\n\nFrom: {AUTHOR}\nSubject: Fix\n\nWhy.\n",
            ("Fix", "Why.", AUTHOR),
        ),
        (
            f"commit 1234567\nAuthor: {AUTHOR}\n\n    Fix\n\n    Why:\n      so\n\nNotes:\n    x\n",
            ("Fix", "Why:\n  so", AUTHOR),
        ),
        (
            f"Description: Fix\n Why.\n .\n More.\nAuthor: {AUTHOR}\nIndex: a.txt\n{'=' * 67}\n",
            ("Fix", "Why.\n\nMore.", AUTHOR),
        ),
        (
            f"From: {AUTHOR}\nSubject: Fix\nOrigin: upstream\n\nWhy.\n",
            ("Fix", "Why.\n\nOrigin: upstream", AUTHOR),
        ),
        ("# Fix\n#\n# Why.\n", ("Fix", "Why.", "")),
        ("Fix\n\n```\nlog\n```\n\n```diff\n", ("Fix", "```\nlog\n```", "")),
        ("diff -ruN a/demo/a.txt b/demo/a.txt\n", ("", "", "")),
    ],
    ids=["mail", "quoted", "passed on", "log", "dep-3", "dep-3 mail", "comment", "fence", "none"],
)
def test_the_message(prose, expected):
    [diff] = read_diffs((prose + DIFF).encode(), "x.diff")
    assert (diff.message.summary, diff.message.description, diff.message.author) == expected
