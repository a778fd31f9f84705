"""The three forms in which the native module takes a column. None of them copies more than it must."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

_FORMATS = dict(zip(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"), "cCsSiIlLfg", strict=True))


@dataclass(frozen=True)
class Arrow:
    capsules: tuple[object, ...]
    """A schema and an array, or a stream."""

    @classmethod
    def of(cls, column: Any) -> Self:
        if hasattr(column, "__arrow_c_array__"):
            return cls(tuple(column.__arrow_c_array__()))
        return cls((column.__arrow_c_stream__(),))


@dataclass(frozen=True)
class Buffers:
    """A NumPy array in Arrow's layout, with no need of PyArrow."""

    format: str
    rows: int
    values: NDArray[Any]
    validity: NDArray[np.uint8] | None

    @classmethod
    def of(cls, values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Self:
        """Takes numbers, truth values, dates or durations."""
        rows, kind = len(values), values.dtype.kind
        if kind in "mM":
            unit = "ns" if np.datetime_data(values.dtype)[0] == "ns" else "us"
            missing, letters = np.isnat(values), f"ts{unit[0]}:" if kind == "M" else f"tD{unit[0]}"
            values = values.astype(f"{kind}8[{unit}]", copy=False).view(np.int64)
        elif kind == "b":
            values, letters = np.packbits(values, bitorder="little"), "b"
        else:
            stored = values.dtype.str[1:] if values.dtype.str[1:] in _FORMATS else "f8"
            values, letters = values.astype(stored, copy=False), _FORMATS[stored]
        validity = None if missing is None else np.packbits(~missing, bitorder="little")
        return cls(letters, rows, np.ascontiguousarray(values), validity)


@dataclass(frozen=True)
class Texts:
    texts: list[Any]
    """Strings, bytes, integers or None."""
    codes: NDArray[np.int64] | None = None
    """If given, each row's place among the texts, or -1 for a null."""
    are_values: bool = False
    """The texts stand for numbers, truth values or dates."""
    are_categories: bool = False


Given: TypeAlias = Arrow | Buffers | Texts


def speaks_arrow(column: object) -> bool:
    return hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__")


def arrow_in_pandas(column: Any) -> Arrow | None:
    """What a pandas column holds, if that is an Arrow array."""
    array = getattr(column, "array", column)
    return Arrow.of(array.__arrow_array__()) if "pyarrow" in getattr(array.dtype, "storage", "") else None
