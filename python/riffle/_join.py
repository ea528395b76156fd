"""Joins of sorted keys."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riffle import _core
from riffle._convert import exactly
from riffle._sorted import keys_together
from riffle._tensor import Tensor

_EQUAL = {"inner": 0, "left": 1}
_ASOF = {"backward": 2, "forward": 3, "nearest": 4}


def _kind(how: str, direction: str) -> int:
    if how != "asof" and how not in _EQUAL:
        raise ValueError(f"how is {how!r}; it must be 'inner', 'left' or 'asof'")
    if direction not in _ASOF:
        raise ValueError(f"direction is {direction!r}; it must be one of {', '.join(_ASOF)}")
    if how != "asof" and direction != "backward":
        raise ValueError("only an as-of join has a direction")
    return _ASOF[direction] if how == "asof" else _EQUAL[how]


def _columns(side: Any) -> Sequence[Any]:
    is_several = isinstance(side, list | tuple) and len(side) > 0 and not np.isscalar(side[0])
    return side if is_several else [side]


def _by_columns(by: Any) -> tuple[Any, ...]:
    """Left and right in turn."""
    if not isinstance(by, list | tuple) or len(by) != 2:
        raise TypeError("by must be a pair: the left side's column or columns, and the right's")
    left, right = map(_columns, by)
    if len(left) != len(right):
        raise ValueError(f"by has {len(left)} left columns but {len(right)} right ones")
    return tuple(
        column
        for c, pair in enumerate(zip(left, right, strict=True))
        for column in keys_together(pair, (f"left_by[{c}]", f"right_by[{c}]"))
    )


def _tolerance(given: Any, keys: np.dtype[Any]) -> Any:
    """A number of no dimensions, in the unit of the keys."""
    if isinstance(given, datetime.timedelta):
        given = np.timedelta64(given)
    if isinstance(given, np.timedelta64) != (keys.kind in "Mm"):
        raise TypeError("times, and only they, take a timedelta as their tolerance")
    if np.ndim(given) != 0 or not given >= np.zeros_like(given):
        raise ValueError(f"tolerance is {given}; it must be one value that is not negative")
    if keys.kind in "Mm":
        given = given // np.ones((), keys.str.replace("M8", "m8"))
    if keys.kind in "biuMm":
        return np.array(int(min(np.asarray(given).item(), 2**64 - 1)), np.uint64)
    return exactly(given, np.dtype(np.float64), "tolerance")


def _count(size: Any) -> int:
    return int((size.numpy() if isinstance(size, Tensor) else size)[0])


def join(
    left: ArrayLike,
    right: ArrayLike,
    how: str = "inner",
    by: Any = None,
    *,
    direction: str = "backward",
    tolerance: Any = None,
    capacity: int | None = None,
    descending: bool = False,
    assume_sorted: bool = False,
    parameters: str | None = None,
) -> Any:
    """`(left_indices, right_indices)` of the matching sorted keys, ordered by left and then right.

    `how` is "inner", "left" or "asof". No match is `len(right)`, and NaN and NaT match nothing.

    An as-of join gives each left key the last right key that is not after it; with
    `direction="forward"` the first that is not before it; with "nearest" the last of the nearest.
    A match is at most `tolerance` away, and with `by=(left_column, right_column)` in the same
    group. Each side of `by` may be a list of integer columns.

    The other joins find their own size, unless `capacity` gives the most pairs to allow.
    """
    kind = _kind(how, direction)
    columns = () if by is None else _by_columns(by)
    if tolerance is not None:
        left, right = keys = keys_together((left, right), ("left", "right"))
        tolerance = _tolerance(tolerance, keys[0].dtype)
    if capacity is not None and capacity < 0:
        raise ValueError(f"capacity is {capacity}; it must not be negative")
    rest = (kind, tolerance, columns, 0 if how == "asof" else capacity, descending)
    result = _core.join(left, right, *rest, assume_sorted, parameters)
    if result is NotImplemented:
        left, right = keys_together((left, right), ("left", "right"))
        result = _core.join(left, right, *rest, assume_sorted, parameters)
    if isinstance(result, tuple):
        return result
    # Finding the size has verified the keys.
    return _core.join(left, right, *rest[:3], _count(result), descending, True, parameters)


def join_size(
    left: ArrayLike,
    right: ArrayLike,
    how: str = "inner",
    *,
    descending: bool = False,
    assume_sorted: bool = False,
) -> int:
    """The number of pairs that `join` would give, in time that does not grow with it."""
    keys = keys_together((left, right), ("left", "right"))
    kind = _kind(how, "backward")
    return _count(_core.join(*keys, kind, None, (), ..., descending, assume_sorted, None))
