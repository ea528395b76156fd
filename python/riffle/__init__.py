"""Array primitives at memory speed, with the same answer on the CPU, OpenCL and CUDA."""

from riffle._core import version as __version__
from riffle._devices import Device, devices, get_threads, set_threads
from riffle._merge import argmerge, merge, merge_many
from riffle._tensor import Tensor, tensor

__all__ = [
    "Device",
    "Tensor",
    "__version__",
    "argmerge",
    "devices",
    "get_threads",
    "merge",
    "merge_many",
    "set_threads",
    "tensor",
]
