import os
import pickle
import pty
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import COMMAND
from reference import KEY_DTYPES, assert_identical, random_keys, stable_sort


def save(folder, runs):
    for index, run in enumerate(runs):
        np.save(folder / f"{index}.npy", run)
    return [f"{index}.npy" for index in range(len(runs))]


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, resource.getrlimit(kind)[1]))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", KEY_DTYPES[:-1], ids=str)
def test_merges_every_type_across_windows(run, tmp_path, dtype, descending):
    rng = np.random.default_rng(dtype.num)
    sizes = np.array([3_000_000, 0, 1_500_000, 40]) // dtype.itemsize
    runs = [stable_sort(random_keys(rng, dtype, size), descending) for size in sizes]
    run("merge", *save(tmp_path, runs), "-o", "out.npy", *["--descending"] * descending)
    assert_identical(np.load(tmp_path / "out.npy"), stable_sort(np.concatenate(runs), descending))


def test_merges_on_a_device(run, tmp_path, device):
    rng = np.random.default_rng(2)
    runs = [stable_sort(random_keys(rng, np.dtype("f8"), size)) for size in (3_000_000, 50, 9999)]
    run("merge", *save(tmp_path, runs), "-o", "out.npy", "--device", device)
    assert_identical(np.load(tmp_path / "out.npy"), stable_sort(np.concatenate(runs)))
    np.save(tmp_path / "1.npy", np.array([1.0, 3, 2]))
    assert "1.npy: it is not sorted" in run(
        "merge", "0.npy", "1.npy", "-o", "x.npy", "--device", device, status=2
    )


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_reads_every_version_and_byte_order(run, tmp_path, version):
    for name, dtype in [("a.npy", ">i2"), ("b.NPY", "<i2")]:
        with open(tmp_path / name, "wb") as file:
            np.lib.format.write_array(file, np.array([1, 256], dtype), version)
    odd = '{"shape":(1L,),\n"fortran_order":True,"descr":"=i2"}'
    (tmp_path / "c").write_bytes(with_header(odd, b"\5\0"))
    run("merge", "a.npy", "b.NPY", "c", "-o", "out.npy")
    assert_identical(np.load(tmp_path / "out.npy"), np.array([1, 1, 5, 256, 256], "i2"))


@pytest.mark.parametrize(
    ("name", "dtype"), [("uint32", "u4"), ("F64", "f8"), (">i8", ">i8"), ("datetime64[s]", "M8[s]")]
)
def test_raw_binary(run, tmp_path, name, dtype):
    np.array([1, 300]).astype(dtype).tofile(tmp_path / "a.bin")
    expected = np.array([1, 1, 300, 300]).astype(dtype)
    for output in ("out.bin", "out.npy"):
        run("merge", "a.bin", "a.bin", "--dtype", name, "-o", output)
    assert (tmp_path / "out.bin").read_bytes() == expected.tobytes()
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected)


def test_files_larger_than_memory(run, tmp_path):
    keys = np.arange(12_000_000)
    names = save(tmp_path, [keys[::2], keys[1::2]])
    run(
        "merge",
        *names,
        "-o",
        "out.npy",
        env={"RIFFLE_THREADS": "2"},
        preexec_fn=limit(resource.RLIMIT_AS, 40 << 20),
    )
    assert_identical(np.load(tmp_path / "out.npy"), keys)


def test_more_files_than_the_soft_limit(run, tmp_path):
    names = save(tmp_path, np.arange(30_000).reshape(-1, 1500).T)
    run("merge", *names, "-o", "out.npy", preexec_fn=limit(resource.RLIMIT_NOFILE, 64))
    assert_identical(np.load(tmp_path / "out.npy"), np.arange(30_000))


def test_the_output_may_be_an_input_or_a_link_and_keeps_its_mode(run, tmp_path):
    save(tmp_path, [[1, 3], [2]])
    (tmp_path / "0.npy").chmod(0o640)
    (tmp_path / "link.npy").symlink_to("0.npy")
    run("merge", "0.npy", "1.npy", "-o", "link.npy")
    assert np.load(tmp_path / "0.npy").tolist() == [1, 2, 3]
    assert (tmp_path / "0.npy").stat().st_mode & 0o777 == 0o640


def npy_bytes(folder, array):
    np.save(folder / "bad.npy", array)
    return (folder / "bad.npy").read_bytes()


def header(descr="'<i8'", shape="(1,)"):
    return with_header(
        f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}", bytes(8)
    )


BAD_FILES = {
    "the file is empty": lambda _: b"",
    "ends within its header": lambda folder: npy_bytes(folder, [1])[:30],
    "promises 16 bytes of data, but it has 15": lambda folder: npy_bytes(folder, [1, 2])[:-1],
    "promises 4295032832 bytes": lambda _: header("'|u1'", "(65536, 65537)"),
    "past the limit of 2^56": lambda _: header(shape=f"({2**32}, {2**32})"),
    "past the limit of 1 MiB": lambda _: b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "would be lost": lambda folder: npy_bytes(folder, [1]) * 2,
    "pickled Python objects": lambda folder: npy_bytes(folder, np.array([None])),
    "looks pickled": lambda _: pickle.dumps(np.arange(3)),
    "zip archive": lambda _: b"PK\3\4 and so on",
    "give --dtype": lambda _: b"1,2,3\n4,5,6\n",
    "version 4.0": lambda _: b"\x93NUMPY\4\0\0\0",
    "its type is float64, but that of 0.npy is int64": lambda folder: npy_bytes(folder, [1.0]),
    "its type is '<c16'": lambda folder: npy_bytes(folder, [1j]),
    "records with fields": lambda folder: npy_bytes(folder, np.zeros(1, "i4,i4")),
    "has 2 dimensions": lambda folder: npy_bytes(folder, [[1]]),
    "no tuple of lengths": lambda _: header(shape="(-1,)"),
    "it lacks": lambda _: with_header("{'descr': '<i8'}"),
    "index 2 belongs before": lambda folder: npy_bytes(folder, [1, 3, 2]),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_and_the_output_kept(run, tmp_path, cause):
    save(tmp_path, [[1, 2]])
    (tmp_path / "bad.npy").write_bytes(BAD_FILES[cause](tmp_path))
    (tmp_path / "out.npy").write_text("precious")
    message = run("merge", "0.npy", "bad.npy", "-o", "out.npy", status=2)
    assert message.startswith("riffle: bad.npy: ")
    assert cause in message
    assert (tmp_path / "out.npy").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["0.npy", "bad.npy", "out.npy"]


@pytest.mark.parametrize("index", [1, 262_143, 262_144, 262_145, 524_288, 599_999])
def test_disorder_is_found_at_the_seams_of_windows(run, tmp_path, index):
    keys = np.arange(600_000)
    spoilt = keys.copy()
    spoilt[index] -= 2
    message = run("merge", *save(tmp_path, [keys, spoilt]), "-o", "out.npy", status=2)
    assert f"1.npy: it is not sorted in ascending order: the key at index {index} " in message


def test_a_full_disk_keeps_the_output(run, tmp_path):
    names = save(tmp_path, [np.arange(100_000)] * 2)
    (tmp_path / "out.npy").write_text("precious")
    message = run(
        "merge", *names, "-o", "out.npy", status=2, preexec_fn=limit(resource.RLIMIT_FSIZE, 50_000)
    )
    assert "out.npy: cannot write: File too large" in message
    assert (tmp_path / "out.npy").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == [*names, "out.npy"]
    assert "/dev/full: cannot write: No space left" in run(
        "merge", *names, "-o", "/dev/full", status=2
    )


def test_an_interrupt_leaves_no_draft(tmp_path):
    command = [COMMAND, "merge", "/dev/stdin", "-o", "out.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(header(shape="(1000,)"))
        while not os.listdir(tmp_path) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == -signal.SIGTERM
    assert os.listdir(tmp_path) == []


def test_progress_shows_only_on_a_terminal(tmp_path):
    command = [COMMAND, "merge", *save(tmp_path, [[1], [2]]), "-o", "out.npy"]
    screen, terminal = pty.openpty()
    subprocess.run(command, cwd=tmp_path, stderr=terminal, check=True)
    assert b"merging" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0.npy", "needs an output"),
        ("-o x", "needs input files"),
        ("0.npy -o", "-o needs a value"),
        ("0.npy -o x --fast", "unknown option --fast"),
        ("missing.npy -o x", "missing.npy: cannot open: No such file"),
        (". -o x", ".: cannot read: Is a directory"),
        ("0.npy -o no/x", "no/x: cannot create"),
        ("0.npy -o x --dtype float32", "0.npy: its type is int64, but --dtype is float32"),
        ("raw -o x --dtype i8", "8 bits or 8 bytes"),
        ("raw -o x --dtype text", "no key type"),
        ("raw -o x --dtype int32", "raw: the file is truncated or mistyped"),
        ("raw -o x.npy --dtype bfloat16", ".npy has no type for bfloat16"),
        ("0.npy -o x --device cuda:99", "cuda:99 is unavailable"),
    ],
)
def test_bad_usage(run, tmp_path, arguments, cause):
    save(tmp_path, [[1]])
    (tmp_path / "raw").write_bytes(bytes(6))
    assert cause in run("merge", *arguments.split(), status=2)
