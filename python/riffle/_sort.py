"""Stable sorting and top-k."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riffle import _core
from riffle._convert import as_keys, common_values, exactly, output_pair
from riffle._tensor import Tensor, tensor

_SORT, _ARGSORT, _LEXSORT, _TOP_K = range(4)


def _flat(array: Any, rank: int) -> Any:
    """The first `rank` axes as one."""
    if isinstance(array, Tensor) and rank > 1:
        array = tensor(array, array.device, copy=True)
    return (
        array if rank == 1 else array.reshape(int(np.prod(array.shape[:rank])), *array.shape[rank:])
    )


def _converted_call(
    kind: int,
    columns: tuple[Any, ...],
    values: Any,
    out: Any,
    second_out: Any,
    axis: int | None,
    descending: Any,
    offsets: Any,
    *rest: object,
) -> Any:
    if kind == _LEXSORT:
        columns = tuple(as_keys(x, f"columns[{i}]") for i, x in enumerate(columns))
    else:
        columns = (as_keys(columns[0], "x"),)
    if values is not None:
        (values,) = common_values([values], ["values"])
    if axis is None:
        shape = columns[0].shape if columns else ()
        if any(x.shape[: len(shape)] != shape for x in (*columns, values) if x is not None):
            raise ValueError(f"the other arrays must have the shape of the first, {shape}")
        values = None if values is None else _flat(values, len(shape))
        columns, axis = tuple(_flat(x, len(shape)) for x in columns), -1
    if offsets is not None and not isinstance(offsets, Tensor):
        offsets = exactly(offsets, np.dtype(np.int64), "offsets")
        if columns and isinstance(columns[0], Tensor):
            offsets = tensor(offsets, columns[0].device)
    result = _core.sort(kind, columns, values, out, second_out, axis, descending, offsets, *rest)
    if result is NotImplemented:
        raise ValueError("each value of a Tensor must be contiguous")
    return result


def _call(*arguments: Any) -> Any:
    is_plain = arguments[5] is not None and arguments[7] is None
    result = _core.sort(*arguments) if is_plain else NotImplemented
    return _converted_call(*arguments) if result is NotImplemented else result


def sort(
    x: ArrayLike,
    values: ArrayLike | None = None,
    *,
    out: Any = None,
    axis: int | None = -1,
    descending: bool = False,
    offsets: ArrayLike | None = None,
    parameters: str | None = None,
) -> Any:
    """Sorts stably along an axis, or with `axis=None`, the flattened array. NaN and NaT come last.

    With `values` it returns `(keys, values)`, and `out` is such a pair. `out=x` sorts in place.
    With `offsets`, each segment `x[offsets[s]:offsets[s + 1]]` is sorted by itself.
    """
    if values is None and offsets is None and axis is not None:
        result = _core.sort(_SORT, (x,), None, out, None, axis, descending, None, None, parameters)
        if result is not NotImplemented:
            return result
        return _converted_call(
            _SORT, (x,), None, out, None, axis, descending, None, None, parameters
        )
    outputs = (out, None) if values is None else output_pair(out)
    return _call(_SORT, (x,), values, *outputs, axis, descending, offsets, None, parameters)


def argsort(
    x: ArrayLike,
    *,
    out: Any = None,
    axis: int | None = -1,
    descending: bool = False,
    offsets: ArrayLike | None = None,
    parameters: str | None = None,
) -> Any:
    """The int64 indices that `sort` would take. With `offsets` they count from the start of `x`."""
    return _call(_ARGSORT, (x,), None, None, out, axis, descending, offsets, None, parameters)


def lexsort(
    columns: Iterable[ArrayLike],
    *,
    out: Any = None,
    axis: int | None = -1,
    descending: bool | Iterable[bool] = False,
    offsets: ArrayLike | None = None,
    parameters: str | None = None,
) -> Any:
    """`argsort` by several columns, the first most significant; NumPy's takes them the other way.

    Each column has its own dtype, and may have its own entry in `descending`.
    """
    columns = tuple(columns)
    directions = (
        (descending,) * len(columns)
        if type(descending) is bool or not isinstance(descending, Iterable)
        else tuple(descending)
    )
    if len(directions) != len(columns):
        raise ValueError(f"descending has {len(directions)} entries for {len(columns)} columns")
    return _call(_LEXSORT, columns, None, None, out, axis, directions, offsets, None, parameters)


def top_k(
    x: ArrayLike,
    k: int,
    largest: bool = True,
    *,
    out: Any = None,
    axis: int | None = -1,
    offsets: ArrayLike | None = None,
    parameters: str | None = None,
) -> Any:
    """`(values, indices)` of the best `k` along an axis, best first. On ties the lowest index wins.

    NaN appears only when the numbers run out. With `offsets`, both have a row for each segment.
    """
    return _call(_TOP_K, (x,), None, *output_pair(out), axis, largest, offsets, k, parameters)
