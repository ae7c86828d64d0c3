"""Reads pip's and uv's configuration from where those tools look for it."""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from patchkit.compat import tomllib
from patchkit.errors import InputError

ETC = Path("/etc")


class UvIndex(Struct):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False
    format: str = "simple"


_UV_TYPES: dict[str, Any] = {
    "index": list[UvIndex],
    "index-url": str,
    "extra-index-url": list[str],
    "find-links": list[str],
    "allow-insecure-host": list[str],
    "index-strategy": str,
    "no-index": bool,
    "offline": bool,
    "keyring-provider": str,
    "system-certs": bool,
    "native-tls": bool,
    "torch-backend": str,
    "exclude-newer": str | bool,
    "exclude-newer-package": dict[str, str | bool],
}


def pip_options() -> dict[str, str]:
    """What `pip install` would see, variables included."""
    parser = configparser.RawConfigParser()
    for path in _pip_files():
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            hint = "Run `pip config list` to see why."
            raise InputError(f"pip's settings in {path} cannot be read", hint) from None
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {
        name.lower().replace("_", "-").removeprefix("default-"): value
        for name, value in pairs
        if value
    }


def uv_options() -> dict[str, Any]:
    """What `uv pip install` would see in files. Lists are joined, the nearest file's first."""
    options: dict[str, Any] = {}
    for path in _uv_files():
        for key, value in _uv_settings(path):
            if isinstance(value, list):
                options[key] = options.get(key, []) + value
            elif isinstance(value, dict):
                options[key] = value | options.get(key, {})
            else:
                options.setdefault(key, value)
    return options


def _pip_files() -> list[Path]:
    """pip's configuration files. Later ones override earlier ones."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    system = [*(folder / "pip" for folder in _system_folders()), ETC]
    user = [Path.home() / ".pip", _user_folder() / "pip"]
    if sys.platform == "darwin":
        system.append(Path("/Library/Application Support/pip"))
        user.append(Path.home() / "Library/Application Support/pip")
    if chosen and Path(chosen).exists():
        user = []
    environment = Path(os.environ.get("VIRTUAL_ENV", sys.prefix))
    files = [folder / "pip.conf" for folder in (*system, *user, environment)]
    return [*files, Path(chosen)] if chosen else files


def _uv_files() -> list[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen).absolute()]
    if os.environ.get("UV_NO_CONFIG", "0").lower() not in ("", "0", "false"):
        return []
    project = (
        folder / name
        for folder in (Path.cwd(), *Path.cwd().parents)
        for name in ("uv.toml", "pyproject.toml")
    )
    system = (folder / "uv/uv.toml" for folder in (*_system_folders(), ETC))
    return [
        path
        for group in (project, [_user_folder() / "uv/uv.toml"], system)
        if (path := next((path for path in group if _uv_table(path) is not None), None))
    ]


def _uv_table(path: Path) -> Any:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError:
        return None
    except ValueError as error:
        if path.name == "pyproject.toml":
            return None  # as uv does: the file may have nothing to do with it
        raise InputError(f"uv's settings in {path} cannot be read: {error}") from None
    return table.get("tool", {}).get("uv") if path.name == "pyproject.toml" else table


def _uv_settings(path: Path) -> Iterator[tuple[str, Any]]:
    def located(location: str) -> str:
        return location if "://" in location else str(path.parent / location)

    try:
        top = msgspec.convert(_uv_table(path) or {}, dict[str, Any])
        for table in (msgspec.convert(top.get("pip", {}), dict[str, Any]), top):
            for key in _UV_TYPES.keys() & table.keys():
                value = msgspec.convert(table[key], _UV_TYPES[key])
                if key == "index":
                    value = [msgspec.structs.replace(i, url=located(i.url)) for i in value]
                elif key in ("find-links", "extra-index-url"):
                    value = list(map(located, value))
                yield key, located(value) if key == "index-url" else value
    except msgspec.ValidationError as error:
        raise InputError(f"uv's settings in {path} cannot be read: {error}") from None


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_folders() -> list[Path]:
    return list(map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)))
