"""`before` and `after`, matched by syntax."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.edits.copies import copies_of, duplicate
from patchkit.edits.pair import Pair, read_pair
from patchkit.edits.result import Cause, Conflict, Pending, Result
from patchkit.edits.sites import (
    Site,
    choose,
    contains,
    occurrence_at,
    place_at,
    place_of_scope,
    recounted,
    sites_of,
    where,
)
from patchkit.edits.within import blocks_of, missing_block, outermost, read_header
from patchkit.spec.model import FileEdit, Insert, Replace, Step
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.fragment import Fragment, Reading, read_fragment
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import quoted, unit_near
from patchkit.syntax.lexer import balanced
from patchkit.syntax.matching import Match, find, touches_edges
from patchkit.syntax.nodes import Node, NodeKind, Path, Role
from patchkit.syntax.outline import CLAUSES
from patchkit.syntax.read_back import reads_back
from patchkit.syntax.roles import is_positional, mistakes_assignment, shifts_positions
from patchkit.syntax.scopes import Scope, find_scopes, statement_start
from patchkit.syntax.splice_nodes import splice_nodes
from patchkit.syntax.splice_statements import empties_block, splice_statements


def validate(step: Replace) -> None:
    read_pair(step.before, step.after)
    if step.within:
        read_header(step.within)


def evaluate(step: Replace, document: Document, scopes: Sequence[Scope]) -> Result:
    pair = read_pair(step.before, step.after)
    if not (blocks := outermost(blocks_of(step, document, scopes))):
        return missing_block(step, document, scopes)
    if not (sites := find_sites(pair, document, blocks)):
        return _missing(step, pair, document, blocks)
    wanted = recounted(step.match, sites, lambda: _in_any_role(pair, document, blocks))
    chosen = choose(step, wanted, sites, document)
    if not isinstance(chosen, list):
        return chosen
    copies = _copies(pair, document, scopes, sites, chosen[0])
    if len(copies) > step.copies:
        return duplicate(step, document, copies)
    splices: list[Splice] = []
    undo: list[Step] = []
    for match in reversed(chosen):  # From the back, so that the other matches stay where they are.
        spliced = _spliced(pair, document, match)
        if spliced is None or (splices and match.end > splices[-1].start):
            message = "`after` cannot stand where `before` does, and still read as it is written"
            hint = "Quote the whole statement in both."
            return Conflict(Cause.MISFIT, message, hint, (place_at(step, document, match.start),))
        splice, result = spliced
        undo.insert(0, _undo(step, pair, document, result, match))
        splices.append(splice)
        document = result
    return Pending(document, tuple(splices), tuple(undo))


def find_sites(pair: Pair, document: Document, scopes: Sequence[Scope]) -> list[Site[Match]]:
    return [x for x in _in_any_role(pair, document, scopes) if not _other_role(pair, document, x)]


def _in_any_role(pair: Pair, document: Document, scopes: Sequence[Scope]) -> list[Site[Match]]:
    befores = find(document, scopes, pair.before, pair.readings)
    afters = find(document, scopes, pair.after, pair.readings)
    return sites_of(befores, [match for match in afters if _shows_result(pair, document, match)])


def _other_role(pair: Pair, document: Document, site: Site[Match]) -> str:
    """What the site is, if it is not in the edit's own role."""
    match, found = site.match, pair.before if site.pending else pair.after
    if shifts_positions(document, match, pair.before, pair.after):
        return "a part of a longer tuple, whose positions would shift"
    may_be_either = Reading.STATEMENTS in pair.readings and Reading.ITEMS in pair.readings
    if may_be_either and mistakes_assignment(document, match, found, pair.before, pair.after):
        if match.reading is Reading.STATEMENTS:
            return "a statement, and `name=value` is a keyword argument"
        return "an argument or a parameter, and `name = value` is a statement"
    return ""


def fitted(step: Replace, document: Document, offset: int) -> Replace:
    """The step with the `match` and `copies` that make it pending at `offset`."""
    pair, scopes = read_pair(step.before, step.after), find_scopes(document, step.scope)
    blocks = outermost(blocks_of(step, document, scopes))
    if not (sites := find_sites(pair, document, blocks)):
        return step
    wanted = occurrence_at(sites, offset)
    match = sites[(wanted.index or 1) - 1 if wanted else 0].match
    copies = _copies(pair, document, scopes, sites, match)
    return replace(step, match=wanted, copies=len(copies))


def mimics_result(step: Replace, document: Document) -> bool:
    """Whether `after` is a part of `before`, so that code which upstream changed could pass for it.

    A plain deletion is safe, because its neighbours have to touch.
    """
    pair, scopes = read_pair(step.before, step.after), find_scopes(document, step.scope)
    scopes = outermost(blocks_of(step, document, scopes))
    if not (afters := find(document, scopes, pair.after, pair.readings)):
        return False
    for before in find(document, scopes, pair.before, pair.readings):
        only_deletes = all(tag in ("equal", "delete") for tag, *_ in pair.alignment(before.reading))
        for after in (match for match in afters if contains(before, match)):
            if not only_deletes or _shows_result(pair, document, after):
                return True
    return False


def _shows_result(pair: Pair, document: Document, match: Match) -> bool:
    """Whether a match of `after` shows that what `before` had around it is gone.

    Otherwise code that upstream merely changed would look deleted.
    """
    if _is_still_wrapped(pair, document, match):
        return False
    if match.reading is Reading.EXPRESSION:
        return True
    opcodes, (at_start, at_end) = pair.alignment(match.reading), touches_edges(document, match)
    trims_start = opcodes[0][0] == "delete"
    # What a fragment deletes from within its last block, the match has already shown to be gone.
    trims_end = opcodes[-1][0] == "delete" and (
        match.reading is Reading.ITEMS
        or any(x.depth == 0 for x in pair.before.statements[opcodes[-1][1] :])
    )
    return (at_start or not trims_start) and (at_end or not trims_end)


def _is_still_wrapped(pair: Pair, document: Document, match: Match) -> bool:
    """Whether `after` stands in the same kind of block, operation or call as within `before`."""
    key, olds = pair.after.nodes[match.reading][0].key, pair.before.nodes[match.reading]
    if match.reading is Reading.STATEMENTS:
        held = [
            statement
            for statement, old in zip(pair.before.statements, olds, strict=True)
            if old.key == key
        ]
        only_deletes = {new.key for new in pair.after.nodes[match.reading]} < {o.key for o in olds}
        is_unwrapped = only_deletes and all(statement.depth for statement in held)
        in_like_block = document.statements[match.first].block.opener in [
            x.block.opener for x in held
        ]
        return is_unwrapped and in_like_block and touches_edges(document, match)[0]
    found = _wrapper(tree_of(document.statements[match.index]), match.path)
    return found is not None and any(
        _wrapper(old, path) == found
        for old in olds
        for path, node in old.holding(key)
        if any(child.key == key for child in node.children)
    )


def _wrapper(root: Node, path: Path) -> str | None:
    """What tells the kind of the operation at `path`, or of the call whose arguments are there."""
    if (node := root.at(path)).role is Role.EXPRESSION:
        return node.label
    is_call = node.role is Role.LIST and root.at(path[:-1]).kind is NodeKind.CALL
    return root.at(path[:-1]).children[0].key if is_call else None


def _missing(step: Replace, pair: Pair, document: Document, scopes: Sequence[Scope]) -> Conflict:
    for site in _in_any_role(pair, document, scopes):
        name, role = "before" if site.pending else "after", _other_role(pair, document, site)
        hint = "If that is the code you mean, quote more of its statement in both."
        place = place_at(step, document, site.match.start)
        message = f"`{name}` is in {where(step)} only as {role}"
        return Conflict(Cause.MISSING_ANCHOR, message, hint, (place,))
    places = tuple(place_of_scope(step, document, scope) for scope in scopes)
    if pair.after.is_empty or find(document, scopes, pair.after, pair.readings):
        message = f"`before` is not in {where(step)}, and nothing shows that it was deleted"
        hint = "Quote the code on both sides of a deletion, in `before` and in `after`."
        return Conflict(Cause.MISSING_ANCHOR, message, hint, places)
    return Conflict(
        Cause.MISSING_ANCHOR, f"neither `before` nor `after` is in {where(step)}", "", places
    )


def _copies(
    pair: Pair, document: Document, scopes: Sequence[Scope], sites: list[Site[Match]], at: Match
) -> list[int]:
    """Where the code that a pure insertion adds stands already."""
    anchors = [site.match for site in sites]
    if at.reading is Reading.STATEMENTS:
        runs = inserted_statements(pair)
        return [start for run in runs for start in copies_of(run, document, scopes, anchors)]
    found: list[int] = []
    for run in _insertions(pair, at.reading):
        items = {Reading.ITEMS: pair.after.nodes[Reading.ITEMS][run]}
        inserted = replace(pair.after, nodes=items, words=frozenset())
        statement = Scope(at.index, at.index + 1, at.index + 1)
        found += [
            copy.start
            for copy in find(document, [statement], inserted, [at.reading])
            if copy.path == at.path and not any(contains(anchor, copy) for anchor in anchors)
        ]
    return found


def _insertions(pair: Pair, reading: Reading) -> list[slice]:
    """The runs of `after` that are new. Empty unless those are the only change."""
    opcodes = pair.alignment(reading)
    if any(tag in ("replace", "delete") for tag, *_ in opcodes):
        return []
    return [slice(*opcode[3:]) for opcode in opcodes if opcode[0] == "insert"]


def inserted_statements(pair: Pair) -> list[Fragment]:
    """The runs of whole statements that a pure insertion adds."""
    runs = (pair.after.statements[run] for run in _insertions(pair, Reading.STATEMENTS))
    fragments = (read_fragment(quoted(run), pair.after.newer) for run in runs)
    return [each for each in fragments if Reading.STATEMENTS in each.nodes and not each.is_open]


def _spliced(pair: Pair, document: Document, match: Match) -> tuple[Splice, Document] | None:
    """The splice and its result, or None if that does not read back as `after`."""
    statement, offset = document.statements[match.index], document.code_span(match.index)[0]
    if match.reading is Reading.STATEMENTS:
        if _strands_decorators(pair, document, match) or _takes_clause(pair, document, match):
            return None
        splice = splice_statements(document, match.first, pair.before, pair.after)
        stop, wanted = match.stop, pair.after.statements
        if not wanted and empties_block(document.statements, match.first, stop):
            wanted = read_fragment("pass").statements
    else:
        unit = unit_near(document, match.index)
        if not (inner := splice_nodes(statement, match, pair.before, pair.after, unit)):
            return None
        splice = Splice(offset + inner.start, offset + inner.end, inner.text)
        stop, wanted = match.index + 1, (replace(statement, code=inner.applied(statement.code)),)
    result = document.spliced(splice)
    is_right = reads_back(document, result, range(match.index, stop), wanted, statement.depth)
    return (splice, result) if is_right else None


def _takes_clause(pair: Pair, document: Document, match: Match) -> bool:
    """Whether an `else` or the like below the match would continue a statement of `after`."""
    depth = document.statements[match.first].depth
    below = document.statements[match.stop : match.stop + 1]
    return any(x.depth == depth and x.keyword in CLAUSES for x in below) and any(
        x.depth == 0 and x.keyword not in CLAUSES for x in pair.after.statements
    )


def _strands_decorators(pair: Pair, document: Document, match: Match) -> bool:
    """Whether decorators above the match would end up on other code."""
    if not match.first or document.statements[match.first - 1].keyword != "@":
        return False
    old, new = (
        [
            statement.name
            for statement in f.statements
            if statement.depth == 0 and statement.keyword != "@"
        ]
        for f in (pair.before, pair.after)
    )
    return bool(old) and (not new or not new[0] or (old[0] != new[0] and old[0] in new))


def _undo(step: Replace, pair: Pair, old: Document, new: Document, match: Match) -> Step:
    if match.reading is Reading.STATEMENTS:
        return reversal(step, old, new, match.first, match.stop)
    if pair.after.is_empty or is_positional(old, match):
        return reversal(step, old, new, match.index, match.index + 1)
    offset = old.code_span(match.index)[0]
    start, end = balanced(
        old.statements[match.index].code, (match.start - offset, match.end - offset)
    )
    was = old.text[offset + start : offset + end] if match.stop - match.first == 1 else step.before
    back = Replace(file=step.file, scope=step.scope, before=step.after, after=was)
    if read_fragment(was, pair.before.newer).nodes.keys() != pair.before.nodes.keys():
        back = replace(back, after=step.before)
    return fitted(back, new, match.start)


def reversal(step: FileEdit, old: Document, new: Document, first: int, stop: int) -> Step:
    """The step that turns `new` into `old`, given the statements of `old` that were replaced."""
    growth = len(new.statements) - len(old.statements)
    if stop + growth == first:  # Nothing stands in their place, so a neighbour marks it.
        if stop < len(old.statements) and old.statements[stop].depth == old.statements[first].depth:
            stop += 1
        elif first:
            first = statement_start(old.statements, first - 1, old.statements[first].depth)
        else:
            return Insert(file=step.file, code=quoted(old.statements), at="end")
    before, after = (
        quoted(new.statements[first : stop + growth]),
        quoted(old.statements[first:stop]),
    )
    back = Replace(file=step.file, scope=step.scope, before=before, after=after)
    return fitted(back, new, new.code_span(first)[0])
