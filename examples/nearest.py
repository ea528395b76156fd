"""Finds the ten rows most like each query, in int8 and fused, beside FAISS's exact search."""

import timeit
from typing import Any

import faiss
import numpy as np

import riffle

rng = np.random.default_rng(0)
rows, queries = (
    rng.standard_normal((50_000, 128), np.float32),
    rng.standard_normal((16, 128), np.float32),
)
base = riffle.quantize(rows, axis=0)
index = faiss.IndexFlatIP(128)
index.add(rows)


@riffle.fuse
def with_riffle(x: Any) -> Any:
    scores = riffle.matmul(riffle.quantize(x, axis=0), base, transpose_b=True)
    return riffle.top_k(scores, 10)[1]


def with_faiss(x: Any) -> Any:
    return index.search(x, 10)[1]


riffle.set_threads(1)
faiss.omp_set_num_threads(1)
faiss.cvar.distance_compute_blas_threshold = 1  # its faster way for several queries
recall = (with_riffle(queries)[:, :, None] == with_faiss(queries)[:, None]).any(2).mean()
assert recall > 0.9
ours, theirs = (
    1e3 * min(timeit.repeat(lambda f=f: f(queries), number=1)) for f in (with_riffle, with_faiss)
)
print(f"Recall {recall:.2f}")
print(f"Riffle {ours:.2f} ms, FAISS {theirs:.2f} ms: {theirs / ours:.1f} times as fast")
