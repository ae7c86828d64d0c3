"""Write the commits of `vendor --git` back as patches."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.authoring import folder_for, is_own, require_own
from patchkit.actions.checking import as_written, check_fully
from patchkit.actions.lock import recorded, release_of
from patchkit.capturing.draft import Draft, plan_of
from patchkit.capturing.layers import draft_among
from patchkit.capturing.revise import Files, files_of
from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.compat import StrEnum
from patchkit.diffs.message import Message
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.plan.model import EditState, Plan, Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required
from patchkit.plan.stack import is_import
from patchkit.progress import Progress, silent
from patchkit.rebasing.branch import Agreed, Commit, PatchBranch
from patchkit.rebasing.lineage import names_of
from patchkit.source import MemorySource
from patchkit.spec.load import load_patch_set
from patchkit.spec.model import Edit, Either, Patch, PatchSet
from patchkit.spec.write import spec_text, write_patches
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

_CATCH_UP = (
    "Keep your commits with `git branch mine`, run `patchkit vendor --git` again, and bring your "
    "changes over with `git cherry-pick`."
)


class CommitState(StrEnum):
    UNCHANGED = "unchanged"
    REWORDED = "reworded"  # only keys above the edits have changed
    UPDATED = "updated"
    NEW = "new"


class CapturedCommit(Struct, frozen=True, kw_only=True):
    commit: Commit
    patch: Patch
    state: CommitState
    draft: Draft | None = None
    spec_text: str = ""  # in a dry run, if it would change


class CommitsResult(Struct, frozen=True, kw_only=True):
    target: str
    version: str
    commits: tuple[CapturedCommit, ...]
    removed: tuple[Patch, ...] = ()
    written: bool = False
    checks: CheckResult = CheckResult()
    warnings: tuple[str, ...] = ()

    @property
    def has_changes(self) -> bool:
        return bool(self.removed) or any(c.state is not CommitState.UNCHANGED for c in self.commits)


def capture_commits(
    target: str,
    *,
    tree: str | Path,
    patches: Sequence[str | Path] = (),
    prune: bool = False,
    checks: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> CommitsResult:
    """Writes every patch or none. With `prune`, those whose commits are gone are removed."""
    patch_set, store = load_patch_set(target, patches, missing_ok=True), WheelStore(progress)
    branch = PatchBranch(Path(tree), patch_set.target)
    if (note := branch.note) is None or not note.head:
        hint = "Make one with `patchkit vendor --git`, or capture the tree under a name."
        raise InputError(f"{tree} is not a repository of patches", hint)
    branch.refuse_unfinished()
    every = branch.commits(note)
    changes = {commit: files for commit in every if (files := _changes(commit, branch))}
    specs, wheel = {patch.name: patch for patch in patch_set.patches}, store.pinned(note.pin)
    names = names_of(list(changes), note.patches, {n: p.summary for n, p in specs.items()})
    gone = [specs[name] for name in note.patches if name not in names and name in specs]
    _refuse_removal(gone, [p for p in specs.values() if p.name not in names], prune)

    # What required a squashed patch now requires the one that holds it.
    heirs = {old: new for c, new in zip(changes, names, strict=True) for old in c.message.names}
    stack = _Stack(
        patch_set, wheel, note.patches, {p.name: heirs.get(p.name) for p in gone}, progress
    )
    for (commit, files), name in zip(changes.items(), names, strict=True):
        blank = (
            None if name in specs else Patch(name=name, folder=folder_for(name, target, patches))
        )
        stack.push(commit, files, blank or specs[name])
    result = CommitsResult(
        target=patch_set.target.name,
        version=note.pin.version,
        commits=tuple(stack.commits),
        removed=tuple(gone),
        warnings=(
            *(f"{c} changes nothing, and is no patch" for c in every if c not in changes),
            *(
                f"{commit}: a patch does not carry the new mode of {path}"
                for commit in every
                for path in branch.with_new_modes(commit)
            ),
        ),
    )
    if result.has_changes:
        changed = (c.patch for c in result.commits if c.state is not CommitState.UNCHANGED)
        for patch in (*changed, *gone):
            if patch.name in specs:
                require_own(patch, target, patches)
        result = _proven(result, stack, patch_set, store, checks, patches)
    if dry_run:
        return replace(result, commits=tuple(map(_with_text, result.commits)))
    write_patches(
        [each.patch for each in result.commits if each.patch != specs.get(each.patch.name)],
        {
            root: {patch.folder: None for patch in gone if patch.folder.parents[1] == root}
            for root in {patch.folder.parents[1] for patch in gone}
        },
    )
    agreed = {each.patch.name: Agreed.of(each.commit, each.patch) for each in result.commits}
    branch.save(replace(note, head=every[-1].id if every else note.release, patches=agreed))
    return replace(result, written=result.has_changes)


class _Stack:
    """The patches that give the commits so far."""

    def __init__(
        self,
        specs: PatchSet,
        wheel: Wheel,
        agreed: Mapping[str, Agreed],
        heirs: Mapping[str, str | None],
        progress: Progress,
    ) -> None:
        self.wheel, self.commits = wheel, list[CapturedCommit]()
        self._specs, self._agreed, self._heirs, self._progress = specs, agreed, heirs, progress
        self._files: dict[str, bytes | None] = {}  # as the last commit has them

    def push(self, commit: Commit, files: Files, old: Patch) -> None:
        agreed = self._agreed.get(old.name)
        start = Workspace(MemorySource(dict(self._files), self.wheel))
        self._files |= files
        below, patch = [each.patch for each in self.commits], _reworded(old, commit, agreed)
        required = (self._heirs.get(name, name) for name in old.requires)
        patch = replace(patch, requires=tuple({n: n for n in required if n and n != old.name}))
        has_same_spec = agreed.has_edits_of(old) if agreed else not old.edits
        is_untouched = agreed and agreed.commit.id == commit.id and has_same_spec
        moved = [] if is_untouched else self._made_below(old, start)
        if is_untouched or (
            old.edits and not moved and self.gives_files(self.plan([*below, patch]))
        ):
            state = CommitState.UNCHANGED if patch == old else CommitState.REWORDED
            self.commits.append(CapturedCommit(commit=commit, patch=patch, state=state))
            return
        if not has_same_spec:
            raise _newer_spec(old, commit)
        now = MemorySource(self._files, self.wheel)
        wanted = {path: now.read(path) for path in {*files, *files_of(old.edits)}}
        # A context describes the commits below as they were. It is written anew at the end.
        applied = replace(self._specs, patches=tuple(map(_without_stale_context, self.commits)))
        patch = replace(patch, edits=tuple(e for e in old.edits if e not in moved), context=None)
        try:
            draft = draft_among(patch, applied, self.wheel, wanted, self._progress)
        except RefusalError as error:
            raise RefusalError(f"{commit}: {error.message}", error.hint) from error
        patch = replace(draft.patch, context=old.context)
        draft = replace(draft, dropped=(*draft.dropped, *moved))
        state = CommitState.UPDATED if old.edits else CommitState.NEW
        self.commits.append(CapturedCommit(commit=commit, patch=patch, state=state, draft=draft))

    def _made_below(self, patch: Patch, start: Workspace) -> list[Edit]:
        """Its edits that have gone to an earlier commit. An import stays, for it may need that."""
        attempts = zip(patch.edits, start.make(patch.edits), strict=True)
        return [
            edit
            for edit, attempt in attempts
            if not (attempt.conflict or attempt.is_pending or all(map(is_import, attempt.steps)))
            and (patch.name, edit) in self._once_written
        ]

    @cached_property
    def _once_written(self) -> set[tuple[str, Edit]]:
        patches = (patch for patch in self._specs.patches if patch.name in self._agreed)
        return {
            (result.patch.name, result.patch.edits[edit.index])
            for result in self.plan(list(patches)).patches
            for edit in result.edits
            if edit.state is EditState.PENDING
        }

    def plan(self, patches: Sequence[Patch]) -> Plan:
        return plan_of(self.wheel, self._specs, patches)

    def gives_files(self, planned: Plan) -> bool:
        wanted = {path: data for path, data in self._files.items() if data != self.wheel.read(path)}
        return planned.ok and planned.patched_files == wanted


def _without_stale_context(each: CapturedCommit) -> Patch:
    return each.draft.patch if each.draft else each.patch


def _changes(commit: Commit, branch: PatchBranch) -> Files:
    if commit.message.summary.startswith(("fixup! ", "squash! ", "amend! ")):
        hint = f"Run `git rebase -i --autosquash upstream` in {branch.folder}."
        raise RefusalError(f"{commit} has yet to be joined with the commit that it is for", hint)
    return branch.changes(commit)


def _reworded(patch: Patch, commit: Commit, agreed: Agreed | None) -> Patch:
    """The patch with what has changed in its commit's message, and with nothing that git tidied."""
    said = Message.of(patch) if patch.edits else Message()
    was, spec_was = (agreed.commit.message, agreed.message) if agreed else (Message(), Message())
    for field in ("summary", "description", "author"):
        if (text := getattr(commit.message, field)) not in (getattr(m, field) for m in (was, said)):
            if getattr(said, field) != getattr(spec_was, field):
                raise _newer_spec(patch, commit)
            patch = replace(patch, **{field: text})
    return patch


def _newer_spec(patch: Patch, commit: Commit) -> RefusalError:
    if patch.edits:
        message = f"{patch.folder} has a change that {commit} lacks and would undo"
        return RefusalError(message, _CATCH_UP)
    hint = "If it is elsewhere, add its folder with --patches. If it was removed, drop the commit."
    return RefusalError(f"{commit} is the patch {patch.name}, which is not among these", hint)


def _refuse_removal(gone: Sequence[Patch], commitless: Sequence[Patch], prune: bool) -> None:
    names = [patch.name for patch in gone]
    if gone and not prune:
        raise RefusalError(
            f"no commit is left for {', '.join(names)}",
            "Add --prune to delete each such patch, with its probes. If a commit is that patch, "
            f"end its message with the line `Patch-Name: {names[0]}`.",
        )
    for patch in (patch for patch in commitless if patch.name not in names):
        if needed := next((name for name in patch.requires if name in names), None):
            message = f"{patch.name} has no commit here, and requires {needed}, which would go"
            raise RefusalError(message, f"Change or remove {patch.folder} first.")


def _proven(
    result: CommitsResult,
    stack: _Stack,
    old: PatchSet,
    store: WheelStore,
    checks: bool,
    roots: Sequence[str | Path],
) -> CommitsResult:
    """With new contexts, and only if the specs then give the last commit."""
    specs = {patch.name: patch for patch in old.patches if patch not in result.removed}
    specs |= {each.patch.name: each.patch for each in result.commits}
    drafted = {each.patch.name for each in result.commits if each.draft}
    moved = [
        each.patch
        for each in result.commits
        if drafted.intersection((each.patch.name, *all_required(each.patch.name, specs)))
        and (each.draft or is_own(each.patch, roots))
    ]
    new = replace(old, patches=tuple(specs.values()))
    locked, warnings = recorded(new, moved, store, [release_of(stack.wheel, new, trusted=True)])
    specs |= {patch.name: patch for patch in locked}
    commits = tuple(replace(each, patch=specs[each.patch.name]) for each in result.commits)
    proof = stack.plan([each.patch for each in commits])
    if commits and not stack.gives_files(proof):
        raise RefusalError(
            "; ".join(_conflicts(proof)) or "the patches would not give the last commit exactly",
            "Squash the commits that change the same code.",
        )
    if len(specs) > len(commits):
        everything = replace(old, patches=tuple(specs.values()))
        warnings += _conflicts(plan(everything, stack.wheel, None, Selection(skip_parked=True)))
    warnings += _side_effects(result, old)
    checked = CheckResult()
    if commits and (drafted or result.removed):
        proof = as_written(proof, [specs[name] for name in drafted])
        checked = check_fully(proof, stack.wheel, old.target, checks=checks)
    warnings = [*result.warnings, *warnings, *waiver_warnings(checked)]
    return replace(result, commits=commits, checks=checked, warnings=tuple(warnings))


def _side_effects(result: CommitsResult, old: PatchSet) -> Iterator[str]:
    """What the commits, which are for one release, cannot show."""
    drafts = [each.draft for each in result.commits if each.draft]
    for draft in drafts:
        if any(isinstance(edit, Either) for edit in draft.dropped):
            yield f"{draft.patch.name}: an edit with several forms changed for this release only"
    for gone, heir in product(result.removed, (draft.patch for draft in drafts)):
        keys = ("since", "fixed_in", "needs")
        differing = [key for key in keys if getattr(gone, key) != getattr(heir, key)]
        if differing and files_of(gone.edits) & files_of(heir.edits):
            had = " and ".join(f"`{key.replace('_', '-')}`" for key in differing)
            yield (
                f"{gone.name} had another {had} than {heir.name}. If that holds its changes "
                f"now, correct {heir.spec_path}, or some releases will go without them."
            )
    if old.patches and any(draft.patch.folder.parents[1] not in old.roots for draft in drafts):
        yield (
            "./patches now takes the place of the shipped patches. To use both, pass `--patches "
            "patches --patches shipped`."
        )


def _conflicts(planned: Plan) -> list[str]:
    edits = ((each.patch.name, edit) for each in planned.patches for edit in each.edits)
    return [f"{name} does not fit: {e.conflict.message}" for name, e in edits if e.conflict]


def _with_text(each: CapturedCommit) -> CapturedCommit:
    is_same = each.state is CommitState.UNCHANGED
    return each if is_same else replace(each, spec_text=spec_text(each.patch))
