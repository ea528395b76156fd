import json
import os
import resource

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import KEY_DTYPES, assert_identical, random_keys, stable_argsort, stable_sort
from test_cli_merge import limit
from test_merge import lengths, place, seeds

import riffle


@pytest.mark.parametrize("dtype", KEY_DTYPES, ids=str)
@settings(max_examples=20)
@given(rng=seeds, size=lengths, descending=st.booleans())
def test_sorts_equal_numpy(device, dtype, rng, size, descending):
    x, values, k = random_keys(rng, dtype, size), rng.random(size), int(size * rng.random() ** 4)
    order, there = stable_argsort(x, descending), place(x, device)
    assert_identical(riffle.sort(there, descending=descending), x[order])
    assert_identical(riffle.argsort(there, descending=descending), order)
    keys, moved = riffle.sort(there, place(values, device), descending=descending)
    assert_identical(keys, x[order])
    assert_identical(moved, values[order])
    best, indices = riffle.top_k(there, k, largest=descending)
    assert_identical(best, x[order[:k]])
    assert_identical(indices, order[:k])


@pytest.mark.parametrize("dtype", ["u2", "f2", "i4", "f4", "u8", "f8"])
@pytest.mark.parametrize("spread", [np.sin, np.exp, np.floor])
def test_millions_of_keys(dtype, spread):
    x = spread(np.random.default_rng(5).random(2_100_001) * 9)
    x = (x if np.dtype(dtype).kind == "f" else np.abs(x) * 8).astype(dtype)
    order = stable_argsort(x)
    assert_identical(riffle.sort(x), x[order])
    assert_identical(riffle.argsort(x), order)
    assert_identical(riffle.top_k(x, 5000, largest=False)[1], order[:5000])


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_any_axis(device, axis):
    rng = np.random.default_rng(6)
    x, values = rng.integers(0, 9, (3, 140, 5)).astype("f4"), rng.random((3, 140, 5, 2))
    order, there = stable_argsort(x, axis=axis), place(x, device)
    assert_identical(riffle.argsort(there, axis=axis), order)
    keys, moved = riffle.sort(there, place(values, device), axis=axis)
    assert_identical(keys, np.sort(x, axis))
    for part in range(2):
        assert_identical(
            np.asarray(moved)[..., part], np.take_along_axis(values[..., part], order, axis)
        )
    assert_identical(riffle.top_k(there, 2, False, axis=axis)[1], np.take(order, [0, 1], axis))


def test_in_place():
    x, values = np.array([[3, 1], [2, 4]]), np.array([["a", "b"], ["c", "d"]])
    assert riffle.sort(x, values, out=(x, values), axis=0)[0] is x
    assert (x.tolist(), values.tolist()) == ([[2, 1], [3, 4]], [["c", "b"], ["a", "d"]])
    assert riffle.sort(x, out=x).tolist() == [[1, 2], [3, 4]]


def test_segments(device):
    x = place(np.array([5, 1, 4, 9, 2, 3, 3]), device)
    offsets = np.array([0, 0, 3, 3, 7, 7], "u4")
    assert np.asarray(riffle.sort(x, offsets=offsets)).tolist() == [1, 4, 5, 2, 3, 3, 9]
    assert np.asarray(riffle.argsort(x, offsets=offsets)).tolist() == [1, 2, 0, 4, 5, 6, 3]
    assert riffle.top_k(x, 0, offsets=offsets)[0].shape == (5, 0)
    assert np.asarray(riffle.top_k(x, 2, offsets=[0, 3, 7])[1]).tolist() == [[0, 2], [3, 5]]


@settings(max_examples=25)
@given(rng=seeds, size=lengths, count=st.integers(1, 4))
def test_lexsort_equals_numpy_with_the_columns_reversed(device, rng, size, count):
    columns = [
        rng.integers(0, 2 + size // 50, size).astype(t) for t in ["i2", "f8", "u1", "M8[s]"][:count]
    ]
    there = [place(column, device) for column in columns]
    assert_identical(riffle.lexsort(there), np.lexsort(columns[::-1]))
    mixed = riffle.lexsort(there, descending=[True] + [False] * (count - 1))
    assert_identical(mixed, np.lexsort([*columns[:0:-1], -columns[0]]))


def test_bad_arguments_name_the_cause():
    x = np.arange(4)
    for error, text, call in [
        (ValueError, "k is 5, but there are 4 keys", lambda: riffle.top_k(x, 5)),
        (ValueError, "k is -1", lambda: riffle.top_k(x, -1)),
        (TypeError, "integer", lambda: riffle.top_k(x, 1.5)),
        (ValueError, "shorter than k", lambda: riffle.top_k(x, 2, offsets=[0, 1, 4])),
        (ValueError, "axis 1 is out of range", lambda: riffle.sort(x, axis=1)),
        (
            ValueError,
            "element 2 of offsets is out of place",
            lambda: riffle.sort(x, offsets=[0, 2, 3]),
        ),
        (ValueError, "one or more", lambda: riffle.sort(x, offsets=[])),
        (ValueError, "cannot hold", lambda: riffle.sort(x, offsets=[0, 1.5, 4])),
        (ValueError, "one dimension", lambda: riffle.top_k(x.reshape(2, 2), 1, offsets=[0, 2])),
        (ValueError, "each key needs one value", lambda: riffle.sort(x, x[:3])),
        (ValueError, "shape of the first", lambda: riffle.sort(x.reshape(2, 2), x, axis=None)),
        (ValueError, "overlaps", lambda: riffle.sort(x, out=x[::-1])),
        (ValueError, "from 1 to 64", lambda: riffle.lexsort([])),
        (ValueError, "one shape", lambda: riffle.lexsort([x, x[:3]])),
        (
            ValueError,
            "2 entries for 1 columns",
            lambda: riffle.lexsort([x], descending=[True, False]),
        ),
        (TypeError, "keys must be", lambda: riffle.sort(["b", "a"])),
    ]:
        with pytest.raises(error, match=text):
            call()


@pytest.mark.parametrize("memory", [1, 512])
@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "M8[ns]"])
def test_the_sort_command(run, tmp_path, device, dtype, memory):
    native = np.dtype(dtype).newbyteorder("=")
    x = random_keys(np.random.default_rng(7), native, 1_700_001 // native.itemsize)
    np.save(tmp_path / "x.npy", x.astype(dtype))
    run("sort", "x.npy", "-o", "x.npy", "--descending", "--memory", memory, "--device", device)
    assert_identical(np.load(tmp_path / "x.npy"), stable_sort(x, True))
    assert os.listdir(tmp_path) == ["x.npy"]


def test_the_commands_take_files_larger_than_memory(run, tmp_path):
    x = np.random.default_rng(8).random(12_000_000)
    np.save(tmp_path / "x.npy", x)
    cramped = {"env": {"RIFFLE_THREADS": "2"}, "preexec_fn": limit(resource.RLIMIT_AS, 48 << 20)}
    run("sort", "x.npy", "-o", "out.npy", **cramped)
    assert_identical(np.load(tmp_path / "out.npy"), np.sort(x))
    assert run("top-k", "x.npy", "-k", 1, **cramped) == f"{x.argmax()}\t{x.max()}\n"


def test_the_top_k_command(run, tmp_path, device):
    x = np.random.default_rng(9).integers(0, 300_000, 1_500_000).astype("f4")
    np.save(tmp_path / "x.npy", x)
    assert (
        run("top-k", "x.npy", "-k", 700, "-o", "v.npy", "--indices", "i.npy", "--device", device)
        == ""
    )
    order = stable_argsort(x, True)[:700]
    assert_identical(np.load(tmp_path / "i.npy"), order)
    assert_identical(np.load(tmp_path / "v.npy"), x[order])


@pytest.mark.parametrize(
    ("x", "values"),
    [
        (np.array([2**64 - 1, 7], "u8"), [7, 2**64 - 1]),
        (np.array([np.nan, 0.1, -np.inf], "f4"), ["-inf", 0.1, "nan"]),
        (np.array([-1.5, 2**-24], "f2"), [-1.5, 5.9604645e-08]),
        (np.array(["NaT", -5], "m8[s]"), [-5, "NaT"]),
        (np.array([], "i1"), []),
    ],
)
def test_top_k_prints_exact_values(run, tmp_path, x, values):
    np.save(tmp_path / "x.npy", x)
    report = json.loads(run("top-k", "x.npy", "-k", len(x), "--smallest", "--json"))
    assert (report["values"], report["indices"]) == (values, stable_argsort(x).tolist())


def test_the_commands_refuse_and_keep_the_output(run, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(400_000))
    (tmp_path / "out.npy").write_text("precious")
    assert "k is 400001, but it has only" in run(
        "top-k", "x.npy", "-k", 400_001, "-o", "out.npy", status=2
    )
    assert "how many" in run("top-k", "x.npy", status=2)
    full = limit(resource.RLIMIT_FSIZE, 50_000)
    assert "out.npy: cannot write" in run(
        "sort", "x.npy", "-o", "out.npy", "--memory", 1, status=2, preexec_fn=full
    )
    assert (tmp_path / "out.npy").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["out.npy", "x.npy"]


@pytest.mark.parametrize("repeats", [1, 2, 5, 40])
@pytest.mark.parametrize("nudged", [0, 0.001, 0.3])
def test_wide_keys_that_repeat_or_differ_in_their_last_bit_sort_stably(repeats, nudged):
    rng = np.random.default_rng(repeats)
    keys = rng.integers(-(2**62), 2**62, 3000)
    x = rng.permutation(np.repeat(keys, rng.integers(1, repeats + 1, len(keys)) + (keys % 50 == 0)))
    x += rng.random(len(x)) < nudged
    np.testing.assert_array_equal(riffle.argsort(x), np.argsort(x, kind="stable"))
