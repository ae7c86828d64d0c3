"""Import this first: it lets SGLang 0.4.10.post2 and 0.5.0rc0 load on a machine with no GPU."""

import os
from importlib import import_module

from patchkit_probe import stand_in

os.environ["HF_HUB_OFFLINE"] = "1"  # every model here is a local folder
os.environ["TOKENIZERS_PARALLELISM"] = "false"

# These look for the GPU packages as they load, and must find that there are none.
torch = import_module("torch")
import_module("torch._dynamo")
import_module("transformers.processing_utils")

stand_in("triton", "sgl_kernel", "vllm", "compressed_tensors")
torch._C._cpu._is_amx_tile_supported = lambda: False
torch.cuda.get_device_capability = lambda device=None: (0, 0)
