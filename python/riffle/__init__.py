"""Array primitives at memory speed, with the same answer on the CPU, OpenCL and CUDA."""

from riffle._core import version as __version__
from riffle._devices import Device, devices, get_threads, set_threads
from riffle._memory import empty_cache, plan_memory
from riffle._merge import argmerge, merge, merge_many
from riffle._quantize import dequantize, quantize, quantized
from riffle._sort import argsort, lexsort, sort, top_k
from riffle._tensor import Tensor, from_dlpack, tensor

__all__ = [
    "Device",
    "Tensor",
    "__version__",
    "argmerge",
    "argsort",
    "dequantize",
    "devices",
    "empty_cache",
    "from_dlpack",
    "get_threads",
    "lexsort",
    "merge",
    "merge_many",
    "plan_memory",
    "quantize",
    "quantized",
    "set_threads",
    "sort",
    "tensor",
    "top_k",
]
