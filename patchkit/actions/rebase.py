"""Start, continue or abort moving a target's specs to a new release."""

from collections.abc import Sequence
from pathlib import Path

from patchkit.actions.rebase_result import RebaseResult
from patchkit.actions.rebase_run import RebaseRun
from patchkit.errors import InputError
from patchkit.progress import Progress, silent
from patchkit.rebasing.work import Job, WorkTree
from patchkit.spec.layout import normalise_target
from patchkit.spec.load import writable_root
from patchkit.wheels.address import read_address


def rebase(
    target: str,
    *,
    to: str | None = None,
    tree: str | Path | None = None,
    base: str | Path | None = None,
    patches: Sequence[str | Path] = (),
    assume_version: str | None = None,
    index_url: str = "",
    pre: bool = False,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> RebaseResult:
    """Rewrite the specs, or if a person is needed, leave them alone and fill the work tree."""
    if (to is None) == (tree is None):
        raise InputError("rebase needs one new release", "Give --to VERSION or --tree DIR.")
    work = _work_tree(target, patches)
    if work.open() and not dry_run:
        if not work.is_untouched():
            raise InputError(
                f"a rebase is under way, with your edits in {work.folder}",
                "Finish it with --continue, or discard it with --abort.",
            )
        work.remove()
    job = Job(
        to=anchored(to),
        tree=anchored(tree and Path(tree)),
        base=anchored(base),
        patches=anchored_roots(patches),
        assume_version=assume_version,
        index_url=index_url,
        pre=pre,
    )
    return RebaseRun(target, job, work, progress, is_fresh=True).finish(dry_run, checks)


def continue_rebase(
    target: str,
    *,
    patches: Sequence[str | Path] = (),
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> RebaseResult:
    """Run the same rebase again, with the files of its work tree as the resolutions."""
    work = _work_tree(target, patches)
    if (job := work.open()) is None:
        raise _nothing_under_way(work)
    return RebaseRun(target, job, work, progress, is_fresh=False).finish(dry_run, checks)


def abort_rebase(target: str, *, patches: Sequence[str | Path] = ()) -> Path:
    """Remove the work tree. The specs were never touched."""
    work = _work_tree(target, patches)
    if not work.folder.exists():
        raise _nothing_under_way(work)
    work.remove()
    return work.folder


def _work_tree(target: str, patches: Sequence[str | Path]) -> WorkTree:
    return WorkTree(writable_root(target, patches), normalise_target(target))


def _nothing_under_way(work: WorkTree) -> InputError:
    message = f"no rebase is under way in {work.folder}"
    return InputError(message, "Give the same --target and --patches as when it began.")


def anchored_roots(patches: Sequence[str | Path]) -> tuple[str, ...]:
    return tuple(p if p == "shipped" else str(Path(p).absolute()) for p in map(str, patches))


def anchored(which: str | Path | None) -> str | None:
    """The same from any working folder."""
    if not which:
        return None
    address = read_address(which)
    return (
        str(which)
        if address.kind == "release" or address.is_url
        else str(Path(address.place).absolute())
    )
