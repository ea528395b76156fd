"""Reductions, scans and histograms."""

import math
from typing import Any, Literal

import numpy as np

from riffle import _core
from riffle._convert import as_keys

_FOLDS = {"sum": 0, "min": 1, "max": 2}
_SUM, _MIN, _MAX = _FOLDS.values()
_INDICES, _SCAN, _EXCLUSIVE_SCAN = 3, 6, 9


def _reduce(kind: int, x: Any, axis: int | None, out: Any, keepdims: bool = False) -> Any:
    result = _core.reduce(kind, x, axis, out, keepdims)
    if result is NotImplemented:
        return _core.reduce(kind, as_keys(x, "x"), axis, out, keepdims)
    return result


def sum(x: Any, axis: int | None = None, *, keepdims: bool = False, out: Any = None) -> Any:
    """The sum: of integers in 64 bits, and of floats as accurate as pairwise summation."""
    # The most common call is spared a frame.
    result = _core.reduce(_SUM, x, axis, out, keepdims)
    return _reduce(_SUM, x, axis, out, keepdims) if result is NotImplemented else result


def min(x: Any, axis: int | None = None, *, keepdims: bool = False, out: Any = None) -> Any:
    """The lowest element, or NaN if there is one."""
    return _reduce(_MIN, x, axis, out, keepdims)


def max(x: Any, axis: int | None = None, *, keepdims: bool = False, out: Any = None) -> Any:
    """The highest element, or NaN if there is one."""
    return _reduce(_MAX, x, axis, out, keepdims)


def argmin(x: Any, axis: int | None = None, *, keepdims: bool = False, out: Any = None) -> Any:
    """The first index of the lowest element, or of a NaN."""
    return _reduce(_INDICES + _MIN, x, axis, out, keepdims)


def argmax(x: Any, axis: int | None = None, *, keepdims: bool = False, out: Any = None) -> Any:
    """The first index of the highest element, or of a NaN."""
    return _reduce(_INDICES + _MAX, x, axis, out, keepdims)


def cumsum(x: Any, axis: int | None = None, *, out: Any = None) -> Any:
    """Running sums along an axis, or else through all elements."""
    return _reduce(_SCAN + _SUM, x, axis, out)


def scan(
    x: Any,
    op: Literal["sum", "min", "max"] = "sum",
    exclusive: bool = False,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """Running sums, minima or maxima along an axis, or else through all elements.

    An `exclusive` scan leaves out each result's own element, and starts with 0, or with the highest
    or lowest value of the dtype.
    """
    if op not in _FOLDS:
        raise ValueError(f"op is {op!r}; it must be 'sum', 'min' or 'max'")
    return _reduce((_EXCLUSIVE_SCAN if exclusive else _SCAN) + _FOLDS[op], x, axis, out)


def _extremes(x: Any) -> Any:
    """As NumPy's scalars, whose type decides how it rounds the edges of bins."""
    return np.asarray(min(x))[()], np.asarray(max(x))[()]


def histogram(x: Any, bins: int = 10, range: Any = None, *, out: Any = None) -> Any:
    """The counts that `np.histogram` gives for equal bins, by default over all of `x`."""
    if range is None:
        x = as_keys(x, "x")
        range = _extremes(x) if math.prod(x.shape) else (0, 1)
    low, high = range
    if low == high:
        low, high = low - 0.5, high + 0.5
    range_bytes = 0
    if isinstance(low, np.generic) or isinstance(high, np.generic):
        dtype = np.result_type(low, high, 1.0)
        range_bytes = 8 if dtype.itemsize >= 8 else 4
    result = _core.histogram(x, out, bins, low, high, range_bytes)
    if result is NotImplemented:
        return _core.histogram(as_keys(x, "x"), out, bins, low, high, range_bytes)
    return result


def bincount(x: Any, length: int | None = None, *, out: Any = None) -> Any:
    """How often each of 0, 1, ... `length` - 1 occurs, by default up to the highest in `x`."""
    result = _core.histogram(x, out, length)
    return _core.histogram(as_keys(x, "x"), out, length) if result is NotImplemented else result
