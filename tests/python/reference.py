"""The contract in terms of NumPy's stable sort, and keys that are hard on it."""

import ml_dtypes
import numpy as np

KEY_DTYPES = [
    np.dtype(code)
    for code in [
        "?",
        "u1",
        "i1",
        "u2",
        "i2",
        "u4",
        "i4",
        "u8",
        "i8",
        "f2",
        "f4",
        "f8",
        "M8[ns]",
        "m8[s]",
    ]
]
KEY_DTYPES.append(np.dtype(ml_dtypes.bfloat16))


def stable_argsort(keys, descending=False, axis=-1):
    if keys.dtype.name == "bfloat16":
        keys = (keys.view("u2").astype("u4") << 16).view("f4")
    if descending and keys.dtype.kind in "Mm":
        ticks = keys.view("i8")
        keys = np.where(np.isnat(keys), ticks, -ticks).view(keys.dtype)
    elif descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    return np.argsort(keys, axis=axis, kind="stable")


def stable_sort(keys, descending=False, axis=-1):
    return np.take_along_axis(keys, stable_argsort(keys, descending, axis), axis)


def random_keys(rng, dtype, shape):
    """Any bits, mixed with zeros, NaNs, NaT and the integers' ends; sometimes few distinct."""
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    unsigned = np.dtype(f"u{dtype.itemsize}")
    top = np.iinfo(unsigned).max
    extremes = np.array([0, 1, top, top - 1, top // 2, top // 2 + 1], unsigned)
    bits = rng.integers(0, top, shape, unsigned, endpoint=True)
    if rng.random() < 0.3:
        bits = rng.choice(rng.integers(0, top, 7, unsigned), shape)
    return np.where(
        rng.random(shape) < rng.choice([0, 0.1, 0.9]), rng.choice(extremes, shape), bits
    ).view(dtype)


def assert_identical(actual, expected):
    actual = actual if isinstance(actual, np.ndarray) else actual.numpy()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()
