"""Dask arrays in, tasks, and Dask arrays out."""

import math
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from riffle._convert import as_array

# The most results that meet in a task of a tree, and the most ways that an exchange splits one.
FAN = 32


def one_dimensional(x: Any, name: str) -> da.Array:
    array = x if isinstance(x, da.Array) else da.asarray(as_array(x, name))
    if array.ndim != 1:
        raise ValueError(f"{name} has {array.ndim} dimensions, but must have one")
    return array


def blocks(array: da.Array) -> list[TaskRef]:
    return [TaskRef((array.name, index)) for index in range(array.npartitions)]


def is_known(length: float) -> bool:
    """Dask gives NaN for a length that depends on the data."""
    return not math.isnan(length)


class Graph:
    """The tasks of one call. Equal calls on equal arrays give equal keys."""

    def __init__(self, operation: str, inputs: Sequence[da.Array], *options: object) -> None:
        self._operation = operation
        self._inputs = inputs
        self._token = tokenize(operation, [array.name for array in inputs], options)
        self._tasks: dict[Any, Task] = {}

    def _name(self, part: str) -> str:
        return f"riffle-{part}-{self._token}"

    def add(self, function: Callable[..., Any], *arguments: object) -> TaskRef:
        key = (self._name(function.__name__.strip("_")), len(self._tasks))
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def reduce(
        self, function: Callable[..., Any], parts: Sequence[TaskRef], *options: object
    ) -> TaskRef:
        """A tree of `function(*options, *neighbours)`, which keeps the order of the parts."""
        while len(parts) > 1:
            starts = range(0, len(parts), FAN)
            parts = [self.add(function, *options, *parts[s : s + FAN]) for s in starts]
        return parts[0]

    def arrays(
        self, results: Sequence[TaskRef], lengths: Sequence[float], dtypes: Sequence[np.dtype[Any]]
    ) -> tuple[da.Array, ...]:
        """An array for each dtype. Each result is a tuple with one chunk of them all."""
        work = self._name(self._operation)
        graph = HighLevelGraph.from_collections(work, self._tasks, dependencies=self._inputs)
        arrays = []
        for column, dtype in enumerate(dtypes):
            name = self._name(f"column{column}")
            layer = {(name, i): Task((name, i), getitem, r, column) for i, r in enumerate(results)}
            whole = HighLevelGraph(
                {**graph.layers, name: layer}, {**graph.dependencies, name: {work}}
            )
            arrays.append(da.Array(whole, name, (tuple(lengths),), meta=np.empty(0, dtype)))
        return tuple(arrays)
