"""Times reductions, histograms and fused pipelines beside PyTorch, Polars and FAISS."""

import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from binding import SIZES, TYPES, Comparison, median_seconds, report, rng  # limits Polars' threads

import riffle

# FAISS's own OpenBLAS does not know the newest processors, and then takes its slowest kernels.
if riffle.devices()[0].driver == "avx512":
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"

import faiss  # isort: skip
import polars  # isort: skip
import torch  # isort: skip


def streaming(dtype: Any, count: int) -> Iterator[Comparison]:
    """Each peer gets its own kind of array, and sums are small enough to be exact."""

    def arrays() -> tuple[Any, ...]:
        x = rng.integers(0 if np.dtype(dtype).kind == "u" else -1, 2, count).astype(dtype)
        mask = rng.random(count) < 0.5
        return (
            (x, mask),
            (polars.Series(x), polars.Series(mask)),
            (torch.from_numpy(x), torch.from_numpy(mask)),
        )

    jobs = {
        "sum": (lambda x, _: riffle.sum(x), lambda x, _: x.sum(), lambda x, _: x.sum().item()),
        "cumsum": (
            lambda x, _: riffle.cumsum(x),
            lambda x, _: x.cum_sum(),
            lambda x, _: x.cumsum(0),
        ),
        "select": (riffle.select, polars.Series.filter, torch.masked_select),
    }
    # Plain passes over no more bytes than the job has.
    passes = {
        "sum": lambda given, *_: given[0].view(np.uint32).max(),
        "select": lambda given, *_: np.maximum(given[0][: count // 2], given[0][count // 2 :]),
    }
    for (job, functions), (place, peer) in itertools.product(
        jobs.items(), [(1, "Polars"), (2, "torch")]
    ):
        if peer == "Polars" or np.dtype(dtype).kind != "u":
            yield Comparison(
                f"{job} from Python",
                peer,
                1,
                arrays,
                lambda *given, ours=functions[0]: ours(*given[0]),
                lambda *given, theirs=functions[place], place=place: theirs(*given[place]),
                passes.get(job),
            )


def histograms(dtype: Any, count: int) -> Iterator[Comparison]:
    def arrays() -> tuple[Any, ...]:
        # Away from the edges, where the peers differ.
        x = (rng.integers(0, 100, count) + rng.uniform(0.1, 0.9, count)).astype(dtype)
        return x, polars.Series(x), torch.from_numpy(x)

    def ours(x: Any, *_: Any) -> Any:
        return riffle.histogram(x, 100, (0, 100))

    edges = list(map(float, range(101)))
    if np.dtype(dtype).kind == "f":
        yield Comparison(
            "histogram from Python",
            "torch",
            3,
            arrays,
            ours,
            lambda _, __, x: torch.histc(x, 100, 0, 100),
        )
        yield Comparison(
            "histogram from Python",
            "Polars",
            3,
            arrays,
            ours,
            lambda _, x, __: x.hist(
                edges, include_category=False, include_breakpoint=False
            ).to_series(),
        )


def eight_steps(module: Any, x: Any, y: Any, has_root: bool) -> Any:
    """A square root takes longer than all the other steps together."""
    size = abs((x * 2 + y) * (x - 1))
    return module.sum((module.sqrt(size) if has_root else size - y) * 0.5 + 3)


def fusion(dtype: Any, count: int, has_root: bool = False) -> Iterator[Comparison]:
    def arrays() -> tuple[Any, ...]:
        x, y = rng.random(count, dtype), rng.random(count, dtype)
        return x, y, torch.from_numpy(x), torch.from_numpy(y)

    if np.dtype(dtype).kind != "f":
        return
    fused = riffle.fuse(lambda x, y: eight_steps(riffle, x, y, has_root))
    graph = fused.graph(*arrays()[:2])
    torch.compiler.reset()
    compiled = torch.compile(lambda x, y: eight_steps(torch, x, y, has_root), dynamic=False)
    for job, call, floor in (
        ("fused steps, replayed", graph.run, 2),
        ("fused steps, traced", fused, 0),
    ):
        yield Comparison(
            job + ", sqrt" * has_root,
            "torch.compile",
            floor,
            arrays,
            lambda x, y, *_, call=call: Close(call(x, y)),
            lambda _, __, x, y: compiled(x, y).item(),
            lambda _, __, x, y: torch.dot(x, y),
        )


class Close(float):
    """Equal to a sum that was taken in another order."""

    def __eq__(self, other: Any) -> bool:
        return bool(abs(self - float(other)) < 1e-4 * abs(self))


def layer_norm(module: Any, x: Any, y: Any) -> Any:
    x = x - module.sum(x, axis=1, keepdims=True) / x.shape[1]
    return x / module.sqrt(module.sum(x * x, axis=1, keepdims=True) / x.shape[1]) * y[0] + y[1]


def distances(module: Any, x: Any, y: Any) -> Any:
    x = x - y[0]
    return module.sum(x * x, axis=1)


def huber(module: Any, x: Any, y: Any) -> Any:
    size = abs(x - y)
    return module.sum(module.where(size < 0.3, size * size * 0.5, size * 0.3 - 0.045))


def formula(function: Any, rows: int) -> None:
    """These have no floor."""
    x, y = rng.random((2, rows, 770), np.float32)
    torch.compiler.reset()
    fused = riffle.fuse(lambda x, y: function(riffle, x, y))
    compiled = torch.compile(lambda x, y: function(torch, x, y), dynamic=False)
    tensors = torch.from_numpy(x), torch.from_numpy(y)
    np.testing.assert_allclose(fused(x, y), compiled(*tensors), 1e-3, 1e-5)
    ours, theirs = median_seconds([lambda: fused(x, y), lambda: compiled(*tensors)], [()] * 2)
    print(f"formula {function.__name__:12} {rows:6} x 770  torch.compile {theirs / ours:6.2f}x")


def search(queries: int) -> int:
    rows = rng.standard_normal((200_000, 384), np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    base, index = riffle.quantize(rows, axis=0), faiss.IndexFlatIP(384)
    index.add(rows)
    faiss.cvar.distance_compute_blas_threshold = 2 * 384  # its faster way for each size
    integers, scales = torch.from_numpy(base.numpy()).T, torch.from_numpy(base.scales)

    @riffle.fuse
    def ours(x: Any) -> Any:
        return riffle.top_k(riffle.matmul(riffle.quantize(x, axis=0), base, transpose_b=True), 10)[
            1
        ]

    def with_torch(x: Any) -> Any:
        x = torch.from_numpy(x)
        q = (x * (127 / x.abs().amax(1, keepdim=True))).round().to(torch.int8)
        return torch.topk(torch._int_mm(q, integers) * scales, 10)[1].numpy()

    def recall(got: Any, wanted: Any) -> float:
        return float(np.mean([len(set(a) & set(b)) for a, b in zip(got, wanted, strict=True)]) / 10)

    sample = rng.standard_normal((256, 384), np.float32)
    found = recall(ours(sample), index.search(sample, 10)[1])
    assert recall(ours(sample[:queries]), with_torch(sample[:queries])) >= 0.9
    mine, *others = median_seconds(
        [ours, lambda x: index.search(x, 10), with_torch],
        [(sample[k : k + queries],) for k in range(2)],
    )
    missed = 0
    for peer, floor, theirs in zip(
        ["FAISS flat f32", "torch._int_mm, topk"], [3, 1.5], others, strict=True
    ):
        holds = theirs / mine >= floor and found >= 0.97
        missed += not holds
        print(
            f"search, {queries:2} queries, recall {found:.3f}: {mine * 1e3:6.2f} ms  "
            f"{peer:20} {theirs * 1e3:6.2f} ms "
            f"{theirs / mine:6.2f}x {floor:5.2f}x {'' if holds else 'MISSED'}"
        )
    return missed


def main(words: list[str]) -> int:
    riffle.set_threads(1)
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    missed = 0
    for (size_name, count), (type_name, dtype) in itertools.product(SIZES.items(), TYPES.items()):
        for row in itertools.chain(
            *(rows(dtype, count) for rows in (streaming, histograms, fusion)),
            fusion(dtype, count, has_root=True),
        ):
            if all(word in f" {row.job} {type_name} {size_name} " for word in words):
                missed += not report(row, type_name, size_name)
    for function, rows in itertools.product((layer_norm, distances, huber), (1300, 13_000)):
        if all(word in f"formula {function.__name__}" for word in words):
            formula(function, rows)
    if all(word in "search" for word in words):
        missed += search(1) + search(64)
    print(f"{missed} floors missed")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
