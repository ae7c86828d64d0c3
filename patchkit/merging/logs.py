"""Log messages that upstream has added. They do not keep it from having made our change."""

import ast
import re
from contextlib import suppress

from patchkit.merging.places import Finder
from patchkit.placement.excerpt import Excerpt
from patchkit.syntax.document import Splice

_LOG = re.compile(r"logger\.(?:debug|info|warning|error)(?:_once)?\(")
_EFFECTS = ast.Call, ast.Await, ast.NamedExpr, ast.Yield, ast.YieldFrom


def without_new_logs(finder: Finder) -> Excerpt | None:
    """Their code without them, if it has any, and our change is not about a message itself."""
    base, theirs, changes = finder.base, finder.theirs, finder.difference.changes
    if any(not c.new or any(_LOG.match(base.text(i)) for i in c.old) for c in changes):
        return None
    known, document = {item.key for item in (*base.hashes, *finder.ours.hashes)}, theirs.document
    for j in reversed(range(len(theirs.hashes) - 1)):
        item, below = theirs.hashes[j : j + 2]
        statement = theirs.statement(j)
        has_own_row = statement.ends_row and not statement.inline and below.depth == item.depth
        if has_own_row and item.key not in known and _only_logs(statement.code):
            document = document.spliced(Splice(theirs.offset(j), theirs.offset(j + 1), ""))
    return None if document is theirs.document else theirs.after(document)


def _only_logs(code: str) -> bool:
    with suppress(SyntaxError, ValueError, RecursionError):
        nodes = ast.walk(ast.parse(code)) if _LOG.match(code) else ()
        return sum(isinstance(node, _EFFECTS) for node in nodes) == 1
    return False
