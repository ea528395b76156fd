"""`riffle tune`, and the audit of this machine. No test depends on a close race."""

import json
import os
import re
import signal
import subprocess

import pytest
from conftest import COMMAND

# Tiles so short that merging takes several times as long.
BAD_MERGE = "riffle-tuning 1\ncpu merge size_class=..12 : tile_bytes=128 : default\n"
MINE = {"RIFFLE_TUNING": "mine"}


@pytest.fixture
def home(tmp_path):
    return {"HOME": str(tmp_path / "home"), "XDG_CONFIG_HOME": "", "RIFFLE_TUNING": ""}


def config(run, operation, env):
    return json.loads(run("config", operation, "--size-class", 9, "--json", env=env))


def first_row(text, operation):
    return re.search(rf"^\S+ {operation} .*", text, re.MULTILINE)[0]


def audit_of_first_row(run, operation, *options):
    """Other rows may be off on a busy machine, so the exit status is checked only as 1."""
    arguments = ("--op", operation, "--seconds", 6, "--json", *options)
    report = json.loads(run("audit", *arguments, env=MINE, status=1))
    return {
        f["kind"]: f
        for f in report["findings"]
        if re.search(r"bytes=4 (value_bytes=0 )?size_class=\.\.", f["class"])
    }


def test_the_users_table_is_picked_up_on_this_hardware_alone(run, tmp_path, home):
    table = tmp_path / "home/.config/riffle/user.tuning"
    assert f"Rows written to {table}" in run("tune", "--op", "quantize", "--seconds", 2, env=home)
    source = config(run, "quantize", home)["source"]
    assert (source["file"], source["level"], source["origin"]) == (str(table), "device", "measured")
    assert source["cost"] > 0
    for elsewhere in ({"RIFFLE_TUNING": "none"}, {"XDG_CONFIG_HOME": str(tmp_path)}):
        assert config(run, "quantize", home | elsewhere)["source"]["file"].startswith("tuning/")

    table.write_text(
        table.read_text().replace(source["architecture"], "other-" + source["architecture"])
    )
    assert config(run, "quantize", home)["source"]["file"].startswith("tuning/")

    damaged = table.read_text().replace(": measured", ": meas", 1)
    table.write_text(damaged)
    for command in (["config", "merge"], ["tune"], ["audit"], ["bench"]):
        assert f"{table}:3: a row must end in" in run(*command, env=home, status=2)
    assert table.read_text() == damaged


def test_bad_parameters_are_caught_and_replaced(run, tmp_path):
    (tmp_path / "mine").write_text(BAD_MERGE)
    beaten = audit_of_first_row(run, "merge_many")["beaten"]
    assert beaten["source"].startswith("mine:2") and "tile_bytes=" in beaten["rival"]
    report = json.loads(run("tune", "--op", "merge_many", "--seconds", 3, "--json", env=MINE))
    assert "tile_bytes=" in report["rows"][0]["changes"] and report["rows"][0]["speedup"] > 1
    assert config(run, "merge", MINE)["tile_bytes"] > 128


@pytest.mark.parametrize("factor", [0.01, 100])
def test_a_wrong_cost_is_caught(run, tmp_path, factor):
    run("tune", "--op", "quantize", "--seconds", 1, "-o", "mine")
    row = first_row((tmp_path / "mine").read_text(), "quantize")
    cost = float(re.search(r"cost=(\S+)", row)[1]) * factor
    (tmp_path / "mine").write_text("riffle-tuning 1\n" + re.sub(r"cost=\S+", f"cost={cost}", row))
    found = audit_of_first_row(run, "quantize")["mismatch"]
    assert found["dimensions"]["cost"]["model"] == pytest.approx(cost)
    assert found["row"].split(":")[:2] == row.split(":")[:2]


def test_an_audit_after_tuning_judges_the_new_rows(run, device):
    options = (
        "--device",
        device,
        "--op",
        "copy",
        "--seconds",
        3,
        "--json",
    )
    run("bench", "--device", device, "--op", "copy", "--size", 1000)  # compiles the kernel
    (row,) = json.loads(run("tune", *options, "-o", "mine"))["rows"]
    assert " copy " in row["row"] and row["speedup"] >= 1
    report = json.loads(run("audit", *options[:-2], 3, "--json", "--tolerance", 1000, env=MINE))
    assert [f["source"] for f in report["findings"] if f["kind"] == "match"] == ["mine:3"]


def test_tuning_again_replaces_its_rows_and_keeps_the_rest(run, tmp_path):
    kept = ["riffle-tuning 1", "# Mine", "sm_90 merge : walks=1 : default # why"]
    (tmp_path / "mine").write_text("\r\n".join(kept))
    for _ in range(2):
        run("tune", "--op", "calibrate", "--seconds", 1, "-o", "mine")
    lines = (tmp_path / "mine").read_text().splitlines()
    keys = [line.split(":")[0] for line in lines[3:]]
    assert lines[:3] == kept and len(keys) == len(set(keys)) > 0


def test_a_row_stops_where_the_tables_say_otherwise(run, tmp_path):
    (tmp_path / "mine").write_text(
        "riffle-tuning 1\ncpu quantize size_class=11..12 : thread_bytes=7777777 : default\n"
    )
    run("tune", "--op", "quantize", "--seconds", 1, env=MINE)
    assert "size_class=..10 :" in (tmp_path / "mine").read_text()
    assert "= 7777777" in run("config", "quantize", "--size-class", 12, env=MINE)


def test_an_interrupt_keeps_the_finished_rows(run, tmp_path):
    with subprocess.Popen(
        [COMMAND, "tune", "-o", "mine"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        # A shell starts a background job with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as tuner:
        assert tuner.stdout.readline().startswith("[1/")
        tuner.send_signal(signal.SIGINT)
        assert tuner.wait() == -signal.SIGINT
    assert os.listdir(tmp_path) == ["mine"]
    assert config(run, "merge", MINE)["source"]["file"] == "mine"


def test_a_short_budget_says_what_it_left(run):
    report = json.loads(run("tune", "--seconds", 1, "-o", "mine", "--json"))
    assert report["not_reached"] > 0


def test_a_table_of_the_first_release_still_opens(run, tmp_path):
    """Later releases must keep this test as it is."""
    (tmp_path / "mine").write_text(
        "riffle-tuning 1\n# Measured by 'riffle tune'.\n"
        "cpu merge key_bytes=4 value_bytes=0 size_class=..12 : tile_bytes=8192 thread_bytes=131072 "
        "stream_percent=75 slab_percent=50 : measured cost=2.378 noise=0.01 release=0.1.0\n"
    )
    row = config(run, "merge", MINE)
    assert (row["tile_bytes"], row["source"]["cost"]) == (8192, 2.378)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tune --op shuffle -o mine", "--op must be one of merge, sort"),
        ("tune --seconds 0 -o mine", "--seconds must be at least 1"),
        ("tune -o missing/mine", "missing/mine: cannot create"),
        ("tune -o .", "must be a regular file"),
        ("tune", "name one with -o"),
        ("audit --model model.csv", "--model needs a file of measurements"),
    ],
)
def test_bad_options(run, arguments, message):
    assert message in run(*arguments.split(), env={"RIFFLE_TUNING": "none"}, status=2)


def test_a_row_that_the_kernel_refuses_is_named(run, tmp_path):
    (tmp_path / "mine").write_text(
        "riffle-tuning 1\ngpu merge : block_size=1024 items_per_thread=99 : default\n"
    )
    printed = run("audit", "--device", "opencl", "--op", "merge", env=MINE, status=2)
    assert "mine:2: cannot measure this row" in printed and "is 101376" in printed
