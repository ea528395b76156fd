"""Finds where to cut sorted runs, from samples of them.

Elements are ordered by key, then run, then position, so no two tie and equal keys can be cut
anywhere. A sample stands for `weight` elements, none of which comes after it. The weights up to a
sample therefore never overstate its rank, and they understate it by at most the summary's `slack`.
That gives each chunk of the result two splitters that are certain to enclose it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riffle._merge import merge_many

# Each level of summaries widens the splitters by about one part in this many of a chunk.
SAMPLES_PER_CHUNK = 64

_PLACE = np.dtype([("run", np.int64), ("position", np.int64), ("weight", np.int64)])


class Summary(NamedTuple):
    keys: NDArray[Any]
    places: NDArray[Any]
    slack: int


class Splitters(NamedTuple):
    """Chunk c has the ranks from `bounds[c]` to `bounds[c + 1]`. All of it comes after the sample
    `below[c]`, which is -1 if none is certain, and none after the sample `above[c]`."""

    keys: NDArray[Any]
    places: NDArray[Any]
    below: NDArray[np.intp]
    above: NDArray[np.intp]
    bounds: NDArray[np.int64]


def even_bounds(count: int, parts: int) -> NDArray[np.int64]:
    """Where `count` things are cut into parts whose lengths differ by at most one."""
    whole, rest = divmod(count, parts)
    steps = np.arange(parts + 1, dtype=np.int64)
    return steps * whole + steps * rest // parts


def _sampled_ranks(count: int, chunks: int) -> NDArray[np.int64]:
    """Evenly spaced and counted from 1. The last element is always among them."""
    samples = min(count, chunks * SAMPLES_PER_CHUNK)
    return even_bounds(count, max(samples, 1))[1 : samples + 1]


def sample(keys: NDArray[Any], run: int, chunks: int) -> Summary:
    ranks = _sampled_ranks(len(keys), chunks)
    places = np.empty(len(ranks), _PLACE)
    places["run"], places["position"], places["weight"] = run, ranks - 1, np.diff(ranks, prepend=0)
    return Summary(keys[ranks - 1], places, int(places["weight"].max(initial=1)) - 1)


def combine(chunks: int, descending: bool, *summaries: Summary) -> Summary:
    """One summary for those of consecutive runs, with no more samples than one run may have."""
    all_keys, all_places, slacks = zip(*summaries, strict=True)
    keys, places = merge_many(all_keys, all_places, descending=descending)
    ranks = np.cumsum(places["weight"])
    kept = np.unique(np.searchsorted(ranks, _sampled_ranks(int(places["weight"].sum()), chunks)))
    places, weights = places[kept], np.diff(ranks[kept], prepend=0)
    inherited = int((weights - places["weight"]).max(initial=0))
    places["weight"] = weights
    return Summary(keys[kept], places, sum(slacks) + inherited)


def choose_splitters(summary: Summary, chunks: int) -> Splitters:
    weights = summary.places["weight"]
    ranks, bounds = np.cumsum(weights), even_bounds(int(weights.sum()), chunks)
    below = np.searchsorted(ranks + summary.slack, bounds[:-1], side="right") - 1
    above = np.searchsorted(ranks, bounds[1:])
    return Splitters(summary.keys, summary.places, below, above, bounds)
