import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from patchkit.actions.gate import gate
from patchkit.report.assessment import github
from patchkit.report.assessment.markdown import escaped
from tests.support.probing import BUGGY, CENTS, STRIP

ODD = "[red]x %0A ::error a|b, <b>&amp; `*_c_*` @d"
BROKEN = BUGGY.replace("round(amount)", "round(amount + 0)")


def on_github(project):
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(project.root),
        "GITHUB_STEP_SUMMARY": str(project.root / "summary.md"),
    }


def obeyed(log):
    """The workflow commands that GitHub's runner would act on, as (name, properties, message)."""
    commands, resume = [], None
    for line in log.splitlines():
        found = re.fullmatch(r"\s*::([\w-]+) ?(.*?)::(.*)", line)
        if resume:
            resume = None if found and found[1] == resume else resume
        elif found and found[1] == "stop-commands":
            resume = found[3]
        elif found:
            pairs = (pair.split("=", 1) for pair in found[2].split(",") if pair)
            commands.append((found[1], {k: unescaped(v) for k, v in pairs}, unescaped(found[3])))
    assert resume is None
    return commands


def unescaped(text):
    return re.sub("%(0A|0D|3A|2C|25)", lambda found: chr(int(found[1], 16)), text)


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)


def test_odd_names_and_messages_stay_text_in_every_format(project):
    project.pin()
    message = f"{ODD}\n::error::injected\n```\n\x1b[2J\0\uffff"
    project.patch(ODD, probe=f"import demo, pytest\ndef test_it(): pytest.fail({message!a})")
    reports = ("--markdown", "out/report.md", "--junit", "out/report.xml")
    run = project.gate("1.0", *reports, env=on_github(project)).expect(1)

    assert f"  {ODD}: applies, probe fails" in run.out
    assert "\x1b" not in run.text

    [(kind, properties, text)] = obeyed(run.out)
    assert (kind, properties["file"]) == ("error", f"patches/demo/{ODD}/patch.toml")
    assert properties["title"] == f"demo 1.0: failed: {ODD}"
    assert ODD in text

    markdown = (project.root / "out/report.md").read_text()
    tokens = rendered(markdown)
    cells = [tokens[at + 1] for at, token in enumerate(tokens) if token.type == "td_open"]
    parts = [(child.type, child.content) for child in cells[0].children]
    assert parts == [("text", ODD.removesuffix("@d")), ("code_inline", "@d")]
    assert len(cells) == 3
    [fence] = [token for token in tokens if token.type == "fence"]
    assert ODD in fence.content
    assert "hint" in fence.content
    assert (project.root / "summary.md").read_text().strip() == markdown.strip()

    [case] = ElementTree.parse(project.root / "out/report.xml").iter("testcase")
    assert case.get("name") == ODD
    assert ODD in case.find("failure").text


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("@staticmethod, (@org/team) and _@a@b", ["@staticmethod", "@org/team", "@a@b"]),
        ("see a/b#12#13, GH-4 and `#5`", ["#12#13", "GH-4", "#5"]),
        (":smile: :a::+1:", [":smile:", ":a::+1"]),
        ("a @ b, me@example.org, # note, core.py:12:3: x", []),
    ],
)
def test_what_github_would_link_is_code_since_a_backslash_does_not_stop_it(text, code):
    parts = rendered(escaped(text))[1].children
    assert "".join(part.content for part in parts) == text
    assert [part.content for part in parts if part.type != "text"] == code


def test_junit_tells_failures_from_errors_and_from_what_was_left_out(project):
    project.pin()
    project.patch(probe=None)
    project.patch("later", STRIP, None, 'since = "3.0"')
    project.patch("strip", STRIP, "import absent")
    project.release("2.0", BROKEN)
    root = ElementTree.fromstring(project.gate("2.0", "--junit", "-").expect(1).out)
    kinds = {case.get("name"): case[0].tag for case in root.iter("testcase")}
    assert kinds == {"cents": "failure", "later": "skipped", "strip": "error"}
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == [*"3111"]


def test_junit_lists_what_was_not_checked_as_skipped(project):
    project.pin()
    project.patch()
    root = ElementTree.fromstring(project.verify("--no-probes", "--junit", "-").expect(0).out)
    assert [case.get("name") for case in root.findall(".//skipped/..")] == [
        "probes and contracts (--no-probes)"
    ]


def test_annotations_stand_on_the_edits_own_lines_and_leave_json_alone(project):
    project.pin()
    project.patch(edits=STRIP + CENTS)
    project.release(
        "2.0", BROKEN.replace("    return name", "    name = str(name)\n    return name")
    )
    project.release("3.0", BROKEN)
    run = project.gate("2.0..3.0", "--no-probes", "--json", env=on_github(project)).expect(1)
    assert json.loads(run.out)["ok"] is False
    spec = (project.patches / "demo/cents/patch.toml").read_text().splitlines()
    first, second = (str(row) for row, text in enumerate(spec, 1) if text == "[[edit]]")
    found = [(kind, keys["file"], keys["line"]) for kind, keys, _ in obeyed(run.err)]
    assert found == [
        ("error", "patches/demo/cents/patch.toml", second),
        ("warning", "patches/demo/cents/patch.toml", first),
        ("warning", "patches/demo/cents/patch.toml", second),  # upstream's diff for the conflict
    ]


@pytest.fixture
def many_conflicts(project):
    project.pin()
    steps = "".join(f"    step_{number}({'amount, ' * 9}prices)\n" for number in range(190))
    project.release("2.0", BUGGY.replace("    return round", f"{steps}    return round"))
    edits = [CENTS.replace('"total"', f'"gone_{number}"') for number in range(24)]
    project.patch(edits=CENTS + "".join(edits))
    return gate("demo", "2.0", probes=None)


def test_annotations_keep_within_githubs_limits_and_count_the_rest(project, many_conflicts):
    commands = obeyed("\n".join(github.annotations(many_conflicts, project.root)))
    assert [kind for kind, _, _ in commands] == ["error"] * 10 + ["warning"]
    assert commands[9][2].startswith("15 more")
    assert max(len(message) for _, _, message in commands) == 4096


def test_a_spec_outside_the_checkout_gets_an_annotation_without_a_file(project, many_conflicts):
    commands = obeyed("\n".join(github.annotations(many_conflicts, project.root / "elsewhere")))
    assert {key for _, properties, _ in commands for key in properties} == {"title"}


@pytest.mark.parametrize("room", [0, 300, 9000])
def test_the_step_summary_is_cut_between_blocks(many_conflicts, room):
    summary = github.step_summary(many_conflicts, room)
    assert len(summary) <= room < len(github.step_summary(many_conflicts))
    if room:
        assert "too long" in rendered(summary.decode())[-2].content


def test_an_old_report_does_not_outlive_an_error(project):
    project.pin()
    project.patch()
    (project.root / "gate.xml").write_text("passed last week")
    project.gate("7.0", "--junit", "gate.xml").expect(2)
    assert (project.root / "gate.xml").read_text() == ""
