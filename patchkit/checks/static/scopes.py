"""Where a line lies in its file, in any grammar."""

from functools import lru_cache

from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import find_scopes, own_statements


def lies_in(scope: str, data: bytes, line: int) -> bool:
    """Whether the line is one of the scope's own, and not in a definition within it."""
    if (document := _document(data)) is None:
        return False
    index = _statement_at(data, line)
    scopes = (each for each in find_scopes(document, scope) if each.first <= index < each.stop)
    return any(index in dict(own_statements(document, each)) for each in scopes)


def scope_of(data: bytes, line: int) -> str:
    """Such as `Class.method`. Empty at the top level."""
    if (document := _document(data)) is None:
        return ""
    statements = document.statements[: _statement_at(data, line) + 1]
    names, depth = [], statements[-1].depth + 1 if statements else 0
    for statement in reversed(statements):
        if statement.depth < depth:
            depth = statement.depth
            names += [statement.name] if statement.name else []
    return ".".join(reversed(names))


@lru_cache(1)  # findings come sorted by file
def _document(data: bytes) -> Document | None:
    try:
        document = Document.decode(data)
        return document if document.statements else None
    except UnreadableError:
        return None


@lru_cache(1)
def _statement_at(data: bytes, line: int) -> int:
    document = _document(data)
    assert document
    return document.index_at(len("\n".join(document.text.split("\n")[:line])) - 1)
