"""What an upgrade does to the lock."""

from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from patchkit.spec.journal import Changes
from patchkit.spec.lock import LOCK_NAME, Pin, is_version, lock_bytes, pins_of, read_lock
from patchkit.spec.model import PatchSet
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import LocalWheel, Wheel


class PinMove(Struct, frozen=True, kw_only=True):
    root: Path  # the folder whose lock changes
    wheel: Wheel
    base_version: str
    dropped: Pin | None
    staying: tuple[Pin, ...]  # of the target, in any folder

    @classmethod
    def of(
        cls, patch_set: PatchSet, root: Path, base_version: str, wheel: Wheel, keep_pin: bool
    ) -> "PinMove":
        """The pin that the upgrade starts from goes, unless it is in another folder's lock."""
        own = (pin for pin in read_lock(root) if pin.target == patch_set.target.name)
        pin = next((pin for pin in own if is_version(pin, base_version)), None)
        dropped = None if keep_pin or not pin or pin.wheel == wheel.filename else pin
        staying = tuple(pin for pin in pins_of(patch_set) if pin != dropped)
        return cls(
            root=root, wheel=wheel, base_version=base_version, dropped=dropped, staying=staying
        )

    @property
    def adds_pin(self) -> bool:
        return all(pin.wheel != self.wheel.filename for pin in self.staying)

    def lock_changes(self, store: WheelStore) -> Changes:
        """The new lock, if it changes. A wheel that no index has is kept in the cache."""
        added = [self.wheel.proven_pin()] if self.adds_pin else []
        if added and isinstance(self.wheel, LocalWheel):
            store.keep(self.wheel)
        replaced = {(pin.target, Version(pin.version)) for pin in added}
        old = (pin for pin in read_lock(self.root) if pin != self.dropped)
        pins = [*(pin for pin in old if (pin.target, Version(pin.version)) not in replaced), *added]
        return {self.root / LOCK_NAME: lock_bytes(pins)} if added or self.dropped else {}
