"""Where models live and are computed."""

import contextlib
import functools
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from manybayes import _native
from manybayes._errors import expect
from manybayes._reprs import call_text, record_text

_STAGING_BYTES = 64 << 20

# Where the library looks for the cuBLAS and cuSOLVER of pip's `nvidia` packages.
os.environ["MANYBAYES_SITE_PACKAGES"] = os.pathsep.join(map(str, sys.path))


@dataclass(frozen=True, kw_only=True)
class Discrepancy:
    """How far one result was from the reference's."""

    call: str
    quantity: str
    model: int
    error: float
    allowed: float
    """What the accuracy contract allows for this model's conditioning."""

    def __repr__(self) -> str:
        return record_text(self)


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What a verifying context has found so far."""

    calls: int
    models: int
    """The models recomputed, summed over the calls."""
    worst: Discrepancy
    """The result that used the largest share of its allowance."""
    failed_models: int
    failures: list[Discrepancy]
    """The worst result of each model that was outside the contract, for the first thousand."""

    @property
    def passed(self) -> bool:
        return self.failed_models == 0

    def __repr__(self) -> str:
        names = "passed", "calls", "models", "failed_models", "worst"
        return call_text("Verification", {name: getattr(self, name) for name in names})

    @classmethod
    def _of(cls, found: dict[str, Any]) -> Self:
        worst, failures = found.pop("worst"), found.pop("failures")
        return cls(worst=Discrepancy(**worst), failures=[Discrepancy(**one) for one in failures], **found)


class Context:
    """Where models live and are computed. Any thread may use it.

    It pickles as the call that made it, less the stream, so an automatic one chooses afresh on each machine.
    """

    _handle: _native.Context
    _recipe: Callable[[], "Context"]
    _stream: object
    """Kept alive for as long as the context."""
    _stream_number: int
    _device: int | None
    _deferred: threading.local
    _is_default = False

    def __init__(self) -> None:
        raise TypeError("make a Context with Context.automatic, cpu, cuda or reference")

    @classmethod
    def automatic(
        cls, *, threads: int = 0, device: int | None = None, stream: object = None, staging_bytes: int = _STAGING_BYTES
    ) -> Self:
        """A GPU that has cuBLAS and cuSOLVER and passes a quick check against the reference; else the CPU.

        `reason` says why. The arguments are those of `cpu` and `cuda`.
        """
        options: dict[str, Any] = {"threads": threads, "device": device, "staging_bytes": staging_bytes}
        handle = _native.Context.automatic(options | {"stream": _number_of(stream)})
        return cls._wrap(handle, functools.partial(cls.automatic, **options), stream)

    @classmethod
    def cpu(cls, *, threads: int = 0) -> Self:
        """SIMD and threads. Zero threads means one for each core, and results do not depend on their number."""
        return cls._wrap(_native.Context.cpu({"threads": threads}), functools.partial(cls.cpu, threads=threads))

    @classmethod
    def cuda(cls, *, device: int | None = None, stream: object = None, staging_bytes: int = _STAGING_BYTES) -> Self:
        """Raises `DeviceError` if there is no usable GPU.

        Args:
            device: The GPU's number. None is the calling thread's current device.
            stream: A PyTorch or CuPy stream, any other with `__cuda_stream__`, or its address. None is the default.
            staging_bytes: Rows in host memory reach the device in pieces of about this size.
        """
        options: dict[str, Any] = {"device": device, "staging_bytes": staging_bytes}
        handle = _native.Context.cuda(options | {"stream": _number_of(stream)})
        return cls._wrap(handle, functools.partial(cls.cuda, **options), stream)

    @classmethod
    def reference(cls) -> Self:
        """The plain formulas in extended precision. It is slow, and shares no arithmetic with the other two."""
        return cls._wrap(_native.Context.reference(), cls.reference)

    def verifying(self, *, sample: int | Literal["all"] = 64, seed: int = 0) -> Self:
        """A context on the same backend, whose every call is recomputed on the reference for a sample of its models."""
        handle = self._handle.verifying({"sample": 2**63 - 1 if sample == "all" else sample, "seed": seed})
        recipe = functools.partial(operator.methodcaller("verifying", sample=sample, seed=seed), self)
        return self._wrap(handle, recipe, self._stream)

    def verification(self) -> Verification:
        """What this context has found since `verifying` made it."""
        return Verification._of(self._handle.verification())

    @property
    def name(self) -> str:
        """One of "cuda", "cpu" and "reference"."""
        return self._handle.name()

    @property
    def hardware(self) -> str:
        """The hardware in use, for people to read."""
        return self._handle.hardware()

    @property
    def reason(self) -> str:
        """Why this backend was chosen, for people to read."""
        return self._handle.reason()

    @property
    def device(self) -> int | None:
        """The number of the GPU in use, or None."""
        return self._device

    def wait(self) -> None:
        """Returns when all calls so far are complete, and raises if one of them failed."""
        self._handle.wait()

    @contextlib.contextmanager
    def asynchronous(self) -> Iterator[None]:
        """Within this block, this thread's calls on GPU arrays are put on the stream and return at once.

        Their arrays are kept alive until the end of the block, which waits. Until then, use results only on the
        context's stream. Outside such a block, every call is complete on return.
        """
        outer = getattr(self._deferred, "arrays", None)
        self._deferred.arrays = []
        try:
            yield
        finally:
            try:
                self.wait()
            finally:
                self._deferred.arrays = outer

    def __repr__(self) -> str:
        return f"<Context {self.name}: {self.hardware}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe, ()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _finish(self, arrays: object) -> None:
        """Makes sure that the device is done with `arrays` before they can be freed."""
        deferred = getattr(self._deferred, "arrays", None)
        if deferred is None:
            self.wait()
        else:
            deferred.append(arrays)

    @classmethod
    def _wrap(cls, handle: _native.Context, recipe: Callable[[], "Context"], stream: object = None) -> Self:
        context = cls.__new__(cls)
        context._device = handle.device()
        context._handle, context._recipe, context._deferred = handle, recipe, threading.local()
        context._stream, context._stream_number = stream, _number_of(stream)
        return context


def context_or_default(context: Context | None) -> Context:
    if context is None:
        return _default()
    return expect(context, Context, "context")


@functools.cache
def _default() -> Context:
    context = Context.automatic()
    context._is_default = True
    return context


# CUDA does not survive a fork, so the child chooses again.
os.register_at_fork(after_in_child=_default.cache_clear)


def _number_of(stream: Any) -> int:
    if stream is None or isinstance(stream, int):
        return stream or 0
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for attribute in ("cuda_stream", "ptr"):  # PyTorch's and CuPy's, before they had the protocol.
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    raise TypeError(f"stream must be a CUDA stream or its address, not {type(stream).__name__}")
