"""Check: every patched file compiles."""

from functools import partial

from patchkit.checks.static.finding import Finding
from patchkit.checks.static.portable.syntax import compile_faults
from patchkit.checks.static.review import Review, TargetCode

CHECK = "compile"


def check_compiles(review: Review, *, lenient: bool = False) -> list[Finding]:
    """Find what the patches keep from compiling.

    Where the original is beyond this Python too, nothing can be proven, and that is a finding.
    `lenient` settles for LibCST's opinion there, which knows newer grammar but fewer rules.
    """
    jobs = [(review.patched.read(path), review.python.version) for path in review.written]
    results = review.python.map(compile_faults, jobs)
    findings = []
    for path, (parses, faults) in zip(review.written, results, strict=True):
        if parses or _compile(review, review.original, path)[0]:
            findings += review.introduced([path], partial(_faults, review)) if faults else []
        elif lenient:
            findings += review.introduced([path], _libcst_faults)
        else:
            findings.append(_beyond_grammar(review, path, *faults[0]))
    return findings


def _compile(review: Review, code: TargetCode, path: str) -> tuple[bool, list[tuple[int, str]]]:
    return review.python.map(compile_faults, [(code.read(path), review.python.version)])[0]


def _faults(review: Review, path: str, code: TargetCode) -> list[Finding]:
    return [
        Finding(
            check=CHECK,
            file=path,
            line=line,
            message=f"{review.python.name} cannot compile the patched file: {message}",
        )
        for line, message in _compile(review, code, path)[1]
    ]


def _libcst_faults(path: str, code: TargetCode) -> list[Finding]:
    import libcst

    message = "the patched file is not valid in any Python grammar that LibCST knows"
    try:
        libcst.parse_module(code.read(path))
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, ValueError) as error:
        line = getattr(error, "raw_line", 1)
        return [Finding(check=CHECK, file=path, line=line, message=message)]
    return []


def _beyond_grammar(review: Review, path: str, line: int, message: str) -> Finding:
    return Finding(
        check=CHECK,
        file=path,
        line=line,
        code=b"".join(review.patched.lines(path)[line - 1 : line]).decode(errors="replace").strip(),
        message=f"this file cannot be checked: {review.python.name} does not know its syntax, "
        f"even without the patches ({message})",
        hint="Name the target's own interpreter with --python, or run patchkit on a newer Python. "
        "With --no-checks, the file only has to parse in LibCST's grammar.",
    )
