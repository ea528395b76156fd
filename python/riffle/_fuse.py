"""Functions of arrays as graphs."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riffle import _core
from riffle._convert import as_array
from riffle._elementwise import cast
from riffle._quantize import quantized
from riffle._streams import Trace, is_tracing
from riffle._tensor import Tensor, tensor

_MOST_CACHED = 8
_TREES = (tuple, list, dict)


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    """Applies the function to what tuples, lists and dicts hold."""
    kind = type(tree)
    if kind is dict:
        return {key: _map(function, branch) for key, branch in tree.items()} if tree else {}
    if kind is not tuple and kind is not list and not _is_named_tuple(tree):
        return function(tree)
    branches = [
        _map(function, branch) if isinstance(branch, _TREES) else function(branch)
        for branch in tree
    ]
    return kind(branches) if kind is tuple or kind is list else kind(*branches)


def _is_named_tuple(x: object) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_fields")


@dataclass(slots=True)
class _Array:
    """Stands for an array in a signature."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    device: str

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)} on {self.device}"


@dataclass(slots=True)
class _Result:
    """Stands for the variable with that number among a graph's."""

    number: int
    length: int | None  # the number of the variable that says how much of it is in use


class _Call:
    """Some arguments, with the arrays among them taken out and made dense."""

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.originals: list[Any] = []
        self.arrays: list[Any] = []
        self.copied: dict[int, Any] = {}  # those that were not dense
        self.device = "cpu"  # unless an array is elsewhere
        self._signature: Any = None  # until it is needed, for arguments that are ready as they are
        if keywords or not _core.are_dense_arrays(arguments):
            self._signature = _map(self._take, arguments), _map(self._take, keywords)
        else:
            self.originals = self.arrays = list(arguments)

    @property
    def signature(self) -> Any:
        return self._signature or (tuple(_Array(x.dtype, x.shape, "cpu") for x in self.arrays), {})

    def make(self, function: Callable[..., Any], arrays: list[Tensor]) -> Any:
        """Calls the function with these arrays in place of its own."""
        if not self._signature:
            return function(*arrays)
        left = arrays[::-1]
        arguments, keywords = _map(
            lambda x: left.pop() if type(x) is _Array else x, self._signature
        )
        return function(*arguments, **keywords)

    def _take(self, x: Any) -> Any:
        if not hasattr(x, "__dlpack__"):
            return x
        self.originals.append(x)
        array: Any = x if type(x) is np.ndarray and x.dtype.isnative else as_array(x, "an argument")
        is_tensor = type(array) is not np.ndarray
        device = array.device if is_tensor else "cpu"
        if not (array._is_dense if is_tensor else array.flags.c_contiguous):
            self.copied[len(self.arrays)] = array
            array = tensor(array, device, copy=True)
            array = array if is_tensor else array.numpy()
        self.arrays.append(array)
        if self.device == "cpu":
            self.device = device
        return _Array(array.dtype, array.shape, device)


class _Traced:
    """A function's work for one call, as a built graph that may be an earlier one."""

    def __init__(
        self, function: Callable[..., Any], call: _Call, cache: list[object], interleaved: bool
    ) -> None:
        self.device = call.device
        trace = Trace(call.device)
        with trace:
            self._variables: list[Tensor] = list(map(_core.stand_in, call.arrays))
            self._results = _map(self._keep, call.make(function, self._variables))
        earlier = _core.build_graph(trace.graph, self._variables, cache, interleaved)
        self._handle = earlier or trace.graph
        self._kept = trace.kept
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

    def _deliver(self, call: _Call, outputs: list[Any], result: Any) -> Any:
        inputs = len(call.arrays)
        if type(result) is not _Result:
            return result
        if result.number < inputs:
            return call.originals[result.number]
        value, variable = outputs[result.number - inputs], self._variables[result.number]
        if result.length is not None:
            value = value[: outputs[result.length - inputs].item()]
            value = (
                tensor(value, value.device, copy=True)
                if isinstance(value, Tensor)
                else value.copy()
            )
        if channels := variable._is_quantized and _core.quantization(variable):
            return quantized(value, channels[1], channels[2], channels[0])
        return _number_if_possible(value)

    def _replay(self, call: _Call, timed: bool = False) -> Any:
        outputs = _core.run_graph(
            self._handle, self.device, self._variables, tuple(call.arrays), timed
        )
        if outputs is NotImplemented:
            raise ValueError("the arrays must be on the graph's device, and quantized as before")
        for number, original in call.copied.items():
            if _core.graph_writes(self._handle, self._variables[number]):
                cast(call.arrays[number], original.dtype, out=original)
        return outputs if timed else _map(lambda x: self._deliver(call, outputs, x), self._results)


class Graph(_Traced):
    """A function's work for one kind of arguments, built once. Get one from `fuse(f).graph`."""

    def __init__(self, function: Callable[..., Any], call: _Call, interleaved: bool) -> None:
        super().__init__(function, call, [], interleaved)
        self._signature = call.signature
        self._lock = threading.Lock()
        self._closed_over = {x for x in self._kept if isinstance(x, Tensor) and not x._is_traced}
        self._kept = [x for x in self._kept if isinstance(x, np.ndarray)]
        # How many arguments there are, if all are arrays and the results need no finishing.
        self._plain_count = len(call.arrays)
        arguments, keywords = call.signature
        is_flat = not keywords and all(type(x) is _Array for x in arguments)
        if not is_flat or not self._has_plain_results(len(call.arrays)):
            self._plain_count = -1

    def _has_plain_results(self, inputs: int) -> bool:
        results = self._results if type(self._results) is tuple else (self._results,)
        plain = tuple(_Result(number, None) for number in range(inputs, len(self._variables)))
        return (
            all(type(x) is _Result for x in results)
            and results == plain
            and not any(x._is_quantized for x in self._variables[inputs:])
        )

    def _replay(self, call: _Call, timed: bool = False) -> Any:
        with self._lock:
            return super()._replay(call, timed)

    def _checked(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _Call:
        call = _Call(arguments, keywords)
        if _map(_with_type, call.signature) != _map(_with_type, self._signature):
            raise ValueError(
                f"the graph is for the arguments {_format(self._signature)}, "
                f"not {_format(call.signature)}"
            )
        return call

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Replays it, without tracing, on arrays of the same shapes and dtypes. Results are new."""
        for x in self._closed_over:
            _core.wait_for(x)
        if len(arguments) == self._plain_count and not keywords:
            with self._lock:
                outputs = _core.run_graph(
                    self._handle, self.device, self._variables, arguments, False
                )
            if outputs is not NotImplemented:
                if type(self._results) is tuple:
                    return tuple(map(_number_if_possible, outputs))
                return _number_if_possible(outputs[0])
        return self._replay(self._checked(arguments, keywords))

    def trace(self, *arguments: Any, **keywords: Any) -> str:
        """Times a replay, and gives it as JSON that Perfetto opens."""
        return str(self._replay(self._checked(arguments, keywords), timed=True))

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


def _number_if_possible(x: Any) -> Any:
    return x if x.ndim or isinstance(x, Tensor) else x[()]


def _with_type(x: object) -> object:
    """So that 2 and 2.0 differ."""
    return type(x), x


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
        graph = _Traced(self._function, call, self._cache, self._interleaved)
        try:
            return graph._replay(call)
        finally:
            self._cache.append(graph._handle)
            del self._cache[:-_MOST_CACHED]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def graph(self, *arguments: Any, **keywords: Any) -> Graph:
        """Traces and builds it for arrays like these, and for exactly the other arguments."""
        return Graph(self._function, _Call(arguments, keywords), self._interleaved)


def fuse(function: Callable[..., Any], *, interleaved: bool = True) -> Fused:
    """The same function, with its calls on arrays run as a few fused launches.

    Every call traces it anew, with Tensors that have shapes but no data in place of its arrays, and
    builds a graph only for work that it has not seen lately. The work of several streams is
    ordered so that matrix and vector kernels alternate, or without `interleaved`, as recorded.
    """
    return Fused(function, interleaved)
