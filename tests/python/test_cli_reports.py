import json
import re

import numpy as np
import pytest

import riffle


def test_every_command_has_help(run):
    names = re.findall(r"^  (\S+)", run("--help"), re.MULTILINE)
    assert {"merge", "info", "config", "bench"} <= set(names)
    for name in names:
        assert run(name, "--help").startswith(f"Usage: riffle {name}")
    assert run("--version") == f"riffle {riffle.__version__}\n"
    assert "unknown command" in run("shuffle", status=2)


def test_info(run):
    report = json.loads(
        run("info", "--json", env={"RIFFLE_ISA": "portable", "RIFFLE_THREADS": "5"})
    )
    assert (report["isa"], report["threads"]) == ("portable", 5)
    assert [device["name"] for device in report["devices"]] == riffle.devices()
    assert "RIFFLE_ISA is 'sse'" in run("info", env={"RIFFLE_ISA": "sse"}, status=2)
    assert "RIFFLE_THREADS is 'many'" in run("info", env={"RIFFLE_THREADS": "many"}, status=2)


def test_a_missing_driver_affects_that_device_alone(run, tmp_path):
    without = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    assert "opencl is unavailable: no OpenCL driver is installed" in run("info", env=without)
    assert "merge" in run("bench", "--size", 10, env=without)
    assert "opencl is unavailable" in run("bench", "--device", "opencl", env=without, status=2)


@pytest.mark.parametrize(
    ("arguments", "items", "source"),
    [
        ("--arch gfx90a --key-bytes 8", 7, "gfx90a"),
        ("--arch gfx90a --key-bytes 8 --value-bytes 4", 5, "gfx90a"),
        ("--arch GFX1100 --key-bytes 2", 11, "gfx900"),
    ],
)
def test_config(run, arguments, items, source):
    row = json.loads(run("config", "merge", *arguments.split(), "--json"))
    assert (row["block_size"], row["items_per_thread"]) == (256, items)
    assert (row["source"]["file"], row["source"]["architecture"], row["source"]["origin"]) == (
        "tuning/amd.tuning",
        source,
        "default",
    )


def test_a_users_table_comes_first_and_is_obeyed(run, tmp_path):
    mine = {"RIFFLE_TUNING": "mine"}
    assert "mine: cannot read the tuning table" in run("config", "merge", env=mine, status=2)
    (tmp_path / "mine").write_text(
        "riffle-tuning 1\ncpu merge : tile_bytes=512 : measured cost=2\n"
        "gpu merge : block_size=1024 items_per_thread=99 : default\n"
    )
    text = run("config", "merge", env=mine)
    assert "tile_bytes = 512" in text
    assert "from mine:2, a measured row for cpu" in text
    assert "is 101376" in run("bench", "--device", "opencl", "--size", 9, env=mine, status=2)
    assert "--key-bytes cannot be 0" in run("config", "merge", "--key-bytes", 0, status=2)


def test_bench(run, device):
    records = json.loads(
        run("bench", "--device", device, "--dtype", "f32", "--size", 3001, "--json")
    )["records"]
    assert {"merge", "merge_pairs", "argmerge", "merge_many"} <= {r["operation"] for r in records}
    assert all(r["ns_per_element"] > 0 and r["copy_ns_per_element"] > 0 for r in records)


def test_the_kernel_cache_is_used_and_survives_damage(run, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3, dtype="i4"))

    def merge(cache):
        run(
            "merge",
            "a.npy",
            "a.npy",
            "-o",
            "out.npy",
            "--device",
            "opencl",
            env={"RIFFLE_CACHE_DIR": cache},
        )
        assert np.load(tmp_path / "out.npy").tolist() == [0, 0, 1, 1, 2, 2]

    merge("new/cache")
    (entry,) = (tmp_path / "new/cache").iterdir()
    whole, written = entry.read_bytes(), entry.stat().st_mtime_ns
    merge("new/cache")
    assert entry.stat().st_mtime_ns == written
    for damaged in (b"", whole[:-100], whole[:-100] + bytes(100), b"other " + whole):
        entry.write_bytes(damaged)
        merge("new/cache")
        assert entry.read_bytes() != damaged
    merge("a.npy/no-folder")
