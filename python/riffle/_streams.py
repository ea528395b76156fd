"""Streams and events, and which of them a thread's calls go to."""

import threading

from riffle import _core

_NOTIFY, _WAIT, _RESET = range(3)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.entered: list[Stream] = []
        self.trace: Trace | None = None
        self.spare_handles: dict[str, list[object]] = {}


_thread = _Thread()


def _direct_calls() -> None:
    """Tells the extension where this thread's calls go from now on."""
    stream = _thread.entered[-1] if _thread.entered else None
    if _thread.trace:
        _thread.trace.direct_calls(stream)
    elif stream:
        _core.enter(stream._handle, stream.device, stream._kept)
    else:
        _core.enter()


def is_tracing() -> bool:
    return _thread.trace is not None


class Trace:
    """While it is entered, calls on Tensors are recorded, on stand-ins for the user's streams.

    Calls outside any stream keep the order that they have when they run at once: they follow all
    earlier work, and all later work follows them.
    """

    def __init__(self, device: str) -> None:
        self.device = device
        self.graph = _core.new_graph(device)
        self.kept: list[object] = []
        self._handles: dict[Stream | None, object] = {}
        self._behind: list[object] = []  # streams with work that the main one has not waited for

    def __enter__(self) -> None:
        self._outer, _thread.entered = _thread.entered, []
        _thread.trace = self
        try:
            _direct_calls()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        _thread.trace, _thread.entered = None, self._outer
        _direct_calls()

    def recycle(self) -> None:
        """For when the capture has ended."""
        _thread.spare_handles.setdefault(self.device, []).extend(self._handles.values())

    def _stand_in(self, stream: "Stream | None") -> object:
        if stream not in self._handles:
            if stream and stream.device != self.device:
                raise ValueError(
                    f"the fused function is on {self.device} but the stream is on {stream.device}"
                )
            spares = _thread.spare_handles.get(self.device)
            self._handles[stream] = spares.pop() if spares else _core.new_stream(self.device)[0]
            _core.capture(self.graph, self._handles[stream])
        return self._handles[stream]

    def _order(self, earlier: object, later: object) -> None:
        event = _core.new_event()
        _core.use_event(_NOTIFY, earlier, event)
        _core.use_event(_WAIT, later, event)

    def _catch_up(self) -> None:
        while self._behind:
            self._order(self._behind.pop(), self._stand_in(None))

    def handle_for(self, stream: "Stream | None") -> object:
        main, handle = self._stand_in(None), self._stand_in(stream)
        if not stream:
            self._catch_up()
        elif handle not in self._behind:
            self._order(main, handle)
            self._behind.append(handle)
        return handle

    def direct_calls(self, stream: "Stream | None") -> None:
        handle = self.handle_for(stream) if stream else self._stand_in(None)
        _core.enter(
            handle,
            self.device,
            self.kept,
            self.graph,
            self._catch_up if self._behind and not stream else None,
        )


def _handle_for(stream: "Stream | None") -> object:
    if stream is None and _thread.entered:
        stream = _thread.entered[-1]
    if not _thread.trace:
        return stream and stream._handle
    handle = _thread.trace.handle_for(stream)
    _direct_calls()
    return handle


class Stream:
    """A queue of work for one device.

    Within `with stream:`, calls on that device's Tensors are queued and return at once. Reading a
    result, or using it outside any stream, waits for it. Other streams wait only for an `Event`.
    """

    def __init__(self, device: str = "cpu") -> None:
        self._handle, self.device = _core.new_stream(device)
        self._kept: list[object] = []

    def __enter__(self) -> "Stream":
        _thread.entered.append(self)
        try:
            _direct_calls()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        _thread.entered.pop()
        _direct_calls()

    def wait(self, event: "Event") -> None:
        """Holds later work back until that which the event's latest notify marked is done."""
        event.wait(self)

    def synchronize(self) -> None:
        """Waits for all queued work, and raises its first failure."""
        if _thread.trace:
            _thread.trace.handle_for(None)
            _direct_calls()
            return
        count = len(self._kept)
        try:
            _core.synchronize(self._handle)
        finally:
            del self._kept[:count]

    def __repr__(self) -> str:
        return f"Stream({self.device!r})"


class Event:
    """Orders streams. Each method acts on the given stream, or the entered one, or else at once."""

    def __init__(self) -> None:
        self._handle = _core.new_event()

    def notify(self, stream: Stream | None = None) -> None:
        """Marks the stream's work so far."""
        _core.use_event(_NOTIFY, _handle_for(stream), self._handle)

    def wait(self, stream: Stream | None = None) -> None:
        """Waits for the latest notify, and passes on a failure before it. There must be one."""
        _core.use_event(_WAIT, _handle_for(stream), self._handle)

    def reset(self, stream: Stream | None = None) -> None:
        """Forgets the latest notify."""
        _core.use_event(_RESET, _handle_for(stream), self._handle)


def cut_scope() -> None:
    """Within a fused function, keeps what follows from being fused with what came before."""
    _core.cut_scope()
