"""Times search, joins and runs beside NumPy and Polars, on one thread."""

import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from binding import SIZES, TYPES, median_seconds, polars, random_array, rng, verdict_on

import riffle


class Case(NamedTuple):
    """Each side has its inputs in its own form, made before the clock starts."""

    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    as_ours: Callable[[Any], Any] = lambda result: result
    read: Callable[[], Any] | None = None  # if it only streams: 80% of this speed meets any floor


def drawn(pool: Any, count: int) -> Any:
    return np.sort(rng.choice(pool, count))


def frame(keys: Any, **columns: Any) -> Any:
    return polars.DataFrame({"key": keys, **columns}).set_sorted("key")


def search(dtype: Any, count: int, order: str) -> Case:
    keys, needles = np.sort(random_array(dtype, count)), random_array(dtype, min(count, 10**6))
    if order == "sorted needles":
        needles.sort()
    ours = riffle.SortedIndex(keys) if order == "index" else keys
    return Case(lambda: riffle.searchsorted(ours, needles), lambda: np.searchsorted(keys, needles))


def join(dtype: Any, count: int, how: str) -> Case:
    pool = random_array(dtype, count // 2)
    left, right = drawn(pool, count // 2), drawn(pool, count // 2)
    rows = np.arange(count // 2)
    frames = frame(left, i=rows), frame(right, j=rows)

    def pairs(joined: Any) -> Any:
        return tuple(joined.sort("i", "j").select("i", "j").fill_null(len(right)).to_numpy().T)

    return Case(
        lambda: riffle.join(left, right, how),
        lambda: (
            frames[0].lazy().join(frames[1].lazy(), on="key", how=how).select("i", "j").collect()
        ),
        pairs,
    )


def asof(dtype: Any, count: int, variant: str) -> Case:
    left, right = (np.sort(random_array(dtype, count // 2)) for _ in range(2))
    groups = tuple(rng.integers(0, 100, (2, count // 2)))
    frames = frame(left, by=groups[0]), frame(right, by=groups[1], j=np.arange(count // 2))
    direction = "nearest" if variant == "nearest" else "backward"
    by = "by" if variant == "by" else None
    frames = frames if by else tuple(side.drop("by") for side in frames)
    return Case(
        lambda: riffle.join(left, right, "asof", by and groups, direction=direction)[1],
        lambda: frames[0].join_asof(
            frames[1], on="key", by=by, strategy=direction, check_sortedness=False
        ),
        lambda joined: joined["j"].fill_null(len(right)).to_numpy(),
    )


def reduce_by_key(dtype: Any, count: int, variant: str) -> Case:
    op, run_length = variant.split(", runs of ")
    keys = drawn(random_array(dtype, max(count // int(run_length), 1)), count)
    values = rng.integers(0, 100, count).astype(dtype)
    table, fold = frame(keys, value=values), getattr(polars.col("value"), op)()
    return Case(
        lambda: riffle.reduce_by_key(keys, values, op),
        lambda: table.group_by("key", maintain_order=True).agg(fold),
        lambda groups: (groups["key"].to_numpy(), groups["value"].to_numpy()),
        lambda: (keys.view(np.uint32).max(), values.view(np.uint32).max()),
    )


def unique(dtype: Any, count: int, _: str) -> Case:
    keys = drawn(random_array(dtype, count // 4), count)
    column = frame(keys)["key"]
    return Case(lambda: riffle.unique(keys), column.unique, lambda found: found.to_numpy())


def strings(dtype: Any, count: int, job: str) -> Case:
    """Of 16 bytes for the 32-bit types, and 32 for the others."""
    keys = random_array(dtype, 4 * count).view(f"S{4 * np.dtype(dtype).itemsize}")
    if job == "sort":
        return Case(lambda: riffle.sort(keys), lambda: np.sort(keys))
    a, b = np.sort(keys.reshape(2, -1))
    return Case(lambda: riffle.merge(a, b), lambda: np.sort(np.concatenate((a, b)), kind="stable"))


def rows() -> Iterator[tuple[Callable[..., Case], str, str, float]]:
    yield from ((search, order, "NumPy", 2) for order in ("random", "index", "sorted needles"))
    yield from ((join, how, "Polars", 2) for how in ("inner", "left"))
    yield from ((asof, variant, "Polars", 2) for variant in ("backward", "nearest", "by"))
    folds = ("sum, runs of 8", "sum, runs of 1000", "max, runs of 8")
    yield from ((reduce_by_key, variant, "Polars", 2) for variant in folds)
    yield unique, "runs of 4", "Polars", 1
    yield from ((strings, job, "NumPy", 1) for job in ("sort", "merge"))


def main(words: list[str]) -> int:
    riffle.set_threads(1)
    missed = 0
    for (make, variant, peer, floor), size, kind in itertools.product(rows(), SIZES, TYPES):
        job, count = f"{make.__name__}, {variant}", SIZES[size]
        if make is strings and (count > 10**6 or kind.startswith("f")):
            continue
        if not all(word in f" {job} {kind} {size} " for word in words):
            continue
        cases = [
            make(TYPES[kind], count, variant) for _ in range(max(1, 200_000 // (count + 2000)))
        ]
        np.testing.assert_equal(cases[0].ours(), cases[0].as_ours(cases[0].theirs()))
        jobs = [lambda case: case.ours(), lambda case: case.theirs()]
        jobs += [lambda case: case.read()] if cases[0].read else []
        seconds = median_seconds(jobs, [(case,) for case in cases])
        elements = min(count, 10**6) if make is search else count
        ours, theirs, *read = (1e9 * s / elements for s in seconds)
        verdict = verdict_on(theirs / ours, floor, read[0] / ours if read else 0)
        missed += verdict == "MISSED"
        print(
            f"{job:34} {kind:4} {size:>6} {ours:8.3f}  {peer:8} {theirs:8.3f} "
            f"{theirs / ours:7.2f}x {floor:5.2f}x {verdict}",
            flush=True,
        )
    print(f"{missed} floors missed")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
