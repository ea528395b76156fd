"""Planning memory, and giving it back."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riffle import _core
from riffle._convert import exactly


def plan_memory(
    begin: ArrayLike,
    end: ArrayLike,
    size: ArrayLike,
    seconds: float | None = None,
    *,
    alignment: ArrayLike = 1,
) -> NDArray[np.int64]:
    """An offset for each buffer, such that no two that are live together overlap.

    Buffer i is live from `begin[i]` up to but not including `end[i]`. `alignment` is a power of
    two, or one for each buffer. The default is quick and always gives the same plan; with
    `seconds`, it searches that long for a smaller one.
    """
    given = {"begin": begin, "end": end, "size": size, "alignment": alignment}
    columns = {name: exactly(x, np.dtype(np.int64), name) for name, x in given.items()}
    shape = columns["begin"].shape
    for name, column in columns.items():
        if len(shape) != 1 or (column.shape != shape and (name != "alignment" or column.ndim)):
            raise ValueError(
                f"{name} has shape {column.shape}; it needs one number for each buffer"
            )
        if name in ("size", "alignment") and (column < 0).any():
            raise ValueError(f"{name} is negative")
    table = np.stack(np.broadcast_arrays(*columns.values()), axis=1)
    return _core.plan_memory(np.ascontiguousarray(table), seconds or 0)


def empty_cache(device: str = "cpu") -> None:
    """Gives the memory that Riffle keeps for reuse on a device back to the system."""
    _core.empty_cache(device)
