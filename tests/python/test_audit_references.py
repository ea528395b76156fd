"""The audit beside scikit-learn and llvm-exegesis, and on what Google Benchmark really writes."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest

EXEGESIS = "llvm-exegesis-19"
OPCODES = ["ADD32rr EAX EAX EBX", "SUB32rr EAX EAX EBX", "IMUL32rr EAX EAX EBX"]


def write_exegesis(path, points, failed=()):
    """Each record's config is its position, by which it is found in the clusters."""
    with path.open("w") as out:
        for i, point in enumerate(points):
            measurements = "".join(
                f"\n  - {{ key: P{d}, value: {value}, per_snippet_value: {value} }}"
                for d, value in enumerate(point)
            )
            out.write(
                f"---\nmode: uops\nkey:\n  instructions:\n    - '{OPCODES[i % 3]}'\n"
                f"  config: '{i}'\n  register_initial_values: []\ncpu_name: haswell\n"
                "llvm_triple: x86_64-unknown-linux-gnu\nmin_instructions: 10000\n"
                f"measurements: {'[]' if i in failed else measurements}\n"
                f"error: '{'it crashed' if i in failed else ''}'\ninfo: ''\n"
                "assembled_snippet: C3\n...\n"
            )


def exegesis_command(source, clusters, epsilon, min_points):
    return [
        EXEGESIS,
        "-mode=analysis",
        f"-benchmarks-file={source}",
        f"-analysis-clusters-output-file={clusters}",
        f"-analysis-clustering-epsilon={epsilon}",
        f"-analysis-numpoints={min_points}",
    ]


def exegesis_labels(path, count):
    """It lists only the records that are in a cluster."""
    labels = ["noise"] * count
    for row in csv.DictReader(path.read_text().splitlines()):
        labels[int(row["config"])] = row["cluster_id"]
    return labels


def labels_of(run, tmp_path, *arguments):
    run("audit", *arguments, "--clusters", "ours.csv")
    with (tmp_path / "ours.csv").open() as clusters:
        return [row["cluster"] for row in csv.DictReader(clusters)]


def scatter(rng, count, dimensions):
    """Clusters of several densities that touch, so that there are borders and noise."""
    centres = rng.uniform(0, 1, (rng.integers(1, 12), dimensions))
    picks = rng.integers(len(centres), size=count)
    spreads = rng.choice([0, 0.005, 0.03, 0.1], len(centres))[picks, None]
    return centres[picks] + spreads * rng.normal(size=(count, dimensions))


def write_points(path, points):
    header = ",".join(f"d{d}" for d in range(points.shape[1]))
    rows = "".join(f"x,{','.join(map(repr, row))}\n" for row in points.tolist())
    path.write_text(f"name,{header}\n{rows}")


def dbscan(points, epsilon, min_points):
    from sklearn.cluster import DBSCAN

    labels = DBSCAN(eps=epsilon, min_samples=min_points, algorithm="kd_tree").fit_predict(points)
    return ["noise" if label < 0 else str(label) for label in labels]


@pytest.mark.parametrize("seed", range(60))
def test_clusters_are_those_of_scikit_learn(run, tmp_path, seed):
    rng = np.random.default_rng(seed)
    points = scatter(rng, rng.choice([1, 30, 400, 2500]), rng.choice([1, 2, 3, 8, 20]))
    epsilon, min_points = rng.choice([0.01, 0.04, 0.1, 0.3]), rng.choice([1, 2, 3, 6, 40])
    if seed % 3 == 0:
        # On a grid, where many distances are exactly epsilon.
        points, epsilon = np.round(points * 32) / 32, rng.integers(1, 6) / 32
    write_points(tmp_path / "in.csv", points)
    labels = labels_of(run, tmp_path, "in.csv", "--epsilon", epsilon, "--min-points", min_points)
    assert labels == dbscan(points, epsilon, min_points)


def test_relative_clusters_are_those_of_the_logarithms(run, tmp_path):
    logarithms = 8 * scatter(np.random.default_rng(3), 1500, 2)
    write_points(tmp_path / "in.csv", np.exp(logarithms))
    expected = dbscan(logarithms, np.log(1.1), 3)
    assert len(set(expected)) > 5
    assert labels_of(run, tmp_path, "in.csv", "--epsilon", "10%") == expected


def test_values_over_hundreds_of_orders_of_magnitude(run, tmp_path):
    points = np.repeat(1.5 ** np.arange(-300.0, 500), 3)[:, None]
    write_points(tmp_path / "in.csv", points)
    assert labels_of(run, tmp_path, "in.csv", "--epsilon", 1e-40) == dbscan(points, 1e-40, 3)


@pytest.mark.skipif(not shutil.which(EXEGESIS), reason=f"{EXEGESIS} (llvm-19) is not installed")
@pytest.mark.parametrize("seed", range(8))
def test_clusters_are_those_of_llvm_exegesis(run, tmp_path, seed):
    rng = np.random.default_rng(seed)
    points, failed = scatter(rng, 400, [1, 2, 3, 8][seed % 4]), {0, 7, 250}
    epsilon, min_points = rng.choice([1 / 64, 1 / 16, 1 / 8]), rng.integers(1, 8)
    write_exegesis(tmp_path / "in.yaml", points, failed)
    command = exegesis_command("in.yaml", "peer.csv", epsilon, min_points)
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = exegesis_labels(tmp_path / "peer.csv", len(points))
    labels = labels_of(run, tmp_path, "in.yaml", "--epsilon", epsilon, "--min-points", min_points)
    assert labels == ["error" if i in failed else label for i, label in enumerate(expected)]


def test_the_output_of_google_benchmark(run, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <benchmark/benchmark.h>
        static void Fixed(benchmark::State &state) {
            for (auto _ : state) state.SetIterationTime(state.range(0) * 1e-3);
            state.SetComplexityN(state.range(0));
            state.counters["zero"] = 0;  // whose variation is NaN
        }
        static void Broken(benchmark::State &state) { state.SkipWithError("no \\"disk\\""); }
        BENCHMARK(Fixed)->Arg(2)->Arg(4)->UseManualTime()->Iterations(2)->Repetitions(3)
            ->Unit(benchmark::kMillisecond)->Complexity();
        BENCHMARK(Broken);
        BENCHMARK_MAIN();
    """)
    built = subprocess.run(["c++", "main.cpp", "-lbenchmark"], cwd=tmp_path, capture_output=True)
    if b"benchmark/benchmark.h" in built.stderr:
        pytest.skip("Google Benchmark (libbenchmark-dev) is not installed")
    subprocess.run(["./a.out", "--benchmark_out=out.json"], cwd=tmp_path, check=True)
    suffix = "iterations:2/repeats:3/manual_time"
    (tmp_path / "model.csv").write_text(
        f"class,real_time\nFixed/2/{suffix},2.1e6\nFixed/4/{suffix},3e6\n"
    )
    report = json.loads(run("audit", "out.json", "--model", "model.csv", "--json", status=1))
    assert [(f["kind"], f["class"], f["records"]) for f in report["findings"]] == [
        ("mismatch", f"Fixed/4/{suffix}", 3),
        ("failed", "Broken", 1),
        ("match", f"Fixed/2/{suffix}", 3),
    ]
    assert report["findings"][0]["dimensions"]["real_time"]["measured"] == pytest.approx(4e6)
    assert report["findings"][1]["error"] == 'no "disk"'
