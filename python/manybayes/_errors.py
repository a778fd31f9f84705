"""What can go wrong, beside misuse, which raises `ValueError` or `TypeError` before anything changes."""

from typing import TypeVar

Kind = TypeVar("Kind")


class DeviceError(RuntimeError):
    """The driver, the device or its memory failed."""


class FileError(OSError):
    """A file could not be read or written, or does not hold what it should."""


class NothingToPool(RuntimeError):  # noqa: N818 (as in C++)
    """The rows determine no prior: there are none, or one regression fits them all."""

    exact_fits: int = 0
    """As in `PooledPrior`."""


def expect(value: object, kind: type[Kind], name: str) -> Kind:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value
