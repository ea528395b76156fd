"""Elementwise operations, reductions, scans, selection and histograms against NumPy."""

import itertools
import operator
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import riffle

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
NUMBERS = INTEGERS + [np.dtype(f"f{size}") for size in (2, 4, 8)]
BINARY = ["add", "subtract", "multiply", "minimum", "maximum", "equal", "not_equal", "less"]
BINARY += ["less_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor"]
shapes = arrays.array_shapes(min_dims=1, max_dims=3, max_side=9)


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


@settings(max_examples=400)
@given(
    st.data(),
    st.sampled_from(NUMBERS),
    arrays.mutually_broadcastable_shapes(num_shapes=2, min_side=0),
)
def test_elementwise_operations_equal_numpys(data, dtype, broadcast):
    a, b = (data.draw(arrays.arrays(dtype, shape)) for shape in broadcast.input_shapes)
    names = ["divide"] if dtype.kind == "f" else ["floor_divide"]
    with np.errstate(all="ignore"):
        for name in BINARY + names:
            assert_same(getattr(riffle, name)(a, b), getattr(np, name)(a, b))
        for name in ["negative", "abs", "logical_not"] + ["sqrt"] * (dtype.kind == "f"):
            assert_same(getattr(riffle, name)(a.T), getattr(np, name)(a.T))
        assert_same(riffle.where(a > b, a, b), np.where(a > b, a, b))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("width", [2, 3, 6, 10, 16, 37, 64, 65, 1000, 2500, 20_000])
def test_a_matrix_that_lies_by_columns_gives_the_same_bits(dtype, width):
    rows = (
        np.random.default_rng(width)
        .uniform(0, 100, (2003 if width < 99 else 75, width))
        .astype(dtype)
    )
    for columns in np.asfortranarray(rows), np.asfortranarray(rows[:, ::-1])[:, ::-1]:
        assert_same(riffle.add(columns, rows), rows + rows)
        for axis in None, 0, 1:
            assert_same(riffle.sum(columns, axis), riffle.sum(rows, axis))


@settings(max_examples=300)
@given(st.data(), arrays.array_shapes(min_dims=2, max_dims=4, max_side=7))
def test_axes_may_lie_in_any_order(data, shape):
    def scrambled():
        order = data.draw(st.permutations(range(len(shape))))
        step = data.draw(st.sampled_from([1, 1, -1, 2]))
        room = np.empty([shape[axis] * abs(step) for axis in order], "i2")
        x = room[(slice(None, None, step),) * len(shape)].transpose(np.argsort(order))
        x[...] = np.random.default_rng(data.draw(st.integers(0, 99))).integers(-3, 3, shape)
        return x

    a, b, out = scrambled(), scrambled(), scrambled()
    for other in b, b[0], b[..., :1], np.float32(0.5):
        assert_same(riffle.subtract(a, other), a - other)
    assert riffle.negative(a).flags.f_contiguous == np.negative(a).flags.f_contiguous
    assert_same(riffle.where(b[0] > 0, a, 7, out=out), np.where(b[0] > 0, a, 7))
    assert_same(riffle.add(out, b, out=out), np.where(b[0] > 0, a, 7) + b)
    for name, axis in itertools.product(["sum", "max", "argmin"], [None, *range(len(shape))]):
        assert_same(getattr(riffle, name)(a, axis), getattr(np, name)(a, axis))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
@pytest.mark.parametrize("width", [2, 3, 30, 300])
def test_many_short_rows_equal_numpys(dtype, width):
    rng = np.random.default_rng(width)
    x = rng.integers(0, 100, (140_000 // width * 6, width)).astype(dtype)
    x[rng.integers(0, len(x), width), np.arange(width)] = 100
    assert_same(riffle.subtract(x, x[::-1, :1]), x - x[::-1, :1])
    assert_same(riffle.argmax(x, 0), np.argmax(x, 0))
    assert_same(riffle.argmin(x.reshape(-1, 3, width), 1), np.argmin(x.reshape(-1, 3, width), 1))
    assert_same(riffle.take(x, [1, 0, 1], axis=1), x[:, [1, 0, 1]])
    assert_same(riffle.take(x, [1, width], 0, axis=1), x[:, [1, 0]] * np.array([1, 0], dtype))


def test_converting_a_long_input_leaves_it_intact():
    small, wide = np.arange(10_000, dtype="i2"), np.arange(10_000, dtype="f4")
    for a, b in (small, wide), (wide, small), (small, 0.5), (small, np.stack([wide, wide])):
        assert_same(riffle.subtract(a, b), a - b)
    assert_same(riffle.sqrt(small), np.sqrt(small))
    assert (small == np.arange(10_000)).all() and (wide == small).all()


@pytest.mark.parametrize("dtype", ["u8", "i8", "u4", "i4"])
def test_quotients_are_exact_beside_every_multiple(dtype):
    rng, info = np.random.default_rng(3), np.iinfo(dtype)
    a, b = (
        rng.integers(info.min, info.max, 300_000, dtype) >> rng.integers(0, most, 300_000, dtype)
        for most in (8, info.bits)
    )
    ends = np.array([info.min, info.min + 1, 0, 1, info.max - 1, info.max], dtype)
    with np.errstate(all="ignore"):
        for x in a, a // b * b, a // b * b - 1, a // b * b + 1, rng.choice(ends, len(b)):
            assert_same(riffle.floor_divide(x, b), x // b)
            assert_same(riffle.floor_divide(b, x), b // x)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_sum_has_the_same_bits_along_any_axis(dtype):
    rng = np.random.default_rng(3)
    lengths = [*range(2, 130, 3), 1024, 1025, 2500]
    shapes = [(rng.choice([1, 3]), n, rng.choice([2, 3, 70, 1100])) for n in lengths]
    for shape in [*shapes, (1, 2**20 + 5000, 2)]:
        x = rng.standard_normal(shape).astype(dtype)
        x[0, :2, 0] = np.inf, -np.inf
        expected = riffle.sum(x.swapaxes(1, 2).copy(), 2).view(np.uint8)
        assert_same(riffle.sum(x, 1).view(np.uint8), expected)
        assert_same(riffle.sum(x.swapaxes(1, 2), 2).view(np.uint8), expected)
        assert_same(riffle.sum(np.dstack([x, x])[..., : shape[2]], 1).view(np.uint8), expected)
        assert_same(riffle.fuse(lambda x: riffle.sum(x * 1, 1))(x).view(np.uint8), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_exp_and_log_are_within_two_ulp(device, dtype):
    rng = np.random.default_rng(1)
    info = np.finfo(dtype)
    powers = rng.uniform(np.log(info.smallest_subnormal), np.log(info.max) - 1e-3, 100_000)
    for name, x in ("exp", powers), ("log", np.exp(powers)), ("log", rng.uniform(0.5, 2, 100_000)):
        x = x.astype(dtype)
        exact = getattr(np, name)(x.astype(np.longdouble))
        got = getattr(riffle, name)(riffle.tensor(x, device)).numpy()
        assert (np.abs(got - exact) <= 2 * np.spacing(np.abs(exact).astype(dtype))).all()
        assert_same(got, getattr(riffle, name)(x))


def test_every_half_converts_as_in_numpy():
    halves = np.arange(2**16, dtype=np.uint16)
    singles = np.random.default_rng(2).integers(0, 2**32, 500_000, np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        for dtype in np.float16, ml_dtypes.bfloat16:
            assert_same(riffle.cast(halves.view(dtype), "f4"), halves.view(dtype).astype("f4"))
            assert_same(
                riffle.cast(singles, dtype).astype("f4"), singles.astype(dtype).astype("f4")
            )


def test_a_tensor_has_the_operators(device):
    x = np.array([[1, -2, 3], [4, 5, -6]], np.float32)
    t = riffle.tensor(x, device, copy=True)
    assert_same(-abs(2 / t - t[0]) * 0.1 + 1, -abs(2 / x - x[0]) * 0.1 + 1)
    assert_same(~(t > 0) | (t == 5) & (t <= 5), ~(x > 0) | (x == 5) & (x <= 5))
    same = t
    t += 1
    assert t is same and t.device.startswith(device)
    assert_same(t.astype("i2") // 2, (x + 1).astype("i2") // 2)
    assert float(riffle.sum(t)) == 11 and riffle.sum(t) > 10
    assert t != None and t in {t}  # noqa: E711
    with pytest.raises(ValueError, match="ambiguous"):
        bool(t > 0)
    with pytest.raises(TypeError, match="booleans, not float32"):
        t & t


@pytest.mark.parametrize(
    "a, b",
    [
        (np.int8([100]), np.int16([100])),
        (np.int32([3]), 0.5),
        (np.int32([3]), 2.0),
        (np.uint8([3]), 255),
        (np.int8([3]), -128),
        (np.float16([3]), 0.1),
        (np.float32([3]), np.float64(0.1)),
        (np.array([3], ">f4"), [True]),
        (np.array([True]), 2),
        (2, 0.5),
    ],
)
def test_mixed_types_give_numpys_result_type(a, b):
    for name in "add", "divide", "less":
        assert_same(getattr(riffle, name)(a, b), getattr(np, name)(a, b))
        assert_same(getattr(riffle, name)(b, a), getattr(np, name)(b, a))
    assert_same(riffle.where([True], a, b), np.where([True], a, b))


def test_every_pair_of_kinds_gives_numpys_result_or_a_type_error():
    numbers = [0, -1, 127, 128, 255, 256, -129, 2**31, 2**32, 2**62, 65519, 65520, 0.1, 1e300]
    operands = [np.array([1, 0, 7, 100]).astype(dtype) for dtype in [bool, *NUMBERS]]
    taken = 0
    for a, b, name in itertools.product(
        operands, operands + numbers + [x[2] for x in operands], [*BINARY, "divide"]
    ):
        for pair in (a, b), (b, a):
            before = a.copy()
            try:
                got = getattr(riffle, name)(*pair)
            except TypeError:
                continue
            with np.errstate(all="ignore"):
                assert_same(got, getattr(np, name)(*pair))
            assert_same(a, before)
            if name == "maximum":
                mask = a > 3
                with np.errstate(all="ignore"):
                    assert_same(riffle.where(mask, *pair), np.where(mask, *pair))
            taken += 1
    assert taken > 7000


def test_large_results_own_their_memory_and_reuse_it():
    x = np.arange(3_000_000)
    first = riffle.add(x, 1)
    address = first.ctypes.data
    assert first.flags.owndata and riffle.add(x, 2).ctypes.data != address
    del first
    again = riffle.add(x, 3)
    assert again.ctypes.data == address
    for length in 2_000_000, 2_500_000, 9_000_000, 5, 0:
        again.resize(length, refcheck=False)
        kept = min(length, 2_000_000)
        assert (again[:kept] == x[:kept] + 3).all() and not again[kept:].any()
    for limit in 0, 10, 400_000, 1_700_000:
        assert_same(riffle.select(x, x < limit), x[:limit])
    with pytest.raises(MemoryError):
        riffle.negative(np.broadcast_to(1.0, 2**50))
    assert np._core.multiarray.get_handler_name(np.empty(10**6)) == "default_allocator"


def test_results_of_ever_new_sizes_do_not_pile_up():
    script = """
import mmap, numpy as np, riffle
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
x = np.ones(5_000_000)
before = resident()
for length in range(300_000, len(x), 50_000):
    riffle.add(x[:length], 1)
    assert resident() - before < 2.4 * x.nbytes + 2**26
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_array_leaves_its_operators_to_a_tensor():
    result = np.float32([1, 2]) - riffle.tensor(np.int8([3, 3]))
    assert isinstance(result, riffle.Tensor)
    assert_same(result, np.float32([-2, -1]))
    assert riffle.multiply(np.ones(2, ml_dtypes.bfloat16), 0.5).dtype == ml_dtypes.bfloat16


def test_times_follow_numpy():
    days = np.array(["2020-01-01", "NaT", "2021-03-04"], "M8[D]")
    hour = np.timedelta64(1, "h")
    for function, b in (operator.add, hour), (operator.sub, days[0]), (operator.lt, days[2]):
        assert_same(
            function(riffle.tensor(days.astype("M8[h]")), b), function(days.astype("M8[h]"), b)
        )
    assert_same(riffle.add(days, hour), days + hour)
    assert_same(riffle.max(days), days.max())
    assert_same(riffle.argmin(days), days.argmin())


@pytest.mark.parametrize(
    "call, error, text",
    [
        (lambda: riffle.add(np.int64([1]), 0.5), TypeError, "int64 and 0.5 would have to become"),
        (lambda: riffle.add(np.uint8([1]), -1), TypeError, "uint8 and -1"),
        (lambda: riffle.less(np.uint64([1]), np.int64([1])), TypeError, "uint64 and int64"),
        (lambda: riffle.floor_divide(np.ones(1), 2), TypeError, "takes integers"),
        (lambda: riffle.add(np.ones((2, 3)), np.ones(2)), ValueError, r"\(2, 3\) and \(2,\)"),
        (lambda: riffle.add(["a"], ["b"]), TypeError, "a is <U1"),
        (lambda: riffle.cast(np.zeros(1, "M8[s]"), "M8[ms]"), TypeError, "only to and from"),
        (lambda: riffle.exp(np.ones(2), out=np.ones(2, "f4")), TypeError, "float32 but the result"),
        (lambda: riffle.add(riffle.tensor([1], "opencl"), [1]), ValueError, "on cpu .* on opencl"),
        (lambda: riffle.min([]), ValueError, "no elements"),
        (lambda: riffle.sum([1], axis=1), ValueError, "axis 1 is out of range"),
        (lambda: riffle.scan([1], "product"), ValueError, "op is 'product'"),
        (lambda: riffle.select([1, 2], [True]), ValueError, r"i64\[2\], so mask must be bool\[2\]"),
        (lambda: riffle.select([1, 2], [0, 1]), TypeError, "must be bool"),
        (lambda: riffle.take([1, 2], [0, -1]), ValueError, "element 1 of indices is out of range"),
        (lambda: riffle.take([1, 2], [2], fill=np.nan), ValueError, "fill has values"),
        (lambda: riffle.take([1, 2], [0.5]), TypeError, "must be of integers"),
        (lambda: riffle.histogram([1.0, np.nan]), ValueError, "finite"),
        (lambda: riffle.histogram([1.0], 2**40, (0, 1)), ValueError, "there can be up to"),
        (lambda: riffle.bincount([1, -1]), ValueError, "element 1 of x"),
    ],
)
def test_bad_input_is_named(call, error, text):
    with pytest.raises(error, match=text):
        call()


@settings(max_examples=400)
@given(st.data(), st.sampled_from([np.dtype(bool), *NUMBERS]), shapes, st.booleans())
def test_reductions_and_scans_equal_numpys(data, dtype, shape, keepdims):
    x = data.draw(arrays.arrays(dtype, shape)).T
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    for name in ["min", "max", "argmin", "argmax"] + ["sum"] * (dtype.kind != "f"):
        assert_same(
            getattr(riffle, name)(x, axis, keepdims=keepdims),
            getattr(np, name)(x, axis, keepdims=keepdims),
        )
    along = (x.ravel(), 0) if axis is None else (x, axis)
    assert_same(riffle.scan(x, "min", axis=axis), np.minimum.accumulate(*along))
    assert_same(riffle.scan(x, "max", axis=axis), np.maximum.accumulate(*along))
    if dtype.kind != "f":
        assert_same(riffle.cumsum(x, axis), np.cumsum(x, axis))
        assert_same(riffle.scan(x, "sum", True, axis=axis), np.cumsum(x, axis) - along[0])


@pytest.mark.parametrize("place", [0, 1024, 5000, 99_000, 2_000_000])
def test_a_long_reduction_stops_rightly_at_what_nothing_beats(place):
    for dtype, unbeatable in [("f4", np.nan), ("u1", 255), ("i2", -32768), ("m8[s]", "NaT")]:
        x = (np.arange(max(100_000, place + 9)) % 99 + 1).astype(dtype)
        x[[place, place + 7, -1]] = unbeatable
        for name in "min", "max", "argmin", "argmax":
            assert_same(getattr(riffle, name)(x), getattr(np, name)(x))


def test_float_sums_agree_with_float64(device):
    x = np.random.default_rng(3).random((700, 900), np.float32)
    t = riffle.tensor(x, device)
    for axis in None, 0, 1:
        np.testing.assert_allclose(riffle.sum(t, axis), x.sum(axis, "f8"), rtol=3e-7)
        np.testing.assert_allclose(riffle.cumsum(t, axis), x.cumsum(axis, "f8"), rtol=6e-7)
    out = np.empty((1, 900), np.float32)
    assert riffle.sum(x, 0, keepdims=True, out=out) is out
    assert_same(out[0], riffle.sum(x, 0))
    with pytest.raises(ValueError, match="with keepdims"):
        riffle.sum(x, 0, keepdims=True, out=out[0])


def test_a_list_of_integers_goes_with_floats_that_hold_it():
    x = np.float32([0.5, 1.5])
    assert_same(riffle.add(x, [1, 2]), np.add(x, [1, 2]))
    assert_same(riffle.where([True, False], (1, 2), x), np.where([True, False], (1, 2), x))
    with pytest.raises(TypeError, match="cannot hold"):
        riffle.add(x, [1, 2**53 + 1])


@given(st.data(), st.sampled_from(["u1", "f2", "f4", "i8", "c16", "S3", "M8[s]"]), shapes)
def test_select_and_take_equal_numpys(data, dtype, shape):
    x = data.draw(arrays.arrays(dtype, shape))
    x = data.draw(st.sampled_from([x, x.T, x[::-2], x[..., ::2]]))
    mask = data.draw(arrays.arrays(bool, x.shape[: data.draw(st.integers(1, x.ndim))]))
    assert_same(riffle.select(x, mask), x[mask])
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    length = x.size if axis is None else x.shape[axis]
    indices = data.draw(
        arrays.arrays(
            "i2", arrays.array_shapes(min_side=0, max_dims=2), elements=st.integers(0, length - 1)
        )
    )
    assert_same(riffle.take(x, indices, axis=axis), np.take(x, indices, axis))


def test_select_and_take_on_a_device(device):
    t = riffle.tensor(np.arange(6, dtype=np.float32), device)
    assert_same(riffle.select(t, t > 3), np.float32([4, 5]))
    assert_same(riffle.select(t.reshape(3, 2), [True, False, True]), np.float32([[0, 1], [4, 5]]))
    assert_same(riffle.take(t, [6, 1], fill=np.nan), np.float32([np.nan, 1]))
    assert_same(riffle.take(t, []), np.float32([]))
    rows = t.reshape(2, 3)[::-1]
    assert_same(riffle.take(rows, [2, 3], fill=9, axis=-1), np.float32([[5, 9], [2, 9]]))
    assert_same(riffle.take(t[::-2], [2, 0]), np.float32([1, 5]))
    with pytest.raises(ValueError, match="element 1 of indices"):
        riffle.take(rows[:0], [0, 3], axis=1)
    names = riffle.tensor(np.array([b"abc", b"de"]), device)
    assert_same(riffle.take(names, [1, 2], fill=b"?"), np.array([b"de", b"?"], "S3"))


@settings(max_examples=300)
@given(
    st.sampled_from(["f4", "f8", "i4", "u1", "i8"]),
    st.sampled_from([float, np.float32, np.float64, None]),
    st.integers(1, 2000),
    st.floats(-100, 100),
    st.floats(5, 300),
)
def test_histograms_count_as_numpys(dtype, range_type, bins, low, width):
    limits = None if range_type is None else (range_type(low), range_type(low + width))
    with np.errstate(invalid="ignore"):
        x = np.array([low, low + width]).astype(dtype)
        edges = np.histogram_bin_edges(x, bins, limits)
        near = edges.astype(dtype) if dtype[0] == "f" else edges
        x = np.concatenate([near, np.nextafter(near, -np.inf), np.nextafter(near, np.inf)]).astype(
            dtype
        )
    assert_same(riffle.histogram(x, bins, limits), np.histogram(x, bins, limits)[0])


def test_histograms_on_a_device(device):
    x = np.random.default_rng(4).normal(size=50_000).astype(np.float32)
    assert_same(riffle.histogram(riffle.tensor(x, device), 5000), np.histogram(x, 5000)[0])
    small = np.abs(x * 10).astype(np.uint8)
    assert_same(riffle.bincount(riffle.tensor(small, device)), np.bincount(small))
    assert_same(riffle.bincount(small[:0], 3), np.zeros(3, np.int64))
    assert_same(riffle.histogram([2, 2], 3), np.histogram([2, 2], 3)[0])
