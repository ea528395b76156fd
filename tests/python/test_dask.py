import subprocess
import sys

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import KEY_DTYPES, assert_identical, random_keys, stable_argsort, stable_sort

import riffle.dask as rd
from riffle.dask import _graph, _splitters

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
DTYPES = st.sampled_from(KEY_DTYPES)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def narrow(monkeypatch):
    """Makes a dozen short chunks take several stages, and coarse samples."""
    monkeypatch.setattr(_graph, "FAN", 3)
    monkeypatch.setattr(_splitters, "SAMPLES_PER_CHUNK", 2)


def chunked(rng, keys, most=14):
    """In uneven chunks, some of them empty."""
    cuts = np.sort(rng.choice([0, *rng.integers(0, len(keys) + 1, 20)], rng.integers(0, most)))
    return da.from_array(keys, (tuple(np.diff([0, *cuts, len(keys)]).tolist()),), name=False)


def of_unknown_length(array):
    return da.Array(array.dask, array.name, ((np.nan,) * array.npartitions,), dtype=array.dtype)


def assert_even_and_identical(arrays, expected):
    computed = dask.compute(*(list(array.to_delayed()) for array in arrays))
    for array, chunks, wanted in zip(arrays, computed, expected, strict=True):
        lengths = [len(chunk) for chunk in chunks]
        assert max(lengths) - min(lengths) <= 1
        assert np.isnan(array.size) or tuple(lengths) == array.chunks[0]
        assert array.dtype == wanted.dtype
        assert_identical(np.concatenate(chunks), wanted)


@settings(max_examples=60)
@given(RNGS, DTYPES, st.booleans(), st.booleans())
def test_sort_equals_numpy(narrow, rng, dtype, descending, unknown):
    keys = random_keys(rng, dtype, rng.choice([0, 1, 9, 300, 3000]))
    x = chunked(rng, keys)
    values = da.arange(len(keys), chunks=x.chunks) if unknown else np.arange(len(keys))
    x = of_unknown_length(x) if unknown else x
    order = stable_argsort(keys, descending)
    results = [rd.sort(x, descending=descending), *rd.sort(x, values, descending=descending)]
    assert_even_and_identical(results, [keys[order], keys[order], order])


@settings(max_examples=40)
@given(RNGS, DTYPES, st.booleans(), st.booleans(), st.integers(1, 4))
def test_merge_equals_numpy(narrow, rng, dtype, descending, assume_sorted, count):
    pool = random_keys(rng, dtype, 400)
    runs = [
        stable_sort(rng.choice(pool, rng.choice([0, 5, 900])), descending) for _ in range(count)
    ]
    keys = np.concatenate(runs)
    values = np.split(np.arange(len(keys)), np.cumsum([len(run) for run in runs[:-1]], dtype=int))
    arrays = [chunked(rng, run, 6) for run in runs]
    options = {"values": values, "descending": descending, "assume_sorted": assume_sorted}
    results = rd.merge(*arrays, **options) if count == 2 else rd.merge_many(arrays, **options)
    order = stable_argsort(keys, descending)
    assert_even_and_identical(results, [keys[order], order])


@settings(max_examples=60)
@given(RNGS, DTYPES, st.booleans(), st.booleans(), st.sampled_from([0, 1, 40, 500]))
def test_top_k_equals_numpy(narrow, rng, dtype, largest, unknown, k):
    keys = random_keys(rng, dtype, 500)
    x = chunked(rng, keys)
    order = stable_argsort(keys, largest)[:k]
    results = rd.top_k(of_unknown_length(x) if unknown else x, k, largest)
    assert_even_and_identical(results, [keys[order], order])


def test_inputs_are_converted_as_for_numpy_arrays():
    merged = rd.merge(da.from_array(np.array([1, 300], ">i4"), 1), np.float32([0.5, 2]))
    assert_identical(merged.compute(), np.array([0.5, 1, 2, 300]))
    words = np.array([b"pear", b"fig", b"", b"fig", b"apple"])
    assert_identical(rd.sort(da.from_array(words, 2)).compute(), np.sort(words))


class LargestResult(Callback):
    bytes = 0

    def _posttask(self, key, result, *rest):
        self.bytes = max(self.bytes, sizeof(result))


SHAPES = {
    "mostly equal": lambda rng, n: np.where(rng.random(n) < 0.97, 7, rng.integers(0, 15, n)),
    "sorted": lambda rng, n: np.arange(n),
    "sawtooth": lambda rng, n: np.arange(n) % (n // 8),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_task_holds_more_than_a_few_chunks(shape):
    chunks, length = 64, 100_000
    keys = SHAPES[shape](np.random.default_rng(0), chunks * length)
    result = rd.sort(da.from_array(keys, length, name=False))
    with LargestResult() as largest:
        assert_even_and_identical([result], [np.sort(keys)])
    assert length * keys.itemsize <= largest.bytes < 5 * length * keys.itemsize


def test_the_graph_is_lazy_repeatable_and_far_from_quadratic():
    def never(chunk):
        raise AssertionError("computed")

    x = da.zeros(10**12, chunks=10**12 // 400).map_blocks(never, meta=np.empty(0))
    first, second = rd.sort(x), rd.sort(x)
    assert first.chunks == x.chunks
    assert dict(first.dask.layers[first.name]) == dict(second.dask.layers[second.name])
    assert first.dask.get_all_dependencies() == second.dask.get_all_dependencies()
    assert len(first.dask) < 50 * 400
    assert len(rd.top_k(x, 5)[0].dask) < 4 * 400
    small = x.blocks[:2]
    calls = [rd.sort(small), rd.sort(small, descending=True), rd.sort(small, small)[0]]
    calls += [rd.merge(small, small), rd.top_k(small, 1)[0], rd.top_k(small, 2)[0]]
    assert len({array.name for array in calls}) == len(calls)


def ints(*chunks):
    return da.concatenate([da.from_array(np.array(chunk, "i8"), -1) for chunk in chunks])


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: rd.sort(da.ones((2, 2))), ValueError, "x has 2 dimensions"),
        (lambda: rd.sort(da.ones(2, dtype="c8")), TypeError, "x is complex64"),
        (lambda: rd.sort(ints([1]), ints([1, 2])), ValueError, "values has 2 elements, but x 1"),
        (lambda: rd.sort(of_unknown_length(ints([1], [2])), [1, 2]), ValueError, "chunked alike"),
        (lambda: rd.merge(ints([1]), da.ones(1)), TypeError, "a is int64 but b is float64"),
        (lambda: rd.merge([1], [2], values=[[1]]), ValueError, "one array for each of the 2"),
        (lambda: rd.merge_many([]), ValueError, "at least one run"),
        (lambda: rd.top_k(ints([1]), 2), ValueError, "k is 2, but x has only 1"),
        (lambda: rd.top_k(ints([1]), -1), ValueError, "k is -1"),
    ],
)
def test_bad_arguments_fail_at_the_call(call, error, text):
    with pytest.raises(error, match=text):
        call()


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: rd.merge([1], ints([1], [2, 4, 3])), "chunk 1 of b is not sorted.* index 2 "),
        (lambda: rd.merge(chunks_with_a_gap(), [1]), "a is not sorted.* first key of chunk 2 "),
        (lambda: rd.top_k(of_unknown_length(ints([1], [2])), 3)[0], "x has only 2"),
        (lambda: rd.sort(of_unknown_length(ints([1])), [1, 2])[0], "1 keys, but 2 values"),
    ],
)
def test_bad_data_fails_when_computed(call, text):
    result = call()
    with pytest.raises(ValueError, match=text):
        result.compute()


def chunks_with_a_gap():
    return da.from_array(np.array([1, 5, 4, 6]), ((2, 0, 2),))


def test_riffle_works_without_dask_and_says_what_is_missing():
    code = "import sys; sys.modules['dask'] = None; import riffle; import riffle.dask"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'riffle-compute[dask]'" in done.stderr


def test_a_cluster_that_loses_a_worker_midway():
    def pause(chunk):
        distributed.Event("reached").set()
        distributed.Event("resume").wait()
        return chunk

    keys = random_keys(np.random.default_rng(1), np.dtype("f4"), 600_000)
    order = stable_argsort(keys)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        x = da.from_array(keys, 50_000)
        ordered, indices = rd.sort(x, da.arange(len(keys), chunks=50_000))
        # The job stops here, between the sort and the merge, until the worker is gone.
        ordered = da.concatenate([ordered.blocks[0].map_blocks(pause, meta=keys), ordered[50_000:]])
        results = client.compute([indices, rd.merge(ordered, ordered), rd.top_k(x, 9)[1]])
        assert distributed.Event("reached").wait(120)

        held = client.has_what()
        address = max(held, key=lambda worker: len(held[worker]))
        assert any("riffle-" in str(key) for key in held[address])
        (nanny,) = (n for n in cluster.workers.values() if n.worker_address == address)
        victim = nanny.process.process
        cluster.sync(victim.kill)
        cluster.sync(victim.join)
        distributed.Event("resume").set()

        expected = [order, stable_sort(np.tile(keys[order], 2)), stable_argsort(keys, True)[:9]]
        for result, wanted in zip(results, expected, strict=True):
            assert_identical(result.result(120), wanted)
