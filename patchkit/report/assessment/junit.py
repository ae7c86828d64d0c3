"""An assessment as JUnit XML: a suite for each release, a case for each patch and contract."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from patchkit.actions.assessment import Assessment
from patchkit.report.assessment.items import Item, items_of, notes_of, title_of
from patchkit.report.remark import Level
from patchkit.report.text import safe

_TAGS = {Level.BAD: "failure", Level.UNKNOWN: "error", Level.LEFT_OUT: "skipped"}
_COUNTERS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def junit_report(assessment: Assessment) -> str:
    root = Element("testsuites", name=f"patchkit {assessment.command}")
    for release in assessment.releases:
        suite = SubElement(root, "testsuite", name=safe(title_of(release)))
        gaps = [Item(what, "not checked", Level.LEFT_OUT) for what in release.unchecked]
        for item in (*items_of(release), *gaps):
            _add_case(suite, item)
        _add_output(suite, [safe(f"{label}: {text}") for label, text in notes_of(release)])
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for tag, counter in _COUNTERS.items():
            element.set(counter, str(len(element.findall(f".//{tag}"))))
    indent(root)
    # `safe` has dealt with every other character that XML forbids.
    document = re.sub("[\ufffe\uffff]", "\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'


def _add_case(suite: Element, item: Item) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=safe(item.name))
    lines = [item.status, *map(safe, item.evidence), *(remark.text for remark in item.remarks)]
    if item.level in _TAGS:
        SubElement(case, _TAGS[item.level], message=item.status).text = "\n".join(lines)
    else:
        _add_output(case, lines)


def _add_output(parent: Element, lines: Sequence[str]) -> None:
    if lines:
        SubElement(parent, "system-out").text = "\n".join(lines)
