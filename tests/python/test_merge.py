import array
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import KEY_DTYPES, assert_identical, random_keys, stable_argsort, stable_sort

import riffle

seeds = st.integers(0, 2**32).map(np.random.default_rng)
lengths = st.integers(0, 70) | st.integers(0, 40_000)


def place(x, device):
    return x if device == "cpu" else riffle.tensor(x, device)


@pytest.mark.parametrize("dtype", KEY_DTYPES, ids=str)
@settings(max_examples=20)
@given(rng=seeds, sizes=st.tuples(lengths, lengths), descending=st.booleans())
def test_two_way_merges_equal_numpy(device, dtype, rng, sizes, descending):
    runs = [stable_sort(random_keys(rng, dtype, size), descending) for size in sizes]
    values = [rng.random(size) for size in sizes]
    order = stable_argsort(np.concatenate(runs), descending)
    a, b = (place(run, device) for run in runs)
    assert_identical(riffle.merge(a, b, descending=descending), np.concatenate(runs)[order])
    assert_identical(riffle.argmerge(a, b, descending=descending), order)
    keys, moved = riffle.merge(a, b, [place(v, device) for v in values], descending=descending)
    assert_identical(keys, np.concatenate(runs)[order])
    assert_identical(moved, np.concatenate(values)[order])


@settings(max_examples=25)
@given(
    rng=seeds,
    dtype=st.sampled_from(KEY_DTYPES),
    count=st.integers(1, 40) | st.just(2500),
    descending=st.booleans(),
)
def test_many_way_merges_equal_numpy(device, rng, dtype, count, descending):
    runs = [
        stable_sort(random_keys(rng, dtype, size), descending)
        for size in rng.integers(0, 100_000 // count, count)
    ]
    values = [rng.random(len(run)) for run in runs]
    order = stable_argsort(np.concatenate(runs), descending)
    keys, moved = riffle.merge_many(
        (place(run, device) for run in runs),
        [place(v, device) for v in values],
        descending=descending,
    )
    assert_identical(keys, np.concatenate(runs)[order])
    assert_identical(moved, np.concatenate(values)[order])


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_merges_along_any_axis(device, axis):
    rng = np.random.default_rng(1)
    a = np.sort(rng.integers(0, 9, (3, 4, 5)), axis)
    b = np.take(a, [0, 2], axis)
    both = np.concatenate([a, b], axis)
    values = [rng.random((*x.shape, 2)) for x in (a, b)]
    order = stable_argsort(both, axis=axis)
    assert_identical(riffle.argmerge(place(a, device), place(b, device), axis=axis), order)
    keys, moved = riffle.merge(
        place(a, device), place(b, device), [place(v, device) for v in values], axis=axis
    )
    assert_identical(keys, stable_sort(both, axis=axis))
    assert_identical(
        moved, np.take_along_axis(np.concatenate(values, axis % 3), order[..., None], axis % 3)
    )


@pytest.mark.parametrize("dtype", ["S5", "U3", "c16", "u1,>f8", "(2,3)f4", "(0,)i4", "M8[D]"])
def test_values_of_any_fixed_size(dtype):
    values = np.zeros(5, dtype)
    values.reshape(-1).view("u1")[...] = np.arange(values.nbytes) % 4 == 0
    values.reshape(-1).view("u1")[::4] *= np.arange(-(-values.nbytes // 4), dtype="u1")
    _, moved = riffle.merge([1, 3, 5], [2, 4], values=(values[:3], values[3:]))
    assert_identical(moved, values[[0, 3, 1, 4, 2]])


def test_values_with_gaps_inside_an_item():
    table = np.arange(16).reshape(4, 4)[:, ::2]
    assert (
        riffle.merge([1, 3], [2, 4], (table[:2], table[2:]))[1].tolist()
        == table[[0, 2, 1, 3]].tolist()
    )


class OnlyDLPack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


@pytest.mark.parametrize(
    "a",
    [
        [1, 2, 3],
        range(1, 4),
        np.array([1, 0, 2, 0, 3], "i4")[::2],
        np.array([3, 2, 1], "i4")[::-1],
        np.array([1, 2, 3], ">i4"),
        np.frombuffer(b"\0" + np.array([1, 2, 3], "i4").tobytes(), "i4", offset=1),
        array.array("i", [1, 2, 3]),
        b"\1\2\3",
        OnlyDLPack(np.array([3, 2, 1], "i4")[::-1]),
    ],
)
def test_takes_any_kind_of_array(a):
    assert_identical(riffle.merge(a, np.array([2], "i4")), np.array([1, 2, 2, 3], "i4"))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (np.array([200], "u1"), np.array([-1], "i1"), np.array([-1, 200], "i2")),
        (np.array([2**24 + 1], "i4"), np.array([0.5], "f4"), np.array([0.5, 2**24 + 1])),
        (np.array([2**60 + 1], "u8"), [2**60, 2**60 + 2], 2**60 + np.arange(3, dtype="u8")),
        (np.array([1], "u1"), [1000], np.array([1, 1000])),
        (np.array([1], "f4"), [0.5, np.nan], np.array([0.5, 1, np.nan], "f4")),
        (np.array([1], "f4"), [0.1], np.array([0.1, 1])),
        (np.array([1], "i2"), [], np.array([1], "i2")),
        (np.array([1], "M8[s]"), [], np.array([1], "M8[s]")),
        ([], [1], np.array([1])),
        ([], [], np.array([])),
        ([1], [0.5], np.array([0.5, 1])),
        (np.array([1], "M8[s]"), np.array([5], "M8[ms]"), np.array([5, 1000], "M8[ms]")),
    ],
)
def test_converts_where_no_value_changes(a, b, expected):
    assert_identical(riffle.merge(a, b), expected)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.array([1], "i8"), np.array([1], "f8")),
        (np.array([1], "i8"), np.array([1], "u8")),
        (np.array([1], "u8"), [-1]),
        ([2**60 + 1], [0.5]),
        ([0.5, 2**60 + 1], [1.0]),
        ([2**70], [1]),
        (np.array([1], "m8[s]"), np.array([1], "i4")),
        (np.array([1], "m8[s]"), np.array([1], "M8[s]")),
        (np.array(["3000"], "M8[s]"), np.array([1], "M8[ns]")),
        (np.array([1j]), np.array([1j])),
        (np.array([1], "g"), np.array([1], "g")),
        (["a"], ["b"]),
        (None, [1]),
        (np.ma.array([1, 2], mask=[0, 1]), [1]),
    ],
)
def test_refuses_what_could_change_a_value(a, b):
    with pytest.raises(TypeError):
        riffle.merge(a, b)


def test_writes_into_out():
    records = np.zeros(3, "i2,f8")
    keys, values = records["f0"], records["f1"]
    result = riffle.merge(np.array([1, 3], "i2"), [2], ([0.1, 0.3], [0.2]), out=(keys, values))
    assert result[0] is keys
    assert result[1] is values
    assert records.tolist() == [(1, 0.1), (2, 0.2), (3, 0.3)]


def test_bad_arguments_name_the_cause():
    a, room = np.arange(2), np.arange(4)
    frozen = np.frombuffer(bytes(32), "i8")
    for error, text, call in [
        (ValueError, "b is not sorted.*index 2", lambda: riffle.merge(a, [1, 3, 2])),
        (ValueError, r"runs\[2\] is not sorted", lambda: riffle.merge_many([a, a, [2, 1]])),
        (ValueError, "from 1 to", lambda: riffle.merge_many([])),
        (ValueError, "overlaps", lambda: riffle.merge(room[:2], a, out=room)),
        (ValueError, "room for 3", lambda: riffle.merge(a, a, out=room[:3])),
        (ValueError, "read-only", lambda: riffle.merge(a, a, out=frozen)),
        (TypeError, "out has dtype float64", lambda: riffle.merge(a, a, out=np.zeros(4))),
        (TypeError, "out must be a NumPy array", lambda: riffle.merge(a, a, out=[0] * 4)),
        (TypeError, "out must be a pair", lambda: riffle.merge(a, a, (a, a), out=room)),
        (ValueError, "axis 1 is out of range", lambda: riffle.merge(a, a, axis=1)),
        (ValueError, "0 dimensions", lambda: riffle.merge(1, 2)),
        (ValueError, "only the merged axis", lambda: riffle.merge(a, a[None])),
        (ValueError, "each key needs one value", lambda: riffle.merge(a, a, (a, room))),
        (ValueError, "values must hold 2", lambda: riffle.merge(a, a, (a,))),
        (ValueError, "one item shape", lambda: riffle.merge(a, a, (a, room.reshape(2, 2)))),
        (TypeError, "references", lambda: riffle.merge(a, a, [a.astype(object)] * 2)),
        (ValueError, "no parameter speed", lambda: riffle.merge(a, a, parameters="speed=11")),
        (ValueError, "threads is -2", lambda: riffle.set_threads(-2)),
        (ValueError, "no device name", lambda: riffle.tensor(a, "tpu")),
        (RuntimeError, "cuda:99 is unavailable", lambda: riffle.tensor(a, "cuda:99")),
        (
            ValueError,
            "b is on cpu but must be on opencl:0",
            lambda: riffle.merge(riffle.tensor(a, "opencl"), a),
        ),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_calls_keep_no_references():
    a, unsorted = np.arange(4), np.arange(4)[::-1]
    watched = (a, unsorted, np.dtype("i4,i4"))
    values = np.zeros(4, watched[2])
    before = [sys.getrefcount(x) for x in watched]
    for _ in range(10):
        riffle.merge(a, a, (values, values))
        riffle.merge_many([a, a, [1]])
        with pytest.raises(ValueError, match="not sorted"):
            riffle.merge(a, unsorted, (values, values))
    assert [sys.getrefcount(x) for x in watched] == before


def test_tensors_give_tensors_and_raise_at_the_call(device):
    a = riffle.tensor([1.0, 3.0], device)
    merged = riffle.merge(a, a)
    assert isinstance(merged, riffle.Tensor)
    assert (merged.device, merged.shape, merged.dtype, len(merged)) == (a.device, (4,), "f8", 4)
    assert a.device in riffle.devices()
    assert np.asarray(merged).tolist() == [1, 1, 3, 3]
    with pytest.raises(ValueError, match="a is not sorted in descending order"):
        riffle.merge(a, a, descending=True)


def test_a_thread_hears_only_of_its_own_faults(device):
    def fails(index):
        keys = riffle.tensor([2, 1] if index % 2 else [1, 2], device)
        try:
            riffle.merge(keys, keys)
        except ValueError:
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fails, range(100))) == [False, True] * 50


def test_other_threads_run_during_a_merge():
    keys, ticks, stop = np.arange(5_000_000), [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(1)

    interval = sys.getswitchinterval()
    ticker = threading.Thread(target=tick)
    ticker.start()
    sys.setswitchinterval(1000)
    try:
        before = len(ticks)
        for _ in range(200):
            if len(ticks) == before:
                riffle.merge(keys, keys)
        assert len(ticks) > before
    finally:
        sys.setswitchinterval(interval)
        stop.set()
        ticker.join()


def merge_in_child():
    keys = np.arange(500_000)
    assert_identical(riffle.merge(keys, keys), np.repeat(keys, 2))
    with pytest.raises(RuntimeError, match="forked"):
        riffle.tensor(keys, "opencl")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork_the_cpu_works_and_a_device_says_why_not():
    riffle.merge(np.arange(500_000), np.arange(500_000))
    riffle.tensor([1], "opencl")
    child = multiprocessing.get_context("fork").Process(target=merge_in_child)
    child.start()
    child.join(60)
    assert child.exitcode == 0
