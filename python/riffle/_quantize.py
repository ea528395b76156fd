"""Quantization to int8 or uint8, as in ONNX."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from riffle import _core
from riffle._convert import as_array, exactly
from riffle._tensor import Tensor, tensor


def channel_parameters(
    dtype: np.dtype[Any], axis: int | None, scales: ArrayLike | None, zero_points: ArrayLike | None
) -> tuple[object, object, object]:
    if dtype not in (np.int8, np.uint8):
        raise TypeError(f"quantized data must be int8 or uint8, not {dtype}")
    if scales is None:
        if zero_points is not None:
            raise ValueError("zero_points were given without scales")
        return axis, None, None
    with np.errstate(over="ignore"):
        scales = np.ascontiguousarray(scales, np.float32)
    if zero_points is not None:
        zero_points = np.ascontiguousarray(exactly(zero_points, dtype, "zero_points"))
        if zero_points.size != scales.size:
            raise ValueError(f"there are {scales.size} scales but {zero_points.size} zero_points")
    return axis, scales, zero_points


def quantize(
    x: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike = "int8",
    scales: ArrayLike | None = None,
    zero_points: ArrayLike | None = None,
) -> Tensor:
    """`saturate(round_half_even(x / scale) + zero_point)`, as a Tensor that keeps its parameters.

    With an `axis`, each position along it is a channel with its own parameters. Without `scales`,
    they are found from the data: symmetric for int8, and with zero points for uint8.
    """
    dtype = np.dtype(dtype)
    parameters = channel_parameters(dtype, axis, scales, zero_points)
    array = as_array(x, "x")
    if isinstance(array, np.ndarray) and array.dtype not in (np.float32, np.float64):
        wider = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
        array = exactly(array, np.dtype(wider), "x", TypeError)
    result: Tensor = _core.quantize(array, dtype == np.int8, parameters, scales is None)
    return result


def quantized(
    data: ArrayLike,
    scales: ArrayLike,
    zero_points: ArrayLike | None = None,
    axis: int | None = None,
) -> Tensor:
    """A quantized Tensor over int8 or uint8 `data` that exists already, without a copy of it."""
    array = as_array(data, "data")
    plain = array if isinstance(array, Tensor) else tensor(array)
    if scales is None:
        raise TypeError("scales are needed")
    # A second Tensor over the same memory, so that the caller's own stays as it is.
    result = plain.swapaxes(0, 0) if plain.ndim else plain.reshape(())
    _core.attach_quantization(result, channel_parameters(plain.dtype, axis, scales, zero_points))
    return result


def dequantize(q: Tensor, *, out: NDArray[Any] | Tensor | None = None) -> Any:
    """`(q - zero_point) * scale`, as float32 on the device of `q`."""
    return _core.dequantize(q, out)
