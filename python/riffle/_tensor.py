"""Arrays on a device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from riffle import _core, _dlpack
from riffle._convert import as_array
from riffle._operators import Operators

_PLAIN = (None, None, None)


class Tensor(Operators):
    """An array on a device. Make one with `tensor`; operations on Tensors give Tensors.

    Integers, slices and `...` as indices give a Tensor over the same memory.
    """

    __slots__ = ("__weakref__",)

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

    def to(self, device: str) -> "Tensor":
        """This Tensor if it is on that device, or else a copy there."""
        return self if self._is_on(device) else self._copy_to(device)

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
