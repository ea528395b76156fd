"""Devices and CPU threads."""

from riffle import _core


class Device(str):
    """A device's name, such as "opencl:0", with its description as attributes."""

    model: str
    architecture: str
    driver: str
    memory_bytes: int

    @property
    def name(self) -> str:
        return str(self)


def devices() -> list[Device]:
    """The devices that work on this machine, the CPU first."""
    found: list[Device] = []
    while description := _core.describe_device(len(found)):
        device = Device(description[0])
        device.model, device.architecture, device.driver, device.memory_bytes = description[1:]
        found.append(device)
    return found


def set_threads(threads: int) -> None:
    """Sets the most threads that one CPU operation uses. 0 restores the default."""
    _core.set_threads(threads)


def get_threads() -> int:
    """The most threads that one CPU operation uses."""
    return _core.get_threads()
