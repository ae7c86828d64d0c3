"""The pieces that a user names, as `FILE` or `FILE:Class.method`."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from patchkit.backporting.releases import Piece, Releases
from patchkit.errors import InputError


def named_pieces(names: Sequence[str], releases: Releases) -> dict[Piece, str]:
    wanted: dict[Piece, str] = {}
    for given in names:
        file, _, name = given.partition(":")
        path = _path(file, releases)
        if not (pieces := releases.named(path, name)) or name:
            _check_exists(path, name, releases)
        if not pieces:
            message = f"{given} is the same in both releases"
            raise InputError(message, "Leave it out, or take it --from a release that changes it.")
        wanted.update(dict.fromkeys(pieces, "named"))
    return wanted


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
    if not name:
        return
    modules = [each for code in (releases.old, releases.new) if (each := code.module(path))]
    known = {each.qualname for module in modules for each in module.nested()}
    change = releases.change(path)
    if name not in known.union(change.pieces if change else ()):
        members = sorted(each for each in known if each.endswith(f".{name}"))
        hint = _suggested(members or get_close_matches(name, known, n=1))
        message = f"{path} defines no {name} in either release"
        raise InputError(message, hint or "Name a class, a function or a field, or the whole file.")


def _suggested(names: Iterable[str]) -> str:
    return "".join(f"Did you mean {listed}?" for listed in [" or ".join([*names][:3])] if listed)
