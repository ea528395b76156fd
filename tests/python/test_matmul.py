"""matmul against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riffle
from riffle._matmul import PackedMatrix, matmul

shapes = st.tuples(st.integers(0, 20), st.integers(0, 150), st.integers(0, 700))
flags = st.booleans()
byte_types = st.sampled_from([np.int8, np.uint8])


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def bytes_of(dtype, *shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8).view(dtype)


@settings(max_examples=40)
@given(shapes, flags, flags, flags)
def test_floats_are_close_to_float64(device, shape, transpose_a, transpose_b, packs):
    rows, columns, depth = shape
    a, b, bias = floats(rows, depth), floats(depth, columns), floats(columns)
    left = riffle.tensor(a.T.copy() if transpose_a else a, device)
    right = riffle.tensor(b.T.copy() if transpose_b else b, device)
    if packs:
        right, transpose_b = PackedMatrix(right, transpose_b), False
        assert right.shape == b.shape
    result = matmul(
        left, right, transpose_b, transpose_a=transpose_a, bias=riffle.tensor(bias, device)
    )
    assert (result.device, result.dtype, result.shape) == (left.device, np.float32, (rows, columns))
    error = np.abs(result.numpy() - (a.astype(np.float64) @ b + bias))
    assert (error <= (depth + 2) * 2.0**-24 * (np.abs(a) @ np.abs(b) + np.abs(bias))).all()


@settings(max_examples=40)
@given(shapes, byte_types, byte_types)
def test_quantized_products_are_exact(device, shape, a_type, b_type):
    rows, columns, depth = shape
    a = riffle.quantize(riffle.tensor(floats(rows, depth), device), axis=0, dtype=a_type)
    b = riffle.quantize(riffle.tensor(floats(columns, depth), device), axis=0, dtype=b_type)
    left, right = (q.numpy().astype(np.int64) - q.zero_points[:, None] for q in (a, b))
    expected = (left @ right.T).astype(np.float32) * a.scales[:, None] * b.scales
    np.testing.assert_array_equal(matmul(a, b, transpose_b=True).numpy(), expected, strict=True)
    np.testing.assert_array_equal(matmul(a, PackedMatrix(b.T)).numpy(), expected, strict=True)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_requantizing_equals_quantize(device, axis):
    a, b = (riffle.quantize(riffle.tensor(floats(n, 50), device), axis=0) for n in (7, 33))
    bias = riffle.tensor(floats(33), device)
    expected = riffle.quantize(matmul(a, b.T, bias=bias), axis, "uint8")
    channels = {"scales": expected.scales, "zero_points": expected.zero_points, "axis": axis}
    result = matmul(a, b.T, bias=bias, dtype="uint8", **channels)
    assert result.axis == expected.axis
    np.testing.assert_array_equal(result.scales, expected.scales)
    np.testing.assert_array_equal(result.numpy(), expected.numpy(), strict=True)
    out = riffle.quantized(riffle.tensor(np.zeros((7, 33), np.uint8), device), **channels)
    assert matmul(a, b.T, bias=bias, out=out) is out
    np.testing.assert_array_equal(out.numpy(), expected.numpy())


def test_plain_integers_give_exact_sums():
    a, b = bytes_of(np.uint8, 5, 300), bytes_of(np.int8, 300, 40)
    expected = a.astype(np.int64) @ b
    np.testing.assert_array_equal(matmul(a, b), expected, strict=True)
    np.testing.assert_array_equal(matmul(a, b, dtype="int32"), expected.astype("i4"), strict=True)
    np.testing.assert_array_equal(matmul(a, PackedMatrix(b)), expected, strict=True)


def test_host_arrays_of_any_layout():
    a, b = np.arange(12, dtype=">f4").reshape(3, 4), np.arange(40, dtype="f4").reshape(8, 5)[::-2]
    for left, right in (a, b), (a[0], b), (a, b[:, 1]), (a[0], a[1]), (a.tolist(), b.astype("i2")):
        result = matmul(left, right)
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, np.matmul(left, right).astype("f4"), strict=True)
    out = np.zeros((5, 3), np.float32).T
    assert matmul(a, b, bias=[1, 2, 3, 4, 5], out=out) is out
    np.testing.assert_array_equal(out, a @ b + [1, 2, 3, 4, 5])


def test_bad_input_is_refused():
    a, q = floats(2, 3), riffle.quantize(floats(2, 3), axis=1)
    with pytest.raises(ValueError, match=r"a is f32\[2, 3\] but b is f32\[2, 3\]"):
        matmul(a, a)
    with pytest.raises(ValueError, match="a matrix or a vector"):
        matmul(floats(2, 2, 3), a.T)
    with pytest.raises(ValueError, match="axis 1, which is contracted"):
        matmul(q, q, transpose_b=True)
    with pytest.raises(ValueError, match="is on cpu but must be on opencl"):
        matmul(a, riffle.tensor(a.T, "opencl"))
    with pytest.raises(ValueError, match="b is on cpu but must be on opencl"):
        matmul(riffle.tensor(a, "opencl"), PackedMatrix(a.T))
    with pytest.raises(ValueError, match="give transpose_b to PackedMatrix"):
        matmul(a, PackedMatrix(a), transpose_b=True)
    with pytest.raises(ValueError, match="need scales"):
        matmul(q, q, zero_points=[0])
    with pytest.raises(TypeError, match="b is float64; convert it"):
        matmul(a, np.ones((3, 2)))
    with pytest.raises(TypeError, match=r"a is f32\[2, 3\] but b is i8\[3, 2\]"):
        matmul(a, np.ones((3, 2), np.int8))
    with pytest.raises(TypeError, match="a product of f32 is f32"):
        matmul(a, a.T, out=np.zeros((2, 2)))
