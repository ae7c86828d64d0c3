"""Check: ty finds nothing new of a kind that raises when the code runs."""

import ast
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from patchkit.checks.meaning.comparing.losses import losses
from patchkit.checks.meaning.comparing.surplus import surplus
from patchkit.checks.meaning.reading.code import Code, Patched
from patchkit.checks.meaning.reading.definitions import last_name
from patchkit.checks.meaning.reading.dependants import dependants
from patchkit.checks.meaning.reading.guards import is_for_types, is_guarded, is_only_set
from patchkit.checks.meaning.reading.ty import Diagnostic, Position, Ty
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.modules import module_name
from patchkit.checks.static.portable.interface import Import
from patchkit.errors import from_os_error

_UNION = "unions"  # some of the types that a value may have lack the attribute
_RULES = {
    "attributes": ("missing-attribute", "missing-slot", "invalid-typed-dict-key"),
    "calls": (
        "unknown-argument",
        "missing-argument",
        "too-many-positional-arguments",
        "parameter-already-assigned",
        "positional-only-parameter-as-kwarg",
    ),
    "classes": (
        "abstract-class-instantiation",
        "duplicate-base",
        "inconsistent-mro",
        "invalid-dataclass-field-order",
        "invalid-frozen-dataclass-subclass",
        "invalid-named-tuple",
    ),
    "imports": ("import-not-found", "missing-module-member"),
    "names": ("unresolved-reference",),
    "types": (
        "not-callable",
        "invalid-context-manager",
        "invalid-await",
        "unused-coroutine",
        "not-iterable",
        "not-subscriptable",
        "index-out-of-bounds",
        "invalid-assignment",
    ),
    _UNION: ("missing-union-attribute",),
}
_CHECK_OF = {rule: check for check, rules in _RULES.items() for rule in rules}
# Upstream's annotations are full of None for values that are set later, and `object` says nothing.
_ABOUT_NONE = re.compile(r"(`|\| )(None|object)(`| [|&])")
# ty's notation, in words that a reader of Python knows. A message that matches none stays as it is.
_PLAIN_WORDS = {
    r"object of type `CoroutineType\[.*?\]`": "a coroutine",
    r"`Literal\[-?\d+\]`": "`int`",
    r'`Literal\[".*?"\]`': "`str`",
    r"(?<=\w)\*`": "`",
    r"^object of type (`.*?` has no attribute)": r"\1",
    r"^object of type": "a value of type",
    r"^argument (`\w+`) does not match any known parameter of .*?(`.*`)": r"\2 takes no keyword \1",
    r"^no arguments? provided for required (.*) of [a-z ]*(`.*`)": r"\2 needs the \1",
    r"^no arguments? provided for required": "the call needs the",
    r"^property (`\w+`) defined in": r"\1 of",
    r" because it does not implement .*": "",
    r"^NamedTuple field without default .*?(`\w+`).*": r"\1 has no default, and follows a default",
    r": Expected": ": expected",
}


def check_types(release: Patched) -> list[Finding]:
    return [finding for finding in release.once(_added) if finding.check != _UNION]


def check_type_unions(release: Patched, pin: Patched) -> Iterator[Finding]:
    """Nearly all of these are harmless, so one counts only if upstream took the attribute away."""
    for finding in release.once(_added):
        if finding.check == _UNION and losses(finding, release, pin):
            yield replace(finding, check="attributes")


def _added(release: Patched) -> list[Finding]:
    """What ty finds with the patches, and not without."""
    if not (paths := dependants(release)):
        return []
    review = release.review
    try:
        with tempfile.TemporaryDirectory(prefix="patchkit-") as folder:
            ty = Ty(Path(folder), _CHECK_OF)
            ty.write(release.after.texts)
            if not (found := ty.check(paths)):
                return []
            ty.write({p: review.original.source.read(p) for p in review.written + review.deleted})
            known = ty.check({each.location.path for each in found} & review.original.paths)
    except OSError as error:
        raise from_os_error(error, "cannot write the files for ty") from error
    after, before = _by_text(found, release.after), _by_text(known, release.before)
    ours, theirs = _findings(after, before, release.after), _findings(before, after, release.before)
    return [each for path in ours for each in surplus(ours[path], theirs[path])]


def _by_text(diagnostics: list[Diagnostic], code: Code) -> dict[object, list[Diagnostic]]:
    grouped: dict[object, list[Diagnostic]] = defaultdict(list)
    for each in diagnostics:
        path, line = each.location.path, each.location.positions.end.line
        row = code.row(path, line).strip()
        grouped[path, row, each.description].append(each)
    return grouped


def _findings(
    own: dict[object, list[Diagnostic]], other: dict[object, list[Diagnostic]], code: Code
) -> dict[str, list[Finding]]:
    """By file. Most diagnostics are the same on both sides, and need not be looked into."""
    findings = defaultdict(list)
    for text, same in own.items():
        for diagnostic in same if len(same) != len(other.get(text, ())) else ():
            if finding := _finding(diagnostic, code):
                findings[finding.file].append(code.quoted(finding))
    return findings


def _finding(diagnostic: Diagnostic, code: Code) -> Finding | None:
    """None for a diagnostic that does not say that the code will raise."""
    path, check = diagnostic.location.path, _CHECK_OF[diagnostic.rule]
    node = _node_of(diagnostic, code)
    message = _message(diagnostic, node, code)
    if check == "calls" and not isinstance(node, ast.keyword):
        is_call = diagnostic.rule == "missing-argument"  # the others point at an argument
        calls = [node] if is_call else code.around(path, node)
        node = next((each for each in calls if isinstance(each, ast.Call)), node)
    subject = _subject(node, message)
    if isinstance(node, ast.Tuple):  # it is the result that does not unpack
        subject = last_name(getattr(next(code.around(path, node)), "value", node)) or subject
    if not _raises(diagnostic.rule, node, message) or is_for_types(code, path, node):
        return None
    item = _unchecked_import(code, path, node, subject) if check == "imports" else None
    if check == "imports" and item is None:
        return None
    is_optional = item is not None and item["optional"]
    error = {"attributes": "AttributeError", "names": "NameError"}.get(check, "TypeError")
    is_attribute = isinstance(node, ast.Attribute)
    owners = (module_name(path),) if check == "names" else _owners(message, subject, check)
    is_set = diagnostic.rule == "missing-attribute" and is_only_set(code, path, node)
    return Finding(
        check=check,
        file=path,
        line=getattr(node, "end_lineno" if is_attribute else "lineno"),
        subject=subject,
        owners=owners,
        message=_plain(message),
        is_warning=is_set or is_optional or is_guarded(code, path, node, error),
    )


def _message(diagnostic: Diagnostic, node: ast.AST, code: Code) -> str:
    """ty's words, with the class that they are about."""
    message = diagnostic.description.removeprefix(f"{diagnostic.rule}: ")
    first = message[:1].lower() if message.partition(" ")[0].istitle() else message[:1]
    message = re.sub(r" in union `.*", "", first + message[1:])
    around = list(code.around(diagnostic.location.path, node))
    if cls := next((each for each in around if isinstance(each, ast.ClassDef)), None):
        message = re.sub(r"Self@\w+", cls.name, message)
    if isinstance(node, ast.keyword) and message.endswith("parameter"):
        message += f" of `{last_name(around[0])}`"
    return message


def _owners(message: str, subject: str, check: str) -> tuple[str, ...]:
    """ty names types and functions only in its text, so this is where they become data."""
    names = re.findall(r"[\w.]+", " ".join(re.findall(r"`([^`]*)`", message)))
    is_member = check == "attributes" and names.count(subject) == 1
    return tuple(dict.fromkeys(name for name in names if not (is_member and name == subject)))


def _plain(message: str) -> str:
    for pattern, words in _PLAIN_WORDS.items():
        message = re.sub(pattern, words, message)
    return message


def _raises(rule: str, node: ast.AST, message: str) -> bool:
    if isinstance(node, ast.Constant) and rule != "invalid-typed-dict-key":
        return False  # in a quoted annotation
    if rule == "invalid-assignment":  # most are about declared types
        return "to unpack" in message or "read-only" in message
    if isinstance(node, ast.Call) and "type `None`" in message:
        return rule in ("invalid-context-manager", "not-iterable", "invalid-await")
    if "attribute" in rule:
        return not re.search("(type|on) `(None|object)`", message)
    return _CHECK_OF[rule] != "types" or not _ABOUT_NONE.search(message)


def _unchecked_import(code: Code, path: str, node: ast.AST, subject: str) -> Import | None:
    """The import, if it is one that the static check lets pass."""
    line = vars(node)["lineno"]
    here = (i for i in code.files.imports(path) if i["lines"][0] <= line <= i["lines"][1])
    passed = (item for item in here if item["optional"] or item["by_version"])
    ours = (item for item in passed if code.files.is_of_target(item["module"]))
    return next((i for i in ours if i["name"] == subject or code.lacks_module(i["module"])), None)


def _subject(node: ast.AST, message: str) -> str:
    match node:
        case ast.keyword(str() as name) | ast.alias(name) | ast.ClassDef(name):
            return name
        case ast.ImportFrom() | ast.Constant():
            quoted = re.search(r'[`"]([^`"]+)', message)
            return quoted[1] if quoted else ""
    return last_name(node) or next(filter(None, map(last_name, ast.walk(node))), "")


def _node_of(diagnostic: Diagnostic, code: Code) -> ast.AST:
    """The smallest node that covers the diagnostic's span."""
    path, span = diagnostic.location.path, diagnostic.location.positions
    begin, end = (_offset(each, code.row(path, each.line)) for each in (span.begin, span.end))
    # ty reads grammar that this Python does not. There, the span's last word stands in.
    row = code.row(path, end[0])[: end[1]].decode(errors="replace")
    word = "".join(re.findall(r"\w+", row)[-1:])
    stand_in = ast.Name(word, ast.Load(), lineno=end[0], end_lineno=end[0])
    module = code.module(path)
    chains = module.nodes_on(end[0]) if module else ()
    covering = [chain for chain in chains if _covers(chain[0], begin, end)]
    return max(covering, key=len)[0] if covering else stand_in


def _covers(node: ast.AST, begin: tuple[int, int], end: tuple[int, int]) -> bool:
    spot = vars(node)
    starts = "lineno" in spot and (spot["lineno"], spot["col_offset"]) <= begin
    return starts and end <= (spot["end_lineno"], spot["end_col_offset"])


def _offset(position: Position, row: bytes) -> tuple[int, int]:
    """ty counts characters, and `ast` bytes."""
    line = row.decode("utf-8-sig", "replace")
    return position.line, len(line[: position.column - 1].encode())
