"""Elementwise operations, with NumPy's broadcasting and result types."""

import builtins
import contextlib
import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from riffle import _core
from riffle._convert import Array, as_array, as_keys, converts_safely, exactly

_run = _core.elementwise
_CAST = _core.elementwise_number("cast")
_converts_safely = functools.lru_cache(maxsize=4096)(converts_safely)
_WHERE = _core.elementwise_number("where")
_BOOL = np.dtype(bool)
_NO_CONTEXT = contextlib.nullcontext()


class Unary(Protocol):
    def __call__(self, x: Any, *, out: Any = None) -> Any: ...


class Binary(Protocol):
    def __call__(self, a: Any, b: Any, *, out: Any = None) -> Any: ...


def _is_weak(x: object) -> bool:
    """Python's own numbers take the type of the arrays beside them."""
    return type(x) in (int, float)


def _as_operand(x: Any, name: str) -> Any:
    return x if _is_weak(x) else as_keys(x, name)


def _describe(x: Any) -> str:
    return repr(x) if _is_weak(x) else str(x.dtype)


@functools.lru_cache(maxsize=4096)
def _resolve_kinds(name: str, kinds: tuple[Any, ...]) -> tuple[np.dtype[Any], ...]:
    """The dtypes of the inputs and of the result, from dtypes and the types of Python's numbers."""
    ufunc, typed = getattr(np, name), {kind for kind in kinds if isinstance(kind, np.dtype)}
    if len(typed) == 1 and (only := next(iter(typed))).name == "bfloat16":
        # NumPy would widen it beside a Python number.
        gives = ufunc.resolve_dtypes((*[np.dtype("f4")] * len(kinds), None))[-1]
        return (*[only] * len(kinds), gives if gives == _BOOL else only)
    dtypes: tuple[np.dtype[Any], ...] = ufunc.resolve_dtypes(
        (*(kinds if typed else map(np.dtype, kinds)), None)
    )
    given = " and ".join(str(getattr(kind, "__name__", kind)) for kind in kinds)
    if name == "floor_divide" and dtypes[-1].kind not in "iu":
        raise TypeError(f"floor_divide takes integers, not {given}")
    if len({dtype.kind in "iu" and dtype for dtype in dtypes[:-1]}) > 1:
        # NumPy compares int64 with uint64, and multiplies times by numbers.
        raise TypeError(f"{name} does not take {given} together")
    return dtypes


def _resolve(name: str, operands: Sequence[Any]) -> tuple[np.dtype[Any], ...]:
    kinds: list[Any] = [type(x) if _is_weak(x) else x.dtype for x in operands]
    return _resolve_kinds(name, tuple(kinds))


@functools.cache
def _range_of(dtype: np.dtype[Any]) -> range:
    return range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def _converted(x: Any, dtype: np.dtype[Any]) -> Array | None:
    """None if a value could change, other than by rounding a Python number to a float."""
    if _is_weak(x):
        if dtype.kind in "iu":
            return np.array(x, dtype) if type(x) is int and x in _range_of(dtype) else None
        try:
            with np.errstate(over="ignore") if builtins.abs(x) > 60_000 else _NO_CONTEXT:
                return np.array(x, dtype)
        except OverflowError:
            return None
    result: Array = x
    if x.dtype == dtype:
        return result
    if dtype != _BOOL and not _converts_safely(x.dtype, dtype):
        return None
    if dtype.kind in "Mm":
        return exactly(x, dtype, "an input", TypeError) if isinstance(x, np.ndarray) else None
    result = _run(_CAST, None, dtype, x)
    return np.asarray(result) if isinstance(result, np.generic) else result


def _common(
    name: str, inputs: Sequence[Any], operands: Sequence[Any], dtypes: Sequence[np.dtype[Any]]
) -> list[Array]:
    """A list is judged by its numbers, and an array by its dtype."""
    converted = [
        exactly(x, dtype, "a list", TypeError)
        if isinstance(given, list | tuple | range) and dtype.kind == "f"
        else _converted(x, dtype)
        for given, x, dtype in zip(inputs, operands, dtypes, strict=False)
    ]
    if any(x is None for x in converted):
        raise TypeError(
            f"{name}: {' and '.join(map(_describe, operands))} would have to become {dtypes[0]}, "
            "which could change a value; convert with riffle.cast"
        )
    return [x for x in converted if x is not None]


def _widening(name: str, *kinds: Any) -> tuple[np.dtype[Any], np.dtype[Any]] | None:
    """The dtypes of the inputs and of the result, if plain casts lead there."""
    *inputs, result = _resolve_kinds("maximum" if name == "where" else name, kinds)
    typed = [kind for kind in kinds if isinstance(kind, np.dtype)]
    is_safe = len(set(inputs)) == 1 and all(converts_safely(kind, inputs[0]) for kind in typed)
    return (inputs[0], result) if is_safe else None


_core.set_widening_rules(_widening)


def _convert_and_run(name: str, number: int, out: Any, *inputs: Any) -> Any:
    names = ["x"] if len(inputs) == 1 else ["a", "b"]
    operands = list(map(_as_operand, inputs, names))
    result = _run(number, out, None, *operands)
    if result is not NotImplemented:
        return result
    dtypes = _resolve(name, operands)
    return _run(number, out, dtypes[-1], *_common(name, inputs, operands, dtypes))


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(name: str, doc: str) -> Unary:
    number = _core.elementwise_number(name)

    def function(x: Any, *, out: Any = None) -> Any:
        result = _run(number, out, None, x)
        return _convert_and_run(name, number, out, x) if result is NotImplemented else result

    named: Unary = _named(function, name, doc)
    return named


def _binary(name: str, doc: str) -> Binary:
    number = _core.elementwise_number(name)

    def function(a: Any, b: Any, *, out: Any = None) -> Any:
        result = _run(number, out, None, a, b)
        return _convert_and_run(name, number, out, a, b) if result is NotImplemented else result

    named: Binary = _named(function, name, doc)
    return named


add = _binary("add", "`a + b`. Integers wrap around.")
subtract = _binary("subtract", "`a - b`. Integers wrap around.")
multiply = _binary("multiply", "`a * b`. Integers wrap around.")
divide = _binary("divide", "`a / b`, correctly rounded. Integers become float64.")
floor_divide = _binary("floor_divide", "`a // b` of integers, and 0 where `b` is.")
minimum = _binary("minimum", "The lower of each pair. NaN wins, and -0 is below +0.")
maximum = _binary("maximum", "The higher of each pair. NaN wins, and +0 is above -0.")
equal = _binary("equal", "`a == b`.")
not_equal = _binary("not_equal", "`a != b`.")
less = _binary("less", "`a < b`.")
less_equal = _binary("less_equal", "`a <= b`.")
greater = _binary("greater", "`a > b`.")
greater_equal = _binary("greater_equal", "`a >= b`.")
logical_and = _binary("logical_and", "Whether both are other than zero.")
logical_or = _binary("logical_or", "Whether either is other than zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is other than zero.")
logical_not = _unary("logical_not", "Whether `x` is zero.")
negative = _unary("negative", "`-x`. Integers wrap around.")
abs = _unary("abs", "The magnitude. The lowest signed integer stays as it is.")
sqrt = _unary("sqrt", "The square root, correctly rounded.")
exp = _unary("exp", "The exponential, within 2 ulp.")
log = _unary("log", "The natural logarithm, within 2 ulp.")


def cast(x: Any, dtype: DTypeLike, *, out: Any = None) -> Any:
    """`x` as another dtype.

    An integer wraps into a narrower one. A float becomes an integer by dropping its fraction and
    saturating, and NaN becomes 0. Times go only to and from int64.
    """
    array = as_keys(x, "x")
    dtype = np.dtype(dtype)
    if dtype.kind in "Mm" and array.dtype.kind in "Mm" and array.dtype != dtype:
        raise TypeError(f"cast: x is {array.dtype}, and times go only to and from int64")
    return _run(_CAST, out, dtype, array)


def where(mask: Any, a: Any, b: Any, *, out: Any = None) -> Any:
    """`a` where `mask` is true, and otherwise `b`."""
    result = _run(_WHERE, out, None, a, b, mask)
    if result is not NotImplemented:
        return result
    mask = _converted(as_array(mask, "mask"), _BOOL)
    operands = [_as_operand(a, "a"), _as_operand(b, "b")]
    dtypes = _resolve("maximum", operands)
    return _run(_WHERE, out, dtypes[-1], *_common("where", (a, b), operands, dtypes), mask)
