"""The operators of a Tensor."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from riffle import _core
from riffle import _elementwise as each

_Method = Callable[[Any, Any], Any]
_OPERANDS = (_core.TensorBase, int, float, list, tuple, np.ndarray, np.generic)


def _forward(function: _Method) -> _Method:
    return lambda self, other: (
        function(self, other)
        if isinstance(other, _OPERANDS) or hasattr(other, "__dlpack__")
        else NotImplemented
    )


def _methods(function: each.Binary) -> tuple[_Method, _Method, _Method]:
    """Plain, reflected and in place."""
    return (
        _forward(function),
        _forward(lambda self, other: function(other, self)),
        lambda self, other: function(self, other, out=self),
    )


def _require_masks(*operands: Any) -> None:
    for x in operands:
        if not isinstance(x, bool) and getattr(x, "dtype", None) != np.bool_:
            raise TypeError(f"&, |, ^ and ~ take booleans, not {getattr(x, 'dtype', type(x))}")


def _of_masks(function: each.Binary) -> each.Binary:
    def checked(a: Any, b: Any, *, out: Any = None) -> Any:
        _require_masks(a, b)
        return function(a, b, out=out)

    return checked


class Operators(_core.TensorBase):
    __slots__ = ()
    # So that NumPy leaves `array + tensor` to the Tensor.
    __array_priority__ = 100
    __hash__ = _core.TensorBase.__hash__

    __add__, __radd__, __iadd__ = _methods(each.add)
    __sub__, __rsub__, __isub__ = _methods(each.subtract)
    __mul__, __rmul__, __imul__ = _methods(each.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _methods(each.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _methods(each.floor_divide)
    __and__, __rand__, __iand__ = _methods(_of_masks(each.logical_and))
    __or__, __ror__, __ior__ = _methods(_of_masks(each.logical_or))
    __xor__, __rxor__, __ixor__ = _methods(_of_masks(each.logical_xor))
    __eq__ = _forward(each.equal)
    __ne__ = _forward(each.not_equal)
    __lt__ = _forward(each.less)
    __le__ = _forward(each.less_equal)
    __gt__ = _forward(each.greater)
    __ge__ = _forward(each.greater_equal)

    def __neg__(self) -> Any:
        return each.negative(self)

    def __abs__(self) -> Any:
        return each.abs(self)

    def __invert__(self) -> Any:
        _require_masks(self)
        return each.logical_not(self)

    def astype(self, dtype: DTypeLike) -> Any:
        """A copy with another dtype, as `riffle.cast` makes it."""
        return each.cast(self, dtype)

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())
