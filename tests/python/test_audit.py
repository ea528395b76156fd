"""The rules by which the audit clusters and judges."""

import csv
import json

import numpy as np
import pytest


@pytest.fixture
def audit(run, tmp_path):
    """Audits CSV text, or a dictionary of each name's values, and returns the JSON report."""

    def call(records, model=None, *options, status=0):
        if isinstance(records, dict):
            rows = [f"{name},{value}\n" for name, values in records.items() for value in values]
            records = "name,time\n" + "".join(rows)
        (tmp_path / "in.csv").write_text(records)
        if model:
            (tmp_path / "model.csv").write_text(model)
            options = ("--model", "model.csv", *options)
        printed = run("audit", "in.csv", "--json", "--clusters", "out.csv", *options, status=status)
        return printed if status == 2 else json.loads(printed)

    return call


def kinds(report):
    return [(found["kind"], found["class"], found["records"]) for found in report["findings"]]


def clusters(tmp_path):
    with (tmp_path / "out.csv").open(newline="") as table:
        return list(csv.DictReader(table))


ONE = "class,time\na,1\n"


def test_one_slow_run_does_not_pass_as_noise(audit):
    (found,) = audit({"a": [9]}, ONE, status=1)["findings"]
    assert (found["kind"], found["cluster"], found["distance"]) == ("mismatch", "noise", 8)
    assert "off the model by 8, on few samples" in found["reason"]


def test_a_good_mean_does_not_hide_a_wide_spread(audit):
    report = audit({"a": np.linspace(0.52, 1.48, 13)}, ONE)
    assert kinds(report) == [("unstable", "a", 13), ("match", "a", 13)]
    assert report["findings"][0]["distance"] == pytest.approx(0.48)


def test_an_unknown_class_is_listed_and_the_rest_judged(audit):
    report = audit({"a": [1, 1.01, 0.99], "b": [1]}, ONE)
    assert kinds(report) == [("no_model", "b", 1), ("match", "a", 3)]


def test_repeats_in_two_clusters_are_unstable_and_judged_apart(audit):
    report = audit({"a": [1] * 20 + [2] * 3}, ONE, status=1)
    assert kinds(report) == [("mismatch", "a", 3), ("unstable", "a", 23), ("match", "a", 20)]
    assert report["findings"][1]["cluster"] == "several"


def test_a_stray_record_is_listed_and_fails_nothing(audit):
    report = audit({"a": [1] * 8 + [9]}, ONE)
    assert kinds(report) == [("noise", "a", 1), ("match", "a", 8)]


def test_noise_is_judged_by_its_median(audit):
    assert kinds(audit({"a": [1, 9, 0.5]}, ONE))[-1] == ("match", "a", 3)


def test_a_cluster_is_judged_within_each_class(audit):
    records = "name,class,config,time\nx,a,,1\ny,a,big,1.02\nz,b,,1.01\n"
    report = audit(records, "class,time\na,1\nb,3\n", status=1)
    assert kinds(report) == [("mismatch", "b", 1), ("match", "a", 2)]
    assert report["findings"][1]["benchmarks"] == [
        {"name": "x", "config": "", "line": 2},
        {"name": "y", "config": "big", "line": 3},
    ]


def test_configs_are_separate_benchmarks(audit):
    records = "name,config,time\n" + "a,small,1\n" * 3 + "a,large,9\n"
    assert kinds(audit(records, ONE, status=1)) == [("mismatch", "a", 1), ("match", "a", 3)]


@pytest.mark.parametrize(
    ("point", "offenders"),
    [("1.06,1.06,1", ""), ("1.08,1.08,1", "xy"), ("1.5,1.08,1", "x"), ("1.1,1,1", "")],
)
def test_the_tolerance_is_euclidean_and_inclusive(audit, point, offenders):
    model = "Z,class,y,x\n1,a,1,1\n"
    (found,) = audit(f"name,x,y,z\na,{point}\n", model, status=bool(offenders))["findings"]
    assert "".join(name for name, d in found["dimensions"].items() if d["offends"]) == offenders


def test_a_percentage_is_relative(audit):
    records, model = {"a": [1000, 1050, 1090], "b": [0, 0, 0]}, "class,time\na,1000\nb,0\n"
    assert kinds(audit(records, model, status=1))[0] == ("mismatch", "a", 3)
    report = audit(records, model, "--tolerance", "5%", "--epsilon", "10%")
    assert (report["clusters"], kinds(report)) == (2, [("match", "a", 3), ("match", "b", 3)])
    report = audit({"b": [1e-9]}, model, "--tolerance", "5%", status=1)
    assert "off the model by infinity" in report["findings"][0]["reason"]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 1.25], "--epsilon 0.25 --min-points 2", "0 0"),
        ([1, 1.26], "--epsilon 0.25 --min-points 2", "noise noise"),
        ([100, 110, -105], "--epsilon 10% --min-points 2", "0 0 noise"),
        ([5], "--min-points 1", "0"),
        ([2, 4, 4, 3, 1, 0, 0], "--epsilon 1 --min-points 4", "0 0 0 0 1 1 1"),
        ([2, 0, 0, 1, 3, 4, 4], "--epsilon 1 --min-points 4", "0 0 0 0 1 1 1"),
    ],
)
def test_the_rules_of_clustering(audit, tmp_path, values, options, expected):
    audit({"a": values}, None, *options.split())
    assert [row["cluster"] for row in clusters(tmp_path)] == expected.split()


def test_the_clusters_file_has_every_record_in_order(audit, tmp_path):
    records = (
        "error,y,name,class,x\n,0.1,b,,2\nhung,,a,k,\n,0.30000000000000004,a,k,-7\n"
        + ",0.1,c,,2\n" * 2
    )
    report = audit(records)
    assert (tmp_path / "out.csv").read_text() == (
        "name,class,config,cluster,y,x\nb,b,,0,0.1,2\na,k,,error,,\n"
        "a,k,,noise,0.30000000000000004,-7\nc,c,,0,0.1,2\nc,c,,0,0.1,2\n"
    )
    assert [kind for kind, _, _ in kinds(report)] == ["noise", "failed", "cluster", "cluster"]


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(audit, run, tmp_path):
    names = ["=1+1", "@SUM(A1)", "+1", "-x", 'a "b", c;d\ne', "\x1b[2J\x9b0m"]
    audit({'"' + name.replace('"', '""') + '"': [1] for name in names})
    expected = ["'" + name for name in names[:4]] + names[4:]
    assert [row["name"] for row in clusters(tmp_path)] == expected
    assert "\\x1b[2J\\x9b0m" in run("audit", "in.csv")
    assert "'\\x1b' in the column" in audit({"a": ["\x1b"]}, status=2)


@pytest.mark.parametrize("seed", range(10))
def test_findings_follow_from_the_clusters(audit, run, tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = rng.integers(60, size=300)
    points = rng.normal(
        1 + names[:, None] % 3 * 0.2, rng.choice([0.01, 0.1], 60)[names, None], (300, 2)
    )
    model = {f"c{c}": 1 + c % 3 * 0.2 + rng.choice([0, 0.1]) for c in range(10)}
    rows = [
        f"n{n},c{n % 12},{x!r},{y!r}\n" for n, (x, y) in zip(names, points.tolist(), strict=True)
    ]
    model_rows = [f"{name},{value},{value}\n" for name, value in model.items()]
    report = audit(
        "name,class,x,y\n" + "".join(rows),
        "class,x,y\n" + "".join(model_rows),
        "--epsilon",
        0.02,
        status=1,
    )
    labels = np.array([row["cluster"] for row in clusters(tmp_path)])

    def verdict(name, centre):
        if name not in model:
            return "no_model"
        return "mismatch" if np.linalg.norm(centre - model[name]) > 0.1 else "match"

    expected = []
    for c, label in {
        (n % 12, label) for n, label in zip(names, labels, strict=True) if label != "noise"
    }:
        members = points[(names % 12 == c) & (labels == label)]
        expected.append((verdict(f"c{c}", members.mean(0)), f"c{c}", len(members)))
    for n in set(names):
        members, own, name = points[names == n], labels[names == n], f"c{n % 12}"
        spread = np.linalg.norm(np.subtract(*np.percentile(members, [75, 25], axis=0)))
        if spread > 0.1 or len(set(own) - {"noise"}) > 1:
            expected.append(("unstable", name, len(members)))
        if set(own) == {"noise"}:
            expected.append((verdict(name, np.median(members, 0)), name, len(members)))
        elif "noise" in own:
            expected.append(("noise", name, (own == "noise").sum()))
    assert sorted(kinds(report)) == sorted(expected)


def test_dense_and_overlapping_clusters_of_many_records(audit):
    """A quadratic method would need ten billion distances."""
    values = np.random.default_rng(1).uniform(0, 0.3, 150_000) + np.arange(150_000) % 2 * 0.41
    assert audit({"a": values.round(6)})["clusters"] == 2


@pytest.mark.parametrize("records", ["name,time\nb,1\n", "name,time,error\na,,crashed\n"])
def test_a_model_that_judges_nothing_is_an_error(audit, records):
    assert "model.csv: nothing could be judged" in audit(records, ONE, status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epsilon wide", "--epsilon takes a distance"),
        ("--tolerance -1", "--tolerance takes a distance"),
        ("--tolerance nan", "--tolerance takes a distance"),
        ("--min-points 0", "--min-points must be from 1"),
        ("--op sort", "not for a file"),
        ("--html in.csv", "in.csv would overwrite in.csv"),
        ("--html missing/out.html", "missing/out.html: cannot create"),
        ("--model missing.csv", "missing.csv: cannot read it"),
    ],
)
def test_bad_options(audit, options, message):
    assert message in audit({"a": [1]}, None, *options.split(), status=2)


def test_bad_input_leaves_an_earlier_report(audit, tmp_path):
    audit({"a": [1]})
    audit({"a": [2, "fast"]}, status=2)
    assert clusters(tmp_path)[0]["time"] == "1"
