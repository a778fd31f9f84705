"""What can go wrong, beside misuse, which raises `ValueError` or `TypeError` before anything changes."""


class DeviceError(RuntimeError):
    """The driver, the device or its memory failed."""


class FileError(OSError):
    """A file could not be read or written, or does not hold what it should."""


class NothingToPool(RuntimeError):  # noqa: N818 (as in C++)
    """The rows determine no prior: there are none, or they leave no residual."""

    exact_fits: int = 0
    """As in `PooledPrior`."""
