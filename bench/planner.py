"""Plans every CSV file in a folder and compares each plan with the peak of live bytes.

The files have the columns id, lower, upper and size, as in the "challenging" set of Google's
MiniMalloc. Without a folder it only times large random inputs.
"""

import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import riffle


def plan(begin: Any, end: Any, size: Any, seconds: float | None) -> tuple[float, float]:
    """The plan's size over the peak, and the seconds that it took."""
    start = time.perf_counter()
    offsets = riffle.plan_memory(begin, end, size, seconds)
    elapsed = time.perf_counter() - start
    peak = 0
    for moment in np.unique(begin)[:: 1 + len(begin) // 20_000]:
        live = np.flatnonzero((begin <= moment) & (moment < end))
        live = live[np.argsort(offsets[live])]
        assert ((offsets + size)[live[:-1]] <= offsets[live[1:]]).all(), "buffers overlap"
        peak = max(peak, size[live].sum())
    return (offsets + size).max() / peak, elapsed


def main(folders: list[str]) -> int:
    missed = 0
    tables = [
        np.loadtxt(path, np.int64, delimiter=",", skiprows=1, usecols=(1, 2, 3)).T
        for folder in folders
        for path in sorted(Path(folder).glob("*.csv"))
    ]
    for seconds, most_seconds, floor in [(None, 0.05, 1.20), (0.95, 1, 1.05)] * bool(tables):
        ratios, times = zip(*(plan(*table, seconds) for table in tables), strict=True)
        mean = statistics.geometric_mean(ratios)
        holds = mean <= floor and max(times) <= most_seconds
        missed += not holds
        print(
            f"plan of {len(tables)} files: {mean:.3f} of the peak in {max(times):.3f} s;",
            f"the floor is {floor}",
            "" if holds else "MISSED",
        )
    rng = np.random.default_rng(1)
    for longest in (20, 1000, 10_000):
        begin = rng.integers(0, 10_000, 10_000)
        ratio, elapsed = plan(
            begin, begin + rng.integers(1, longest, 10_000), rng.integers(1, 1 << 20, 10_000), None
        )
        missed += elapsed > 1
        print(f"plan of 10,000 buffers that live up to {longest}: {ratio:.3f} in {elapsed:.3f} s")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
