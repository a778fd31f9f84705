"""The arguments and results of one call into the native module."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias, TypedDict

import numpy as np

from manybayes import _arrays, _native
from manybayes._arrays import HOST, Array, Home
from manybayes._context import Context

Outputs: TypeAlias = Iterable[str] | Mapping[str, Array]
"""The fields of a result to compute, or a dict from those to the arrays to write them in."""


class Groups(TypedDict, total=False):
    """The keywords that say which model each row belongs to. Give at most one."""

    ids: Array | None
    offsets: Array | None
    rows_per_model: int | None


class Rows(Groups, total=False):
    """The keywords that go with `x` and `y`, which `Posterior.update` explains."""

    weights: Array | None
    counts: Array | None
    times: Array | None
    logit_offsets: Array | None
    exposures: Array | None


class Queries(Groups, total=False):
    """The keywords that go with the points to predict at, which `Posterior.predict` explains."""

    weights: Array | None
    times: Array | None
    logit_offsets: Array | None
    exposures: Array | None


class Randomness(TypedDict, total=False):
    """The keywords that say which random numbers a call uses, which `Posterior.sample` explains."""

    seed: int | None
    first_draw: int
    streams: Array | None


_NUMBERS = {"rows_per_model", "seed", "first_draw"}
_INDEX_INPUTS = {"ids", "offsets", "into", "segments", "streams", "row_numbers", "draw_numbers", "arms"}
_OUTPUT_TYPES = {"status": "uint8", "rejected_rows": "int64", "choice": "int64", "action": "int64"}


class Call:
    """Gathers `arguments`. As a context manager, it keeps GPU arrays alive until the device is done with them."""

    def __init__(self, context: Context, **options: object) -> None:
        self.arguments: dict[str, Any] = options
        self.home = HOST
        self._context = context
        self._tensors: list[_native.Tensor] = []
        self._made: dict[str, Array] = {}
        self._lent: dict[str, Array] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Even a call that raised may have put work on the stream.
        if self._tensors:
            self._context._finish(self._tensors)

    @staticmethod
    def known(keywords: Mapping[str, object], kind: type) -> dict[str, Any]:
        """Returns the keywords, if the `TypedDict` has them all."""
        for name in keywords:
            if name not in kind.__annotations__:
                raise TypeError(
                    f"unexpected keyword {name!r}; perhaps one of {', '.join(kind.__annotations__)} is meant"
                )
        return dict(keywords)

    def take(self, **inputs: Array | None) -> None:
        """Adds inputs. Results will be like `x`."""
        for name, given in inputs.items():
            if given is not None:
                self.arguments[name] = given if name in _NUMBERS else self._input(name, given)
        if inputs.get("x") is not None:
            self.home = Home.of(inputs["x"])

    def length(self, name: str) -> int:
        """The extent of an input's first axis."""
        array = self.arguments.get(name)
        shape = array.shape() if isinstance(array, _native.Tensor) else getattr(array, "shape", ())
        if not shape:
            raise ValueError(f"{name} must be an array with at least one axis")
        return int(shape[0])

    def give(self, result: type, outputs: Outputs, shape: tuple[int, ...], **shapes: tuple[int, ...]) -> None:
        """Adds outputs, which have `shape` but for those in `shapes`, and for the status, which has one axis."""
        shapes["status"] = shape[:1]
        for name in (outputs,) if isinstance(outputs, str) else outputs:
            if name not in result.__annotations__:
                raise ValueError(f"{name!r} is not an output of this call: it has {', '.join(result.__annotations__)}")
            if isinstance(outputs, Mapping):
                self._lent[name] = outputs[name]
                self.arguments["out." + name] = self._lent_output(name, outputs[name])
            else:
                self.arguments["out." + name] = self._new_output(name, shapes.get(name, shape))

    def results(self) -> dict[str, Array]:
        return self._lent | {name: self.home.adopt(array) for name, array in self._made.items()}

    def _input(self, name: str, array: Array) -> object:
        index = name in _INDEX_INPUTS
        if self._on_gpu(name, _arrays.gpu_of(array, name)):
            return self._hold(_arrays.device_input(array, name, self._context._stream_number, index=index))
        return _arrays.host_indices(array, name) if index else _arrays.host_reals(array, name)

    def _lent_output(self, name: str, array: Array) -> object:
        if self._on_gpu(name, _arrays.gpu_of(array, name)):
            return self._hold(_arrays.device_output(array, name, self._context._stream_number))
        values = _arrays.host_output(array, name)
        for other, taken in self.arguments.items():
            if isinstance(taken, np.ndarray) and _arrays.overlap(values, taken):
                raise ValueError(f"outputs[{name!r}] shares memory with {other.removeprefix('out.')}")
        return values

    def _new_output(self, name: str, shape: tuple[int, ...]) -> object:
        on_gpu = self._on_gpu("like", self.home.gpu)
        array = self._made[name] = self.home.empty(shape, _OUTPUT_TYPES.get(name, self.home.real))
        # The new memory may be some that the library's own stream is still using, so it too is waited for.
        return self._hold(_arrays.exported(array, self._context._stream_number, writable=True)) if on_gpu else array

    def _on_gpu(self, name: str, gpu: int | None) -> bool:
        if gpu is not None and gpu != (own := self._context.device):
            place = f"on the host ({self._context.reason})" if own is None else f"on GPU {own}"
            raise ValueError(f"{name} is on GPU {gpu}, but the models are {place}; use Context.cuda(device={gpu})")
        return gpu is not None

    def _hold(self, tensor: _native.Tensor) -> _native.Tensor:
        self._tensors.append(tensor)
        return tensor


def extent(value: int, name: str) -> int:
    """Checks the length of an axis of the results."""
    if operator.index(value) < 0:
        raise ValueError(f"{name} is {value}, but cannot be negative")
    return operator.index(value)
