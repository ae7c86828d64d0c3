"""The pieces that a user names, as `FILE` or `FILE:Class.method`."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from patchkit.backporting.releases import Piece, Releases
from patchkit.backporting.uses import moves
from patchkit.errors import InputError


def named_pieces(names: Sequence[str], releases: Releases) -> dict[Piece, str]:
    wanted: dict[Piece, str] = {}
    for given in names:
        file, _, name = given.partition(":")
        path = _path(file, releases)
        if name:
            _check_exists(path, name, releases)
        pieces = [*releases.named(path, name), *_setters(path, name, releases)]
        if not pieces:
            message = f"{given} is the same in both releases"
            raise InputError(message, "Leave it out, or take it --from a release that changes it.")
        _check_removal(Piece(path, name), pieces, releases)
        wanted.update(dict.fromkeys(pieces, "named"))
    return wanted


def _setters(path: str, name: str, releases: Releases) -> Iterator[Piece]:
    """The methods that set an attribute on `self`, in either release."""
    cls, _, attribute = name.rpartition(".")
    for code in (releases.old, releases.new):
        owner = (module := code.module(path)) and module.find(cls)
        for each in owner.members.get(attribute, ()) if owner else ():
            if each.scope is not owner:
                yield from releases.at(path, each.line, in_old=code is releases.old)


def _path(given: str, releases: Releases) -> str:
    """A path of the target, which may also be given as in upstream's checkout."""
    known = releases.old.files.paths | releases.new.files.paths
    path = given.removeprefix("./").removeprefix(f"{releases.target.checkout_folder}/")
    if path not in known:
        namesakes = sorted(each for each in known if each.endswith(f"/{path}"))
        hint = _suggested(namesakes or get_close_matches(path, known, n=1))
        raise InputError(
            f"neither release has the file {given}", hint or "Name it as the wheel does."
        )
    return path


def _check_exists(path: str, name: str, releases: Releases) -> None:
    modules = [each for code in (releases.old, releases.new) if (each := code.module(path))]
    known = {each.qualname for module in modules for each in module.nested()}
    change = releases.change(path)
    if name not in known.union(change.pieces if change else ()):
        members = sorted(each for each in known if each.endswith(f".{name}"))
        hint = _suggested(members or get_close_matches(name, known, n=1))
        message = f"{path} defines no {name} in either release"
        raise InputError(message, hint or "Name a class, a function or a field, or the whole file.")


def _check_removal(named: Piece, pieces: Sequence[Piece], releases: Releases) -> None:
    """Who names code that has moved wants its new version, and not a patch that deletes it."""
    old, new = releases.old.module(named.path), releases.new.module(named.path)
    gone = [piece for piece in pieces if not releases.texts(piece)[1]]
    if not old or not gone or (new and (not named.name or new.find(named.name))):
        return
    for name in [named.name] if named.name else old.members:
        was = old.find(name)
        for home in moves(was, releases.old, releases.new) if was else ():
            raise InputError(
                f"the later release has moved {Piece(named.path, name)} to {home.path}",
                f"Name {Piece(home.path, named.name)}, which also removes the old one.",
            )
    if named not in gone and not gone[0].name.startswith(named.name):
        message = f"the later release has no {gone[0]}"
        raise InputError(message, "Name what has taken its place, or all of it to remove it.")


def _suggested(names: Sequence[str]) -> str:
    return f"Did you mean {' or '.join(names[:3])}?" if names else ""
