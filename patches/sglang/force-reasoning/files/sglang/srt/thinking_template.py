"""Recognises chat templates that begin the model's reasoning for it."""

from __future__ import annotations

import re

# A template may hold a line break, or spell it out in a Jinja string.
_BREAK = r"(?:\\n|\r?\n)"
# A block that is closed at once turns reasoning off.
_OPEN_THINK_BLOCK = re.compile(
    rf"<\|im_start\|>assistant{_BREAK}<think>{_BREAK}(?!{_BREAK}*</think>)"
)


def opens_reasoning(template: str | dict[str, str] | None) -> bool:
    """Whether a reply starts inside `<think>`, so that the model writes only the closing tag."""
    if isinstance(template, dict):  # a tokenizer may carry several, by name
        template = template.get("default")
    return template is not None and _OPEN_THINK_BLOCK.search(template) is not None
