"""Tiny real wheels, which pip and uv install."""

import base64
import hashlib
import zipfile
from pathlib import Path


def record_line(path, data, algorithm="sha256"):
    digest = base64.urlsafe_b64encode(hashlib.new(algorithm, data).digest()).rstrip(b"=").decode()
    path = f'"{path}"' if "," in path else path
    return f"{path},{algorithm}={digest},{len(data)}\n"


def build_wheel(
    folder,
    name="demo",
    version="1.0",
    files=None,
    *,
    tag="py3-none-any",
    build="",
    requires=(),
    executable=(),
    tampered=None,
    compression=zipfile.ZIP_DEFLATED,
    algorithm="sha256",
):
    """Write a wheel into `folder` and return its path.

    `files` maps paths (`demo/core.py`) to text or bytes. `executable` lists those with mode 755.
    `tampered` maps paths to contents that go into the archive behind RECORD's back.
    """
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    if files is None:
        files = {f"{name.replace('-', '_')}/__init__.py": f'__version__ = "{version}"\n'}
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    wheel = f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n"
    members = _encoded({**files, f"{info}/METADATA": metadata, f"{info}/WHEEL": wheel})
    record = "".join(record_line(path, data, algorithm) for path, data in members.items())
    members[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    members.update(_encoded(tampered or {}))

    path = Path(folder) / ("-".join(filter(None, [stem, build, tag])) + ".whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            entry = zipfile.ZipInfo(member, date_time=(2024, 1, 1, 0, 0, 0))
            entry.external_attr = (0o100755 if member in executable else 0o100644) << 16
            archive.writestr(entry, data, compression)
    return path


def unpack_wheel(wheel, folder):
    """Unzip `wheel`, dist-info included, and return the folder."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return Path(folder)


def _encoded(files):
    return {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
