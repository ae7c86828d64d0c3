"""Log messages that upstream has added. They do not keep it from having made our change."""

import ast
import re
from contextlib import suppress

from patchkit.compat import without_warnings
from patchkit.merging.places import Finder
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT
from patchkit.syntax.document import Splice

_CALL = re.compile(r"[\w.]+\(")
_LOG = re.compile(r"logger\.(?:debug|info|warning|error)(?:_once)?\(")
_EFFECTS = ast.Call, ast.Await, ast.NamedExpr, ast.Yield, ast.YieldFrom


def without_new_logs(finder: Finder) -> Excerpt | None:
    """Their code without those in blocks that we add. A call that we delete may live on as one."""
    base, ours, theirs = finder.base, finder.ours, finder.theirs
    changes = finder.difference.changes
    if any(not c.new or any(_CALL.match(base.text(i)) for i in c.old) for c in changes):
        return None
    known = {item.key for item in base.hashes}
    mine, document = {item.key for item in ours.hashes} - known, theirs.document
    for j in reversed(range(len(theirs.hashes) - 1)):
        item, below = theirs.hashes[j : j + 2]
        statement, block = theirs.statement(j), theirs.hashes.parent(j)
        has_own_row = statement.ends_row and not statement.inline and below.depth == item.depth
        is_within = block != ROOT and theirs.hashes[block].key in mine
        if (
            has_own_row
            and is_within
            and item.key not in known | mine
            and _only_logs(statement.code)
        ):
            document = document.spliced(Splice(theirs.offset(j), theirs.offset(j + 1), ""))
    return None if document is theirs.document else theirs.after(document)


def _only_logs(code: str) -> bool:
    with suppress(SyntaxError, ValueError, RecursionError), without_warnings():
        nodes = ast.walk(ast.parse(code)) if _LOG.match(code) else ()
        return sum(isinstance(node, _EFFECTS) for node in nodes) == 1
    return False
