"""What a `Posterior` and a `Summary` have in common."""

import contextlib
import functools
import operator
import os
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from manybayes import _native
from manybayes._arrays import HOST, Array, Home
from manybayes._attachments import Attachments, Path
from manybayes._call import Call, Rows
from manybayes._context import Context, context_or_default
from manybayes._errors import expect
from manybayes._reprs import counted
from manybayes._turns import changing, is_busy

Handle = TypeVar("Handle", _native.Posterior, _native.Summary)


class Models(Generic[Handle]):
    """Many independent models, with ids from 0.

    Any thread may call any method: those that change the models take turns, and the others run together.
    """

    _handle_type: ClassVar[Any]
    _handle: Handle
    _context: Context
    _home: Home = HOST
    """Where the latest rows came from, and so where results go when a call is given no array to imitate."""

    def update(
        self,
        x: Array,
        y: Array,
        *,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
        max_steps: int = 200,
        laplace: bool = False,
        **rows: Unpack[Rows],
    ) -> Self:
        """Adds rows to the models. No intercept is added: give `x` a column of ones for that.

        A bad row, such as one with a NaN or an infinity, is left out and counted in `rejected_rows`. Its model takes
        its other rows, and reports `Status.invalid_data`.

        Args:
            x: rows x features.
            y: The response of each row.
            skip_nan_rows: A NaN means a missing value, whose row is left out and counted but leaves the status `ok`.
            all_or_nothing: A model with a bad row rejects all the rows that it got in the call.
            max_steps: The most steps that a model takes, in a family that iterates, which is any but the Gaussian.
            laplace: Gives such a model its mode and curvature, in place of the nearest Normal to its posterior.
            rows: `ids` gives each row's model, in any order; or model m has the rows from `offsets[m]` up to
                `offsets[m + 1]`; or else the rows are dealt out in equal runs, of `rows_per_model` if that is given.
                `weights` are precisions, `counts` are repeats, and `times` go with a half-life. In a family that
                iterates, `logit_offsets` are added to x'w, and `exposures` multiply the mean of a count.
        """
        with self._call_with_rows(
            x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing, max_steps=max_steps, laplace=laplace
        ) as call:
            self._handle.update(call.arguments)
        return self

    def update_shared(
        self,
        x: Array,
        y: Array,
        *,
        weights: Array | None = None,
        counts: Array | None = None,
        times: Array | None = None,
        skip_nan_rows: bool = False,
        all_or_nothing: bool = False,
    ) -> Self:
        """`update` with one design for all the models, which is factored only once. `y` is rows x models."""
        rows = Rows(weights=weights, counts=counts, times=times)
        with self._call_with_rows(x, y, rows, skip_nan_rows=skip_nan_rows, all_or_nothing=all_or_nothing) as call:
            self._handle.update_shared(call.arguments)
        return self

    def forget(self, factor: float | Array, *, ids: Array | None = None) -> Self:
        """Multiplies the count of every row so far by a factor from 0 to 1, or by one for each model or id."""
        if factor is None:
            raise TypeError("factor must be a number or an array, not None")
        with Call(self._context) as call:
            if np.isscalar(factor) or getattr(factor, "ndim", None) == 0:
                call.arguments["factor"] = factor
            else:
                call.take(factors=factor)
            call.take(ids=ids)
            self._handle.forget(call.arguments)
        return self

    def advance(self, time: float) -> Self:
        """With a half-life: ages every model whose own time is earlier until `time`."""
        self._handle.advance(float(time))
        return self

    def reset(self, ids: Array) -> Self:
        """Makes some models forget all their rows."""
        with Call(self._context) as call:
            call.take(ids=ids)
            self._handle.reset(call.arguments)
        return self

    def select(self, ids: Array) -> Self:
        """Copies of some models, in the order of `ids`, which may repeat. -1 gives a model that has seen no rows."""
        with Call(self._context) as call:
            call.take(ids=ids)
            return self._wrap(self._handle.select(call.arguments), self._context, self._home)

    def copy_to(self, context: Context) -> Self:
        """The same models, bit for bit, on another context or on this one."""
        context = context_or_default(context)
        return self._wrap(self._handle.copy_to(context._handle), context, self._home.reached_from(context.device))

    def add_models(self, count: int) -> int:
        """Appends models that have seen no rows, and returns the id of the first."""
        return self._handle.add_models(operator.index(count))

    def save(self, path: Path, attachments: Attachments | None = None) -> None:
        """Writes a file that every backend and the command can load. `path` is replaced whole or not at all."""
        self._handle.save(os.fsencode(path), _arguments_of(attachments))

    @classmethod
    def load(cls, path: Path, *, context: Context | None = None) -> Self:
        """Reads a model file. A `Posterior` also reads a saved `Summary`, which it conditions on the attached prior."""
        return cls.load_with_attachments(path, context=context)[0]

    @classmethod
    def load_with_attachments(cls, path: Path, *, context: Context | None = None) -> tuple[Self, Attachments]:
        """`load`, with the keys, the column roles and the prior that were saved beside the models."""
        context = context_or_default(context)
        handle, attachments = cls._handle_type.load(context._handle, os.fsencode(path))
        return cls._wrap(handle, context), Attachments._wrap(attachments)

    def to_bytes(self, attachments: Attachments | None = None) -> bytes:
        """What `save` would write."""
        return self._handle.to_bytes(_arguments_of(attachments))

    @classmethod
    def from_bytes(cls, content: bytes, *, context: Context | None = None) -> Self:
        """`load`, from a file's content."""
        return cls.from_bytes_with_attachments(content, context=context)[0]

    @classmethod
    def from_bytes_with_attachments(cls, content: bytes, *, context: Context | None = None) -> tuple[Self, Attachments]:
        """`load_with_attachments`, from a file's content."""
        context = context_or_default(context)
        content = content if isinstance(content, bytes) else memoryview(content).tobytes()
        handle, attachments = cls._handle_type.from_bytes(context._handle, content)
        return cls._wrap(handle, context), Attachments._wrap(attachments)

    @property
    def models(self) -> int:
        return self._handle.models()

    @property
    def features(self) -> int:
        return self._handle.features()

    @property
    def context(self) -> Context:
        return self._context

    @property
    def state(self) -> np.dtype[np.floating[Any]]:
        return np.dtype(self._handle.state())

    @property
    def half_life(self) -> float | None:
        return self._handle.half_life()

    @property
    def times(self) -> NDArray[np.float64]:
        """Each model's latest time, which is minus infinity before it has one. Empty without a half-life."""
        return self._handle.times()

    def __repr__(self) -> str:
        if is_busy(self):
            return f"<{type(self).__name__}, busy>"
        family = f"{self.family} " if hasattr(self, "family") else ""
        facts = [f"{counted(self.models, family + 'model')} with {counted(self.features, 'feature')}"]
        facts += [f"half-life {self.half_life:g}"] if self.half_life else []
        facts += [f"{self.state} state"] if self.state != np.float64 else []
        return f"<{type(self).__name__} of {', '.join(facts)}, on {self.context.name}>"

    def __copy__(self) -> Self:
        return self.copy_to(self._context)

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy_to(self._context)

    def __reduce__(self) -> tuple[Any, ...]:
        context = None if self._context._is_default else self._context
        return functools.partial(type(self).from_bytes, context=context), (self.to_bytes(),)

    @classmethod
    def _wrap(cls, handle: Handle, context: Context, home: Home = HOST) -> Self:
        models = cls.__new__(cls)
        models._handle, models._context, models._home = handle, context, home
        return models

    @contextlib.contextmanager
    def _call_with_rows(self, x: Array, y: Array, rows: Rows, **options: object) -> Iterator[Call]:
        with Call(self._context, **options) as call:
            call.take(x=x, y=y, **call.known(rows, Rows))
            changing.append(id(self))
            try:
                yield call
            finally:
                changing.remove(id(self))
        if x is not None:
            self._home = call.home.in_float64()

    def _call_on_models(self, ids: Array | None, like: Array | None, **options: object) -> tuple[Call, int]:
        """Begins a call that answers for some models or all, and counts those."""
        call = Call(self._context, **options)
        call.take(ids=ids)
        call.home = self._home if like is None else Home.of(like)
        return call, self.models if ids is None else call.length("ids")


def _arguments_of(attachments: Attachments | None) -> dict[str, Any]:
    return {} if attachments is None else expect(attachments, Attachments, "attachments")._arguments()


def model_options(state: DTypeLike, half_life: float | None) -> dict[str, Any]:
    return {"state": np.dtype(state).name, "half_life": half_life}
