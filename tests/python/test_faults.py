"""Too little memory or disk, a troubled kernel cache, Ctrl-C, fork and many threads."""

import ctypes
import itertools
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import COMMAND
from reference import assert_identical
from test_cli_merge import header, limit

import riffle

CRAMPED = {"preexec_fn": limit(resource.RLIMIT_AS, 64 << 20)}
ALIASES = "".join(f"k{n}: &k{n} [*k{n - 1}, *k{n - 1}]\n" for n in range(1, 60))

PAST_A_LIMIT = {
    "npy header": ("sort in -o out", b"\x93NUMPY\2\0\xff\xff\xff\xff", "past the limit of 1 MiB"),
    "npy nesting": ("top-k in -k 1", header(shape="(" * 60_000), "no tuple of lengths"),
    "npy shape": ("sort in -o out", header(shape=f"({2**55},)"), "the file is truncated"),
    "json nesting": ("audit in", b'{"context": ' + b"[" * 10**6, "in:1: bad JSON"),
    "yaml nesting": ("audit in", b"---\ninfo: " + b"[" * 10**6, "nested deeper than 32"),
    "yaml aliases": ("audit in", f"---\nk0: &k0 [1]\n{ALIASES}".encode(), "in:"),
    "csv columns": ("audit in", b"name,time\na" + b"," * 10**6 + b"1", "limit of 128"),
    "csv name": ("audit in", b"name,time\n" + b"a" * 10**6 + b",1", "a name is past the limit"),
    "endless text": ("audit /dev/zero", b"", "/dev/zero: cannot read it"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_in_little_memory(run, tmp_path, case):
    arguments, contents, cause = PAST_A_LIMIT[case]
    (tmp_path / "in").write_bytes(contents)
    assert cause in run(*arguments.split(), status=2, **CRAMPED)
    assert os.listdir(tmp_path) == ["in"]


def test_an_endless_table_is_refused_in_little_memory(run):
    message = run("config", "merge", status=2, env={"RIFFLE_TUNING": "/dev/zero"}, **CRAMPED)
    assert "past the limit of 4 MiB" in message


def test_threads_that_cannot_start_are_done_without(run, tmp_path):
    keys = np.random.default_rng(0).integers(0, 2**31, 1_000_000, "i4")
    np.save(tmp_path / "in.npy", keys)
    run("sort", "in.npy", "-o", "out.npy", env={"RIFFLE_THREADS": "1024"}, **CRAMPED)
    assert_identical(np.load(tmp_path / "out.npy"), np.sort(keys))


def exit_status_of_forked(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(120)
    child.kill()
    return child.exitcode


def call_past_the_limits():
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    limit(resource.RLIMIT_AS, used + (512 << 20))()
    one, vast = np.zeros(1, "u1"), np.broadcast_to(np.uint8(0), 1 << 40)
    for call, error, text in [
        (lambda: riffle.sort(np.zeros((1,) * 9)), ValueError, "dimensions"),
        (lambda: riffle.sum(np.broadcast_to(one, 1 << 57)), ValueError, r"2\^56"),
        (lambda: riffle.merge_many([one] * (2**20 + 1)), ValueError, "runs"),
        (lambda: riffle.lexsort([one] * 65), ValueError, "64"),
        (lambda: riffle.plan_memory(*[np.ones(2**22 + 1, "u1")] * 3), ValueError, "buffers"),
        (lambda: riffle.set_threads(1025), ValueError, "1024"),
        (lambda: riffle.argsort(vast), MemoryError, None),
        (lambda: riffle.join(*[np.zeros(10**6, "u1")] * 2), MemoryError, None),
        (lambda: riffle.tensor(vast, copy=True), MemoryError, None),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert riffle.merge([1, 3], [2]).tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_call_past_a_limit_is_refused_in_little_memory():
    assert exit_status_of_forked(call_past_the_limits) == 0


def obey_permissions():
    """Even as root. For anyone else the call fails, and is not needed."""
    drop_capability, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)


def test_a_kernel_cache_that_is_read_only_or_written_by_several(run, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3, dtype="i4"))
    cache = tmp_path / "cache"

    def merge(number):
        arguments = f"merge a.npy a.npy -o {number}.npy --device opencl".split()
        run(*arguments, env={"RIFFLE_CACHE_DIR": "cache"}, preexec_fn=obey_permissions)
        assert np.load(tmp_path / f"{number}.npy").tolist() == [0, 0, 1, 1, 2, 2]
        return [(entry.name, entry.stat().st_ino) for entry in cache.glob("*.kernel")]

    cache.mkdir(0o500)
    assert merge(0) == []
    cache.chmod(0o700)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(merge, range(4)))
    (entry,) = cache.iterdir()
    survivor = [(entry.name, entry.stat().st_ino)]
    assert merge(0) == survivor, "the entry was not whole, so it was replaced"


@pytest.mark.parametrize(
    "arguments",
    [
        "top-k in.npy -k 900 -o out",
        "top-k in.npy -k 900 --indices out",
        "audit in.csv --html out",
        "audit in.csv --clusters out",
    ],
)
def test_a_full_disk_keeps_any_output(run, tmp_path, arguments):
    np.save(tmp_path / "in.npy", np.arange(1000))
    (tmp_path / "in.csv").write_text("name,time\n" + "a,1\n" * 100)
    (tmp_path / "out").write_text("precious")
    message = run(*arguments.split(), status=2, preexec_fn=limit(resource.RLIMIT_FSIZE, 100))
    assert "out: cannot write" in message
    assert (tmp_path / "out").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "in.npy", "out"]


def test_a_report_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "config", "merge"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert b"cannot write to standard output" in done.stderr


def test_ctrl_c_amid_the_pieces_of_a_sort_leaves_nothing(tmp_path):
    (tmp_path / "out.npy").write_text("precious")
    with subprocess.Popen(
        [COMMAND, "sort", "/dev/stdin", "--memory", "1", "-o", "out.npy"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # A pipe holds far less, so several pieces are on disk when this returns.
        process.stdin.write(header(shape="(1000000,)") + bytes(4 << 20))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert os.listdir(tmp_path) == ["out.npy"]
    assert (tmp_path / "out.npy").read_text() == "precious"


def pipeline(x):
    return riffle.cumsum(riffle.sort(x * 2))


SHARED = riffle.fuse(pipeline)


def check_many_operations(seed, device="cpu", count=40_000, fused=SHARED):
    keys = np.random.default_rng(seed).integers(0, count, count)
    ordered, x = np.sort(keys), riffle.tensor(keys, device)
    with riffle.Stream(device):
        ranked = riffle.sort(x)
        merged = riffle.merge(ranked, ranked)
    assert_identical(merged, np.repeat(ordered, 2))
    assert_identical(riffle.unique(ranked), np.unique(keys))
    assert_identical(riffle.searchsorted(ranked, x), np.searchsorted(ordered, keys))
    assert_identical(fused(x), np.cumsum(ordered * 2))


def test_ctrl_c_during_any_call_of_the_library_leaves_it_usable():
    """Python raises KeyboardInterrupt when the call returns. This does so for each in turn."""

    def interrupt(frame, event, function):
        if event == "c_return" and function.__module__ == "riffle._core" and next(remaining) == 0:
            raise KeyboardInterrupt

    for step in itertools.count():
        remaining, fused = itertools.count(step, -1), riffle.fuse(pipeline)
        sys.setprofile(interrupt)
        try:
            check_many_operations(step, count=100, fused=fused)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        check_many_operations(step, count=100, fused=fused)
    assert step > 10


def test_many_threads_call_at_once(device):
    def work(seed):
        riffle.set_threads(seed % 5)
        check_many_operations(seed, device)
        riffle.empty_cache(device)

    try:
        with ThreadPoolExecutor(32) as pool:
            list(pool.map(work, range(64)))
    finally:
        riffle.set_threads(0)


def test_streams_run_one_kernel_at_ever_larger_sizes(device):
    x = riffle.tensor(np.full(8192 * 400, 4, "f4"), device)
    streams = [riffle.Stream(device) for _ in range(4)]
    for blocks in range(1, 400, len(streams)):
        roots = []
        for k, stream in enumerate(streams):
            with stream:
                roots.append(riffle.sqrt(x[: 8192 * (blocks + k)]))
        assert [root[-1].item() for root in roots] == [2] * len(streams)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_amid_busy_threads():
    stop = threading.Event()

    def keep_busy(seed):
        while not stop.is_set():
            check_many_operations(seed)

    check_many_operations(0)
    with ThreadPoolExecutor(3) as pool:
        busy = pool.map(keep_busy, range(3))
        try:
            for _ in range(10):
                assert exit_status_of_forked(lambda: check_many_operations(9)) == 0
        finally:
            stop.set()
        list(busy)
