"""The upgrades, and where their diffs are. The diffs themselves are not ours to ship."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class Repository:
    name: str  # on GitHub
    commit: str

    @property
    def folder(self) -> str:
        return self.name.partition("/")[2]


@dataclass(frozen=True)
class Upgrade:
    repository: Repository
    diff: str
    target: str
    base: str
    to: str

    @property
    def name(self) -> str:
        return f"{self.repository.folder}-{PurePosixPath(self.diff).stem}-{self.base}"

    def diff_in(self, folder: Path) -> Path:
        return folder.absolute() / self.repository.folder / self.diff


SLIME = Repository("THUDM/slime", "624b824a898ab0ec1fcb4d373004c7f3852bf515")
TORCHSPEC = Repository("lightseekorg/TorchSpec", "6f21829cd0e333c3b54d9d2706a0b0c8dc10de9d")


def _slime(diff: str, base: str, to: str) -> Upgrade:
    return Upgrade(SLIME, f"docker/patch/v{base}/{diff}", "sglang", base, to)


def _torchspec(target: str, base: str, to: str) -> Upgrade:
    return Upgrade(TORCHSPEC, f"patches/{target}/v{base}/{target}.patch", target, base, to)


UPGRADES = (
    _slime("sglang.patch", "0.5.5.post1", "0.5.5.post2"),
    _slime("sglang.patch", "0.5.9", "0.5.10"),
    _slime("sglang.patch", "0.5.15.post1", "0.5.16"),
    _slime("sglang-top_p.patch", "0.5.15.post1", "0.5.16"),
    _slime("sglang-release_hicache.patch", "0.5.15.post1", "0.5.16"),
    _torchspec("sglang", "0.5.10.post1", "0.5.11"),
    _torchspec("vllm", "0.19.1", "0.20.0"),
)


def missing(upgrades: Iterable[Upgrade], folder: Path) -> Iterator[str]:
    """For each diff that `folder` lacks, what to check out."""
    for upgrade in upgrades:
        repository, diff = upgrade.repository, upgrade.diff_in(folder)
        checkout = folder.absolute() / repository.folder
        if not diff.is_file():
            yield (
                f"There is no {diff if checkout.is_dir() else checkout}. Check out "
                f"{repository.name} at commit {repository.commit} into {checkout}."
            )
