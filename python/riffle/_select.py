"""Picking elements by a mask or by their indices."""

from typing import Any

import numpy as np

from riffle import _core
from riffle._convert import as_array, exactly
from riffle._tensor import Tensor, tensor


def _dense(x: Any) -> Any:
    return tensor(x, x.device, copy=True) if isinstance(x, Tensor) else np.asarray(x, order="C")


def _beside(x: Any, given: Any, name: str, if_empty: type) -> Any:
    """A list has no device, so it goes to that of `x`."""
    array = as_array(given, name)
    if isinstance(given, np.ndarray) or not isinstance(array, np.ndarray):
        return array
    array = array if array.size else array.astype(if_empty)
    return tensor(array, x.device) if isinstance(x, Tensor) else array


def select(x: Any, mask: Any) -> Any:
    """`x[mask]`: the elements, or the rows, where a boolean mask is true."""
    result = _core.select(x, mask)
    if result is NotImplemented:
        x = as_array(x, "x")
        mask = _beside(x, mask, "mask", bool)
        result = _core.select(x, mask)
    return _core.select(_dense(x), mask) if result is NotImplemented else result


def _one_element(x: Any, fill: Any) -> Any:
    if x.dtype.kind in "biu":
        element = exactly(fill, x.dtype, "fill")
    else:
        element = np.array(fill, x.dtype)
        if x.dtype.kind in "SU" and element != np.array(fill, x.dtype.kind):
            raise ValueError(f"fill does not fit {x.dtype}")
    is_scalar = x.dtype.kind in "biufMm" and x.dtype.itemsize <= 8
    return tensor(element, x.device) if isinstance(x, Tensor) and not is_scalar else element


def take(
    x: Any, indices: Any, fill: Any = None, *, axis: int | None = None, out: Any = None
) -> Any:
    """The elements of `x` at `indices`, or with an `axis`, its slices.

    An index that is negative or past the end is an error. With `fill`, the index one past the end
    gives that value.
    """
    if type(x) is not np.ndarray or type(indices) is not np.ndarray or not indices.dtype.isnative:
        x = as_array(x, "x")
        indices = _beside(x, indices, "indices", np.int64)
    if fill is not None:
        fill = _one_element(x, fill)
    if axis is None and x.ndim != 1:
        x = _dense(x).reshape(-1)
    return _core.take(x, indices, fill, out, axis or 0)
