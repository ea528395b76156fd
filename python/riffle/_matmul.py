"""Matrix products of float32, and of int8 or uint8 with scales and zero points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from riffle import _core
from riffle._convert import Array, as_array, exactly
from riffle._quantize import channel_parameters
from riffle._tensor import Tensor

_FLOAT = np.dtype(np.float32)
_BYTES = (np.int8, np.uint8)


def _factor(x: object, name: str) -> Array:
    array = as_array(x, name)
    if not isinstance(array, np.ndarray) or array.dtype in _BYTES:
        return array
    if isinstance(x, list | tuple) or np.can_cast(array.dtype, _FLOAT):
        return exactly(array, _FLOAT, name, TypeError)
    raise TypeError(f"{name} is {array.dtype}; convert it to float32, int8 or uint8")


class PackedMatrix:
    """A copy of a constant `b` for `matmul`, in the order in which kernels read it.

    It stays on the device of `b`, and keeps its scales and zero points.
    """

    __slots__ = ("_handle", "dtype", "shape")

    def __init__(self, b: ArrayLike, transpose_b: bool = False) -> None:
        array = _factor(b, "b")
        self._handle = _core.pack_matrix(array, transpose_b)
        self.dtype: np.dtype[Any] = array.dtype
        self.shape: tuple[int, ...] = array.shape[::-1] if transpose_b else array.shape

    def __repr__(self) -> str:
        return f"PackedMatrix(shape={self.shape}, dtype={self.dtype})"


def matmul(
    a: ArrayLike,
    b: ArrayLike | PackedMatrix,
    transpose_b: bool = False,
    *,
    transpose_a: bool = False,
    bias: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    scales: ArrayLike | None = None,
    zero_points: ArrayLike | None = None,
    axis: int | None = None,
    out: NDArray[Any] | Tensor | None = None,
    parameters: str | None = None,
) -> Any:
    """`a @ b + bias`, for matrices or vectors of float32, or of int8 or uint8.

    Integers are summed exactly. If either is quantized, or with a bias, the result is float32;
    otherwise it is int64. A `dtype` of int32 or int64 asks for the sums without the scales. With
    `scales`, and perhaps `zero_points` and `axis`, the result is quantized as by `quantize`.
    """
    right: object = b
    if isinstance(b, PackedMatrix):
        if transpose_b:
            raise ValueError("b is packed; give transpose_b to PackedMatrix instead")
        right = b._handle
    channels = None
    if scales is not None or zero_points is not None or axis is not None:
        if scales is None:
            raise ValueError("zero_points and axis need scales")
        if out is not None:
            raise ValueError("out has its own scales; give either out or scales")
        dtype = np.dtype(np.int8 if dtype is None else dtype)
        channels = channel_parameters(dtype, axis, scales, zero_points)
    elif dtype is not None:
        dtype = np.dtype(dtype)
    elif isinstance(out, np.ndarray | Tensor):
        dtype = out.dtype
    flags, rest = (bool(transpose_a), bool(transpose_b)), (dtype, channels, out, parameters)
    result = _core.matmul(a, right, *flags, bias, *rest)
    if result is not NotImplemented:
        return result
    return _core.matmul(
        _factor(a, "a"),
        right if isinstance(b, PackedMatrix) else _factor(b, "b"),
        *flags,
        None if bias is None else _factor(bias, "bias"),
        *rest,
    )
