"""Import this first: it lets SGLang 0.5.21 and later load on a machine with no GPU."""

import os
from importlib import import_module
from importlib.metadata import distribution

from patchkit_probe import stand_in

os.environ["HF_HUB_OFFLINE"] = "1"  # every model here is a local folder
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"  # or xgrammar's import runs a compiler

torch = import_module("torch")

# torchvision expects its compiled part to define these. Its CUDA build beside a CPU torch cannot.
try:
    torch.ops.load_library(str(distribution("torchvision").locate_file("torchvision/_C.so")))
except OSError:
    for operator in ("nms", "qnms"):
        torch.library.define(
            f"torchvision::{operator}",
            "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        )

# These look for the GPU packages as they load, and must find that there are none.
import_module("torch._dynamo")
import_module("transformers")

stand_in("triton", "compressed_tensors", "soundfile")
# SGLang asks Triton's driver for the device, and takes a failure to mean the CPU.
import_module("triton.runtime.driver").active = None
