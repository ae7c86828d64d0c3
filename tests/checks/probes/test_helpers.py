import importlib
import inspect
import sys

import pytest

from patchkit.checks.probe_helpers.patchkit_probe import stand_in, target_version


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    stand_in("gpu_only")
    yield importlib.import_module("gpu_only.deep.down")
    for name in [name for name in sys.modules if name.startswith("gpu_only")]:
        del sys.modules[name]


def test_a_decorator_leaves_the_function_as_it_was(gpu):
    @gpu.autotune(configs=[gpu.Config({})])
    @gpu.jit
    def kernel(size: gpu.constexpr | None, data: gpu.Array[int]):
        return size

    assert kernel(3, None) == 3


def test_a_subclass_is_an_ordinary_class(gpu):
    class Layer(gpu.Module):
        def __init__(self, size):
            self.size = size

    assert Layer(3).size == 3
    assert isinstance(Layer(3), gpu.Module)
    assert not isinstance(3, gpu.Module)
    assert not hasattr(Layer, "absent")


def test_it_covers_only_its_own_names_and_does_not_confuse_inspect(gpu):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("gpu_only_not")
    assert inspect.unwrap(gpu.jit) is gpu.jit
    assert not hasattr(gpu, "__file__")


def test_outside_a_probe_run_the_helpers_say_how_to_start_one(monkeypatch):
    monkeypatch.delenv("PATCHKIT_PROBE_VERSION", raising=False)
    with pytest.raises(RuntimeError, match="patchkit verify"):
        target_version()
