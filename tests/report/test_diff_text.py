import click
import pytest

from patchkit.report.diff_text import comparison_lines, diff_lines


def plain(lines):
    return [click.unstyle(line) for line in lines]


@pytest.mark.parametrize(
    ("expected", "found", "lines"),
    [
        ("f(a, b)", "    f(a, c)", ["- f(a, b)", "       ^", "+ f(a, c)", "       ^"]),
        (
            "f(a, b)",
            "f(\r\n\ta, b, c\r\n)",
            ["- f(a, b)", "+ f(", "+     a, b, c", "          ^ ^", "+ )"],
        ),
        (
            "f('語', a)",
            "f('語', b)",
            ["- f('語', a)", "          ^", "+ f('語', b)", "          ^"],
        ),
        ("pass", "return x", ["- pass", "+ return x"]),
        ("a\nb", "a\nnew\nb", ["  a", "+ new", "  b"]),
    ],
)
def test_the_difference_is_marked_without_colour(expected, found, lines):
    assert plain(comparison_lines(expected, found))[1:] == lines


def test_a_long_comparison_is_cut_short():
    lines = plain(comparison_lines("a\n" * 500, "b\n" * 500))
    assert len(lines) < 50
    assert lines[-1].endswith("more lines")


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (
            None,
            b"a",
            ["--- /dev/null", "+++ b/f", "@@ -0,0 +1 @@", "+a", "\\ No newline at end of file"],
        ),
        (b"a\r\n", None, ["--- a/f", "+++ /dev/null", "@@ -1 +0,0 @@", "-a"]),
        (b"\0", b"\0\1", ["--- a/f", "+++ b/f", "Binary files differ"]),
    ],
)
def test_diffs(old, new, lines):
    assert plain(diff_lines("f", old, new)) == lines
