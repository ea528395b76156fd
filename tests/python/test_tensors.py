import gc
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, basic_indices
from hypothesis.strategies import data
from reference import KEY_DTYPES, assert_identical

import riffle

DLPACK_DTYPES = [d for d in KEY_DTYPES if d.kind in "biuf"]


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


@given(data=data(), shape=array_shapes(min_dims=0, max_dims=4, min_side=0))
def test_indexing_equals_numpy(device, data, shape):
    array = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    key = data.draw(basic_indices(shape))
    assert_identical(riffle.tensor(array, device)[key].T, np.asarray(array[key]).T)


def test_reshape_and_bad_indices(device):
    t = riffle.tensor(np.arange(6), device)
    assert t.reshape(2, -1).numpy().tolist() == [[0, 1, 2], [3, 4, 5]]
    assert t.memory_kind in {"cpu": ["host"], "cuda": ["cuda"]}.get(device, ["svm-fine"])
    for error, call in [
        (ValueError, lambda: t[::2].reshape(3, 1)),
        (ValueError, lambda: t.reshape(-1, 4)),
        (ValueError, lambda: t.reshape(-1, -1)),
        (ValueError, lambda: t.reshape(-2, -3)),
        (ValueError, lambda: t.reshape([1] * 99)),
        (ValueError, lambda: t[::0]),
        (TypeError, lambda: len(t[0])),
        (TypeError, lambda: t[..., ...]),
        (IndexError, lambda: t[-(2**70)]),
        (IndexError, lambda: t[6]),
        (IndexError, lambda: t[0, 0]),
        (TypeError, lambda: t[[0]]),
        (TypeError, lambda: t[True]),
    ]:
        with pytest.raises(error):
            call()


@given(array_shapes(min_dims=0, max_dims=4, min_side=0))
def test_reshaping_and_iterating_equal_numpys(shape):
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    t = riffle.tensor(x)
    assert t.size == x.size
    assert_identical(t.reshape(1, -1).numpy(), x.reshape(1, -1))
    if shape:
        assert [row.numpy().tolist() for row in t] == x.tolist()


def test_the_cpu_shares_memory_and_keeps_it_alive():
    array = np.arange(12.0).reshape(3, 4)[::-1, ::2]
    watcher, expected = weakref.ref(array), array.copy()
    shared, copied = riffle.tensor(array), riffle.tensor(array, copy=True)
    assert np.shares_memory(shared.numpy(), array)
    assert not np.shares_memory(copied.numpy(), array)
    assert not np.shares_memory(np.array(shared), array)
    back = shared[:].numpy()
    del array, shared
    assert_identical(back, expected)
    del back
    gc.collect()
    assert watcher() is None


def test_read_only_memory_stays_read_only():
    frozen = np.frombuffer(bytes(16), "i4")
    for t in (riffle.tensor(frozen), riffle.from_dlpack(frozen)):
        assert not t.numpy().flags.writeable
        assert not np.from_dlpack(t).flags.writeable
        with pytest.raises(ValueError, match="out is read-only"):
            riffle.merge(frozen[:2].copy(), frozen[:2].copy(), out=t)
        with pytest.raises(BufferError, match="read-only"):
            t.__dlpack__()


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, source):
        self.source, self.__dlpack_device__ = source, source.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.mark.parametrize("wrap", [lambda x: x, Legacy], ids=["versioned", "legacy"])
@pytest.mark.parametrize("dtype", DLPACK_DTYPES, ids=str)
def test_dlpack_with_numpy_both_ways(wrap, dtype):
    array = np.arange(12).astype(dtype).reshape(3, 4)[::-1, 1:].T
    references = sys.getrefcount(array)
    back = np.from_dlpack(wrap(riffle.from_dlpack(wrap(array))))
    assert_identical(back, array)
    assert np.shares_memory(back, array)
    del back
    assert sys.getrefcount(array) == references


def test_a_capsule_is_used_once_and_frees_itself_if_unused():
    array = np.arange(3)
    references = sys.getrefcount(array)
    for options in ({}, {"max_version": (1, 0)}):
        riffle.tensor(array).__dlpack__(**options)
        capsule = array.__dlpack__(**options)
        assert riffle.from_dlpack(capsule).numpy().tolist() == [0, 1, 2]
        with pytest.raises(ValueError, match="used already"):
            riffle.from_dlpack(capsule)
    assert sys.getrefcount(array) == references
    with pytest.raises(TypeError, match="no type"):
        riffle.from_dlpack(np.array([1j]))
    with pytest.raises(BufferError, match="no type"):
        riffle.tensor(np.zeros(1, "M8[s]")).__dlpack__()


def test_dlpack_from_a_device(device):
    t = riffle.tensor(np.arange(4), device)
    assert riffle.from_dlpack(t[::-1]).numpy().tolist() == [3, 2, 1, 0]
    assert np.from_dlpack(t, device="cpu", copy=True).tolist() == [0, 1, 2, 3]


def test_dlpack_with_pytorch_both_ways(torch):
    source = torch.arange(12.0).reshape(3, 4).T[1:]
    for t in (riffle.from_dlpack(source), riffle.from_dlpack(torch.to_dlpack(source))):
        for back in (torch.from_dlpack(t), torch.from_dlpack(t.__dlpack__())):
            assert (back.data_ptr(), back.stride()) == (source.data_ptr(), source.stride())
            assert torch.equal(back, source)
    halves = torch.tensor([1, 3], dtype=torch.bfloat16)
    assert_identical(riffle.merge(halves, halves), np.array([1, 1, 3, 3], ml_dtypes.bfloat16))


def test_dlpack_with_pytorch_on_cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("this machine has no CUDA device")
    keys = torch.arange(1_000_000, device="cuda")
    assert torch.equal(torch.from_dlpack(riffle.merge(keys, keys)), keys.repeat_interleave(2))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_quantization_equals_the_formula(device, dtype, axis):
    x = np.random.default_rng(3).standard_normal((5, 70, 3), "f4")
    x[1] = 0
    q = riffle.quantize(riffle.tensor(x, device), axis, dtype)
    shape = [-1 if axis is not None and k == axis % 3 else 1 for k in range(3)]
    scales, zero_points = q.scales.reshape(shape), q.zero_points.reshape(shape).astype("f4")
    limits = np.iinfo(dtype)
    expected = np.clip(np.rint(x / scales) + zero_points, limits.min, limits.max)
    assert_identical(q, expected.astype(dtype))
    assert_identical(riffle.dequantize(q), (expected - zero_points) * scales + np.float32(0))
    assert (np.abs(riffle.dequantize(q).numpy() - x) <= 0.5001 * scales).all()
    again = riffle.quantize(x, axis, dtype, q.scales, q.zero_points)
    assert_identical(again, q.numpy())


def test_parameters_follow_a_tensor(device):
    ones = np.ones((2, 2), "i1")
    q = riffle.quantized(ones, [1, 10], axis=0)
    assert np.shares_memory(q.numpy(), ones)
    moved = riffle.from_dlpack(q.to(device).T)
    assert (moved.axis, moved.scales.tolist()) == (1, [1, 10])
    assert riffle.dequantize(moved[:, ::-1]).numpy().tolist() == [[10, 1], [10, 1]]
    assert riffle.tensor(ones).scales is None


def test_quantization_takes_other_numbers_and_refuses_bad_ones():
    assert riffle.quantize([0.5, 1.5, 2.5, 300], scales=1).numpy().tolist() == [0, 2, 2, 127]
    assert riffle.quantize(np.array([1, -127], "i2")).numpy().tolist() == [1, -127]
    x = np.ones((2, 3), "f4")
    for error, text, call in [
        (ValueError, "element 1 of x is NaN", lambda: riffle.quantize([1, np.nan])),
        (
            ValueError,
            r"scales is f32\[2\] but must be f32\[3\]",
            lambda: riffle.quantize(x, 1, scales=[1, 2]),
        ),
        (ValueError, "not positive and finite", lambda: riffle.quantize(x, scales=1e300)),
        (
            ValueError,
            "2 scales but 1 zero_points",
            lambda: riffle.quantize(x, 0, scales=[1, 2], zero_points=[0]),
        ),
        (ValueError, "int8 cannot hold", lambda: riffle.quantize(x, scales=1, zero_points=200)),
        (ValueError, "without scales", lambda: riffle.quantize(x, zero_points=0)),
        (ValueError, "axis 2 is out of range", lambda: riffle.quantize(x, 2)),
        (TypeError, "int8 or uint8", lambda: riffle.quantize(x, dtype="int16")),
        (TypeError, "expected a Tensor", lambda: riffle.dequantize(x)),
        (ValueError, "no quantization", lambda: riffle.dequantize(riffle.tensor(x))),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_plan_memory():
    offsets = riffle.plan_memory([0, 1, 2], [2, 3, 4], [100, 50, 100], alignment=64)
    assert offsets.dtype == np.int64
    assert offsets[0] == offsets[2]
    assert sorted(offsets[:2]) == [0, 64]
    assert riffle.plan_memory([], [], [], seconds=0.01).size == 0
    for text, arguments in [
        ("size is negative", ([0], [1], [-1])),
        ("end has shape", ([0], [1, 2], [1])),
        ("cannot hold", ([0.5], [1], [1])),
        ("before it begins", ([1], [0], [1])),
    ]:
        with pytest.raises(ValueError, match=text):
            riffle.plan_memory(*arguments)
