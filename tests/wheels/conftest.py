import random

import pytest

from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import LocalWheel
from tests.support.index import index  # noqa: F401


@pytest.fixture(scope="session")
def files():
    """Enough bytes that will not compress for a wheel to be read in several pieces."""
    noise = random.Random(0).randbytes
    return {
        "demo/__init__.py": b"first = 1\n",
        **{f"demo/m{number}.py": b"# %s\n" % noise(300).hex().encode() for number in range(50)},
        "demo/one.so": noise(300_000),
        "demo/middle.py": b"middle = 1\n",
        "demo/two.so": noise(700_000),
    }


@pytest.fixture
def pin(index, files):  # noqa: F811
    """The pin of a published wheel, of which the cache holds nothing."""
    return LocalWheel(index.publish(files=files)).proven_pin()


@pytest.fixture
def wheel(pin):
    return WheelStore().pinned(pin)


@pytest.fixture
def empty_folder(index, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
