"""Check: no name is undefined or defined twice."""

from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import Modules, module_name
from patchkit.checks.static.portable.names import STARRED, TWICE, UNASSIGNED, UNDEFINED
from patchkit.checks.static.review import Review, TargetCode

_UNDEFINED = ("the name `{}` is not defined", "Import or define it. In a spec, `add` does that.")
_WORDING = {
    UNDEFINED: _UNDEFINED,
    STARRED: _UNDEFINED,
    UNASSIGNED: ("the local name `{}` is used before it is assigned", ""),
    TWICE: ("the name `{}` is defined twice", "Change the existing one, or choose another name."),
}


def check_names(review: Review) -> list[Finding]:
    review.patched.load(review.written, with_names=True)
    return review.introduced(review.written, _faults)


def _faults(path: str, code: TargetCode) -> list[Finding]:
    facts = code.facts(path, with_names=True)
    return [
        Finding(
            check="names",
            file=path,
            line=line,
            subject=name,
            owners=(module_name(path),),
            message=_WORDING[kind][0].format(name),
            hint=_WORDING[kind][1],
        )
        for line, kind, name in (facts["name_faults"] if facts else None) or ()
        if not (kind == STARRED and Modules(code).star_brings(path, name))
    ]
