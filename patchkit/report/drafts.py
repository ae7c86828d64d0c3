"""A patch that `capture` or `import` has written."""

from collections import Counter

from patchkit.capturing.draft import Draft
from patchkit.capturing.revise import files_of
from patchkit.report.text import count, faint, good, prose, safe, short_path, strong, warning_lines
from patchkit.source import is_python
from patchkit.spec.model import Patch, ReplaceText, WholeFile, steps_of

_MOST_FILES = 20  # --json has all of them


def draft_lines(draft: Draft, verb: str = "wrote") -> list[str]:
    patch, files = draft.patch, _files(draft.patch)
    lines = [f"{good(verb)} {strong(short_path(patch.spec_path))}"]
    lines += (f"  {safe(path)}  {faint(what)}" for path, what in list(files.items())[:_MOST_FILES])
    if len(files) > _MOST_FILES:
        lines.append(faint(f"  ... and {count(len(files) - _MOST_FILES, 'more file')}"))
    if draft.dropped:
        paths = ", ".join(sorted(files_of(draft.dropped))[:_MOST_FILES])
        lines += prose(f"replaced or took out {count(len(draft.dropped), 'edit')} of {paths}", "  ")
    if patch.requires:
        lines += prose(f"requires {', '.join(patch.requires)}", "  ")
    if exact := _exact_edits(patch):
        lines += prose(
            f"{count(exact, 'edit')} by exact text, to comments, strings or layout", "  "
        )
    for fallback in draft.fallbacks:
        lines += warning_lines(f"{fallback.path} is {fallback.reason}")
    return lines


def draft_fields(draft: Draft) -> dict[str, object]:
    patch = draft.patch
    return {
        "name": patch.name,
        "summary": patch.summary,
        "spec": patch.spec_path,
        "requires": patch.requires,
        "edits": len(patch.edits),
        "exact_edits": _exact_edits(patch),
        "files": list(_files(patch)),
        "fallbacks": [{"file": f.path, "reason": f.reason} for f in draft.fallbacks],
    }


def _files(patch: Patch) -> dict[str, str]:
    steps = [steps_of(edit)[-1] for edit in patch.edits]
    files = {path: count(n, "edit") for path, n in sorted(Counter(s.file for s in steps).items())}
    for step in steps:
        if isinstance(step, WholeFile):
            kept = "replaced" if step.old_sha256 else "new"
            files[step.file] = "deleted" if step.content is None else kept
    return files


def _exact_edits(patch: Patch) -> int:
    return sum(isinstance(edit, ReplaceText) and is_python(edit.file) for edit in patch.edits)
