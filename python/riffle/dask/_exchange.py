"""Brings the pieces of all runs that belong to one chunk of the result together, and merges them.

Cutting every run for every chunk would take a task for each pair. Past FAN chunks the pieces
travel in stages, bundled by ever narrower ranges of chunks, and are merged only at the end.
"""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from riffle._merge import merge_many
from riffle._sorted import searchsorted
from riffle.dask import _graph
from riffle.dask._splitters import (
    Splitters,
    Summary,
    choose_splitters,
    combine,
    even_bounds,
    sample,
)

# The keys, and their values if there are any.
Columns = tuple[NDArray[Any], ...]


# Tuples, because Dask knows how to weigh those when it places and spills data.
class Piece(NamedTuple):
    run: int
    start: int
    columns: Columns


class Bundle(NamedTuple):
    pieces: list[Piece]
    skipped: int  # elements of their runs that come before the pieces


def whole_run(run: int, columns: Columns) -> Bundle:
    return Bundle([Piece(run, 0, columns)], 0)


def _sample(bundle: Bundle, chunks: int) -> Summary:
    (piece,) = bundle.pieces
    return sample(piece.columns[0], piece.run, chunks)


def _splitters(summary: Summary, chunks: int, *_checks: None) -> Splitters:
    return choose_splitters(summary, chunks)


def _count_through(piece: Piece, splitters: Splitters, index: int, descending: bool) -> int:
    """How many elements of the piece do not come after a sample."""
    keys = piece.columns[0]
    if index < 0 or not len(keys):
        return 0
    run, position, _ = splitters.places[index].item()
    if run == piece.run:
        return int(min(max(position + 1 - piece.start, 0), len(keys)))
    needle, side = splitters.keys[index : index + 1], "right" if piece.run < run else "left"
    return int(searchsorted(keys, needle, side, descending=descending, assume_sorted=True)[0])


def _cut(bundle: Bundle, splitters: Splitters, first: int, last: int, descending: bool) -> Bundle:
    """What the chunks from `first` to `last` may need."""
    pieces, skipped = [], bundle.skipped
    for piece in bundle.pieces:
        start = _count_through(piece, splitters, int(splitters.below[first]), descending)
        end = _count_through(piece, splitters, int(splitters.above[last]), descending)
        skipped += start
        if start < end:
            # A view would keep the whole run in memory after Dask has released it.
            columns = tuple(column[start:end].copy() for column in piece.columns)
            pieces.append(Piece(piece.run, piece.start + start, columns))
    return Bundle(pieces, skipped)


def _gather(*bundles: Bundle) -> Bundle:
    pieces = [piece for bundle in bundles for piece in bundle.pieces]
    return Bundle(pieces, sum(bundle.skipped for bundle in bundles))


def _merge_pieces(
    splitters: Splitters,
    chunk: int,
    dtypes: Sequence[np.dtype[Any]],
    descending: bool,
    *bundles: Bundle,
) -> Columns:
    pieces, skipped = _gather(*bundles)
    if not pieces:
        return tuple(np.empty(0, dtype) for dtype in dtypes)
    in_order = sorted(pieces, key=lambda piece: piece.run)
    columns = zip(*(piece.columns for piece in in_order), strict=True)
    merged = merge_many(*columns, descending=descending, assume_sorted=True)
    start, end = splitters.bounds[chunk : chunk + 2] - skipped
    return tuple(column[start:end] for column in (merged if len(dtypes) > 1 else [merged]))


def _ways(chunks: int) -> int:
    """The narrowest split that needs no more stages than the widest one."""
    stages = next(s for s in range(1, 64) if _graph.FAN**s >= chunks)
    return next(ways for ways in range(1, _graph.FAN + 1) if ways**stages >= chunks)


def exchange(
    graph: _graph.Graph,
    runs: Sequence[TaskRef],
    chunks: int,
    dtypes: Sequence[np.dtype[Any]],
    descending: bool,
    checks: Sequence[TaskRef] = (),
) -> list[TaskRef]:
    """The tasks that give each chunk's columns. Nothing is cut until the `checks` have passed."""
    samples = [graph.add(_sample, run, chunks) for run in runs]
    summary = graph.reduce(combine, samples, chunks, descending)
    splitters = graph.add(_splitters, summary, chunks, *checks)

    def route(bundles: Sequence[TaskRef], targets: range) -> list[TaskRef]:
        if len(targets) == 1:
            return [graph.add(_merge_pieces, splitters, targets[0], dtypes, descending, *bundles)]
        if len(bundles) > len(targets):
            bundles = [graph.add(_gather, *bundles[i :: len(targets)]) for i in range(len(targets))]
        results = []
        for start, end in pairwise(even_bounds(len(targets), _ways(len(targets))).tolist()):
            part = targets[start:end]
            cuts = [graph.add(_cut, b, splitters, part[0], part[-1], descending) for b in bundles]
            results += route(cuts, part)
        return results

    # In any regular order, some sorted input would pile the runs of one range into one bundle.
    return route(random.Random(0).sample(runs, len(runs)), range(chunks))
