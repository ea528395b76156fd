"""Search, set operations and runs of sorted keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riffle import _core
from riffle._convert import as_array, as_keys, common_keys
from riffle._tensor import Tensor, tensor

_INTERSECT, _UNION, _DIFFERENCE, _SYMMETRIC_DIFFERENCE = range(4)
_FOLDS = ("sum", "min", "max", "first", "last")
_RUN_LENGTHS, _UNIQUE = range(len(_FOLDS), len(_FOLDS) + 2)


def keys_together(inputs: Sequence[Any], names: Sequence[str]) -> tuple[Any, ...]:
    """The inputs with one dtype. Lists and numbers have no device, so they go to a Tensor's."""
    arrays = common_keys(inputs, names)
    device = next((array.device for array in arrays if isinstance(array, Tensor)), None)
    return tuple(
        array if device is None or isinstance(given, np.ndarray | Tensor) else tensor(array, device)
        for given, array in zip(inputs, arrays, strict=True)
    )


class SortedIndex:
    """A verified copy of sorted keys under a search tree, to pass to `searchsorted` as its keys.

    It is on the device of the keys, and later changes to those do not affect it.
    """

    def __init__(self, keys: ArrayLike, *, descending: bool = False) -> None:
        array = as_keys(keys, "keys")
        self._handle = _core.sorted_index(array, descending, False, None)
        self._count = array.shape[0]
        self.dtype: np.dtype[Any] = array.dtype
        self.device: str = array.device if isinstance(array, Tensor) else "cpu"

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"SortedIndex({self._count} keys of {self.dtype} on {self.device})"

    def _needles(self, given: Any) -> Any:
        like, needles = common_keys([np.empty(0, self.dtype), given], ["keys", "needles"])
        if like.dtype != self.dtype:
            raise TypeError(f"the index has {self.dtype} keys, which cannot hold all the needles")
        stays = self.device == "cpu" or isinstance(given, np.ndarray | Tensor)
        return needles if stays else tensor(needles, self.device)


def searchsorted(
    keys: ArrayLike | SortedIndex,
    needles: ArrayLike,
    side: str = "left",
    *,
    out: Any = None,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """For each needle, how many keys come before it; with `side="right"`, equal ones count too.

    Verifying the keys reads them all. For repeated searches, pass a `SortedIndex`, which also
    remembers its direction.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}; it must be 'left' or 'right'")
    rest = (side == "right", out, descending, assume_sorted, parameters)
    if isinstance(keys, SortedIndex):
        result = _core.searchsorted(keys._handle, needles, *rest)
        if result is NotImplemented:
            result = _core.searchsorted(keys._handle, keys._needles(needles), *rest)
        return result
    result = _core.searchsorted(keys, needles, *rest)
    if result is NotImplemented:
        result = _core.searchsorted(*keys_together((keys, needles), ("keys", "needles")), *rest)
    return result


def _combine(kind: int, lists: tuple[Any, ...], *rest: object) -> Any:
    result = _core.combine_sets(kind, lists, *rest)
    if result is NotImplemented:
        names = ["a", "b"] if len(lists) == 2 else [f"lists[{i}]" for i in range(len(lists))]
        result = _core.combine_sets(kind, keys_together(lists, names), *rest)
    return result


def intersect(
    a: ArrayLike,
    b: ArrayLike,
    *more: ArrayLike,
    return_indices: bool = False,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The distinct keys that all the sorted inputs hold. All NaNs are one value.

    With `return_indices` it returns them and, for each input, where they first stand in it.
    With `assume_sorted` it takes time by the shortest input.
    """
    rest = (bool(return_indices), descending, assume_sorted, parameters)
    return _combine(_INTERSECT, (a, b, *more), *rest)


def union(
    a: ArrayLike,
    b: ArrayLike,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The distinct keys that either sorted input holds."""
    return _combine(_UNION, (a, b), False, descending, assume_sorted, parameters)


def difference(
    a: ArrayLike,
    b: ArrayLike,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The distinct keys of sorted `a` that sorted `b` lacks."""
    return _combine(_DIFFERENCE, (a, b), False, descending, assume_sorted, parameters)


def symmetric_difference(
    a: ArrayLike,
    b: ArrayLike,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The distinct keys that just one of the sorted inputs holds."""
    return _combine(_SYMMETRIC_DIFFERENCE, (a, b), False, descending, assume_sorted, parameters)


def _runs(keys: Any, values: Any, *rest: object) -> Any:
    result = _core.find_runs(keys, values, *rest)
    if result is NotImplemented:
        values = None if values is None else as_array(values, "values")
        result = _core.find_runs(as_keys(keys, "keys"), values, *rest)
    if result is NotImplemented:
        raise TypeError("values must be an array")
    return result


def unique(
    keys: ArrayLike,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """The distinct keys of a sorted array. Unsorted input raises ValueError.

    With `assume_sorted` it does not, and only adjacent duplicates go.
    """
    return _runs(keys, None, _UNIQUE, descending, assume_sorted, parameters)


def run_lengths(keys: ArrayLike, *, parameters: str | None = None) -> Any:
    """`(keys, counts)` of each run of adjacent equal keys, which need not be sorted."""
    return _runs(keys, None, _RUN_LENGTHS, False, False, parameters)


def reduce_by_key(
    keys: ArrayLike, values: ArrayLike, op: str = "sum", *, parameters: str | None = None
) -> Any:
    """`(keys, results)` of each run of adjacent equal keys, which need not be sorted.

    `op` is "sum", "min" or "max", which follow the functions of those names, "first" or "last".
    """
    if op not in _FOLDS:
        raise ValueError(f"op is {op!r}; it must be one of {', '.join(_FOLDS)}")
    return _runs(keys, values, _FOLDS.index(op), False, False, parameters)
