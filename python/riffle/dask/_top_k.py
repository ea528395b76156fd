"""Top-k as a tree: the best of each chunk, and then the best of those."""

import operator
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from riffle import _sort
from riffle._convert import common_keys
from riffle.dask._graph import Graph, blocks, is_known, one_dimensional


class _Best(NamedTuple):
    """Of a stretch of the array, with indices that count from its start."""

    keys: NDArray[Any]
    indices: NDArray[np.int64]
    length: int


def _check(k: int, length: float) -> None:
    if k < 0:
        raise ValueError(f"top_k: k is {k}, but must not be negative")
    if is_known(length) and k > length:
        raise ValueError(f"top_k: k is {k}, but x has only {length} elements")


def _best_of_chunk(k: int, largest: bool, chunk: NDArray[Any]) -> _Best:
    keys, indices = _sort.top_k(chunk, min(k, len(chunk)), largest)
    return _Best(keys, indices, len(chunk))


def _best_of_neighbours(k: int, largest: bool, *parts: _Best) -> _Best:
    # Equal keys stand in the order of their indices, both within a part and between parts.
    keys, chosen, _ = _best_of_chunk(k, largest, np.concatenate([part.keys for part in parts]))
    starts = np.cumsum([0, *(part.length for part in parts)])
    indices = np.concatenate([part.indices + starts[i] for i, part in enumerate(parts)])
    return _Best(keys, indices[chosen], int(starts[-1]))


def _complete(k: int, best: _Best) -> _Best:
    _check(k, best.length)
    return best


def top_k(x: object, k: int, largest: bool = True) -> tuple[da.Array, ...]:
    """`(values, indices)` of the best `k`, best first, in one chunk. The lowest index wins ties."""
    array, k = one_dimensional(x, "x"), operator.index(k)
    _check(k, array.size)
    (like,) = common_keys([np.empty(0, array.dtype)], ["x"])
    graph = Graph("top_k", [array], k, largest)
    parts = [graph.add(_best_of_chunk, k, largest, chunk) for chunk in blocks(array)]
    best = graph.add(_complete, k, graph.reduce(_best_of_neighbours, parts, k, largest))
    return graph.arrays([best], [k], [like.dtype, np.dtype(np.int64)])
