"""Streams, events and fused functions."""

import functools
import gc
import json
import random
import subprocess
import threading
import weakref

import numpy as np
import pytest

import riffle

rng = np.random.default_rng(6)


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(expected), strict=True)


def softmax_top(x, weights):
    scores = riffle.matmul(x, weights) * 0.25
    powers = riffle.exp(scores - riffle.max(scores, 1, keepdims=True))
    chances = powers / riffle.sum(powers, 1, keepdims=True)
    return {
        "best": riffle.top_k(chances, 3),
        "corner": chances.T[:2, 1:],
        "total": riffle.sum(chances),
    }


def test_fused_equals_unfused(device):
    x, weights = (riffle.tensor(rng.random(s, np.float32), device) for s in [(5, 8), (8, 300)])
    expected, got = softmax_top(x, weights), riffle.fuse(softmax_top)(x, weights=weights)
    for name in "corner", "total":
        assert got[name].device == x.device
        assert_same(got[name], expected[name])
    for ours, theirs in zip(got["best"], expected["best"], strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize("shape", [(4001, 301), (7, 401, 333), (90_001, 5)])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_work_by_rows_keeps_no_whole_intermediate(shape, dtype):
    def softmax_twice(x, weights):
        for _ in range(2):
            x = riffle.exp(x - riffle.max(x, -1, keepdims=True))
            x = x / riffle.sum(x, -1, keepdims=True) * weights
        return x, riffle.argmax(x, -1)

    x, weights = (rng.random(s).astype(dtype) for s in (shape, shape[-1]))
    graph = riffle.fuse(softmax_twice).graph(x, weights)
    for ours, theirs in zip(graph.run(x, weights), softmax_twice(x, weights), strict=True):
        assert_same(ours, theirs)
    assert graph.launches == 1
    assert graph.scratch_bytes < 400_000 * riffle.get_threads()


def random_formula(module, seed, *values):
    """Uses its values again and again, so that they compete for the registers."""
    choose, values = random.Random(seed).choice, list(values)
    names = ["add", "subtract", "multiply", "negative", "abs"]
    names += ["divide", "minimum", "sqrt"] * (values[0].dtype.kind == "f")
    for _ in range(choose(range(2, 14))):
        name = choose(names[:3] + names)
        operands = [choose([values[-1], choose(values)]), choose([choose([2, 3]), *values[-5:]])]
        unary = name in ("negative", "abs", "sqrt")
        values.append(
            getattr(module, name)(*operands[:1] if unary else operands[:: choose([1, -1])])
        )
    return values[-1], choose(values[-2:])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_random_formulas_give_what_numpy_does(dtype):
    for seed in range(400):
        count = rng.integers(1, [200, 5000, 5000, 120_000][seed % 4])
        arrays = [rng.uniform(-9, 9, count + 1).astype(dtype)[1:] for _ in range(3)]
        formula = functools.partial(random_formula, riffle, seed)
        with np.errstate(all="ignore"):
            expected = random_formula(np, seed, *arrays)
        assert_same(riffle.fuse(formula)(*arrays), expected)
        total = riffle.fuse(lambda *x, formula=formula: riffle.sum(formula(*x)[0]))(*arrays)
        assert_same(total, riffle.sum(expected[0]))


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.parametrize("width", [3, 64, 770, 1024, 1500, 5000])
def test_rows_and_columns_broadcast_within_a_chain(dtype, width):
    def job(module, x, y, seen):
        for k in range(6):
            x = (x - y[k]) * y[:, k % 3 : k % 3 + 1] + y[::-1]
        seen += x
        return x, module.max(seen, 1), module.min(x + y[1], 1), module.max(y[::-1] - 1, 0)

    x, y = rng.integers(-3, 4, (2, 70_000 // width, width)).astype(dtype)
    seen, expected_seen = np.ones((2, *x.shape), dtype)
    got = riffle.fuse(functools.partial(job, riffle))(x, y, seen)
    for ours, theirs in zip(
        (*got, seen), (*job(np, x, y, expected_seen), expected_seen), strict=True
    ):
        assert_same(ours, theirs)
    chosen = riffle.fuse(lambda x, y: riffle.select(y[:, ::-1][::-1, ::-1], x > y[0]))(x, y)
    assert_same(chosen, y[::-1][x > y[0]])


def test_numpy_arrays_give_numpy_arrays_and_may_be_changed_in_place():
    @riffle.fuse
    def step(state, x):
        state += x
        return state, riffle.sum(state), x * 2

    whole = np.zeros((3, 2))
    for state in np.zeros(3), whole[:, 0]:
        same, total, doubled = step(state, np.arange(6.0)[::-2])
        assert same is state and type(total) is np.float64 and type(doubled) is np.ndarray
        assert_same(state, np.array([5.0, 3, 1]))
    with pytest.raises(ValueError, match="read-only"):
        step(np.broadcast_to(np.zeros(3), 3), np.ones(3))


def test_a_chain_of_100_steps_is_one_launch(device):
    def chain(x):
        for k in range(50):
            x = x * 0.5 + k
        return x

    x = rng.random(1000, np.float32)
    graph = riffle.fuse(chain).graph(riffle.tensor(x, device))
    assert (graph.nodes, graph.scopes, graph.launches) == (100, 1, 1)
    assert_same(graph.run(riffle.tensor(x, device)), chain(x))


def test_what_a_function_closes_over_is_never_stale():
    state = {"array": np.ones(4), "number": 1}
    f = riffle.fuse(lambda x: riffle.sum(x * state["array"] + state["number"]))
    x = np.ones(4)
    assert f(x) == 8
    (graph,) = f._cache
    state["array"][:] = 2
    assert f(x) == 12
    state["array"] = np.full(4, 3.0)
    assert f(x) == 16
    assert f._cache == [graph]
    state["number"] = 2
    assert f(x) == 20
    state["array"] = riffle.tensor([1.0, 0, 0, 0])
    assert f(x) == 9


def test_another_length_at_the_same_address_is_summed_anew():
    x, f = np.ones(512, np.float32), riffle.fuse(lambda x: riffle.sum(x * x))
    assert (f(x[:256]), f(x), f(x[:256])) == (256, 512, 256)


def test_a_call_never_overwrites_an_earlier_result():
    f = riffle.fuse(lambda x: (x + 1, riffle.quantize(x)))
    graph = f.graph(np.zeros(2))
    results = [
        call(np.full(2, k * 127.0)) for k, call in enumerate([f, f, graph.run, graph.run], 1)
    ]
    assert [(plus[0], q.scales[0]) for plus, q in results] == [
        (128, 1),
        (255, 2),
        (382, 3),
        (509, 4),
    ]


def test_a_graph_refuses_other_arguments_and_keeps_none():
    graph = riffle.fuse(lambda x, k: x * k).graph(np.ones(3), 2)
    for arguments in (np.ones(4), 2), (np.ones(3, "f4"), 2), (np.ones(3), 3), (np.ones(3), 2.0):
        with pytest.raises(ValueError, match=r"for the arguments \(float64\[3\] on cpu, 2\), not"):
            graph.run(*arguments)
    x = np.ones(3)
    reference = weakref.ref(x)
    graph.run(x, 2)
    del x
    gc.collect()
    assert reference() is None


def test_the_search_pipeline_has_no_score_matrix(device):
    base = riffle.quantize(
        riffle.tensor(rng.normal(size=(70_000, 16)).astype("f4"), device), axis=0
    )
    queries = riffle.tensor(rng.normal(size=(64, 16)).astype("f4"), device)

    def search(queries, base):
        return riffle.top_k(
            riffle.matmul(riffle.quantize(queries, axis=0), base, transpose_b=True), 10
        )

    as_argument, closed_over = riffle.fuse(search), riffle.fuse(lambda q: search(q, base))
    expected = search(queries, base)
    for got in as_argument(queries, base), closed_over(queries), closed_over(queries):
        assert_same(got[0], expected[0])
        assert_same(got[1], expected[1])
    assert len(closed_over._cache) == 1
    assert as_argument.graph(queries, base).scratch_bytes < 64 * 70_000 * 4 / 2


def test_a_selection_keeps_its_length_within_a_graph(device):
    def f(x):
        chosen = riffle.select(x, x > 2)
        return chosen * 2, riffle.cumsum(chosen), riffle.take(x, chosen), riffle.max(chosen)

    x = riffle.tensor(np.int32([3, 1, 4, 1, 0]), device)
    for got, expected in zip(riffle.fuse(f)(x), f(x), strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize(
    "function, error, text",
    [
        (lambda x: x if riffle.sum(x) > 0 else -x, TypeError, "cannot branch on it"),
        (lambda x: np.sin(x), TypeError, "has no data yet"),
        (lambda x: riffle.quantize(x).scales, TypeError, "no scales yet"),
        (lambda x: len(riffle.select(x, x > 0)), TypeError, "depends on the data"),
        (lambda x: riffle.sort(riffle.select(x, x > 0)), TypeError, "depends on the data"),
        (lambda x: riffle.select(x, x > 0) + x, TypeError, "depends on the data"),
        (lambda x: riffle.add(x, x, out=np.ones(3)), ValueError, "out must be a traced value"),
        (lambda x: riffle.merge(-x, x), ValueError, "a is not sorted"),
        (lambda x: riffle.Event().wait(), ValueError, "node 0 is a wait that can never be met"),
        (lambda x: x.to("opencl"), TypeError, "cannot move"),
    ],
)
def test_a_failed_trace_says_why_and_leaves_nothing_behind(function, error, text):
    x = np.arange(3.0)
    with pytest.raises(error, match=text):
        riffle.fuse(function)(x)
    assert_same(riffle.fuse(riffle.negative)(x), riffle.tensor(x) * -1.0)


def test_a_traced_value_cannot_be_used_later():
    leaked = []
    riffle.fuse(leaked.append)(np.ones(1))
    with pytest.raises(RuntimeError, match="has left the call"):
        leaked[0] + 1
    with pytest.raises(ValueError, match="variable of a graph"):
        riffle.fuse(lambda x: x + leaked[0])(np.ones(1))


def two_streams(x, ordered=True):
    first, second, ready = riffle.Stream(x.device), riffle.Stream(x.device), riffle.Event()
    x = x + 1
    with first:
        ranked = riffle.sort(x)
        ready.notify()
    if ordered:
        second.wait(ready)
    with second:
        gaps = ranked - x
    return riffle.sum(abs(gaps))


@pytest.mark.parametrize("interleaved", [False, True])
def test_streams_give_the_same_at_once_and_fused(device, interleaved):
    x = rng.integers(0, 1000, 200_000, np.int32)
    expected, t = np.abs(np.sort(x) - x).sum(), riffle.tensor(x, device)
    assert (
        int(two_streams(t)) == int(riffle.fuse(two_streams, interleaved=interleaved)(t)) == expected
    )
    with pytest.raises(
        ValueError, match=r"\(subtract\) reads memory that node \d+ \(sort\) writes"
    ):
        riffle.fuse(two_streams)(t, ordered=False)


def test_a_queued_failure_reaches_a_waiter_and_a_reader(device):
    unsorted = riffle.tensor(np.arange(100_000)[::-1].copy(), device)
    first, second, event = riffle.Stream(device), riffle.Stream(device), riffle.Event()
    with first:
        merged = riffle.merge(unsorted, unsorted)
    event.notify(first)
    event.wait(second)
    for look in second.synchronize, merged.numpy:
        with pytest.raises(ValueError, match="not sorted"):
            look()
    event.reset()
    with pytest.raises(ValueError, match="can never be met"):
        second.wait(event)


def test_a_replay_waits_for_work_on_what_it_closes_over():
    keys = riffle.tensor(rng.permutation(2_000_000))
    graph = riffle.fuse(lambda x: x + keys[-1]).graph(np.int64([1]))
    with riffle.Stream() as stream:
        riffle.sort(keys, out=keys)
    assert_same(graph.run(np.int64([1])), np.int64([2_000_000]))
    stream.synchronize()


def test_numpy_arrays_are_done_with_when_a_call_on_a_stream_returns():
    x, out = rng.random(500_000), np.empty(500_000)
    with riffle.Stream():
        riffle.sort(riffle.tensor(x), out=out)
        assert_same(out, np.sort(x))


def test_threads_share_a_fused_function():
    f = riffle.fuse(lambda x: riffle.sum(x * 2))
    graph, results = f.graph(np.ones(50_000)), {}

    def work(k):
        results[k] = {call(np.full(50_000, float(k))) for call in [f, graph.run] * 20}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == {k: {k * 100_000} for k in range(4)}


def test_a_graph_shows_itself(tmp_path):
    def f(x):
        y = x + 1
        riffle.cut_scope()
        return riffle.sum(y * y)

    graph = riffle.fuse(f).graph(np.ones(100))
    assert graph.explain().splitlines()[1:] == [
        "scope 0",
        "  launch 0: [0 add]",
        "  cut: node 1 multiply is marked",
        "scope 1",
        "  launch 1: [1 multiply, 2 sum]",
        "  cut: the graph ends",
    ]
    events = json.loads(graph.trace(np.ones(100)))["traceEvents"]
    assert [(e["name"], e["ph"]) for e in events] == [("0 add", "X"), ("1 multiply, 2 sum", "X")]
    assert 0 < events[0]["dur"] <= events[1]["ts"]
    drawn = subprocess.run(
        ["dot", "-Tjson"], input=graph.to_dot(), text=True, capture_output=True, check=True
    )
    assert [(edge["tail"] < edge["head"]) for edge in json.loads(drawn.stdout)["edges"]] == [
        True
    ] * 2
