"""Functions of arrays as graphs."""

import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from riffle import _core
from riffle._elementwise import cast
from riffle._quantize import quantized
from riffle._streams import Trace, is_tracing
from riffle._tensor import Tensor, tensor

_MOST_CACHED = 8


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    """Applies the function to what tuples, lists and dicts hold."""
    if type(tree) in (tuple, list):
        return type(tree)([_map(function, branch) for branch in tree])
    if type(tree) is dict:
        return {key: _map(function, branch) for key, branch in tree.items()}
    if isinstance(tree, tuple) and hasattr(tree, "_fields"):
        return type(tree)(*[_map(function, branch) for branch in tree])
    return function(tree)


class _Call:
    """The arrays among some arguments as dense Tensors, and the arguments with their signatures."""

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.originals: list[Any] = []
        self.tensors: list[Tensor] = []
        self.copied: dict[int, Tensor] = {}  # those that were not dense
        self.signature = _map(self._take, (arguments, keywords))

    def _take(self, x: Any) -> Any:
        if not hasattr(x, "__dlpack__"):
            return x
        self.originals.append(x)
        given = x if type(x) is Tensor else tensor(x)
        self.tensors.append(given if given._is_dense else tensor(given, given.device, copy=True))
        if not given._is_dense:
            self.copied[len(self.tensors) - 1] = given
        return _Array(f"{given.dtype}{list(given.shape)} on {given.device}")


class _Array(str):
    """Stands for an array in a signature."""


class _Result:
    """Stands for the variable with that number among a graph's."""

    def __init__(self, number: int, length: int | None = None) -> None:
        self.number = number
        self.length = length  # the number of the variable that says how much of it is in use


class Graph:
    """A function's work for one kind of arguments, built once. Get one from `fuse(f).graph`."""

    def __init__(
        self, function: Callable[..., Any], call: _Call, cache: list[object], interleaved: bool
    ) -> None:
        self._signature = call.signature
        self._lock = threading.Lock()
        self.device: str = next((x.device for x in call.tensors if x.device != "cpu"), "cpu")
        trace = Trace(self.device)
        with trace:
            self._variables: list[Tensor] = [_core.stand_in(x) for x in call.tensors]
            stand_ins: Iterator[Tensor] = iter(list(self._variables))
            arguments, keywords = _map(
                lambda x: next(stand_ins) if type(x) is _Array else x, call.signature
            )
            self._results = _map(self._keep, function(*arguments, **keywords))
        place = _core.build_graph(trace.graph, self._variables, cache, interleaved)
        self._handle = trace.graph if place is None else cache.pop(place)
        self._kept = [x for x in trace.kept if isinstance(x, np.ndarray)]
        trace.recycle()

    def _number(self, variable: Tensor) -> int:
        for number, known in enumerate(self._variables):
            if known is variable:
                return number
        self._variables.append(variable)
        return len(self._variables) - 1

    def _keep(self, result: Any) -> Any:
        if not isinstance(result, Tensor) or not result._is_traced:
            return result
        if not result._is_whole:
            result = tensor(result, result.device, copy=True)
        length = result._length
        return _Result(self._number(result), None if length is None else self._number(length))

    def _replay(self, call: _Call, timed: bool) -> tuple[Any, Any]:
        inputs = len(call.tensors)
        tensors = call.tensors + [_core.empty_like(x) for x in self._variables[inputs:]]
        on_host = (
            inputs > 0
            and not any(isinstance(x, Tensor) for x in call.originals)
            and self.device == "cpu"
        )

        def deliver(result: Any) -> Any:
            if type(result) is not _Result:
                return result
            if result.number < inputs:
                return call.originals[result.number]
            value = tensors[result.number]
            if result.length is not None:
                value = value[: tensors[result.length].item()]
                value = tensor(value, value.device, copy=True)
            if channels := _core.quantization(self._variables[result.number]):
                return quantized(value, channels[1], channels[2], channels[0])
            if not on_host:
                return value
            array = value.numpy()
            return array if array.ndim else array[()]

        with self._lock:
            trace = _core.run_graph(self._handle, self.device, self._variables, tensors, timed)
            for number, original in call.copied.items():
                if _core.graph_writes(self._handle, self._variables[number]):
                    cast(tensors[number], original.dtype, out=original)
            return _map(deliver, self._results), trace

    def _checked(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _Call:
        if is_tracing():
            raise RuntimeError(
                "a built graph cannot run within a fused function; call its function"
            )
        call = _Call(arguments, keywords)
        if call.signature != self._signature or _map(type, call.signature) != _map(
            type, self._signature
        ):
            raise ValueError(
                f"the graph is for the arguments {_format(self._signature)}, not {_format(call.signature)}"
            )
        return call

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Replays it, without tracing, on arrays of the same shapes and dtypes. Results are new."""
        return self._replay(self._checked(arguments, keywords), False)[0]

    def trace(self, *arguments: Any, **keywords: Any) -> str:
        """Times a replay, and gives it as JSON that Perfetto opens."""
        text: str = self._replay(self._checked(arguments, keywords), True)[1]
        return text

    @property
    def nodes(self) -> int:
        return int(_core.describe_graph(self._handle, 0)[0])

    @property
    def scopes(self) -> int:
        return int(_core.describe_graph(self._handle, 0)[1])

    @property
    def launches(self) -> int:
        """How many a replay makes. An operation that takes several passes counts once."""
        return int(_core.describe_graph(self._handle, 0)[2])

    @property
    def scratch_bytes(self) -> int:
        """The memory that it keeps for intermediate results and for its kernels."""
        return int(_core.describe_graph(self._handle, 0)[3])

    def explain(self) -> str:
        """Its scopes and launches, and the reason for each cut."""
        return str(_core.describe_graph(self._handle, 1))

    def to_dot(self) -> str:
        """Its nodes and scopes, for Graphviz."""
        return str(_core.describe_graph(self._handle, 2))


def _format(signature: Any) -> str:
    arguments, keywords = signature
    return f"({', '.join([*map(str, arguments), *(f'{k}={v}' for k, v in keywords.items())])})"


class Fused:
    """What `fuse` gives."""

    def __init__(self, function: Callable[..., Any], interleaved: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._interleaved = interleaved
        self._cache: list[object] = []  # a graph leaves it while a call is using it

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if is_tracing():
            return self._function(*arguments, **keywords)
        call = _Call(arguments, keywords)
        graph = Graph(self._function, call, self._cache, self._interleaved)
        try:
            return graph._replay(call, False)[0]
        finally:
            self._cache.append(graph._handle)
            del self._cache[:-_MOST_CACHED]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def graph(self, *arguments: Any, **keywords: Any) -> Graph:
        """Traces and builds it for arrays like these, and for exactly the other arguments."""
        return Graph(self._function, _Call(arguments, keywords), [], self._interleaved)


def fuse(function: Callable[..., Any], *, interleaved: bool = False) -> Fused:
    """The same function, with its calls on arrays run as a few fused launches.

    Every call traces it anew, with Tensors that have shapes but no data in place of its arrays, and
    builds a graph only for work that it has not seen lately. `interleaved` orders the work of several
    streams so that matrix and vector kernels alternate.
    """
    return Fused(function, interleaved)
