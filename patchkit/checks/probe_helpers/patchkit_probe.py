"""Helpers for probes and contracts.

This module runs in the probe's environment, where patchkit is not installed, so it uses the
standard library alone.
"""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

__all__ = ["cache_dir", "stand_in", "target_version"]


def stand_in(*module_names: str) -> None:
    """Make these packages and all their submodules importable, whether installed or not.

    Every attribute exists, and may be called, subclassed, indexed or used as a decorator, which
    leaves the function as it was. Set an attribute on the module to give it a real value.
    """
    finder = _StandInFinder(module_names)
    for loaded in [name for name in sys.modules if finder.covers(name)]:
        if not isinstance(sys.modules[loaded], _StandInModule):
            del sys.modules[loaded]
    sys.meta_path.insert(0, finder)


def cache_dir(name: str) -> Path:
    """A folder that is kept between runs, for a vocabulary or the like."""
    folder = Path(_setting("PATCHKIT_PROBE_CACHE"), name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def target_version() -> str:
    """The version of the release under test."""
    return _setting("PATCHKIT_PROBE_VERSION")


def _setting(name: str) -> str:
    if name not in os.environ:
        raise RuntimeError(f"{name} is not set: run probes with `patchkit verify` or `gate`")
    return os.environ[name]


def _attribute(owner: object, name: str) -> _StandIn:
    # Tools such as inspect and pickle ask for dunders to learn what an object is.
    if name.startswith("__") and name.endswith("__"):
        raise AttributeError(name)
    value = _StandIn(name, (), {"_is_stand_in": True})
    setattr(owner, name, value)
    return value


class _StandIn(type):
    """The type of every stand-in. They are classes, to suit bases, annotations and `isinstance`.

    Real classes that derive from one inherit this metaclass, and keep their ordinary behaviour.
    """

    def __getattr__(cls, name: str) -> _StandIn:
        if "_is_stand_in" not in vars(cls):
            raise AttributeError(name)
        return _attribute(cls, name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if "_is_stand_in" not in vars(cls):
            return super().__call__(*args, **kwargs)
        if len(args) == 1 and not kwargs and _can_be_decorated(args[0]):
            return args[0]
        return _StandIn(cls.__name__, (), {"_is_stand_in": True})

    def __getitem__(cls, key: object) -> _StandIn:
        return cls

    def __iter__(cls) -> Iterator[object]:
        return iter(())


def _can_be_decorated(value: object) -> bool:
    return inspect.isroutine(value) or inspect.isclass(value)


class _StandInModule(ModuleType):
    __version__ = "0.0.0"

    def __getattr__(self, name: str) -> _StandIn:
        return _attribute(self, name)


class _StandInFinder(MetaPathFinder, Loader):
    def __init__(self, packages: Sequence[str]) -> None:
        self._prefixes = tuple(f"{package}." for package in packages)

    def covers(self, module_name: str) -> bool:
        return f"{module_name}.".startswith(self._prefixes)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self, is_package=True) if self.covers(fullname) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandInModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass
