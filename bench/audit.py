"""Times `riffle audit` beside llvm-exegesis on one file, and alone on a million records.

Both programs read the YAML, cluster it and write the clusters as CSV, on one thread. The peer takes
minutes, so it runs once.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "python"))
from test_audit_references import exegesis_command, exegesis_labels, write_exegesis

COMMAND = os.environ.get("RIFFLE_COMMAND", str(Path(sys.executable).parent / "riffle"))
FLOOR = 30


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    one_thread = os.environ | {"RIFFLE_THREADS": "1"}
    subprocess.run(command, cwd=folder, env=one_thread, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def audit(file: str, folder: Path, runs: int) -> tuple[float, list[str]]:
    command = [COMMAND, "audit", file, "--clusters", "ours.csv"]
    median = float(np.median([seconds(command, folder) for _ in range(runs)]))
    with (folder / "ours.csv").open() as clusters:
        return median, [row["cluster"] for row in csv.DictReader(clusters)]


def blobs(rng: Any, count: int, centres: int, spread: float, extent: float) -> Any:
    middles = rng.uniform(0, extent, (centres, 8))
    return np.round(
        middles[rng.integers(centres, size=count)] + rng.normal(0, spread, (count, 8)), 5
    )


def beside_the_peer(rng: Any, folder: Path) -> bool:
    points = blobs(rng, 50_000, 20, 0.02, 4)
    write_exegesis(folder / "runs.yaml", points)
    ours, labels = audit("runs.yaml", folder, 5)
    peer = seconds(exegesis_command("runs.yaml", "peer.csv", 0.1, 3), folder)
    assert labels == exegesis_labels(folder / "peer.csv", len(points)), "the clusters differ"
    holds = peer / ours >= FLOOR
    print(
        f"audit of 50,000 records: {ours:.2f} s; llvm-exegesis {peer:.1f} s;",
        f"{peer / ours:.0f} times as fast, and the floor is {FLOOR}",
        "" if holds else "MISSED",
    )
    return holds


def at_scale(rng: Any, folder: Path) -> None:
    count = 1_000_000
    shapes = {
        "one dense cluster": blobs(rng, count, 1, 0.02, 1),
        "50 overlapping clusters": blobs(rng, count, 50, 0.03, 0.3),
        "two dense clusters just apart": np.round(
            rng.uniform(0, 0.1, (count, 8)) + np.outer(np.arange(count) % 2, [0.201] + [0] * 7), 5
        ),
        "even noise": np.round(rng.uniform(0, 1, (count, 8)), 5),
        "equal points": np.ones((count, 8)),
    }
    for name, points in shapes.items():
        rows = np.column_stack([np.arange(count) % 1000, points])
        np.savetxt(folder / "runs.csv", rows, "%g", ",", header="name,a,b,c,d,e,f,g,h", comments="")
        elapsed, labels = audit("runs.csv", folder, 1)
        print(f"audit of a million records, {name}: {elapsed:.1f} s, {len(set(labels))} labels")


def main(only: list[str]) -> int:
    holds = True
    with tempfile.TemporaryDirectory() as folder:
        if all(word in "audit beside llvm-exegesis" for word in only):
            holds = beside_the_peer(np.random.default_rng(1), Path(folder))
        if all(word in "audit of a million" for word in only):
            at_scale(np.random.default_rng(2), Path(folder))
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
