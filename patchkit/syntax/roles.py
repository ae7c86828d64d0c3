"""Whether a match stands in the role that an edit was written for.

Equal keys do not settle that: `timeout=30` is a statement or an argument, and `a, b` is a whole
tuple or a part of one.
"""

from collections.abc import Sequence

from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading, read_fragment
from patchkit.syntax.matching import Match, parent_of, touches_edges
from patchkit.syntax.nodes import Node, NodeKind
from patchkit.syntax.runs import common_ends


def spelled_as(fragment: Fragment) -> Reading | None:
    """STATEMENTS for `a = 1`, ITEMS for `a=1`, and None if the spelling does not tell."""
    items = fragment.nodes.get(Reading.ITEMS, ())
    if Reading.STATEMENTS not in fragment.nodes or len(keywords := _keywords(items)) != 1:
        return None
    if keywords[0].children[0].kind is NodeKind.PAIR:  # `a: int = 1` is spaced in both roles.
        return None
    spelling = _spelling(fragment.text, items)
    return None if spelling is Reading.STATEMENTS and fragment.ends_in_comma else spelling


def mistakes_assignment(
    document: Document, match: Match, found: Fragment, before: Fragment, after: Fragment
) -> bool:
    """Whether a match of `found` takes a keyword argument for a statement, or the reverse.

    It does not where the file spells its `=` as the edit does.
    """
    meant = spelled_as(before if _keywords(before.nodes[Reading.ITEMS]) else after)
    if meant in (None, match.reading):
        return False
    code = document.statements[match.index].code
    if match.reading is Reading.STATEMENTS:
        theirs = _spelling(code, read_fragment(code, found.newer).nodes.get(Reading.ITEMS, ()))
    else:
        theirs = _spelling(code, parent_of(document, match).children[match.first : match.stop])
    if theirs is None:  # An argument hardly ever becomes a statement by itself.
        return match.reading is not Reading.STATEMENTS
    return theirs not in (meant, spelled_as(found))


def _keywords(items: Sequence[Node]) -> list[Node]:
    return [item for item in items if item.kind is NodeKind.KEYWORD]


def _spelling(code: str, items: Sequence[Node]) -> Reading | None:
    """The role that the spaces around the first `=` suggest."""
    for keyword in _keywords(items):
        end = keyword.children[0].end
        is_tight = code[end] == "=" and not code[end + 1].isspace()
        return Reading.ITEMS if is_tight else Reading.STATEMENTS
    return None


def is_positional(document: Document, match: Match) -> bool:
    """Whether the match is a run of elements that are known by their positions."""
    return match.reading is Reading.ITEMS and parent_of(document, match).kind is NodeKind.POSITIONS


def shifts_positions(document: Document, match: Match, before: Fragment, after: Fragment) -> bool:
    """Whether the edit would lengthen or shorten such a tuple beside elements it does not quote.

    `a, b` stands for the whole tuple. `b` and `a, b,` may be a part of it, but where they change
    at one of their ends, the tuple must end too.
    """
    if not is_positional(document, match):
        return False
    old, new = before.keys(Reading.ITEMS), after.keys(Reading.ITEMS)
    if len(old) == len(new):
        return False
    is_part = len(old) == 1 or before.ends_in_comma
    head, tail = common_ends(old, new) if is_part else (0, 0)
    at_start, at_end = touches_edges(document, match)
    return not ((head or at_start) and (tail or at_end))
