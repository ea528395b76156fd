"""Search, sets, joins and runs against NumPy and Polars."""

import datetime
import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riffle
from riffle import (
    SortedIndex,
    difference,
    intersect,
    join,
    join_size,
    reduce_by_key,
    run_lengths,
    searchsorted,
    symmetric_difference,
    union,
    unique,
)

NUMBERS = ["u1", "i2", "u4", "i8", "f4", "f8"]
DTYPES = [*NUMBERS, "f2", "M8[s]", "S3", "S16"]
cases = given(seed=st.integers(0, 2**32), data=st.data())
few = settings(max_examples=40)


def sorted_lists(seed, dtype, count):
    """Lists of very different lengths, with uniform or skewed keys."""
    rng = np.random.default_rng(seed)
    spread = rng.choice([3, 200, 30000])
    lists = []
    for length in rng.choice([0, 1, 7, 300, 2500], count):
        keys = rng.zipf(1.3, length) % spread if seed % 2 else rng.integers(0, spread, length)
        lists.append(np.sort(keys.astype(dtype)))
    return lists


def on(device, *arrays):
    return [x if device == "cpu" else riffle.tensor(x, device) for x in arrays]


def check(found, expected):
    found, expected = (x if isinstance(x, tuple) else (x,) for x in (found, expected))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@few
@cases
def test_search_sets_and_runs_equal_numpys(device, seed, data):
    a, b, c = sorted_lists(seed, data.draw(st.sampled_from(DTYPES)), 3)
    needles = np.random.default_rng(seed).permutation(b)
    x, y, z, mixed = on(device, a, b, c, needles)
    for side in ("left", "right"):
        check(searchsorted(x, y, side), np.searchsorted(a, b, side))
        for keys in (x, SortedIndex(x)):
            check(searchsorted(keys, mixed, side), np.searchsorted(a, needles, side))
    check(intersect(x, y, return_indices=True), np.intersect1d(a, b, return_indices=True))
    check(intersect(x, y, z), functools.reduce(np.intersect1d, (a, b, c)))
    check(union(x, y), np.union1d(a, b))
    check(difference(x, y), np.setdiff1d(a, b))
    check(symmetric_difference(x, y), np.setxor1d(a, b))
    check(unique(x), np.unique(a))
    check(run_lengths(x), np.unique(a, return_counts=True))


@few
@cases
def test_joins_equal_polars(device, seed, data):
    polars = pytest.importorskip("polars")
    left, right = sorted_lists(seed, data.draw(st.sampled_from(NUMBERS)), 2)
    left = left[:400]
    rng = np.random.default_rng(seed)
    by = [[rng.integers(-2, 2, len(side), np.int32) for _ in "gh"] for side in (left, right)]
    frames = [
        polars.DataFrame({"key": side, name: np.arange(len(side)), "g": g, "h": h})
        for side, name, (g, h) in zip((left, right), "ij", by, strict=True)
    ]

    def pairs(joined):
        joined = joined.select("i", "j").fill_null(len(right)).sort("i", "j")
        return joined["i"].to_numpy(), joined["j"].to_numpy()

    sides = on(device, left, right)
    for how in ("inner", "left"):
        expected = pairs(frames[0].join(frames[1], on="key", how=how))
        check(join(*sides, how), expected)
        assert join_size(*sides, how) == len(expected[0])
    columns, tolerance = data.draw(st.integers(0, 2)), data.draw(st.sampled_from([None, 0, 3]))
    groups = [on(device, *side[:columns]) for side in by] if columns else None
    for direction in ("backward", "forward", "nearest"):
        expected = frames[0].join_asof(
            frames[1],
            on="key",
            by=list("gh"[:columns]) or None,
            strategy=direction,
            tolerance=tolerance,
            check_sortedness=False,
        )
        check(
            join(*sides, "asof", groups, direction=direction, tolerance=tolerance), pairs(expected)
        )


@few
@cases
def test_reduce_by_key_equals_numpys(device, seed, data):
    (keys,) = sorted_lists(seed, data.draw(st.sampled_from(DTYPES)), 1)
    values = (
        np.random.default_rng(seed)
        .integers(0, 99, len(keys))
        .astype(data.draw(st.sampled_from(NUMBERS)))
    )
    distinct, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    expected = {
        "sum": np.add.reduceat(values, starts),
        "min": np.minimum.reduceat(values, starts),
        "max": np.maximum.reduceat(values, starts),
        "first": values[starts],
        "last": values[starts + counts - 1],
    }
    for op, results in expected.items():
        check(reduce_by_key(*on(device, keys, values), op), (distinct, results))


@pytest.mark.parametrize("dtype", ["S1", "S5", "S16", "V16", "S40"])
def test_byte_strings_merge_and_sort(device, dtype):
    width = np.dtype(dtype).itemsize
    strings = (
        np.random.default_rng(0)
        .choice(np.array([0, 65, 200], "u1"), (900, width))
        .view(f"S{width}")[:, 0]
    )
    order = np.argsort(strings, kind="stable")
    x, a, b = on(
        device, *(s.view(dtype) for s in (strings, np.sort(strings[:200]), np.sort(strings[200:])))
    )
    check(riffle.argsort(x), order)
    check(riffle.sort(x), strings[order].view(dtype))
    check(riffle.merge(a, b), strings[order].view(dtype))
    with pytest.raises(TypeError, match="numbers or times"):
        riffle.top_k(x, 1)


def test_needles_convert_without_changing_a_value(device):
    big, strings = on(device, 2**60 + np.arange(4, dtype="u8"), np.array([b"ab", b"cd"]))
    for keys in (big, SortedIndex(big)):
        assert np.asarray(searchsorted(keys, 2**60 + 2)) == 2
        check(searchsorted(keys, [[0], [2**63]]), np.array([[0], [4]]))
        with pytest.raises(TypeError):
            searchsorted(keys, 0.5)
    assert np.asarray(searchsorted(strings, b"c")) == 1


def test_host_inputs_of_other_forms():
    assert searchsorted(np.array([1, 2], "i4"), 1.5) == 1
    assert searchsorted(np.array([1, 2], "u1"), 256) == searchsorted(np.float64([1, 2]), 2.5) == 2
    assert searchsorted(np.float32([1, 2]), 1 + 2**-40) == searchsorted(np.int8([1, 2]), np.int8(2))
    check(union(np.array([b"a"]), [b"abc"]), np.array([b"a", b"abc"]))
    check(unique(np.array([3, 3, 1], ">i4")[::-1]), np.array([1, 3], "i4"))
    check(reduce_by_key([1, 1], np.array([2, 3], ">i4")), (np.array([1]), np.array([5])))
    check(difference([9, 4, 1], [4], descending=True), np.array([9, 1]))
    out = np.zeros(4, np.int64)
    assert searchsorted([1, 2], [2, 3], out=out[::2]).base is out and out.tolist() == [1, 0, 2, 0]
    keys = np.array([1, 2, 3])
    index = SortedIndex(keys)
    keys[:] = 9
    assert (searchsorted(index, 3), len(index)) == (2, 3)


def test_nan_and_nat_follow_the_contract(device):
    (x,) = on(device, np.array([2, 5, np.nan, np.nan]))
    check(intersect(x, x), np.array([2, 5, np.nan]))
    check(join(x, x, "left"), (np.arange(4), np.array([0, 1, 4, 4])))
    left, right = on(device, np.array([1, 70, 200, "NaT"], "M8[s]"), np.array([10, "NaT"], "M8[s]"))
    check(join(left, right, "asof", direction="forward")[1], np.array([0, 2, 2, 2]))
    for minute in (np.timedelta64(1, "m"), datetime.timedelta(seconds=60.5)):
        check(join(left, right, "asof", tolerance=minute)[1], np.array([2, 0, 2, 2]))


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_long_join_of_few_or_many_pairs(repeats):
    left = np.arange(600_000)
    right = np.repeat(left, repeats)
    check(join(left, right), (right, np.arange(len(right))))
    assert join_size(left, right) == len(right)
    with pytest.raises(ValueError, match="left is not sorted"):
        join(left[::-1], right)


def test_a_join_too_large_for_memory_is_an_error(device):
    (keys,) = on(device, np.zeros(2_000_000, "u1"))
    assert join_size(keys, keys) == 4 * 10**12
    with pytest.raises(MemoryError, match="4000000000000 pairs"):
        join(keys, keys)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: unique([1, 2, 1]), ValueError, "keys is not sorted.*index 2"),
        (lambda: SortedIndex([2, 1]), ValueError, "keys is not sorted.*index 1"),
        (lambda: intersect([1], [1], [2, 1]), ValueError, r"lists\[2\] is not sorted"),
        (lambda: join([1], [2, 1]), ValueError, "right is not sorted"),
        (lambda: union([[1]], [1]), ValueError, "one dimension"),
        (lambda: union(np.zeros(1, "i8"), np.zeros(1, "u8")), TypeError, "cannot be converted"),
        (lambda: unique(["a"]), TypeError, "keys must be"),
        (lambda: searchsorted([1], 1, "middle"), ValueError, "side"),
        (lambda: reduce_by_key([1], [1], "mean"), ValueError, "op is"),
        (lambda: reduce_by_key([1], None), TypeError, "values"),
        (lambda: reduce_by_key([1], [1, 2]), ValueError, r"values is i64\[2\]"),
        (lambda: join([1], [1], "outer"), ValueError, "how is"),
        (lambda: join([1], [1], by=([1], [1])), ValueError, "only an as-of join"),
        (lambda: join([1], [1], "asof", ([1.5], [1.5])), TypeError, "integers"),
        (lambda: join([1], [1], "asof", tolerance=-1), ValueError, "negative"),
        (lambda: join([1, 1], [1, 1], capacity=3), ValueError, "4 results"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_graph_keeps_lists_of_arguments(device):
    def work(a, b, groups, names):
        asof = join(a, b, "asof", (groups, groups), tolerance=2)
        return *intersect(a, b, a, return_indices=True), *asof, riffle.sort(names)

    fused = riffle.fuse(work)
    for seed in range(2):
        keys = np.random.default_rng(seed).integers(0, 500, (3, 300), np.int32)
        inputs = on(device, *np.sort(keys[:2]), keys[2] % 3, keys[2].astype("S3"))
        expected = tuple(map(np.asarray, work(*inputs)))
        check(tuple(fused(*inputs)), expected)
        with riffle.Stream(device):
            queued = work(*inputs)
        check(queued, expected)


def test_they_chain_in_a_graph_without_waiting_for_lengths(device):
    index = SortedIndex(*on(device, np.arange(0, 900, 3)))

    @riffle.fuse
    def chain(a, b):
        common = intersect(unique(a), b)
        return (
            searchsorted(index, common),
            *join(common, a, capacity=600),
            *run_lengths(union(a, common)),
        )

    for seed in range(3):
        a, b = np.sort(np.random.default_rng(seed).integers(0, 900, (2, 600)))
        common = np.intersect1d(a, b)
        distinct = np.unique(a)
        expected = (
            -(-common // 3),
            *np.nonzero(common[:, None] == a),
            distinct,
            np.ones_like(distinct),
        )
        check(tuple(chain(*on(device, a, b))), expected)


def test_unsorted_runs_of_zeros_and_nans_are_one_each():
    keys = np.array([1, 0.0, -0.0, np.nan, -np.nan, 2])
    assert run_lengths(keys)[1].tolist() == [1, 2, 2, 1]


@pytest.mark.parametrize("period", [100, 1000, 9000])
def test_needles_in_sorted_runs_or_nearly_sorted(period):
    keys = np.arange(0, 20_000, 3)
    nearly_sorted = np.arange(20_001)
    nearly_sorted[period + 1 :: period] = 5
    for needles in np.arange(20_001) % period, nearly_sorted, np.full(500, 7):
        for side in "left", "right":
            expected = np.searchsorted(keys, needles, side)
            np.testing.assert_array_equal(searchsorted(keys, needles, side), expected)


@pytest.mark.parametrize("few", [1, 7, 64, 65, 300])
def test_very_unequal_sides(few):
    rng = np.random.default_rng(few)
    short, long = (np.sort(rng.integers(0, 20_000, n)) for n in (few, 60_000))
    for left, right in (short, long), (long, short):
        starts, ends = (np.searchsorted(right, left, side) for side in ("left", "right"))
        np.testing.assert_array_equal(searchsorted(right, left), starts)
        np.testing.assert_array_equal(searchsorted(right, left, "right"), ends)
        np.testing.assert_array_equal(join(left, right), np.nonzero(left[:, None] == right))
