"""The files that the audit reads: as programs write them, as people save them, and damaged."""

import json
import random
import re
import subprocess

import pytest
from conftest import COMMAND

CSV = "name,class,config,time,size\nadd,alu,,1.25,1000\n" + '"mul, wide",,é,0.5,2500.5\n'
HEADER = "name,class,config,cluster,time,size\n"
READ_BACK = HEADER + 'add,alu,,noise,1.25,1000\n"mul, wide","mul, wide",é,noise,0.5,2500.5\n'
YAML = """---
mode: latency
key:
  instructions:
    - 'ADD32rr EAX EAX EBX'
    - 'SUB32rr EAX EAX EBX'
  config: 'fast'
measurements:
  - { key: time, value: 1.25, per_snippet_value: 2.5, validation_counters: {} }
  - { key: size, value: 1000, per_snippet_value: 2000 }
error: ''
...
"""


def google(*runs):
    entries = ",\n".join(
        json.dumps({"name": "a", "run_type": "iteration", "cpu_time": 7, "time_unit": "ns"} | run)
        for run in runs
    )
    return f'{{"context": {{"caches": [{{"size": 1}}]}},\n"benchmarks": [\n{entries}\n]}}'


@pytest.fixture
def read(run, tmp_path):
    """The clusters file that some contents give, or the error."""

    def call(contents, *options, status=0):
        (tmp_path / "in").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        printed = run("audit", "in", "--clusters", "out.csv", *options, status=status)
        return printed if status == 2 else (tmp_path / "out.csv").read_text()

    return call


SAVED = {
    "clean": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "utf-16": CSV.encode("utf-16"),
    "title": 'Results, "May"\n"unclosed\n\n' + CSV,
    "empty rows": CSV.replace("\n", "\n,,,,\n\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "header again": CSV.replace("1000\n", "1000\nname,class,config,time,size\n"),
    "blanks": "name , class,config,time,size\n add,alu,,\u00a01.25 ,1e3\n"
    ' "mul, wide" ,,é,.5,+2500.5\n',
    "tabs": "name\tclass\tconfig\ttime\tsize\nadd\talu\t\t1.25\t1,000\n"
    "mul, wide\t\té\t0.5\t2,500.5\n",
    "spreadsheet": '\ufeffsep=;\r\n"Name";"CLASS";"Config";"Time";"Size"\r\n;;;;\r\n'
    '"add";"alu";"";"1,25";1.000\r\nmul, wide;;é;0,5;2\u202f500,5\r\n;;;;\r\n',
    "semicolons": "name;class;config;time;size\nadd;alu;;1.250;1000\nmul, wide;;é;0.5;2500.5",
    "no errors": "name,class,config,time,size,error\nadd,alu,,1.25,1000,FALSE\n"
    '"mul, wide",,é,0.5,2500.5\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]) == READ_BACK


def test_a_model_reads_the_same_however_it_was_saved(read, tmp_path):
    (tmp_path / "model").write_text("\ufeffModel\r\nSize;Class;Time\r\n;;\r\n1000;alu;1,250\r\n")
    assert read(CSV, "--model", "model", "--tolerance", 0) == READ_BACK


def test_exegesis(read):
    failed = "---\nkey:\n  instructions: [ 'DIV8r AL' ]\nmeasurements: []\nerror: crashed\n...\n"
    swapped = YAML.replace("time", "x").replace("size", "time").replace("key: x", "key: size")
    assert read("# a comment\n" + (failed + YAML + "---\n" + swapped).replace("\n", "\r\n")) == (
        f"{HEADER}DIV8r,DIV8r,,error,,\nADD32rr,ADD32rr,fast,noise,1.25,1000\n"
        "ADD32rr,ADD32rr,fast,noise,1000,1.25\n"
    )


def test_google_benchmark_is_read_in_one_unit_and_compared_by_ratio(read, tmp_path):
    text = google(
        {"real_time": 2000, "rate": float("nan"), "label": 'NaN {"['},
        {"real_time": 2.125, "time_unit": "us", "rate": float("-inf")},
        {"real_time": 0.002, "time_unit": "ms"},
        {"real_time": 1, "run_type": "aggregate"},
        {"skipped": True, "skip_message": "later"},
    )
    assert read(text) == (
        "name,class,config,cluster,real_time\na,a,,0,2000\na,a,,0,2125\na,a,,0,2000\na,a,,error,\n"
    )
    for time, status in [(1900, 0), (1800, 1)]:
        (tmp_path / "model").write_text(f"class,real_time\na,{time}\n")
        read(text, "--model", "model", status=status)
    (tmp_path / "model").write_text("class,cpu_time\na,7.5\n")
    assert read(google({"real_time": 99}), "--model", "model").endswith("cpu_time\na,a,,noise,7\n")


def test_the_output_of_riffle_bench(run, read, tmp_path):
    text = run("bench", "--op", "merge", "--size", 100, "--json")
    first, second = (record["ns_per_element"] for record in json.loads(text)["records"])
    (tmp_path / "model").write_text(
        f"class,ns_per_element\nmerge/f32/100,{first * 1.05}\nmerge/i64/100,{second / 2}\n"
    )
    read(text, "--model", "model", status=1)
    report = json.loads(run("audit", "in", "--model", "model", "--json", status=1))
    assert [(found["kind"], found["class"]) for found in report["findings"]] == [
        ("mismatch", "merge/i64/100"),
        ("match", "merge/f32/100"),
    ]


BAD = [
    ("", "in:1: expected a header with a 'name' column"),
    ("name,time\n", "in:1: the file has no records"),
    ("\nname,class\na,b\n", "in:2: the header names no column of numbers"),
    ("name,time,Time\n", "in:1: the dimension 'Time' is given twice"),
    ("name,time,name\n", "in:1: there are two 'name' columns"),
    ('name,time\n"a\nb",1\nc,fast\n', "in:4: 'fast' in the column 'time' is not a number"),
    ("name,time\r\na,nan\r\n", "in:2: 'nan' in the column 'time' is not a number"),
    ("name,time\na,1e999\n", "in:2: time is inf"),
    ("name,x,y\na,1,2\nb,1\n", "in:3: '' in the column 'y' is empty"),
    ("name,time\na,1,5\n", "in:2: '5' is in column 3, which has no heading"),
    ("name,time\n,1\n", "in:2: the record has no name"),
    ('name,time\na,1\n"b,2\n', "in:3: a quote is never closed"),
    ('name,time\n"a"b,1\n', "in:2: text follows a closing quote"),
    (
        'name,time\na,"1,234"\n',
        "in:2: '1,234' in the column 'time' may have a decimal mark or group",
    ),
    ("name;time\na;1.234\n", "in:2: '1.234' in the column 'time' may have a decimal mark or group"),
    ("name;time\na;1,5\nb;1.5\n", "in:3: '1.5' in the column 'time' has another decimal mark"),
    (b"name,time\na,1\n\xe9,1\n", "in:3: this is not UTF-8 text"),
    (b"name,time\n\0,1\n", "in:2: this is not UTF-8 text"),
    ("name," + ",".join(f"d{d}" for d in range(65)), "in:1: more dimensions than the limit of 64"),
    ("name,time\na" + "," * 200 + "1", "in:2: more columns than the limit of 128"),
    ("name,time\n" + "a" * 20_000 + ",1", "in:2: a name is past the limit"),
    (
        YAML + YAML.replace("size", "uops"),
        "in:14: the record has other dimensions than that on line 2",
    ),
    (YAML + YAML.replace("size", "time"), "in:14: the record has other dimensions"),
    (YAML.replace("1.25", "fast"), "in:9: 'fast' is not a number"),
    (YAML.replace("value: 1.25,", ""), "in:9: a measurement needs a key and a value"),
    (YAML.replace("'fast'", "[fast"), "in:7: expected text"),
    (YAML.replace("  config", "\tconfig"), "in:7: bad YAML"),
    (YAML[: YAML.index("measurements")], "in:2: the record has neither measurements nor an error"),
    ("---\ninfo: " + "[" * 100_000, "in:2: nested deeper than 32"),
    (google({"real_time": 1}, {"real_time": "1"}), 'in:4: the record needs a time in "real_time"'),
    (google({"real_time": 1, "time_unit": "h"}), 'in:3: "time_unit" must be'),
    (google({"run_type": "aggregate"}), "in:2: the file has only aggregates"),
    (google({"real_time": 1}, {"real_time": 1})[:-9], "in:4: bad JSON"),
    (google({"real_time": 1}) + "\n{}", "in:5: bad JSON"),
    ('{"benchmarks": [\n1]}', "in:2: a record must be an object"),
    ('{"riffle_bench": 2, "records": []}', "in:1: this file needs a newer Riffle"),
    ('{"results": []}', "in:1: expected the JSON of 'riffle bench' or of Google Benchmark"),
]


@pytest.mark.parametrize(("contents", "message"), BAD, ids=range(len(BAD)))
def test_bad_measurements_are_named_with_their_line(read, contents, message):
    assert message in read(contents, status=2)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            "class,time\nalu,1\n",
            "model:1: 'size' is a dimension of in but not of model, which has time",
        ),
        (
            "class,time,size,heat\nalu,1,1,1\n",
            "model:1: 'heat' is a dimension of model but not of in",
        ),
        ("class,time,size\nalu,1,1\nalu,2,2\n", "model:3: the class 'alu' is already on line 2"),
        ("{}", "model:1: a model must be CSV"),
    ],
)
def test_a_bad_model_is_named_with_its_line(read, tmp_path, model, message):
    (tmp_path / "model").write_text(model)
    assert message in read(CSV, "--model", "model", status=2)


def test_a_file_past_the_limit_is_refused_unread(run, tmp_path):
    with (tmp_path / "in").open("wb") as sparse:
        sparse.truncate(1 << 36)
    assert "in: cannot read it: it is past the limit of 1 GiB" in run("audit", "in", status=2)


@pytest.mark.parametrize(
    "sample",
    [SAVED["spreadsheet"], YAML * 2, google({"real_time": 1}, {"real_time": 2})],
    ids=["csv", "yaml", "json"],
)
def test_damage_gives_a_report_or_an_error_with_a_line(tmp_path, sample):
    rng = random.Random(1)
    for _ in range(100):
        damaged = bytearray(sample.encode())
        for _ in range(rng.randint(1, 3)):
            start, length = rng.randrange(len(damaged) + 1), rng.choice([0, 1, 1, 9, 999])
            damaged[start : start + length] = rng.choices(
                b'"\\,;:{}[]-*&\n .0e', k=rng.randint(0, 2)
            )
        (tmp_path / "in").write_bytes(damaged)
        command = [COMMAND, "audit", "in", "--json", "--html", "/dev/null"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
        if done.returncode == 0:
            assert json.loads(done.stdout)["records"] > 0, damaged
        else:
            assert done.returncode == 2 and re.match(rb"riffle: in:\d+: ", done.stderr), damaged
