"""Importing through DLPack."""

from typing import Any

import numpy as np

from riffle import _core

CPU, CUDA, OPENCL, CUDA_MANAGED = 1, 2, 4, 13
VERSION = (1, 3)


def _dtype_of(name: str) -> np.dtype[Any]:
    if name != "bf16":
        return np.dtype("?" if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("NumPy has no bfloat16; install the ml_dtypes package") from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def _capsule_of(producer: Any, **options: Any) -> object:
    try:
        return producer.__dlpack__(max_version=VERSION, **options)
    except TypeError:
        # A producer from before DLPack 1.0.
        return producer.__dlpack__(**options)


def imported(x: Any) -> Any:
    """A Tensor over the memory of a producer or a capsule."""
    if not hasattr(x, "__dlpack__"):
        return _core.from_capsule(x, _dtype_of)
    kind, number = x.__dlpack_device__()
    if kind not in (CUDA, CUDA_MANAGED):
        return _core.from_capsule(_capsule_of(x), _dtype_of)
    # The producer makes our stream wait for its work, and we then wait for our stream.
    capsule = _capsule_of(x, stream=_core.idle_stream(f"cuda:{number}"))
    _core.idle_stream(f"cuda:{number}")
    return _core.from_capsule(capsule, _dtype_of)
