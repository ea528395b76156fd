"""Sort and merge. Both turn every chunk into a sorted run, and then merge all runs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from riffle import _sort
from riffle._convert import common_keys, common_values, exactly
from riffle._sorted import searchsorted
from riffle.dask._exchange import Bundle, Columns, exchange, whole_run
from riffle.dask._graph import Graph, blocks, is_known, one_dimensional
from riffle.dask._splitters import even_bounds

_Dtypes = Sequence[np.dtype[Any]]


class _Input(NamedTuple):
    name: str
    columns: tuple[da.Array, ...]


def _input(name: str, x: object, values_name: str, values: object) -> _Input:
    keys = one_dimensional(x, name)
    if values is None:
        return _Input(name, (keys,))
    carried = one_dimensional(values, values_name)
    if is_known(keys.size) and is_known(carried.size):
        if keys.size != carried.size:
            raise ValueError(f"{values_name} has {carried.size} elements, but {name} {keys.size}")
        # Dask does not rechunk an empty array.
        carried = carried.rechunk(keys.chunks) if keys.size else da.empty_like(keys, carried.dtype)
    if keys.npartitions != carried.npartitions:
        raise ValueError(f"{name} and {values_name} must be chunked alike if a length is unknown")
    return _Input(name, (keys, carried))


def _dtypes(inputs: Sequence[_Input]) -> _Dtypes:
    """Those that the same call on NumPy arrays would give."""
    keys, *values = (
        [np.empty(0, array.dtype) for array in column]
        for column in zip(*(given.columns for given in inputs), strict=True)
    )
    key_names = [given.name for given in inputs]
    value_names = [f"values[{i}]" for i in range(len(inputs))]
    return [
        common_keys(keys, key_names)[0].dtype,
        *(common_values(column, value_names)[0].dtype for column in values),
    ]


def _columns(name: str, dtypes: _Dtypes, chunks: Sequence[object]) -> Columns:
    columns = tuple(exactly(x, t, name, TypeError) for x, t in zip(chunks, dtypes, strict=True))
    if len(columns[0]) != len(columns[-1]):
        raise ValueError(f"{name} has {len(columns[0])} keys, but {len(columns[-1])} values")
    return columns


def _sort_chunk(run: int, dtypes: _Dtypes, descending: bool, *chunks: object) -> Bundle:
    result = _sort.sort(*_columns(f"chunk {run} of x", dtypes, chunks), descending=descending)
    return whole_run(run, result if len(chunks) > 1 else (result,))


def _take_chunk(
    run: int, name: str, dtypes: _Dtypes, verify: bool, descending: bool, *chunks: object
) -> Bundle:
    """It is verified here, before sampling can stumble on its disorder with a vaguer message."""
    columns = _columns(name, dtypes, chunks)
    try:
        if verify:
            searchsorted(columns[0], columns[0][:1], descending=descending)
    except ValueError as error:
        raise ValueError(str(error).replace("searchsorted: keys", f"merge: {name}")) from None
    return whole_run(run, columns)


def _ends(run: Bundle) -> NDArray[Any]:
    keys = run.pieces[0].columns[0]
    return np.concatenate([keys[:1], keys[-1:]])


def _verify_seams(name: str, descending: bool, *ends: NDArray[Any]) -> None:
    last = ends[0][:0]
    for chunk, pair in enumerate(ends):
        if len(last) and len(pair) and searchsorted(pair[:1], last, descending=descending)[0]:
            raise ValueError(
                f"merge: {name} is not sorted in {'de' if descending else 'a'}scending order: "
                f"the first key of chunk {chunk} belongs before the previous one"
            )
        last = pair[1:] if len(pair) else last


def _graph(operation: str, inputs: Sequence[_Input], *options: object) -> Graph:
    arrays = [array for given in inputs for array in given.columns]
    return Graph(operation, arrays, [given.name for given in inputs], *options)


def _chunks(given: _Input) -> Iterable[tuple[int, tuple[TaskRef, ...]]]:
    return enumerate(zip(*map(blocks, given.columns), strict=True))


def _merged(
    graph: Graph,
    inputs: Sequence[_Input],
    runs: Sequence[TaskRef],
    dtypes: _Dtypes,
    descending: bool,
    checks: Sequence[TaskRef] = (),
) -> Any:
    count = sum(given.columns[0].size for given in inputs)
    lengths = [math.nan] * len(runs)
    if is_known(count):
        lengths = np.diff(even_bounds(count, max(min(len(runs), count), 1))).tolist()
    results = exchange(graph, runs, len(lengths), dtypes, descending, checks)
    arrays = graph.arrays(results, lengths, dtypes)
    return arrays if len(arrays) > 1 else arrays[0]


def sort(x: object, values: object = None, *, descending: bool = False) -> Any:
    """Sorts stably, into as many chunks as `x` has, whose lengths differ by at most one.

    With `values` it returns `(keys, values)`; compute them together, since they share the work.
    """
    inputs = [_input("x", x, "values", values)]
    graph, dtypes = _graph("sort", inputs, descending), _dtypes(inputs)
    runs = [graph.add(_sort_chunk, i, dtypes, descending, *c) for i, c in _chunks(inputs[0])]
    return _merged(graph, inputs, runs, dtypes, descending)


def _merge_named(
    arrays: dict[str, object],
    values: Iterable[object] | None,
    descending: bool,
    assume_sorted: bool,
) -> Any:
    carried = [None] * len(arrays) if values is None else list(values)
    if not arrays:
        raise ValueError("there must be at least one run")
    if len(carried) != len(arrays) or (values is not None and any(v is None for v in carried)):
        raise ValueError(f"values must hold one array for each of the {len(arrays)} runs")
    inputs = [
        _input(name, arrays[name], f"values[{i}]", carried[i]) for i, name in enumerate(arrays)
    ]
    graph, dtypes = _graph("merge", inputs, descending, assume_sorted), _dtypes(inputs)
    runs: list[TaskRef] = []
    checks = []
    for given in inputs:
        ends = []
        for index, chunks in _chunks(given):
            name = f"chunk {index} of {given.name}"
            runs.append(
                graph.add(
                    _take_chunk, len(runs), name, dtypes, not assume_sorted, descending, *chunks
                )
            )
            if not assume_sorted:
                ends.append(graph.add(_ends, runs[-1]))
        if ends:
            checks.append(graph.add(_verify_seams, given.name, descending, *ends))
    return _merged(graph, inputs, runs, dtypes, descending, checks)


def merge(
    a: object,
    b: object,
    values: Sequence[object] | None = None,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
) -> Any:
    """Merges two sorted arrays, into as many even chunks as both have. On ties `a` comes first.

    With `values=(a_values, b_values)` it returns `(keys, values)`. Unsorted input raises
    ValueError when the result is computed, unless `assume_sorted` is set.
    """
    return _merge_named({"a": a, "b": b}, values, descending, assume_sorted)


def merge_many(
    runs: Iterable[object],
    values: Iterable[object] | None = None,
    *,
    descending: bool = False,
    assume_sorted: bool = False,
) -> Any:
    """Merges one or more sorted arrays, as `merge` does two."""
    named = {f"runs[{i}]": run for i, run in enumerate(runs)}
    return _merge_named(named, values, descending, assume_sorted)
