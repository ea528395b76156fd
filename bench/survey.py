"""Looks for the slowest path: times calls beside NumPy on types, lengths and layouts that nobody
tuned to, and lists those that are behind, worst first. Words as arguments keep the rows with them,
and a number is taken as the length.
"""

import functools
import itertools
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import riffle

TYPES = ["bool", "uint8", "int16", "float16", "int32", "float32", "uint64", "float64"]
LENGTHS = [1, 37, 3001, 700_001]
rng = np.random.default_rng(2)

# Each takes the module, and random and sorted arrays of one length.
JOBS: dict[str, Callable[..., Any]] = {
    "add": lambda m, x, s: m.add(x, s),
    "add a number": lambda m, x, s: m.add(x, 3),
    "add, strided": lambda m, x, s: m.add(x[::-2], s[::2]),
    "add a short row": lambda m, x, s: m.add(rows(x, 3), s[:3]),
    "add a long row": lambda m, x, s: m.add(rows(x, 700), s[:700]),
    "add a column": lambda m, x, s: m.add(rows(x, 30), s[: len(x) // 30, None]),
    "add, transposed": lambda m, x, s: m.add(rows(x, 700).T, rows(s, 700).T),
    "add, three axes reversed": lambda m, x, s: m.add(cube(x).T, cube(s).T),
    "add a scalar of NumPy's": lambda m, x, s: m.add(x, s[0]),
    "floor_divide": lambda m, x, s: m.floor_divide(x, 7),
    "maximum": lambda m, x, s: m.maximum(x, s),
    "less": lambda m, x, s: m.less(x, s),
    "logical_and": lambda m, x, s: m.logical_and(x, s),
    "where": lambda m, x, s: m.where(mask_for(x), x, s),
    "sqrt": lambda m, x, s: m.sqrt(x),
    "exp": lambda m, x, s: m.exp(x),
    "log": lambda m, x, s: m.log(x),
    "sum": lambda m, x, s: m.sum(x),
    "sum of short rows": lambda m, x, s: m.sum(rows(x, 3), 1),
    "sum of few columns": lambda m, x, s: m.sum(rows(x, 3), 0),
    "sum of columns": lambda m, x, s: m.sum(rows(x, 700), 0),
    "sum, transposed": lambda m, x, s: m.sum(rows(x, 700).T, 1),
    "max": lambda m, x, s: m.max(x),
    "max of rows": lambda m, x, s: m.max(rows(x, 30), 1),
    "max of columns": lambda m, x, s: m.max(rows(x, 700), 0),
    "max, three axes reversed": lambda m, x, s: m.max(cube(x).T, 0),
    "argmax of few columns": lambda m, x, s: m.argmax(rows(x, 3), 0),
    "argmax of small matrices": lambda m, x, s: m.argmax(rows(x, 6).reshape(-1, 3, 2), 1),
    "argmax": lambda m, x, s: m.argmax(s),
    "argmin of rows": lambda m, x, s: m.argmin(rows(x, 30), 1),
    "cumsum": lambda m, x, s: m.cumsum(x),
    "cumsum of short rows": lambda m, x, s: m.cumsum(rows(x, 3), 1),
    "cumsum of columns": lambda m, x, s: m.cumsum(rows(x, 700), 0),
    "take": lambda m, x, s: m.take(x, indices_for(x)),
    "take two columns": lambda m, x, s: m.take(rows(x, 30), TWO_COLUMNS, axis=1),
    "select": lambda m, x, s: x[mask_for(x)] if m is np else m.select(x, mask_for(x)),
    "histogram": lambda m, x, s: m.histogram(x, 37, (0, 100)),
    "bincount": lambda m, x, s: m.bincount(x),
    "sort": lambda m, x, s: m.sort(x),
    "argsort": lambda m, x, s: m.argsort(x, kind="stable") if m is np else m.argsort(x),
    "merge": lambda m, x, s: (
        m.sort(np.concatenate((s, s)), kind="stable") if m is np else m.merge(s, s)
    ),
    "searchsorted": lambda m, x, s: m.searchsorted(s, x),
    "unique": lambda m, x, s: m.unique(s),
    "union": lambda m, x, s: m.union1d(s, s[::3]) if m is np else m.union(s, s[::3]),
}
TWO_COLUMNS = np.array([7, 2])

# Each rearranges the random array, for the jobs whose time depends on the order of its elements.
ORDERED_JOBS = ["sort", "argsort", "searchsorted", "histogram", "bincount"]
PATTERNS: dict[str, Callable[[Any], Any]] = {
    "equal": lambda x: np.full_like(x, x[0]),
    "reversed": lambda x: np.sort(x)[::-1].copy(),
    "periodic": lambda x: np.resize(np.sort(x[:100]), len(x)),
    "two runs": lambda x: np.concatenate([np.sort(half) for half in np.array_split(x, 2)]),
    "appended to": lambda x: np.concatenate((np.sort(x[9:]), x[:9])),
}


def rows(x: Any, length: int) -> Any:
    if len(x) < length:
        raise LookupError
    return x[: len(x) // length * length].reshape(-1, length)


def cube(x: Any) -> Any:
    return rows(x, 600).reshape(-1, 20, 30)


@functools.lru_cache(maxsize=1)
def random_choices(length: int) -> tuple[Any, Any]:
    return rng.random(length) < 0.3, rng.integers(0, length, length)


def mask_for(x: Any) -> Any:
    return random_choices(len(x))[0]


def indices_for(x: Any) -> Any:
    return random_choices(len(x))[1]


def best_seconds(job: Callable[..., Any], x: Any, s: Any) -> list[float]:
    """Riffle's and NumPy's. They take turns, so that both meet the same caches and neighbours."""
    repeats, best = max(1, 20_000 // (len(x) + 500)), [float("inf")] * 2
    turns = 8 if len(x) < 10**7 else 2
    for _, (side, module) in itertools.product(range(turns), enumerate((riffle, np))):
        start = time.thread_time()
        for _ in range(repeats):
            job(module, x, s)
        best[side] = min(best[side], (time.thread_time() - start) / repeats)
    return best


def main(words: list[str]) -> None:
    riffle.set_threads(1)
    warnings.simplefilter("ignore")
    results = []
    lengths = [int(word) for word in words if word.isdigit()] or LENGTHS
    types = [word for word in words if word in TYPES] or TYPES
    for dtype, length in itertools.product(types, lengths):
        x, s = (
            rng.uniform(0.5, 100, length).astype(dtype)
            if dtype != "bool"
            else rng.random(length) < 0.5
            for _ in range(2)
        )
        s.sort()
        for name, pattern in [
            *itertools.product(JOBS, [""]),
            *itertools.product(ORDERED_JOBS, PATTERNS if length > 1000 else []),
        ]:
            row = f"{name}{pattern and ', '}{pattern} {dtype} {length}"
            if not all(word in f" {row} " for word in words):
                continue
            try:
                with np.errstate(all="ignore"):
                    ours, theirs = best_seconds(
                        JOBS[name], PATTERNS[pattern](x) if pattern else x, s
                    )
            except (TypeError, LookupError):  # a type that it refuses, or too few elements
                continue
            results.append((theirs / ours, row, ours))
    behind = [result for result in sorted(results) if result[0] < 1]
    for ratio, row, ours in behind:
        print(f"{ratio:5.2f}x {row:42} {ours * 1e6:9.2f} us")
    median = np.median([result[0] for result in results])
    print(f"{len(behind)} of {len(results)} are behind; the median is {median:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
