"""Runs vLLM's real engine and server on a CPU, with a script in place of the model."""

import os
import sys

from patchkit_probe import cache_dir, target_version

# vLLM reads these as it is imported.
os.environ.update(
    VLLM_NO_USAGE_STATS="1",
    VLLM_HOST_IP="127.0.0.1",  # or it finds its address by routing to a public one
    VLLM_CACHE_ROOT=str(cache_dir(f"vllm-{target_version()}")),
    VLLM_CONFIGURE_LOGGING="0",  # leaves its log to pytest
    VLLM_PLUGINS="",
    VLLM_ENABLE_V1_MULTIPROCESSING="0",
    TOKENIZERS_PARALLELISM="false",
    TVM_FFI_DISABLE_TORCH_C_DLPACK="1",  # or xgrammar's import may start a compiler
)


def _hide_the_hardware():
    """Make vLLM run the same way on every machine."""
    # Importing vLLM looks for a GPU through NVML, and loads the CUDA kernels if there is one.
    sys.modules["vllm.third_party.pynvml"] = None

    import torch
    import vllm.platforms
    from vllm.platforms.interface import UnspecifiedPlatform

    platform = vllm.platforms.current_platform = UnspecifiedPlatform()
    platform.device_type = "cpu"
    del sys.modules["vllm.third_party.pynvml"]  # from 0.35.0, other modules import it as they load
    # An engine that shuts down frees its GPU memory, which raises where there is no GPU.
    torch.accelerator.empty_cache = torch.accelerator.empty_host_cache = lambda: None


_hide_the_hardware()
