"""What an upgrade does to the lock."""

from pathlib import Path

from msgspec import Struct

from patchkit.spec.builds import public
from patchkit.spec.journal import Changes
from patchkit.spec.layout import LOCK_NAME
from patchkit.spec.lock import Pin, lock_bytes, pins_of, read_lock, with_pin
from patchkit.spec.model import PatchSet
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel


class PinMove(Struct, frozen=True, kw_only=True):
    root: Path  # the folder whose lock changes
    wheel: Wheel
    base: Wheel
    dropped: Pin | None
    staying: tuple[Pin, ...]  # of the target, in any folder

    @classmethod
    def of(
        cls, patch_set: PatchSet, root: Path, base: Wheel, wheel: Wheel, keep_pin: bool
    ) -> "PinMove":
        """The pin that the upgrade starts from goes, unless it is in another folder's lock."""
        pin = next((pin for pin in read_lock(root) if pin.sha256 == base.sha256), None)
        dropped = None if keep_pin or base.sha256 == wheel.sha256 else pin
        staying = tuple(pin for pin in pins_of(patch_set) if pin != dropped)
        move = cls(root=root, wheel=wheel, base=base, dropped=dropped, staying=staying)
        if move.adds_pin:
            wheel.label = with_pin(staying, wheel.known_pin())[1].label
        return move

    @property
    def adds_pin(self) -> bool:
        return all(pin.sha256 != self.wheel.sha256 for pin in self.staying)

    @property
    def warnings(self) -> list[str]:
        """An upgrade moves one build."""
        release = public(self.dropped.version) if self.dropped else None
        return [
            f"the build {pin.label} is still pinned; give --to its counterpart to move it too"
            for pin in self.staying
            if public(pin.version) == release and pin.sha256 != self.wheel.sha256
        ]

    def lock_changes(self, store: WheelStore) -> Changes:
        """The new lock, if it changes. A wheel that no index has is kept in the cache."""
        pins = [pin for pin in read_lock(self.root) if pin != self.dropped]
        if self.adds_pin:
            pins = with_pin(pins, self.wheel.proven_pin())[0]
            store.keep(self.wheel)
        is_changed = self.adds_pin or self.dropped
        return {self.root / LOCK_NAME: lock_bytes(self.root, pins)} if is_changed else {}
