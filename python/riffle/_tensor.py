"""Arrays on a device."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from riffle import _core, _dlpack
from riffle._convert import as_array
from riffle._operators import Operators

_PLAIN = (None, None, None)


class Tensor(Operators):
    """An array on a device. Make one with `tensor`; operations on Tensors give Tensors."""

    __slots__ = ("__weakref__",)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def _channels(self) -> tuple[int | None, NDArray[Any] | None, NDArray[Any] | None]:
        if self._is_traced:
            raise TypeError("a traced value has no scales yet; return it from the fused function")
        return _core.quantization(self) or _PLAIN

    @property
    def axis(self) -> int | None:
        """The axis of the channels, if it is quantized per channel."""
        return self._channels()[0]

    @property
    def scales(self) -> NDArray[np.float32] | None:
        """A copy of the scales, one per channel or one in all; None if it is not quantized."""
        return self._channels()[1]

    @property
    def zero_points(self) -> NDArray[Any] | None:
        """A copy of the zero points, likewise."""
        return self._channels()[2]

    @property
    def T(self) -> "Tensor":
        """The same memory with the axes reversed."""
        result = self
        for axis in range(self.ndim // 2):
            result = result.swapaxes(axis, -1 - axis)
        return result

    def reshape(self, *shape: Any) -> "Tensor":
        """The same memory in another shape, in which one length may be -1."""
        return self._reshape(np.broadcast_to(np.int8(0), self.shape).reshape(*shape).shape)

    def to(self, device: str) -> "Tensor":
        """This Tensor if it is on that device, or else a copy there."""
        return self if self._is_on(device) else self._copy_to(device)

    def _sliced(self, axis: int, chosen: range) -> "Tensor":
        return self._slice(axis, max(chosen.start, 0), len(chosen), chosen.step)

    def __getitem__(self, key: Any) -> "Tensor":
        """Integers, slices and `...` give a Tensor over the same memory."""
        if type(key) is slice and (shape := self.shape):
            return self._sliced(0, range(shape[0])[key])
        parts = list(key) if isinstance(key, tuple) else [key]
        for position, part in enumerate(parts):
            if part is Ellipsis:
                parts[position : position + 1] = [slice(None)] * (self.ndim + 1 - len(parts))
                break
        if len(parts) > self.ndim:
            raise IndexError(f"{len(parts)} indices for a Tensor of {self.ndim} dimensions")
        result = self
        # From the last axis, so that dropping one does not renumber those still to come.
        for axis, part in reversed(list(enumerate(parts))):
            positions = range(self.shape[axis])
            if isinstance(part, slice):
                result = result._sliced(axis, positions[part])
            elif isinstance(part, bool) or not hasattr(part, "__index__"):
                raise TypeError(f"a Tensor takes integers, slices and ..., not {part!r}")
            elif -len(positions) <= operator.index(part) < len(positions):
                result = result._index(axis, positions[part])
            else:
                raise IndexError(f"index {part} is outside axis {axis}, of length {len(positions)}")
        return result

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a Tensor of no dimensions has no length")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        shares = self.device == "cpu"
        if copy is False and not shares:
            raise ValueError(f"a Tensor on {self.device} becomes a NumPy array only by copying")
        convert = np.array if copy and shares else np.asarray
        return convert(self.numpy(), dtype=dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, number = self.device.partition(":")
        return {"cpu": _dlpack.CPU, "cuda": _dlpack.CUDA}.get(kind, _dlpack.OPENCL), int(
            number or 0
        )

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """This waits for the work on the Tensor, so any `stream` will do."""
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or dl_device != (_dlpack.CPU, 0)):
            raise BufferError(f"a Tensor on {self.device} can leave it only as a copy on the CPU")
        source = self._copy_to("cpu" if moves else self.device) if moves or copy else self
        return _core.to_capsule(
            source, bool(max_version and max_version[0] >= 1), source is not self
        )

    def __repr__(self) -> str:
        if self._is_traced:
            return f"Tensor(traced, dtype={self.dtype}, device={self.device!r})"
        quantized = ", quantized" if self._is_quantized else ""
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r}{quantized})"


_core.set_tensor_class(Tensor)


def tensor(x: object, device: str = "cpu", *, copy: bool = False) -> Tensor:
    """`x` on a device: "cpu", "opencl", "cuda", or a numbered one such as "opencl:1".

    If `x` is there already, the Tensor shares its memory, unless `copy` is set.
    """
    array = as_array(x, "x")
    if isinstance(array, np.ndarray):
        array = _core.share(array if array.flags.aligned else array.copy())
    assert isinstance(array, Tensor)
    return array._copy_to(device) if copy else array.to(device)


def from_dlpack(x: object) -> Tensor:
    """A Tensor over the memory of a DLPack producer or capsule, on whatever device that is."""
    result: Tensor = _dlpack.imported(x)
    return result
