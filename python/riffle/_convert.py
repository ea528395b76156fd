"""Turns what users pass into arrays of one dtype, without changing any value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riffle import _dlpack
from riffle._core import TensorBase, may_have_rounded

Array = NDArray[Any] | TensorBase

# These have no dtype of their own, so they take that of the arrays beside them if they can.
_UNTYPED = (list, tuple, range, int, float)
_NUMBERS = "biuf"
_KEYS = _NUMBERS + "Mm"


def _is_untyped(x: object) -> bool:
    return isinstance(x, _UNTYPED) and not isinstance(x, np.generic)


def _equal_numbers(array: NDArray[Any], original: object) -> bool:
    """Compares as Python does, which is exact between integers and floats."""
    exact = np.array(original, dtype=object)
    return bool(((array.astype(object) == exact) | (exact != exact)).all())


def _from_untyped(x: Any, name: str) -> NDArray[Any]:
    array = np.asarray(x)
    if may_have_rounded(array) and not _equal_numbers(array, x):
        raise TypeError(f"no one dtype holds every number of {name} exactly")
    return array


def as_array(x: Any, name: str) -> Array:
    """`x` as a native NumPy array, or as a Tensor if it is one or is on a device. Copies little."""
    if type(x) is list:
        return _from_untyped(x, name)
    if isinstance(x, TensorBase) or (type(x) is np.ndarray and x.dtype.isnative):
        return x
    if isinstance(x, np.number):
        return np.asarray(x)
    if _is_untyped(x):
        return _from_untyped(x, name)
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass {name}.compressed() or {name}.filled()")
    if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        shared: TensorBase = _dlpack.imported(x)
        return shared.numpy() if shared.device == "cpu" else shared
    array = np.asarray(memoryview(x) if isinstance(x, bytes) else x)
    return array.astype(array.dtype.newbyteorder("=")) if array.dtype.byteorder == ">" else array


def _is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in _NUMBERS or dtype.name == "bfloat16"


def _is_string(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "S" or (dtype.type is np.void and dtype.names is None)


def converts_safely(source: np.dtype[Any], dtype: np.dtype[Any]) -> bool:
    """Whether `dtype` holds every value of `source`, but that a finer time unit may overflow."""
    related = source.kind == dtype.kind or (_is_number(source) and _is_number(dtype))
    # NumPy calls it safe to turn 64-bit integers into floats.
    rounds = source.kind in "iu" and dtype.kind == "f" and source.itemsize >= dtype.itemsize
    return related and not rounds and np.can_cast(source, dtype)


def _exactly_as(array: NDArray[Any], untyped: bool, dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """The array with that dtype, or None if a value could change."""
    source = array.dtype
    if source == dtype:
        return array
    if untyped and array.size == 0:
        return np.empty(array.shape, dtype)
    if untyped and _is_number(source) and _is_number(dtype):
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if array.ndim == 0:
            was, now = array.item(), converted.item()
            return converted if was == now or (was != was and now != now) else None
        if source.kind in "iu" and dtype.char == "d" and not may_have_rounded(converted):
            return converted
        keeps_nans = (np.isnan(converted) == np.isnan(array)).all()
        return converted if keeps_nans and _equal_numbers(converted, array) else None
    if not converts_safely(source, dtype):
        return None
    try:
        converted = array.astype(dtype)
    except OverflowError:
        return None
    overflows = dtype.kind in "Mm" and not np.array_equal(
        converted.astype(source), array, equal_nan=True
    )
    return None if overflows else converted


def exactly(
    x: object, dtype: np.dtype[Any], name: str, error: type[Exception] = ValueError
) -> NDArray[Any]:
    """Numbers of any dtype as a NumPy array of this one, if that holds them all."""
    array = np.asarray(as_array(x, name))
    converted = _exactly_as(array, False, dtype)
    if converted is None:
        converted = _exactly_as(array, True, dtype)
    if converted is None:
        raise error(f"{name} has values that {dtype} cannot hold")
    return converted


def _candidates(arrays: Sequence[Array], untyped: Sequence[bool]) -> list[np.dtype[Any]]:
    """The dtypes to try: that of the typed arrays, and then that of all."""
    typed = {array.dtype for array, loose in zip(arrays, untyped, strict=True) if not loose}
    filled = {array.dtype for array in arrays if 0 not in array.shape}
    found = []
    for dtypes in (typed, typed | filled or {arrays[0].dtype}):
        try:
            found.append(next(iter(dtypes)) if len(dtypes) == 1 else np.result_type(*dtypes))
        except (TypeError, ValueError, OverflowError):
            continue
    return found


def common_arrays(inputs: Sequence[object], names: Sequence[str]) -> list[Array]:
    """The inputs as arrays of one dtype. Tensors are never converted."""
    arrays = list(map(as_array, inputs, names))
    first = arrays[0].dtype
    for array in arrays:
        if array.dtype != first:
            break
    else:
        return arrays
    untyped = list(map(_is_untyped, inputs))
    for dtype in _candidates(arrays, untyped):
        converted = [
            (array if array.dtype == dtype else None)
            if isinstance(array, TensorBase)
            else _exactly_as(array, loose, dtype)
            for array, loose in zip(arrays, untyped, strict=True)
        ]
        if all(array is not None for array in converted):
            return [array for array in converted if array is not None]
    other = next(i for i, array in enumerate(arrays) if array.dtype != arrays[0].dtype)
    raise TypeError(
        f"{names[0]} is {arrays[0].dtype} but {names[other]} is {arrays[other].dtype}, "
        "and they cannot be converted to one dtype without risk; convert them yourself"
    )


def _checked_keys(array: Array, name: str) -> Array:
    dtype = array.dtype
    is_plain = (dtype.kind in _KEYS or _is_number(dtype)) and dtype.itemsize <= 8
    if not (is_plain or _is_string(dtype)):
        raise TypeError(
            f"{name} is {dtype}; "
            "keys must be booleans, integers, floats of up to 64 bits, times, or byte strings"
        )
    return array


def as_keys(x: object, name: str) -> Array:
    return _checked_keys(as_array(x, name), name)


def common_keys(inputs: Sequence[object], names: Sequence[str]) -> tuple[Array, ...]:
    """Beside an array of byte strings, `bytes` is one more of them, and not a buffer."""
    if any(isinstance(x, bytes) for x in inputs):
        dtypes = [as_array(x, name).dtype for x, name in zip(inputs, names, strict=True)]
        kind = next((dtype.kind for dtype in dtypes if _is_string(dtype)), None)
        inputs = [np.array(x, kind) if kind and isinstance(x, bytes) else x for x in inputs]
    arrays = common_arrays(inputs, names)
    _checked_keys(arrays[0], names[0])
    return tuple(arrays)


def common_values(inputs: Sequence[object], names: Sequence[str]) -> tuple[Array, ...]:
    return tuple(
        array if isinstance(array, TensorBase) else np.asarray(array, order="C")
        for array in common_arrays(inputs, names)
    )


def output_pair(out: object) -> tuple[object, object]:
    if out is None:
        return None, None
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("there are two results, so out must be a pair")
    return out[0], out[1]
