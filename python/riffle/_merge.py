"""Stable merges of sorted arrays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from riffle import _core
from riffle._convert import common_keys, common_values, output_pair
from riffle._tensor import Tensor

_Host = NDArray[Any]


def _converted_call(
    function: Callable[..., Any],
    runs: Sequence[object],
    values: Sequence[object] | None,
    *rest: object,
) -> Any:
    names = [f"runs[{i}]" for i in range(len(runs))] if function is _core.merge_many else ["a", "b"]
    if values is not None:
        values = common_values(values, [f"values[{i}]" for i in range(len(values))])
    result = function(common_keys(runs, names), values, *rest)
    if result is NotImplemented:
        raise ValueError("each value of a Tensor must be contiguous")
    return result


def merge(
    a: ArrayLike,
    b: ArrayLike,
    values: Sequence[ArrayLike] | None = None,
    *,
    out: Any = None,
    axis: int = -1,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """Merges two sorted arrays. On ties `a` comes first; NaN and NaT come last.

    With `values=(a_values, b_values)` it returns `(keys, values)`, and `out` is such a pair.
    Values have any dtype of fixed size, and the shape of their keys, perhaps with more axes after.
    NumPy arrays give NumPy arrays, and Tensors give Tensors on their device.

    Unsorted input raises ValueError, unless `assume_sorted` is set; the order is then unspecified.
    `parameters` overrides the tuning row, as in "block_size=128".
    """
    out_values = None
    if values is not None:
        values = tuple(values)
        out, out_values = output_pair(out)
    result = _core.merge(
        (a, b), values, out, out_values, axis, descending, assume_sorted, parameters
    )
    if result is NotImplemented:
        rest = (out, out_values, axis, descending, assume_sorted, parameters)
        return _converted_call(_core.merge, (a, b), values, *rest)
    return result


def argmerge(
    a: ArrayLike,
    b: ArrayLike,
    *,
    out: _Host | Tensor | None = None,
    axis: int = -1,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The int64 indices that put the concatenation of `a` and `b` in the order of `merge`."""
    arguments = ((a, b), None, out, None, axis, descending, assume_sorted, parameters)
    result = _core.argmerge(*arguments)
    return _converted_call(_core.argmerge, *arguments) if result is NotImplemented else result


def merge_many(
    runs: Iterable[ArrayLike],
    values: Iterable[ArrayLike] | None = None,
    *,
    out: Any = None,
    axis: int = -1,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """Merges one or more sorted arrays, as `merge` does two. On ties the earlier run comes first.

    `values` holds one array for each run.
    """
    out_values = None
    if values is not None:
        values = tuple(values)
        out, out_values = output_pair(out)
    arguments = (tuple(runs), values, out, out_values, axis, descending, assume_sorted, parameters)
    result = _core.merge_many(*arguments)
    return _converted_call(_core.merge_many, *arguments) if result is NotImplemented else result
