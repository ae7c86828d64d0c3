"""What importing from the target would find. Where reading cannot tell, the answer is yes."""

from patchkit.checks.static.review import TargetCode

MODULE_ATTRIBUTES = {"__doc__", "__file__", "__name__", "__package__", "__path__", "__spec__"}
_OPAQUE_SUFFIXES = (".so", ".pyd", ".pyi", ".pyx")  # built, or yet to be built in a checkout


def files_for(module: str) -> tuple[str, str]:
    """The two files that may hold a module, in the order in which Python tries them."""
    stem = module.replace(".", "/")
    return f"{stem}/__init__.py", f"{stem}.py"


def module_name(path: str) -> str:
    return path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


class Modules:
    def __init__(self, code: TargetCode) -> None:
        self._code = code

    def file_of(self, module: str) -> str | None:
        return next((f for f in files_for(module) if self._code.source.read(f) is not None), None)

    def exists(self, module: str) -> bool:
        if self.file_of(module) or self._is_folder(module) or self._is_opaque(module):
            return True
        parent = module
        while self._code.is_of_target(parent := parent.rpartition(".")[0]):
            if file := self.file_of(parent):
                interface = self._code.interface(file)
                return interface is None or interface["makes_modules"]
            if self._is_opaque(parent):
                return True
        return False

    def offers(self, module: str, name: str, *, typing_only: bool = False) -> bool:
        """Whether `from module import name` works, given that the module exists."""
        if name in MODULE_ATTRIBUTES or self.file_of(f"{module}.{name}"):
            return True
        file = self.file_of(module)
        if file is None:
            return self._is_opaque(module) or self.exists(f"{module}.{name}")
        interface = self._code.interface(file)
        if interface is None or interface["makes_names"] or name in interface["names"]:
            return True
        if typing_only and name in interface["typing_names"]:
            return True
        return self.star_brings(file, name) or self.exists(f"{module}.{name}")

    def star_brings(self, path: str, name: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether a `from ... import *` in this file binds the name."""
        stars = [item["module"] for item in self._code.imports(path) if item["name"] == "*"]
        return path not in seen and any(self._exports(star, name, seen | {path}) for star in stars)

    def _exports(self, module: str, name: str, seen: frozenset[str]) -> bool:
        file = self.file_of(module) if self._code.is_of_target(module) else None
        interface = self._code.interface(file) if file else None
        if file is None or interface is None:
            return True
        if interface["public"] is not None:
            return name in interface["public"]
        if name.startswith("_") and "__all__" not in interface["names"]:
            return False
        bound = interface["makes_names"] or name in interface["names"]
        submodule = self.file_of(f"{module}.{name}") is not None
        return bound or submodule or self.star_brings(file, name, seen)

    def _is_folder(self, module: str) -> bool:
        start = module.replace(".", "/") + "/"
        return any(path.startswith(start) for path in self._code.paths)

    def _is_opaque(self, module: str) -> bool:
        stem = module.replace(".", "/")
        starts = (f"{stem}.", f"{stem}/__init__.")
        return any(p.startswith(starts) and p.endswith(_OPAQUE_SUFFIXES) for p in self._code.paths)
