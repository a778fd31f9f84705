"""Short texts for numbers, arrays and records, which stay short however much those hold."""

import dataclasses
import reprlib
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

_ITEMS = 6
_LINE = 100


class _Brief(reprlib.Repr):
    """Its methods are found by the names of types."""

    def __init__(self) -> None:
        super().__init__()
        self.maxtuple = self.maxlist = _ITEMS
        self.maxstring = 50

    def repr_float(self, value: float, level: int) -> str:
        return f"{value:.0f}" if 9999 < abs(value) < 1e9 else f"{value + 0.0:.4g}"

    def repr_ndarray(self, values: NDArray[Any], level: int) -> str:
        if values.ndim == 0:
            return self.repr1(values.item(), level)
        shown = _ITEMS if values.ndim == 1 else 1 + (values.size <= 9) * 8
        parts = [self.repr_ndarray(values[place, ...], level) for place in range(min(shown, len(values)))]
        return f"[{', '.join(parts + ['...'] * (len(values) > shown))}]"

    def repr_instance(self, value: object, level: int) -> str:
        """Our own classes are brief already."""
        return repr(value) if type(value).__module__ == "manybayes" else super().repr_instance(value, level)


brief = _Brief().repr


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def call_text(name: str, arguments: Mapping[str, object]) -> str:
    """On one line if that is short, and else with a line for each argument."""
    parts = [f"{key}={brief(value)}" for key, value in arguments.items()]
    if len(line := f"{name}({', '.join(parts)})") <= _LINE and "\n" not in line:
        return line
    return f"{name}(\n" + "".join("    " + part.replace("\n", "\n    ") + ",\n" for part in parts) + ")"


def record_text(record: Any) -> str:
    """The `repr` of a dataclass. It leaves out the fields that have their defaults."""
    shown = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if type(value) is not type(default) or value != default:
            shown[field.name] = value
    return call_text(type(record).__name__, shown)
