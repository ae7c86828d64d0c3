"""Reports of `verify` and `gate`. Every format but JSON lays out the items of `items.py`."""

from collections.abc import Callable

from patchkit.actions.assessment import Assessment
from patchkit.report.assessment.junit import junit_report
from patchkit.report.assessment.markdown import markdown_report

FILE_FORMATS: dict[str, Callable[[Assessment], str]] = {
    "markdown": markdown_report,
    "junit": junit_report,
}
"""A new format is a module beside this one and a line here, which gives it `--NAME FILE`."""
