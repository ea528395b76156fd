"""Arrays on a device."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from riffle import _core
from riffle._convert import host_array


class Tensor(_core.TensorBase):
    """An array on a device. Make one with `tensor`; operations on Tensors give Tensors."""

    __slots__ = ("__weakref__",)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a Tensor of no dimensions has no length")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Tensor becomes a NumPy array only by copying")
        return np.asarray(self.numpy(), dtype=dtype)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"


_core.set_tensor_class(Tensor)


def tensor(x: object, device: str = "cpu") -> Tensor:
    """A copy of `x` on a device: "cpu", "opencl", "cuda", or a numbered one such as "opencl:1"."""
    result: Tensor = _core.upload(host_array(x, "x"), device)
    return result
