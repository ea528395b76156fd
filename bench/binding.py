"""Times the Python binding beside NumPy, PyTorch and Polars, on one thread."""

import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

# The peers get one thread too, and read this when they are imported.
os.environ["POLARS_MAX_THREADS"] = "1"

import polars
import torch

import riffle

SIZES = {"1K": 1000, "100K": 100_000, "10M": 10_000_000}
TYPES = {"u32": np.uint32, "f32": np.float32, "i64": np.int64, "f64": np.float64}
rng = np.random.default_rng(1)


class Comparison(NamedTuple):
    job: str
    peer: str
    floor: float
    make_input: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    read: Callable[..., Any] | None = None  # the same bytes; 80% of its speed meets any floor


def random_array(dtype: Any, count: int) -> Any:
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(count, dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)


def concatenate_and_sort(a: Any, b: Any) -> Any:
    both = np.concatenate((a, b))
    both.sort()
    return both


def comparisons(dtype: Any, count: int) -> Iterator[Comparison]:
    def two_runs() -> tuple[Any, ...]:
        return tuple(np.sort(random_array(dtype, count // 2)) for _ in range(2))

    floor = 2 if count == 1000 else 4
    yield Comparison(
        "merge from Python",
        "concatenate, sort",
        floor,
        two_runs,
        riffle.merge,
        concatenate_and_sort,
    )

    def keys() -> tuple[Any, ...]:
        return (random_array(dtype, count),)

    def torch_argsort(x: Any) -> Any:
        return torch.argsort(torch.from_numpy(x), stable=True).numpy()

    def polars_argsort(x: Any) -> Any:
        return polars.Series(x).arg_sort().to_numpy()

    yield Comparison("sort from Python", "numpy.sort", 1.25, keys, riffle.sort, np.sort)
    if np.dtype(dtype).kind != "u":  # PyTorch does not sort wide unsigned integers
        yield Comparison(
            "argsort from Python", "torch, stable", 2, keys, riffle.argsort, torch_argsort
        )
    yield Comparison("argsort from Python", "Polars", 2, keys, riffle.argsort, polars_argsort)


def median_seconds(
    jobs: Sequence[Callable[..., Any]], inputs: Sequence[tuple[Any, ...]]
) -> list[float]:
    samples: list[list[float]] = [[] for _ in jobs]
    for _, (job, times) in itertools.product(
        range(15 if len(inputs) > 1 else 5), list(zip(jobs, samples, strict=True))
    ):
        job(*inputs[0])
        start = time.perf_counter()
        for arguments in inputs:
            job(*arguments)
        times.append((time.perf_counter() - start) / len(inputs))
    return [statistics.median(times) for times in samples]


def verdict_on(ratio: float, floor: float, share_of_read_speed: float) -> str:
    if ratio >= floor:
        return ""
    return f"at {share_of_read_speed:.0%} of read speed" if share_of_read_speed >= 0.8 else "MISSED"


def report(row: Comparison, type_name: str, size_name: str) -> bool:
    count = SIZES[size_name]
    inputs = [row.make_input() for _ in range(max(1, 400_000 // (count + 2000)))]
    np.testing.assert_equal(row.ours(*inputs[0]), row.theirs(*inputs[0]))
    jobs = [row.ours, row.theirs] + ([row.read] if row.read else [])
    ours, theirs, *read = (1e9 * seconds / count for seconds in median_seconds(jobs, inputs))
    verdict = verdict_on(theirs / ours, row.floor, read[0] / ours if read else 0)
    print(
        f"{row.job:30} {type_name:4} {size_name:>6} {ours:8.3f}  {row.peer:24} {theirs:8.3f} "
        f"{theirs / ours:7.2f}x {row.floor:5.2f}x {verdict}",
        flush=True,
    )
    return verdict != "MISSED"


def main(words: list[str]) -> int:
    riffle.set_threads(1)
    torch.set_num_threads(1)
    tiny = np.arange(2)
    (call,) = median_seconds([riffle.merge], [(tiny, tiny)] * 10_000)
    print(f"a call from Python takes {call * 1e9:.0f} ns; the ceiling is 1000")
    missed = int(call > 1e-6)
    for (size_name, count), (type_name, dtype) in itertools.product(SIZES.items(), TYPES.items()):
        for row in comparisons(dtype, count):
            if all(word in f" {row.job} {type_name} {size_name} " for word in words):
                missed += not report(row, type_name, size_name)
    print(f"{missed} floors missed")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
